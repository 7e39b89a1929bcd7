"""The compact data from which the browser draws the gallery and the scanpaths."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.metrics.ranking import attended
from gaze_platform.progress import Track
from gaze_platform.recordings.files import natural_order
from gaze_platform.recordings.info import NOT_GAZE
from gaze_platform.report.gaze_traces import CELLS, Traces, blurred, trace
from gaze_platform.report.page import as_base64
from gaze_platform.report.results import Results
from gaze_platform.report.wording import clipped
from gaze_platform.schemas.ids import among
from gaze_platform.stimuli.regions import Regions

MAX_QUESTIONS = 300
MAX_SCANPATHS = 1500
#: What boxes and weights may take. Only hundreds of regions per image come near it.
_REGION_BYTES = 4_000_000
#: A box's corners are stored as two bytes each, in these parts of the picture.
_BOX_UNITS = 10_000
_MAX_ANSWER = 80


@dataclass(frozen=True)
class Gallery:
    """``data`` is what ``gallery.js`` reads; the counts say what the page leaves out."""

    data: dict[str, Any]
    images: dict[str, Regions]
    #: Questions with a trial and regions, and whether those shown were taken from the scored ones.
    questions: int
    of_scored: bool
    #: Trials of the questions shown.
    trials: int
    subjects_without_path: int


def gallery(results: Results, kept: Callable[[str], pd.DataFrame], track: Track) -> Gallery:
    """``kept`` gives a session's kept samples."""
    drawable = results.questions[among(results.questions.image_id, list(results.regions))]
    questions, of_scored = _chosen_questions(results, drawable)
    # Whoever is excluded may have withdrawn, so none of their gaze is drawn.
    drawn = results["trials"][~results["trials"].reason.str.startswith(("excluded", "copy"))]
    trials = drawn[among(drawn.question_id, questions.question_id)]
    trials = trials.assign(traced=trials.index.isin(_chosen_trials(trials)))
    traces = trace(trials, kept, track)
    images = {image: results.regions[image] for image in questions.image_id}
    data = {
        "cells": CELLS,
        "boxUnits": _BOX_UNITS,
        "images": [_image(regions) for regions in images.values()],
        "questions": list(_questions(results, questions, list(images), traces)),
        "models": [
            {"name": name, "outputs": list(_outputs(results, name, questions))}
            for name in track(results.models, "Attention for the report", len(results.models))
        ],
        "scanpaths": list(_scanpaths(results, questions, trials[trials.traced], traces)),
    }
    unseen = drawn.subject.nunique() - trials.subject[trials.traced].nunique()
    return Gallery(data, images, len(drawable), of_scored, len(trials), unseen)


