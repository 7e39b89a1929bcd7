"""Misalignments in the gaze of the study, of a subject or of a session, and in the boxes.

Gaze is compared with three references: the pictures' contrast, which is computed here and so has no
misalignment; the boxes; and the other subjects' gaze.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from gaze_platform.metrics.intervals import MIN_IMAGES
from gaze_platform.metrics.lattice import region_cells
from gaze_platform.quality.alignment import kinds
from gaze_platform.quality.alignment.evidence import (
    Better,
    Fits,
    Gaze,
    fit,
    fits_by_offset,
    likely_offset,
    likely_order,
    own_part,
    standard_scores,
)
from gaze_platform.quality.alignment.findings import (
    GAZE,
    REGIONS,
    Finding,
    aligned,
    doubtful,
    is_meant,
    misaligned,
)
from gaze_platform.stimuli.regions import Regions

_PICTURES, _BOXES, _OTHERS = "the pictures", "the regions", "that of the other subjects"
_MOVES = (*kinds.IN_PICTURE, *kinds.ON_SCREEN)
_OF_GAZE = (*_MOVES, *kinds.OTHER_TRIAL.values(), kinds.REORDERED)
#: A session is doubtful if its fit with the other subjects is under this share of the median one.
LEAST_SHARE = 1 / 3
#: If the median fit is below this, people differ too much for any to stand out.
_CLEAR_FIT = 0.5
#: An offset is looked for in so many of a session's trials, and so many offsets are tested.
_ENOUGH_TRIALS, _MOST_OFFSETS = 40, 8
#: By reference, the ``Fits`` of some trials.
_Evidence = dict[str, Fits]
#: By reference, a layer for each image that has one.
_Layers = Mapping[str, Mapping[str, np.ndarray]]
_Finder = Callable[[_Evidence], tuple[Better, str] | None]


class _Subject(NamedTuple):
    name: str
    whole: _Evidence
    sessions: dict[str, _Evidence]


def check_gaze(
    gaze: Gaze, regions: Mapping[str, Regions], contrast: pd.DataFrame, as_given: Collection[str]
) -> tuple[list[Finding], list[str], dict[str, float]]:
    """The findings; the kinds that the pictures or the boxes rule out for the study's gaze; and
    each session's fit with the other subjects."""
    trials = gaze.trials
    image, image_ids = pd.factorize(trials.image_id)
    if len(image_ids) < MIN_IMAGES:
        return [], [], {}
    shown = {key: regions[key] for key in image_ids}
    boxes = region_cells(shown) or {}
    of_boxes = kinds.enlarged_pictures(shown.values()) if boxes else []
    pictures = dict(zip(contrast.image_id, contrast.contrast, strict=True))
    layers = {_PICTURES: pictures, _BOXES: boxes}
    offsets, by_offset = _offsets(gaze, layers)
    fits, of_gaze = _trial_fits(gaze, layers, [*offsets, *of_boxes]), [*_OF_GAZE, *offsets]

    def evidence(rows: np.ndarray, tried: Sequence[kinds.Misalignment] = of_gaze) -> _Evidence:
        tested = {w: rows[~np.isnan(own[rows, 0])] for w, own in fits.items()}
        return {
            w: Fits(fits[w][at, : len(tried) + 1], image[at], tried) for w, at in tested.items()
        }

    everyone, rows_of = np.arange(len(trials)), trials.groupby("session").indices
    study, sessions = evidence(everyone), {key: evidence(rows) for key, rows in rows_of.items()}
    subjects = [
        _Subject(name, evidence(rows), {key: sessions[key] for key in trials.session.iloc[rows]})
        for name, rows in trials.groupby("subject").indices.items()
    ]
    ruled_out = [kind.name for kind in kinds.IN_PICTURE if _is_ruled_out(kind, study)]
    agreement = {key: own[_OTHERS].as_given() for key, own in sessions.items() if own[_OTHERS]}
    found = _of_study(study, evidence(everyone, [*of_gaze, *of_boxes])[_BOXES], subjects, as_given)
    if not all(finding["scored"] for finding in found):
        return found, ruled_out, agreement
    # If the user has accepted a misalignment of the whole study, the pictures and the boxes would
    # find it again in every subject. Then subjects are compared only with each other.
    references = (_OTHERS,) if any(f["slip"] for f in found) else (_OTHERS, _BOXES, _PICTURES)
    common = _common_kinds([*(subject.whole for subject in subjects), *sessions.values()])
    kind_in = partial(_kind_in, references=references, common=common)
    for subject in subjects:
        found += _of_subject(subject, kind_in, len(subjects), as_given)
    told = [*as_given, *(finding["target"] for finding in found if finding["slip"])]
    usual = float(np.median([*agreement.values()] or 0))
    for key, value in agreement.items():
        subject = trials.subject.iat[rows_of[key][0]]
        is_low = usual > _CLEAR_FIT and value < LEAST_SHARE * usual
        if is_low and not (is_meant(key, told) or is_meant(subject, told)):
            moved = likely_offset(by_offset[key], gaze.points) * int(
                by_offset[key].max() > usual / 2
            )
            found.append(doubtful(key, value, usual, moved))
    return found, ruled_out, agreement


