"""Simulated gaze on the lattice with models of known knowledge, and rule 13 in plain loops."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import ndimage, optimize, special, stats

from gaze_platform.metrics.lattice import (
    TrialMaps,
    as_trial_maps,
    part_shares,
    region_cells,
    weight_cells,
)
from gaze_platform.stimuli.regions import Regions

#: Each model that knows too little, and the comparison that it has not earned.
UNEARNED = {"position": "position", "boxes": "regions", "picture": "other-questions"}
_Y, _X = (np.indices((32, 32)).reshape(2, -1) + 0.5) / 32


class Simulated(NamedTuple):
    views: TrialMaps
    #: By model and question.
    layers: dict
    baselines: dict


def simulate(seed, images, subjects, questions=2, alike=False):
    """Each of 12 fixations goes to a box, by its appeal for the question, or near the centre.

    Subjects differ in how often they look at boxes. The model ``question`` knows the appeal.
    Subjects who are ``alike`` are all the average one.
    """
    rng = np.random.default_rng(seed)
    focus = np.full(subjects, 4 / 6) if alike else rng.beta(4, 2, subjects)
    trials, points, regions = [], [], {}
    layers = {name: {} for name in (*UNEARNED, "question")}
    for image in (f"i{number}" for number in range(images)):
        centres, halves = rng.uniform(0.15, 0.85, (8, 2)), rng.uniform(0.04, 0.12, (8, 2))
        regions[image] = own = Regions(1, 1, np.hstack([centres - halves, centres + halves]))
        appeal = rng.gamma(1, size=8)
        for question in (f"{image}q{number}" for number in range(questions)):
            pull = appeal * rng.gamma(1, size=8)
            blob = np.exp(-((_X - 0.5) ** 2 + (_Y - 0.5) ** 2) / 0.1)
            layers["position"][question] = blob * rng.uniform(0.8, 1.2, 1024)
            layers["boxes"][question] = weight_cells(own.areas * rng.random(8), own)
            layers["picture"][question] = weight_cells(appeal * rng.uniform(0.5, 1.5, 8), own)
            layers["question"][question] = weight_cells(pull, own)
            for subject in range(subjects):
                box = rng.choice(8, 12, p=pull / pull.sum())
                on_box = centres[box] + halves[box] * rng.uniform(-1, 1, (12, 2))
                central = rng.normal(0.5, 0.2, (12, 2)) % 1
                points.append(np.where(rng.random((12, 1)) < focus[subject], on_box, central))
                trials.append((image, question, f"s{subject}", "ab"[subject % 2], ""))
    kept = pd.DataFrame(np.concatenate(points), columns=["x_rel", "y_rel"])
    kept["trial"] = np.arange(len(trials)).repeat(12) + 1
    kept["duration_ms"] = rng.integers(100, 400, len(kept))
    rows = pd.DataFrame(
        trials, columns=["image_id", "question_id", "subject", "team", "answer_type"]
    )
    views = as_trial_maps(rows, part_shares(kept, len(rows), (1, 2, 3)))
    return Simulated(views, layers, {"regions": region_cells(regions)})


def plain_features(layer):
    if np.ptp(layer) <= 1e-9 * layer.max():
        return np.zeros((6, 1024))
    level = ((layer - layer.min()) / np.ptp(layer)).round(9)
    r, found = (stats.rankdata(level) - 0.5) / 1024, []
    for sigma in (0.75, 2):
        raw = (level / level.mean(), r, -np.log(1 - r))
        a, b, c = (ndimage.gaussian_filter(m.reshape(32, 32), sigma).ravel() for m in raw)
        found += [np.log(0.3 + a), b, c]
    return np.array(found)


_POSITION = np.array(
    [
        special.eval_legendre(i, 2 * _Y - 1) * special.eval_legendre(j, 2 * _X - 1)
        for i in range(5)
        for j in range(5)
        if 1 <= i + j <= 4
    ]
)


def plain_design(*layers):
    return np.vstack([_POSITION, *map(plain_features, layers)])


def plain_fit(designs, gaze, weights):
    """By SciPy's L-BFGS-B, on trials. Gives the function that scores a design on a trial."""
    flat, observed = np.hstack(designs), (weights[:, None] * gaze).ravel()

    def loss(terms):
        logs = special.log_softmax((terms @ flat).reshape(-1, 1024), axis=1)
        slope = flat @ ((weights[:, None] * np.exp(logs)).ravel() - observed)
        return 0.15 * terms @ terms - observed @ logs.ravel(), slope + 0.3 * terms

    bounds = [(None, None)] * 14 + [(0, None)] * (len(flat) - 14)
    found = optimize.minimize(loss, np.zeros(len(flat)), jac=True, bounds=bounds, tol=1e-12).x
    return lambda design, shares: shares @ special.log_softmax(found @ design) / np.log(2) + 10


def plain_interval(trials):
    """The mean of the column ``bits`` and the two ends of its interval."""
    t = trials.assign(w=1 / trials.groupby("question_id").bits.transform("size"))
    t["w"] /= t.w.sum()
    mean = t.w @ t.bits
    t["e"] = t.w * (t.bits - mean)
    images, subjects, by_image = t.image_id.nunique(), t.subject.nunique(), t.groupby("image_id")
    first = images / (images - 1) * (by_image.e.sum() ** 2).sum()
    left = t.e - by_image.e.transform("sum") * t.w / by_image.w.transform("sum")
    c = left.groupby([t.subject, t.image_id]).sum()
    second, freedom = 0, images - 1
    if subjects > 1:
        crossed = (c.groupby(level=0).sum() ** 2).sum() - (c**2).sum()
        second = subjects / (subjects - 1) * max(0, crossed)
        freedom = (first + second) ** 2 / (first**2 / (images - 1) + second**2 / (subjects - 1))
    widening = 1 + 0.2 * np.sqrt(max(12 - images, 0))
    return mean, *stats.t.interval(0.95, freedom, mean, np.sqrt(first + second) * widening)
