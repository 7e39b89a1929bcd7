"""Slips in the gaze of the study, of a subject or of a session, and in the boxes.

There are three witnesses: the pictures, which cannot have slipped; the boxes; and other subjects.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence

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
    own_part,
    standard_scores,
)
from gaze_platform.quality.alignment.findings import GAZE, REGIONS, Finding, aligned, misaligned
from gaze_platform.stimuli.regions import Regions

_PICTURES, _BOXES, _OTHERS = "the pictures", "the regions", "that of the other subjects"
_MOVES = (*slips.IN_PICTURE, *slips.ON_SCREEN)
_OF_GAZE = (*_MOVES, *slips.OTHER_TRIAL.values())
#: By witness, the ``Fits`` of some trials.
_Evidence = dict[str, Fits]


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
    fits = _trial_fits(gaze, {_PICTURES: pictures, _BOXES: boxes}, of_boxes)

    def evidence(rows: np.ndarray, tried: Sequence[slips.Slip] = _OF_GAZE) -> _Evidence:
        judged = {w: rows[~np.isnan(own[rows, 0])] for w, own in fits.items()}
        return {
            w: Fits(fits[w][at, : len(tried) + 1], image[at], tried) for w, at in judged.items()
        }

    everyone, rows_of = np.arange(len(trials)), trials.groupby("subject").indices
    study, subjects = evidence(everyone), {name: evidence(rows) for name, rows in rows_of.items()}
    ruled_out = [slip.name for slip in slips.IN_PICTURE if _is_ruled_out(slip, study)]
    found = _of_study(study, subjects, evidence(everyone, [*_OF_GAZE, *of_boxes])[_BOXES], as_given)
    if not all(finding["scored"] for finding in found):
        return found, ruled_out
    if any(finding["slip"] for finding in found):  # it is meant, and these would find it again
        fits[_PICTURES][:] = fits[_BOXES][:] = np.nan
    for subject, rows in rows_of.items():
        keys = trials.session.iloc[rows].to_numpy()
        sessions = {key: evidence(rows[keys == key]) for key in dict.fromkeys(keys)}
        found += _of_subject(subject, evidence(rows), sessions, len(subjects), as_given)
    return found, ruled_out


def _trial_fits(
    gaze: Gaze, layers: Mapping[str, Mapping[str, np.ndarray]], of_boxes: list[slips.Slip]
) -> dict[str, np.ndarray]:
    """By witness, each trial's fit as given and under each slip; NaN if it has no such witness."""
    question = pd.factorize(gaze.trials.question_id)[0]
    pooled, viewers = gaze.cells(into=question), np.bincount(question)
    fixed = {w: standard_scores(np.array(list(own.values()))) for w, own in layers.items()}
    place = {w: pd.Index(list(own)).get_indexer(gaze.trials.image_id) for w, own in layers.items()}
    shape = len(question), 1 + len(_OF_GAZE) + len(of_boxes)
    fits = {witness: np.full(shape, np.nan) for witness in (*layers, _OTHERS)}
    for rows, own in gaze.by_subject():
        given, again = own.cells(), pd.factorize(question[rows])[0]  # a question can be seen twice
        shared = viewers[question[rows]] > np.bincount(again)[again]
        others = (pooled[question[rows]] - own.cells(into=again)[again])[shared]
        witnesses = {_OTHERS: (shared, own_part(standard_scores(others.clip(0))))}
        for witness, scores in fixed.items():
            at = place[witness][rows]
            witnesses[witness] = at >= 0, own_part(scores[at[at >= 0]])
        for column, cells in enumerate(_readings(own, given, of_boxes)):
            for witness, (has, scores) in witnesses.items():
                fits[witness][rows[has], column] = fit(cells[has], scores)
    return fits