def _with_references(
    gaze: Gaze, layers: _Layers
) -> Iterator[tuple[np.ndarray, Gaze, dict[str, np.ndarray]]]:
    """Each subject's rows and gaze, and by reference the scores for their trials, or NaN."""
    question = pd.factorize(gaze.trials.question_id)[0]
    pooled, viewers = gaze.cells(into=question), np.bincount(question)
    fixed = {w: standard_scores(np.array(list(own.values()))) for w, own in layers.items()}
    place = {w: pd.Index(list(own)).get_indexer(gaze.trials.image_id) for w, own in layers.items()}
    for rows, own in gaze.by_subject():
        again = pd.factorize(question[rows])[0]  # a question can be seen twice
        shared = viewers[question[rows]] > np.bincount(again)[again]
        others = (pooled[question[rows]] - own.cells(into=again)[again])[shared]
        references = {_OTHERS: _in_rows(shared, standard_scores(others.clip(0)))}
        for reference, scores in fixed.items():
            at = place[reference][rows]
            references[reference] = _in_rows(at >= 0, scores[at[at >= 0]])
        yield rows, own, references


def _offsets(gaze: Gaze, layers: _Layers) -> tuple[list[kinds.Misalignment], dict[str, np.ndarray]]:
    """Those worth testing: of all gaze from each layer, and of a session from the others' gaze.

    Also each session's mean ``fits_by_offset`` with the others.
    """
    sums: dict[str, dict[str, tuple[np.ndarray, int]]] = {w: {} for w in (*layers, _OTHERS)}
    for _, own, references in _with_references(gaze, layers):
        given = own.cells()
        for key, rows in own.trials.groupby("session").indices.items():
            for reference, scores in references.items():
                if len(at := rows[~np.isnan(scores[rows, 0])][:_ENOUGH_TRIALS]):
                    sums[reference][key] = fits_by_offset(given[at], scores[at]), len(at)
    sessions = {key: fits / n for key, (fits, n) in sums.pop(_OTHERS).items() if n >= MIN_IMAGES}
    found = []
    for parts in filter(None, sums.values()):
        surfaces, counts = zip(*parts.values(), strict=True)
        found += likely_offset(np.sum(surfaces, axis=0) / sum(counts), gaze.points)
    for fits in sorted(sessions.values(), key=np.max, reverse=True):
        found += likely_offset(fits, gaze.points, by_bars=True)
    return found[:_MOST_OFFSETS], sessions


def _trial_fits(
    gaze: Gaze, layers: _Layers, more: list[kinds.Misalignment]
) -> dict[str, np.ndarray]:
    """By reference, each trial's fit as given and under each misalignment; NaN if it has none."""
    shape = len(gaze.trials), 1 + len(_OF_GAZE) + len(more)
    fits = {reference: np.full(shape, np.nan) for reference in (*layers, _OTHERS)}
    for rows, own, references in _with_references(gaze, layers):
        for column, cells in enumerate(_readings(own, references, more)):
            for reference, scores in references.items():
                fits[reference][rows, column] = fit(cells, scores)
    return fits


