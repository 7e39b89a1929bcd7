"""Slips in the gaze of the study, of a subject or of a session, and in the boxes.

Gaze is compared with three witnesses: the pictures' contrast, which is computed here and so has no
slip; the boxes; and the other subjects' gaze.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from gaze_platform.metrics.bits.layers import region_layers
from gaze_platform.metrics.intervals import MIN_IMAGES
from gaze_platform.quality.alignment import slips
from gaze_platform.quality.alignment.evidence import (
    Better,
    Fits,
    Gaze,
    fit,
    fits_by_offset,
    likely_offset,
    own_part,
    standard_scores,
)
from gaze_platform.quality.alignment.findings import (
    GAZE,
    REGIONS,
    Finding,
    aligned,
    is_meant,
    misaligned,
)
from gaze_platform.stimuli.regions import Regions

_PICTURES, _BOXES, _OTHERS = "the pictures", "the regions", "that of the other subjects"
_MOVES = (*slips.IN_PICTURE, *slips.ON_SCREEN)
_OF_GAZE = (*_MOVES, *slips.OTHER_TRIAL.values())
#: An offset is looked for in so many of a session's trials, and so many offsets are tested.
_ENOUGH_TRIALS, _MOST_OFFSETS = 40, 8
#: By witness, the ``Fits`` of some trials.
_Evidence = dict[str, Fits]
#: By witness, a layer for each image that has one.
_Layers = Mapping[str, Mapping[str, np.ndarray]]
_Finder = Callable[[_Evidence], tuple[Better, str] | None]


class _Subject(NamedTuple):
    name: str
    whole: _Evidence
    sessions: dict[str, _Evidence]


def judge_gaze(
    gaze: Gaze, regions: Mapping[str, Regions], contrast: pd.DataFrame, as_given: Collection[str]
) -> tuple[list[Finding], list[str]]:
    """The findings, and the slips that the pictures or the boxes rule out for the study's gaze."""
    trials = gaze.trials
    image, image_ids = pd.factorize(trials.image_id)
    if len(image_ids) < MIN_IMAGES:
        return [], []
    shown = {key: regions[key] for key in image_ids}
    boxes = region_layers(shown) or {}
    of_boxes = slips.enlarged_pictures(shown.values()) if boxes else []
    pictures = dict(zip(contrast.image_id, contrast.contrast, strict=True))
    layers = {_PICTURES: pictures, _BOXES: boxes}
    offsets = _offsets(gaze, layers)
    fits, of_gaze = _trial_fits(gaze, layers, [*offsets, *of_boxes]), [*_OF_GAZE, *offsets]

    def evidence(rows: np.ndarray, tried: Sequence[slips.Slip] = of_gaze) -> _Evidence:
        judged = {w: rows[~np.isnan(own[rows, 0])] for w, own in fits.items()}
        return {
            w: Fits(fits[w][at, : len(tried) + 1], image[at], tried) for w, at in judged.items()
        }

    everyone, rows_of = np.arange(len(trials)), trials.groupby("session").indices
    study, sessions = evidence(everyone), {key: evidence(rows) for key, rows in rows_of.items()}
    subjects = [
        _Subject(name, evidence(rows), {key: sessions[key] for key in trials.session.iloc[rows]})
        for name, rows in trials.groupby("subject").indices.items()
    ]
    ruled_out = [slip.name for slip in slips.IN_PICTURE if _is_ruled_out(slip, study)]
    found = _of_study(study, evidence(everyone, [*of_gaze, *of_boxes])[_BOXES], subjects, as_given)
    if not all(finding["scored"] for finding in found):
        return found, ruled_out
    # If the user has accepted a slip of the whole study, the pictures and the boxes would find it
    # again in every subject. Then subjects are compared only with each other.
    witnesses = (_OTHERS,) if any(f["slip"] for f in found) else (_OTHERS, _BOXES, _PICTURES)
    common = _common_slips([*(subject.whole for subject in subjects), *sessions.values()])
    slip_in = partial(_slip_in, witnesses=witnesses, common=common)
    for subject in subjects:
        found += _of_subject(subject, slip_in, len(subjects), as_given)
    return found, ruled_out


