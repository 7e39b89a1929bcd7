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
from gaze_platform.recordings.info import NOT_GAZE, POOLED
from gaze_platform.report import heat
from gaze_platform.report.heat import Traces, trace
from gaze_platform.report.page import as_base64, as_json
from gaze_platform.report.results import Results
from gaze_platform.report.wording import clipped
from gaze_platform.schemas.dataframes import among
from gaze_platform.stimuli.regions import Regions

MAX_QUESTIONS = 300
MAX_SCANPATHS = 1500
#: A box's corners are stored as two bytes each, in these parts of the picture.
_BOX_UNITS = 10_000
_MAX_ANSWER = 80
#: Adds a heat map to the page, and returns its index. Equal maps are stored once.
Store = Callable[[heat.Heat | None], int | None]


@dataclass(frozen=True)
class Gallery:
    """``json`` is what the page's script reads; the counts say what the page leaves out."""

    json: str
    images: list[str]
    #: Questions with a trial and regions, and those of them that are shown.
    questions: int
    shown: int
    #: Trials of the questions shown, and those of them that have a scanpath.
    trials: int
    paths: int
    subjects_without_path: int


def gallery(results: Results, room: int, track: Track) -> Gallery:
    """The gallery, with as many questions as fit in ``room`` bytes. Pictures are not counted."""
    drawable = results.questions[among(results.questions.image_id, list(results.regions))]
    made = _gallery(results, drawable, MAX_QUESTIONS, track)
    while (size := len(made.json.encode(errors="replace"))) > room and made.shown > 1:
        made = _gallery(results, drawable, max(1, int(0.9 * made.shown * room / size)), track)
    return made


def _gallery(results: Results, drawable: pd.DataFrame, most: int, track: Track) -> Gallery:
    questions = _chosen_questions(results, drawable, most)
    # Whoever is excluded may have withdrawn, so none of their gaze is drawn.
    drawn = results["trials"][~results["trials"].reason.str.startswith(("excluded", "copy"))]
    trials = drawn[among(drawn.question_id, questions.question_id)]
    pooled = among(trials.session, results["sessions"].query(f"source == {POOLED!r}").session)
    trials = trials.assign(traced=trials.index.isin(_chosen_trials(trials)) & ~pooled)
    traces, images = trace(trials, results.kept, track), questions.image_id.unique().tolist()
    overlays: dict[str, int] = {}

    def store(cells: heat.Heat | None) -> int | None:
        return None if cells is None else overlays.setdefault(heat.as_overlay(cells), len(overlays))

    data = {
        "study": results.name,
        "notice": results.sources.title,
        "item": results.item,
        "boxUnits": _BOX_UNITS,
        "scale": {"ticks": heat.TICKS, "heat": store(heat.scale()), "veil": heat.VEIL},
        "images": [_image(key, results.regions[key]) for key in images],
        "questions": list(_questions(results, questions, images, traces, store)),
        "areas": list(_areas(results, questions)),
        "areasGiven": bool(results.settings.stimuli.areas),
        "models": [
            {
                "name": name,
                "beyond": results.deciding(name),
                "outputs": list(_outputs(results, name, questions, store)),
            }
            for name in track(results.ranked, "Attention for the report", len(results.ranked))
        ],
        "scanpaths": list(_scanpaths(results, questions, trials[trials.traced], traces)),
    }
    return Gallery(
        as_json(data | {"heat": list(overlays)}),
        images,
        questions=len(drawable),
        shown=len(questions),
        trials=len(trials),
        paths=int(trials.traced.sum()),
        subjects_without_path=drawn.subject.nunique() - trials.subject[trials.traced].nunique(),
    )