def _in_rows(has: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The ``own_part`` of the scores in the rows where ``has`` is true, and NaN in the others."""
    rows = np.full((len(has), scores.shape[1]), np.nan, scores.dtype)
    rows[has] = own_part(scores)
    return rows


def _readings(
    gaze: Gaze, references: dict[str, np.ndarray], more: list[kinds.Misalignment]
) -> Iterator[np.ndarray]:
    yield (given := gaze.cells())
    yield from (gaze.cells(kind.move) for kind in _MOVES)
    trials = list(zip(gaze.trials.session.tolist(), gaze.trials.trial.tolist(), strict=True))
    row = {trial: at for at, trial in enumerate(trials)}
    for step in kinds.OTHER_TRIAL:
        source = np.array([row.get((session, number - step), -1) for session, number in trials])
        yield given[source] * (source >= 0)[:, None]
    yield _reordered(gaze.trials, given, references)
    yield from (gaze.cells(kind.move) for kind in more)


def _reordered(
    trials: pd.DataFrame, given: np.ndarray, references: dict[str, np.ndarray]
) -> np.ndarray:
    """The gaze in the rows of the pictures that it fits; none for a session with no such order."""
    joint = np.nansum([*references.values(), references[_OTHERS]], axis=0)  # the surest, twice
    known, moved, sessions = joint.any(axis=1), np.zeros_like(given), trials.session.to_numpy()
    for key in set(sessions):
        rows = np.flatnonzero(known & (sessions == key))
        if (
            len(rows) >= MIN_IMAGES
            and (order := likely_order(given[rows], joint[rows])) is not None
        ):
            moved[rows[order]] = given[rows]
    return moved


def _is_ruled_out(kind: kinds.Misalignment, evidence: _Evidence, *more: str) -> bool:
    return any(evidence[reference].rules_out(kind) for reference in (_PICTURES, _BOXES, *more))


def _of_study(
    study: _Evidence, boxes: Fits, subjects: list[_Subject], as_given: Collection[str]
) -> list[Finding]:
    """The findings on the boxes and on the study's gaze as a whole.

    If the gaze has a misalignment that some subjects or sessions clearly lack, the findings name
    only the other subjects and sessions.
    """
    pictures, by_boxes = study[_PICTURES], boxes.better()
    if better := pictures.better():
        reference, doubt = _PICTURES, ""
    elif by_boxes and (not pictures.has_tried(by_boxes.kind) or pictures.rules_out(by_boxes.kind)):
        return [misaligned(REGIONS, REGIONS, by_boxes, "the gaze", as_given)]
    elif better := by_boxes:
        reference, doubt = _BOXES, "Either the gaze or the regions are at fault. "
        as_given = [GAZE] if is_meant(REGIONS, as_given) else as_given
    else:
        tested = {GAZE: bool(pictures or boxes), REGIONS: bool(boxes)}
        return [aligned(name, name) for name in tested if tested[name]]
    found_in, spared = [], False
    for name, whole, sessions in subjects:
        if sound := [key for key, own in sessions.items() if _differs(own, better.kind)]:
            found_in += [("session", key) for key in sessions if key not in sound]
        elif not (sound := [name] * _differs(whole, better.kind)):
            found_in.append(("subject", name))
        spared |= bool(sound)
    if not spared or is_meant(GAZE, as_given):
        return [misaligned(GAZE, GAZE, better, reference, as_given, doubt)]
    most = "Those figures are of the whole study, most of which has this misalignment. "
    return [misaligned(about, name, better, reference, as_given, most) for about, name in found_in]


def _differs(part: _Evidence, kind: kinds.Misalignment) -> bool:
    """Whether a subject or a session lacks a misalignment that most of the study has."""
    apart = part[_OTHERS].better()
    vouched = _is_ruled_out(kind, part) and not part[_OTHERS].rules_out(kind)
    return vouched or bool(apart and apart.kind.name == kind.name)


def _of_subject(
    subject: _Subject, kind_in: _Finder, subjects: int, as_given: Collection[str]
) -> list[Finding]:
    """One subject's findings.

    A misalignment is put down to the whole subject, unless one of their sessions clearly lacks it.
    """

    def finding(about: str, name: str, better: Better, reference: str) -> Finding:
        alone = reference == _OTHERS and subjects == 2
        doubt = "The other subject's gaze could be at fault instead. " if alone else ""
        meant = [name] if is_meant(subject.name, as_given) else as_given
        return misaligned(about, name, better, reference, meant, doubt)

    each = {key: kind_in(own) for key, own in subject.sessions.items()}
    of_sessions = [finding("session", key, *own) for key, own in each.items() if own]
    if not (overall := kind_in(subject.whole)):
        return of_sessions or [aligned("subject", subject.name)] * any(subject.whole.values())
    sound = (own for key, own in subject.sessions.items() if not each[key])
    if of_sessions and any(_is_ruled_out(overall[0].kind, own, _OTHERS) for own in sound):
        return of_sessions
    return [finding("subject", subject.name, *overall)]


def _common_kinds(parts: list[_Evidence]) -> set[str]:
    """The kinds that the pictures or the boxes find in over a fifth of subjects and sessions."""
    found = ({b.kind.name for w in (_PICTURES, _BOXES) if (b := own[w].better())} for own in parts)
    counts = Counter(name for names in found for name in names)
    return {name for name, count in counts.items() if count > max(2, len(parts) / 5)}


def _kind_in(
    evidence: _Evidence, references: Sequence[str], common: Collection[str]
) -> tuple[Better, str] | None:
    """A reading that one reference finds clearly better, and none clearly worse; and that one.

    The other subjects cannot speak against a misalignment that is ``common``: they may have it too.
    """
    for reference in references:
        if better := evidence[reference].better():
            asked = [w for w in references if w != _OTHERS or better.kind.name not in common]
            if not any(evidence[w].rules_out(better.kind) for w in asked):
                return better, reference
    return None


def unusable_reasons(findings: list[Finding], trials: pd.DataFrame) -> pd.Series:
    """For each trial, the reason that these findings give for not using it, or NaN if none."""
    reasons = pd.Series(np.nan, trials.index, object)
    for found in (finding for finding in findings if not finding["scored"]):
        is_part = found["about"] in ("subject", "session")
        own = trials[found["about"]] == found["target"] if is_part else slice(None)
        what = "the regions seem" if found["about"] == REGIONS else "its gaze seems"
        reasons[own] = f"misaligned: {what} to be {found['slip']}"
    return reasons