def _readings(gaze: Gaze, given: np.ndarray, of_boxes: list[slips.Slip]) -> Iterator[np.ndarray]:
    yield given
    yield from (gaze.cells(slip.move) for slip in _MOVES)
    trials = list(zip(gaze.trials.session.tolist(), gaze.trials.trial.tolist(), strict=True))
    row = {trial: at for at, trial in enumerate(trials)}
    for step in slips.OTHER_TRIAL:
        source = np.array([row.get((session, number - step), -1) for session, number in trials])
        yield given[source] * (source >= 0)[:, None]
    yield from (gaze.cells(slip.move) for slip in of_boxes)


def _is_ruled_out(slip: slips.Slip, evidence: _Evidence, *more: str) -> bool:
    return any(evidence[witness].rules_out(slip) for witness in (_PICTURES, _BOXES, *more))


def _of_study(
    study: _Evidence, subjects: Mapping[str, _Evidence], boxes: Fits, as_given: Collection[str]
) -> list[Finding]:
    """The findings on all gaze and on the boxes. A slip that some subjects lack is neither's."""

    def shared(witness: str, better: Better | None) -> Better | None:
        lacked = better and any(own[witness].rules_out(better.slip) for own in subjects.values())
        return None if lacked else better

    pictures = study[_PICTURES]
    by_pictures, by_boxes = shared(_PICTURES, pictures.better()), shared(_BOXES, boxes.better())
    if by_pictures:
        return [misaligned(GAZE, GAZE, by_pictures, _PICTURES, as_given)]
    if by_boxes and (by_boxes.slip not in _OF_GAZE or pictures.rules_out(by_boxes.slip)):
        return [misaligned(REGIONS, REGIONS, by_boxes, "the gaze", as_given)]
    if by_boxes:
        meant = [GAZE] if REGIONS in as_given else as_given
        doubt = "Either the gaze or the regions are at fault. "
        return [misaligned(GAZE, GAZE, by_boxes, _BOXES, meant, doubt)]
    judged = {GAZE: bool(pictures or boxes), REGIONS: bool(boxes)}
    return [aligned(name, name) for name in judged if judged[name]]


def _of_subject(
    subject: str,
    whole: _Evidence,
    sessions: Mapping[str, _Evidence],
    subjects: int,
    as_given: Collection[str],
) -> list[Finding]:
    """A slip is the subject's, unless one of their sessions plainly lacks it."""

    def finding(about: str, name: str, better: Better, witness: str) -> Finding:
        alone = witness == _OTHERS and subjects == 2
        doubt = "The other subject's gaze could be at fault instead. " if alone else ""
        return misaligned(
            about, name, better, witness, [name] if subject in as_given else as_given, doubt
        )

    slipped = _slip_in(whole)
    if slipped and not any(_is_ruled_out(slipped[0].slip, s, _OTHERS) for s in sessions.values()):
        return [finding("subject", subject, *slipped)]
    each = {key: _slip_in(own) for key, own in sessions.items()}
    if found := [finding("session", key, *own) for key, own in each.items() if own]:
        return found
    if slipped:
        return [finding("subject", subject, *slipped)]
    return [aligned("subject", subject)] if any(whole.values()) else []


def _slip_in(evidence: _Evidence) -> tuple[Better, str] | None:
    """A reading that one witness finds clearly better, and none clearly worse; and that witness."""
    for witness in (_OTHERS, _BOXES, _PICTURES):
        better = evidence[witness].better()
        if better and not _is_ruled_out(better.slip, evidence, _OTHERS):
            return better, witness
    return None


def barred_by(findings: list[Finding], trials: pd.DataFrame) -> pd.Series:
    """For each trial, the reason that these findings give for not using it; or else NaN."""
    reasons = pd.Series(np.nan, trials.index, object)
    for found in (finding for finding in findings if not finding["scored"]):
        is_part = found["about"] in ("subject", "session")
        own = trials[found["about"]] == found["target"] if is_part else slice(None)
        what = "the regions seem" if found["about"] == REGIONS else "its gaze seems"
        reasons[own] = f"misaligned: {what} to be {found['slip']}"
    return reasons