def _with_witnesses(
    gaze: Gaze, layers: _Layers
) -> Iterator[tuple[np.ndarray, Gaze, dict[str, np.ndarray]]]:
    """Each subject's rows and gaze, and by witness the scores for each of their trials, or NaN."""
    question = pd.factorize(gaze.trials.question_id)[0]
    pooled, viewers = gaze.cells(into=question), np.bincount(question)
    fixed = {w: standard_scores(np.array(list(own.values()))) for w, own in layers.items()}
    place = {w: pd.Index(list(own)).get_indexer(gaze.trials.image_id) for w, own in layers.items()}
    for rows, own in gaze.by_subject():
        again = pd.factorize(question[rows])[0]  # a question can be seen twice
        shared = viewers[question[rows]] > np.bincount(again)[again]
        others = (pooled[question[rows]] - own.cells(into=again)[again])[shared]
        witnesses = {_OTHERS: _in_rows(shared, standard_scores(others.clip(0)))}
        for witness, scores in fixed.items():
            at = place[witness][rows]
            witnesses[witness] = _in_rows(at >= 0, scores[at[at >= 0]])
        yield rows, own, witnesses


def _offsets(gaze: Gaze, layers: _Layers) -> list[slips.Slip]:
    """Those worth testing: of all gaze from each layer, and of a session from the others' gaze."""
    sums: dict[str, list[tuple[np.ndarray, int]]] = {witness: [] for witness in (*layers, _OTHERS)}
    for _, own, witnesses in _with_witnesses(gaze, layers):
        given = own.cells()
        for rows in own.trials.groupby("session").indices.values():
            for witness, scores in witnesses.items():
                if len(at := rows[~np.isnan(scores[rows, 0])][:_ENOUGH_TRIALS]):
                    sums[witness].append((fits_by_offset(given[at], scores[at]), len(at)))
    sessions = [fits / count for fits, count in sums.pop(_OTHERS) if count >= MIN_IMAGES]
    found = []
    for parts in filter(None, sums.values()):
        surfaces, counts = zip(*parts, strict=True)
        found += likely_offset(np.sum(surfaces, axis=0) / sum(counts), gaze.points)
    for fits in sorted(sessions, key=np.max, reverse=True):
        found += likely_offset(fits, gaze.points, by_bars=True)
    return found[:_MOST_OFFSETS]


def _trial_fits(gaze: Gaze, layers: _Layers, more: list[slips.Slip]) -> dict[str, np.ndarray]:
    """By witness, each trial's fit as given and under each slip; NaN if it has no such witness."""
    shape = len(gaze.trials), 1 + len(_OF_GAZE) + len(more)
    fits = {witness: np.full(shape, np.nan) for witness in (*layers, _OTHERS)}
    for rows, own, witnesses in _with_witnesses(gaze, layers):
        for column, cells in enumerate(_readings(own, more)):
            for witness, scores in witnesses.items():
                fits[witness][rows, column] = fit(cells, scores)
    return fits


