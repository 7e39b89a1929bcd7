"""Simulated fixations as DataFrames, and the verdict's rule in plain loops to check them by."""

import warnings
from collections import Counter, defaultdict
from itertools import combinations
from statistics import fmean as mean
from unittest import mock

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

import gaze_platform
from gaze_platform.analyses.bits import comparisons

WIDTH, HEIGHT = 200, 120


def random_study(seed, subjects=4, images=6):
    """The arguments of ``evaluate``: overlapping boxes, two questions an image, and some gaps."""
    rng = np.random.default_rng(seed)
    regions, questions, fixations, weights, maps = [], [], [], [], {}
    for image in (f"i{number}" for number in range(images)):
        centres = rng.uniform(0, [WIDTH, HEIGHT], (rng.integers(4, 10), 2))
        halves = rng.uniform(8, 45, centres.shape)
        boxes = np.hstack([centres - halves, centres + halves]).clip(0, [WIDTH, HEIGHT] * 2).round()
        regions += [(image, *box, WIDTH, HEIGHT) for box in boxes]
        for question in (f"{image}a", f"{image}b"):
            questions.append((question, image, rng.choice(["yes/no", "other"]), "yes"))
            pull, answer = rng.dirichlet(np.ones(len(boxes))), rng.choice(["yes", "no"])
            maps[question] = rng.random((5, 7)) ** 3
            if rng.random() < 0.9 and question != "i1b":
                weights += [(question, r, w + rng.random() / 4, answer) for r, w in enumerate(pull)]
            for subject in np.flatnonzero(rng.random(subjects) < 0.9):
                said = "Yes." if rng.random() < 0.85 else "no"
                spots = centres[rng.choice(len(boxes), 5, p=pull)] + rng.normal(0, 6, (5, 2))
                for x, y in spots.round(1):
                    fixations.append((f"s{subject}", question, x, y, rng.integers(30, 300), said))

    def table(rows, header):
        return pd.DataFrame(rows, columns=header.split())

    return {
        "fixations": table(fixations, "subject question_id x_px y_px duration_ms answer"),
        "regions": table(regions, "image_id x1 y1 x2 y2 image_width image_height"),
        "models": {"boxes": table(weights, "question_id region weight answer"), "maps": maps},
        "questions": table(questions, "question_id image_id answer_type answer"),
    }


def evaluate(study, bits=False, **changes):
    """The tables, without warnings. The bits take most of the time, so they must be asked for."""
    with (
        warnings.catch_warnings(),
        mock.patch.object(comparisons, "MIN_IMAGES", 5 if bits else 999),
    ):
        warnings.simplefilter("ignore", UserWarning)
        return gaze_platform.evaluate(**study | changes)


def overall(verdict):
    """The rows on all questions, by model."""
    return verdict[(verdict.answers == "all") & (verdict.answer_type == "all")].set_index("model")


def _holders(boxes, x, y, rule):
    """Per box, whether each point is given to it."""
    x1, y1, x2, y2 = boxes.T[:, :, None]
    holds = (x1 <= x) & (x < x2) & (y1 <= y) & (y < y2)
    if rule == "all":
        return holds
    areas = np.where(holds, (x2 - x1) * (y2 - y1), np.inf)
    return holds & (np.arange(len(boxes))[:, None] == areas.argmin(axis=0))


def read_map(cells, boxes, rule, width=WIDTH, height=HEIGHT):
    """A map's weight on each box, point by point over the lattice."""
    y, x = (np.indices((256, 256)).reshape(2, -1) + 0.5) / 256
    values = cells[(y * len(cells)).astype(int), (x * cells.shape[1]).astype(int)]
    return _holders(boxes, x * width, y * height, rule) @ values


def _iou(a, b):
    return len(a & b) / len(a | b)


def _tops(weights, k):
    """Every set of k regions that some order of the ties puts first."""
    shares = np.divide(weights, np.abs(weights).sum() or 1)
    last = np.sort(shares)[-k]
    sure, tied = np.flatnonzero(shares > last + 1e-9), np.flatnonzero(abs(shares - last) <= 1e-9)
    return [{*sure, *drawn} for drawn in combinations(tied, k - len(sure))]