def _spread(count: int, most: int) -> NDArray[np.intp]:
    """At most ``most`` places among ``count``, evenly from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def _chosen_questions(results: Results, drawable: pd.DataFrame, most: int) -> pd.DataFrame:
    """The questions to show, in order of picture.

    If there are too many, those of evenly spaced pictures are taken, whatever their scores.
    """
    used = drawable[among(drawable.question_id, results.used.question_id)]
    pool = used if len(used) >= most else drawable
    ids = zip(pool.image_id.tolist(), pool.question_id.tolist(), strict=True)
    keys = [tuple(map(natural_order, pair)) for pair in ids]
    pool = pool.iloc[sorted(range(len(pool)), key=keys.__getitem__)]
    if len(pool) <= most:
        return pool
    images = pool.image_id.unique()
    count = max(1, len(images) * most // len(pool))
    return pool[among(pool.image_id, images[_spread(len(images), count)])].head(most)


def _chosen_trials(trials: pd.DataFrame) -> pd.Index:
    if len(trials) <= MAX_SCANPATHS:
        return trials.index
    subjects = list(trials.groupby("subject").indices.values())
    each = max(1, MAX_SCANPATHS // len(subjects))
    rows = np.concatenate([own[_spread(len(own), each)] for own in subjects])
    return trials.index[rows[:MAX_SCANPATHS]]


def _image(key: str, regions: Regions) -> dict[str, Any]:
    corners = np.clip(regions.boxes / ([regions.width, regions.height] * 2), 0, 1) * _BOX_UNITS
    boxes = as_base64(corners.round().astype("<u2").tobytes())
    return {"id": key, "shape": round(regions.width / regions.height, 4) or 1e-4, "boxes": boxes}


def _areas(results: Results, questions: pd.DataFrame) -> Iterator[dict[str, str]]:
    """Labelled masks, of a whole picture or else of one question."""
    for rows in results.brought("outlines"):
        own = among(rows.question_id, ["", *questions.question_id])
        for row in rows[own & among(rows.image_id, questions.image_id)].itertuples():
            ids = {"image": row.image_id, "question": _text(row.question_id)}
            yield ids | {"label": _text(row.label, 32), "mask": row.mask}


def _marked(regions: Regions, numbers: np.ndarray, values: np.ndarray) -> dict[str, Any]:
    """A set of regions: a byte each, 0 outside the set and 255 for its highest value."""
    levels = np.zeros(len(regions), np.uint8)
    levels[numbers] = np.maximum(np.rint(values / (values.max() or 1) * 255), 1)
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
    results: Results, questions: pd.DataFrame, images: list[str], traces: Traces, store: Store
) -> Iterator[dict[str, Any]]:
    ids = questions.question_id
    truth = _sets(results["ground_truth"].loc[lambda t: among(t.question_id, ids)], "relevance")
    used = results.used[among(results.used.question_id, ids)]
    views, typed = used.groupby("question_id").indices, used.answer.to_numpy(object)
    gaze = heat.as_heat(results, traces.heat)
    bits = {beyond: _bits(results, "people", beyond) for beyond in ("position", "regions")}
    for row in questions.itertuples():
        key, regions = row.question_id, results.regions[row.image_id]
        yield {
            "id": _text(key),
            "text": _text(row.question, 400),
            "type": _text(row.answer_type),
            "image": images.index(row.image_id),
            "answers": _tally(row.answers),
            "typed": _tally(typed[views.get(key, [])]),
            "subjects": None if results.sources.pooled else len(views.get(key, [])),
            "heat": store(gaze.get(key)),
            "bits": {beyond: own.get(key) for beyond, own in bits.items()},
            "truth": _marked(regions, *truth[key]) if key in truth else None,
        }


def _bits(results: Results, name: str, beyond: str) -> dict[str, float]:
    return results.question_bits(name, beyond).dropna().round(4).to_dict()


def _outputs(
    results: Results, name: str, questions: pd.DataFrame, store: Store
) -> Iterator[dict[str, Any]]:
    def by_question(table: pd.DataFrame, *columns: str) -> dict[str, dict[str, Any]]:
        rows = table.loc[table.model == name, ["question_id", *columns]]
        rows = rows[among(rows.question_id, questions.question_id)].to_numpy(object).tolist()
        return {key: dict(zip(columns, values, strict=True)) for key, *values in rows}

    rule = results.settings.method.attended
    chosen = _sets(attended(results.weights(name, questions), rule), "weight")
    answers = by_question(results["answers"], "answer", "confidence")
    scores = by_question(results["question_scores"], "correct", "iou")
    unscored = by_question(results["unscored"], "reason")
    bits = _bits(results, name, results.deciding(name))
    maps = {key: store(cells) for key, cells in heat.model_heat(results, name, questions)}
    for key, image in zip(questions.question_id, questions.image_id, strict=True):
        score, confidence = scores.get(key, {}), answers.get(key, {}).get("confidence")
        yield {
            "heat": maps.get(key),
            "bits": bits.get(key),
            "attended": _marked(results.regions[image], *chosen[key]) if key in chosen else None,
            "answer": _text(answers.get(key, {}).get("answer")),
            "confidence": float(f"{confidence:.3g}") if _is_finite(confidence) else None,
            "correct": None if pd.isna(score.get("correct")) else bool(score["correct"]),
            "iou": round(score["iou"], 4) if score else None,
            "unscored": unscored.get(key, {}).get("reason", "" if score else "no score on regions"),
        }


def _is_finite(value: Any) -> bool:
    return not pd.isna(value) and bool(np.isfinite(value))


def _scanpaths(
    results: Results, questions: pd.DataFrame, trials: pd.DataFrame, traces: Traces
) -> Iterator[dict[str, Any]]:
    """The scanpaths by subject, and within a subject in the order of recording."""
    place = {key: number for number, key in enumerate(questions.question_id)}
    source = dict(zip(results["sessions"].session, results["sessions"].source, strict=True))
    order = {subject: natural_order(subject) for subject in trials.subject.unique()}
    for row in sorted(trials.itertuples(), key=lambda row: order[row.subject]):
        yield {
            "subject": row.subject,
            "session": results.called[row.session].rpartition(" ")[2],
            "trial": row.trial,
            "source": source[row.session] if source[row.session] in NOT_GAZE else "",
            "question": place[row.question_id],
            "unit": "fixation" if row.session in results.of_fixations else "sample",
            "samples": row.samples,
            "kept": row.kept,
            "offImage": row.off_image,
            "reason": _text(row.reason, 120),
            "points": traces.paths[row.Index],
        }