def _in_rows(has: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The ``own_part`` of the scores in the rows where ``has`` is true, and NaN in the others."""
    rows = np.full((len(has), scores.shape[1]), np.nan, scores.dtype)
    rows[has] = own_part(scores)
    return rows


def _readings(gaze: Gaze, more: list[slips.Slip]) -> Iterator[np.ndarray]:
    yield (given := gaze.cells())
    yield from (gaze.cells(slip.move) for slip in _MOVES)
    trials = list(zip(gaze.trials.session.tolist(), gaze.trials.trial.tolist(), strict=True))
    row = {trial: at for at, trial in enumerate(trials)}
    for step in slips.OTHER_TRIAL:
        source = np.array([row.get((session, number - step), -1) for session, number in trials])
        yield given[source] * (source >= 0)[:, None]
    yield from (gaze.cells(slip.move) for slip in more)


def _is_ruled_out(slip: slips.Slip, evidence: _Evidence, *more: str) -> bool:
    return any(evidence[witness].rules_out(slip) for witness in (_PICTURES, _BOXES, *more))


def _of_study(
    study: _Evidence, boxes: Fits, subjects: list[_Subject], as_given: Collection[str]
) -> list[Finding]:
    """The findings on the boxes and on the study's gaze as a whole.

    If the gaze has a slip that some subjects or sessions clearly lack, the findings name only the
    other subjects and sessions.
    """
    pictures, by_boxes = study[_PICTURES], boxes.better()
    if better := pictures.better():
        witness, doubt = _PICTURES, ""
    elif by_boxes and (not pictures.has_tried(by_boxes.slip) or pictures.rules_out(by_boxes.slip)):
        return [misaligned(REGIONS, REGIONS, by_boxes, "the gaze", as_given)]
    elif better := by_boxes:
        witness, doubt = _BOXES, "Either the gaze or the regions are at fault. "
        as_given = [GAZE] if is_meant(REGIONS, as_given) else as_given
    else:
        judged = {GAZE: bool(pictures or boxes), REGIONS: bool(boxes)}
        return [aligned(name, name) for name in judged if judged[name]]
    slipped, spared = [], False
    for name, whole, sessions in subjects:
        if sound := [key for key, own in sessions.items() if _differs(own, better.slip)]:
            slipped += [("session", key) for key in sessions if key not in sound]
        elif not (sound := [name] * _differs(whole, better.slip)):
            slipped.append(("subject", name))
        spared |= bool(sound)
    if not spared or is_meant(GAZE, as_given):
        return [misaligned(GAZE, GAZE, better, witness, as_given, doubt)]
    most = "Those figures are of the whole study, most of which has this slip. "
    return [misaligned(about, name, better, witness, as_given, most) for about, name in slipped]


def _differs(part: _Evidence, slip: slips.Slip) -> bool:
    """Whether a subject or a session lacks a slip that most of the study has."""
    apart = part[_OTHERS].better()
    vouched = _is_ruled_out(slip, part) and not part[_OTHERS].rules_out(slip)
    return vouched or bool(apart and apart.slip.name == slip.name)


def _of_subject(
    subject: _Subject, slip_in: _Finder, subjects: int, as_given: Collection[str]
) -> list[Finding]:
    """One subject's findings.

    A slip is put down to the subject as a whole, unless one of their sessions clearly lacks it.
    """

    def finding(about: str, name: str, better: Better, witness: str) -> Finding:
        alone = witness == _OTHERS and subjects == 2
        doubt = "The other subject's gaze could be at fault instead. " if alone else ""
        meant = [name] if is_meant(subject.name, as_given) else as_given
        return misaligned(about, name, better, witness, meant, doubt)

    each = {key: slip_in(own) for key, own in subject.sessions.items()}
    of_sessions = [finding("session", key, *own) for key, own in each.items() if own]
    if not (slipped := slip_in(subject.whole)):
        return of_sessions or [aligned("subject", subject.name)] * any(subject.whole.values())
    sound = (own for key, own in subject.sessions.items() if not each[key])
    if of_sessions and any(_is_ruled_out(slipped[0].slip, own, _OTHERS) for own in sound):
        return of_sessions
    return [finding("subject", subject.name, *slipped)]


def _common_slips(parts: list[_Evidence]) -> set[str]:
    """The slips that the pictures or the boxes find in over a fifth of subjects and sessions."""
    found = ({b.slip.name for w in (_PICTURES, _BOXES) if (b := own[w].better())} for own in parts)
    counts = Counter(name for names in found for name in names)
    return {name for name, count in counts.items() if count > max(2, len(parts) / 5)}


def _slip_in(
    evidence: _Evidence, witnesses: Sequence[str], common: Collection[str]
) -> tuple[Better, str] | None:
    """A reading that one witness finds clearly better, and none clearly worse; and that witness.

    The other subjects cannot speak against a slip that is ``common``: they may have it too.
    """
    for witness in witnesses:
        if better := evidence[witness].better():
            asked = [w for w in witnesses if w != _OTHERS or better.slip.name not in common]
            if not any(evidence[w].rules_out(better.slip) for w in asked):
                return better, witness
    return None


def barred_by(findings: list[Finding], trials: pd.DataFrame) -> pd.Series:
    """For each trial, the reason that these findings give for not using it, or NaN if none."""
    reasons = pd.Series(np.nan, trials.index, object)
    for found in (finding for finding in findings if not finding["scored"]):
        is_part = found["about"] in ("subject", "session")
        own = trials[found["about"]] == found["target"] if is_part else slice(None)
        what = "the regions seem" if found["about"] == REGIONS else "its gaze seems"
        reasons[own] = f"misaligned: {what} to be {found['slip']}"
    return reasons