def _spread(count: int, most: int) -> NDArray[np.intp]:
    """At most ``most`` places among ``count``, evenly from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def _chosen_questions(results: Results, drawable: pd.DataFrame) -> tuple[pd.DataFrame, bool]:
    sizes = [len(results.regions[image]) for image in drawable.image_id.unique()]
    each = np.mean(sizes or [1]) * (8 + 1 + len(results.models)) * 4 / 3
    most = max(1, min(MAX_QUESTIONS, int(_REGION_BYTES / each)))
    scored = drawable[among(drawable.question_id, results["ground_truth"].question_id)]
    of_scored = len(drawable) > most and len(scored) >= most
    pool = scored if of_scored else drawable
    ids = pool.question_id.tolist()
    order = np.array(sorted(range(len(ids)), key=lambda row: natural_order(ids[row])), np.intp)
    return pool.iloc[order[_spread(len(ids), most)]], of_scored


def _chosen_trials(trials: pd.DataFrame) -> pd.Index:
    if len(trials) <= MAX_SCANPATHS:
        return trials.index
    subjects = list(trials.groupby("subject").indices.values())
    each = max(1, MAX_SCANPATHS // len(subjects))
    rows = np.concatenate([own[_spread(len(own), each)] for own in subjects])
    return trials.index[rows[:MAX_SCANPATHS]]


def _image(regions: Regions) -> dict[str, Any]:
    corners = np.clip(regions.boxes / ([regions.width, regions.height] * 2), 0, 1) * _BOX_UNITS
    boxes = as_base64(corners.round().astype("<u2").tobytes())
    return {"shape": round(regions.width / regions.height, 4) or 1e-4, "boxes": boxes}


def _marked(regions: Regions, numbers: np.ndarray, values: np.ndarray) -> dict[str, Any]:
    """A set of regions: a byte each, 0 outside the set and 255 for its highest value."""
    levels = np.zeros(len(regions), np.uint8)
    levels[numbers] = np.clip(np.rint(values / (values.max() or 1) * 255), 1, 255)
    top = numbers[np.argsort(-values, kind="stable")[: 2 if regions.labels else 0]]
    labels = [label if len(label := regions.labels[n]) <= 32 else f"{label[:31]}…" for n in top]
    return {"levels": as_base64(levels.tobytes()), "labels": list(filter(None, labels))}


def _sets(rows: pd.DataFrame, by: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    numbers, values = rows.region.to_numpy(np.intp), rows[by].to_numpy(float)
    places = rows.groupby("question_id").indices
    return {question: (numbers[at], values[at]) for question, at in places.items()}


def _text(value: object, length: int = _MAX_ANSWER) -> str:
    return clipped(value, length) if isinstance(value, str) else ""


def _tally(answers: Any) -> list[tuple[str, str]]:
    """The most frequent answers, each with how many gave it."""
    counts = Counter(filter(None, map(_text, answers)))
    total = counts.total()
    return [(text, f"({n} of {total})" if total > 1 else "") for text, n in counts.most_common(3)]


def _questions(
    results: Results, questions: pd.DataFrame, images: list[str], traces: Traces
) -> Iterator[dict[str, Any]]:
    ids = questions.question_id
    truth = _sets(results["ground_truth"].loc[lambda t: among(t.question_id, ids)], "relevance")
    used = results.used[among(results.used.question_id, ids)]
    views, typed = used.groupby("question_id").indices, used.answer.to_numpy(object)
    for row in questions.itertuples():
        key, regions = row.question_id, results.regions[row.image_id]
        heat = traces.heat.get(key)
        cells = b"" if heat is None else blurred(heat, regions.width, regions.height).tobytes()
        yield {
            "id": _text(key),
            "text": _text(row.question, 400),
            "type": _text(row.answer_type),
            "image": images.index(row.image_id),
            "answers": _tally(row.answers),
            "typed": _tally(typed[views.get(key, [])]),
            "subjects": len(views.get(key, [])),
            "heat": as_base64(cells),
            "truth": _marked(regions, *truth[key]) if key in truth else None,
        }


def _outputs(results: Results, name: str, questions: pd.DataFrame) -> Iterator[dict[str, Any]]:
    def own(table: pd.DataFrame) -> pd.DataFrame:
        rows = table[table.model == name]
        return rows[among(rows.question_id, questions.question_id)]

    def by_question(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
        return own(table).set_index("question_id").to_dict("index")

    chosen = _sets(attended(own(results["attention"]), results.settings.method.attended), "weight")
    answers, scores = by_question(results.answers), by_question(results["question_scores"])
    unscored = by_question(results["unscored"])
    for key, image in zip(questions.question_id, questions.image_id, strict=True):
        score, confidence = scores.get(key, {}), answers.get(key, {}).get("confidence")
        yield {
            "attended": _marked(results.regions[image], *chosen[key]) if key in chosen else None,
            "answer": _text(answers.get(key, {}).get("answer")),
            "confidence": float(f"{confidence:.3g}") if _is_finite(confidence) else None,
            "correct": None if pd.isna(score.get("correct")) else bool(score["correct"]),
            "iou": round(score["iou"], 4) if score else None,
            "unscored": unscored.get(key, {}).get("reason", ""),
        }


def _is_finite(value: Any) -> bool:
    return not pd.isna(value) and bool(np.isfinite(value))


def _scanpaths(
    results: Results, questions: pd.DataFrame, trials: pd.DataFrame, traces: Traces
) -> Iterator[dict[str, Any]]:
    """In order of subject, and then as recorded."""
    place = {key: number for number, key in enumerate(questions.question_id)}
    source = dict(zip(results["sessions"].session, results["sessions"].source, strict=True))
    for row in sorted(trials.itertuples(), key=lambda row: natural_order(row.subject)):
        yield {
            "subject": row.subject,
            "session": _text(row.session),
            "trial": row.trial,
            "source": source[row.session] if source[row.session] in NOT_GAZE else "",
            "question": place[row.question_id],
            "samples": row.samples,
            "kept": row.kept,
            "offImage": row.off_image,
            "reason": _text(row.reason, 120),
            "points": traces.paths[row.Index],
        }
