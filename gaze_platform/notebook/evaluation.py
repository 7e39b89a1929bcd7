"""The whole method on DataFrames, through the steps that ``gaze run`` takes."""

import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd
from pydantic import ValidationError

from gaze_platform.errors import GazeError
from gaze_platform.gaze.filtering import filter_session
from gaze_platform.gaze.quantize import quantize
from gaze_platform.gaze.signal import gaze_counts
from gaze_platform.gaze.trials import choose_trials
from gaze_platform.gaze.voting import consensus, vote
from gaze_platform.metrics.agreement import pair_agreement, region_agreement
from gaze_platform.metrics.assessment import assess
from gaze_platform.metrics.inputs import ScoringInputs
from gaze_platform.metrics.scores import ModelOutput, score_models
from gaze_platform.metrics.sensitivity import sweep
from gaze_platform.metrics.variants import tallies
from gaze_platform.models.attention import attention_table
from gaze_platform.models.base import answer_table
from gaze_platform.notebook.attention import Attention, read_models
from gaze_platform.notebook.fixations import as_session, read_fixations
from gaze_platform.notebook.results import SCHEMAS
from gaze_platform.notebook.stimulus_tables import checked_questions, checked_regions
from gaze_platform.schemas.dataframes import as_table
from gaze_platform.settings.method import Method

_SESSION = "fixations"


def evaluate(
    fixations: pd.DataFrame,
    regions: pd.DataFrame,
    models: Mapping[str, Attention],
    *,
    questions: pd.DataFrame | None = None,
    predictions: Mapping[str, pd.DataFrame] | None = None,
    method: Mapping[str, Any] | None = None,
) -> dict[str, pd.DataFrame]:
    """Score models' attention against people's gaze. Nothing is written, and no input is changed.

    Parameters
    ----------
    fixations
        ``subject``, ``question_id``, ``image_id``, ``x_px``, ``y_px`` and ``duration_ms``, in
        pixels of the original image from its top left. Optional: the subject's ``answer``, and a
        ``trial`` number where a subject saw a question more than once.
    regions
        ``image_id``, ``x1``, ``y1``, ``x2``, ``y2``, ``image_width`` and ``image_height``. A
        region's number is its place among its image's rows, from 0. See also ``grid_regions``.
    models
        By name: a DataFrame of ``question_id``, ``region`` and ``weight`` (and optionally
        ``answer`` and ``confidence``), or a dict from question or image ids to 2-D maps.
    questions
        ``question_id``, ``image_id``, and optionally ``answer_type`` and the right ``answer``,
        with one row for each human answer. With it, ``fixations`` needs no ``image_id``.
    predictions
        By model name: ``question_id``, ``answer`` and optionally ``confidence``.
    method
        Settings of ``study.toml``'s ``[method]``, such as ``{"min_dwell_ms": 100}``.

    Returns
    -------
    The tables of ``results/`` by name, such as ``"verdict"``, ``"precision"`` and ``"trials"``.

    Raises
    ------
    GazeError
        For input that cannot be scored. The message names the row, counted from 1, and the cure.
    """
    settings = _method(method)
    rows = read_fixations(fixations)
    asked = checked_questions(questions, rows)
    by_image = checked_regions(regions, asked.image_id)
    by_question = dict(
        zip(asked.question_id, map(by_image.__getitem__, asked.image_id), strict=True)
    )
    session = as_session(rows, by_question)
    shown = [by_question.get(key) for key in session.trials.question_id]
    filtered = filter_session(session, settings, None)
    choose = partial(choose_trials, known=list(by_question), min_gaze_ms=settings.min_gaze_ms)
    trials = choose(filtered.trials.assign(session=_SESSION, seen_before=False))
    _notice_losses(trials)
    dwell = quantize(filtered.kept, shown, settings.quantize).assign(session=_SESSION)
    ground = vote(trials, dwell, settings)

    given = read_models(models, {} if predictions is None else predictions, asked, by_question)
    outputs = {
        name: ModelOutput(
            attention_table(each.values(), by_question, settings.quantize),
            answer_table(each.values()),
        )
        for name, each in sorted(given.items())
    }
    evidence = ScoringInputs(
        asked, by_image, settings, outputs, lambda name, q: [given[name][k] for k in q.question_id]
    )
    counts = pd.Series({key: len(found) for key, found in by_question.items()}, dtype=int)
    tables = {
        "trials": trials,
        "gaze_counts": gaze_counts(trials),
        "ground_truth": ground.truth,
        "consensus": consensus(ground, dwell),
        "agreement": region_agreement(ground, counts),
        "pair_agreement": pair_agreement(ground, counts),
        **score_models(outputs, ground, asked, settings.attended),
        **assess(evidence, ground, lambda: [(_SESSION, filtered.kept)]),
        "sensitivity": sweep(
            evidence, trials, lambda: {_SESSION: tallies(session, shown, settings, None)}, choose
        ),
    }
    return {name: as_table(table, SCHEMAS[name]) for name, table in tables.items()}


def _method(given: Mapping[str, Any] | None) -> Method:
    try:
        return Method.model_validate({} if given is None else given)
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, ['method', *e['loc']]))}: {e['msg']}." for e in error.errors()
        )
        known = ", ".join(Method.model_fields)
        raise GazeError(f"{' '.join(faults)} Its settings are {known}.") from None


def _notice_losses(trials: pd.DataFrame) -> None:
    """Wrong units or ids show as gaze that cannot be used. A notebook has no checks to say so."""
    cure = "Give durations in milliseconds, and positions in pixels of the original image."
    unused = trials[~trials.used]
    if len(unused):
        first = unused.iloc[0]
        example = f"Subject {first.subject}, question {first.question_id}: {first.reason}."
        if len(unused) == len(trials):
            raise GazeError(f"fixations: no trial can be used. {example} {cure}")
        count = f"{len(unused)} of {len(trials)} trials are not used"
        warnings.warn(f'{count}; the table "trials" lists them. {example}', stacklevel=3)
    if trials.off_image.sum() > trials.samples.sum() / 3:
        count = f"{trials.off_image.sum()} of {trials.samples.sum()} fixations"
        warnings.warn(f"{count} are off their image. {cure}", stacklevel=3)