class PlainVerdict:
    """``looked`` has each question's sets of regions by subject, and ``rows`` the verdict."""

    def __init__(self, study, quantize="smallest", min_dwell_ms=60, min_votes=None):
        self.rule, self.min_votes, self.models = quantize, min_votes, study["models"]
        self.image = dict(study["questions"][["question_id", "image_id"]].to_numpy())
        by_image = study["regions"].groupby("image_id")[["x1", "y1", "x2", "y2"]]
        self.boxes = {image: rows.to_numpy() for image, rows in by_image}
        self.looked, self.dwell = defaultdict(dict), defaultdict(dict)
        self.cells = defaultdict(lambda: np.zeros((64, 64)))
        kept = study["fixations"].query(f"0 <= x_px < {WIDTH} and 0 <= y_px < {HEIGHT}")
        for (question, subject), rows in kept.groupby(["question_id", "subject"]):
            x, y, ms = (rows[name].to_numpy() for name in ("x_px", "y_px", "duration_ms"))
            if ms.sum() >= 200:
                dwell = _holders(self.boxes[self.image[question]], x, y, quantize) @ ms
                self.dwell[question][subject] = dwell / ms.sum()
                self.looked[question][subject] = set(np.flatnonzero(dwell >= max(min_dwell_ms, 1)))
                at = (y / HEIGHT * 64).astype(int), (x / WIDTH * 64).astype(int)
                np.add.at(self.cells[self.image[question]], at, ms)

    def rankings(self, question):
        image = self.image[question]
        boxes, table = self.boxes[image], self.models["boxes"]
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
        others = [cells for other, cells in self.cells.items() if other != image]
        found = {
            "boxes": table.weight[table.question_id == question].tolist(),
            "maps": read_map(self.models["maps"][question], boxes, self.rule),
            "largest": areas,
            "smallest": -areas,
            "central": -((boxes[:, :2] + boxes[:, 2:] - [WIDTH, HEIGHT]) ** 2).sum(axis=1),
            "prior": read_map(sum(others), boxes, self.rule) if others else [],
        }
        return {name: weights for name, weights in found.items() if len(weights)}

    def question(self, question):
        """The mean of each score over the question's turns."""
        sets, rankings = self.looked[question], self.rankings(question)
        votes = Counter(region for own in sets.values() for region in own)
        scores = defaultdict(list)
        if max(votes.values(), default=0) >= (self.min_votes or len(sets) // 2 + 1):
            for own in sets.values():
                reference = {r for r, n in votes.items() if n - (r in own) > (len(sets) - 1) / 2}
                if own and reference:
                    k, g, m = len(own), len(reference), len(rankings["largest"])
                    both = np.arange(min(k, g) + 1)
                    scores["chance"].append(hypergeom.pmf(both, m, g, k) @ (both / (k + g - both)))
                    scores["people"].append(_iou(own, reference))
                    for name, weights in rankings.items():
                        scores[name].append(mean(_iou(top, reference) for top in _tops(weights, k)))
        return {name: mean(values) for name, values in scores.items()}

    def per_question(self, questions=None):
        judged = questions or [q for q, sets in self.looked.items() if len(sets) >= 3]
        scores = pd.DataFrame({q: self.question(q) for q in judged}).T.dropna(how="all")
        return scores if "prior" in scores else scores.assign(prior=scores.chance)

    def rows(self, questions=None):
        scores, rows = self.per_question(questions), {}
        for name in scores.columns.drop(["chance", "prior"]):
            own = scores[scores[name].notna()]
            iou, chance, prior = own[name].mean(), own.chance.mean(), own.prior.mean()
            rows[name] = (len(own), iou, chance, prior, iou - max(chance, prior))
        return pd.DataFrame(rows, ["questions", "iou", "chance", "prior", "gain"]).T


def assert_same_verdict(found, expected):
    """Both are indexed by model."""
    assert sorted(found.index) == sorted(expected.index)
    columns = ["questions", "iou", "chance", "prior", "gain"]
    np.testing.assert_allclose(
        found.loc[expected.index, columns].astype(float), expected[columns].astype(float), atol=1e-9
    )
