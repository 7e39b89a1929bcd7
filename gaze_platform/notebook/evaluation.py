"""The whole method on DataFrames, through the steps that ``gaze run`` takes."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import pandas as pd
from pydantic import ValidationError

from gaze_platform.engine.memory import run_in_memory
from gaze_platform.engine.step import analysis_results, with_upstream
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.errors import GazeError
from gaze_platform.io.tables.header import key
from gaze_platform.models.base import Prediction
from gaze_platform.notebook.attention import Attention, read_models
from gaze_platform.notebook.fixations import as_session, checked_fixations
from gaze_platform.notebook.pictures import GivenPictures, Images
from gaze_platform.notebook.stimulus_tables import (
    Areas,
    checked_areas,
    checked_questions,
    checked_regions,
)
from gaze_platform.notebook.validation import checked_frame, is_plain
from gaze_platform.quality.verdicts import validate_plainly
from gaze_platform.schemas.dataframes import as_table
from gaze_platform.schemas.input_tables import QUESTION_ID
from gaze_platform.schemas.result_tables import CHECKS
from gaze_platform.schemas.schema import Column, Schema
from gaze_platform.settings import Settings
from gaze_platform.settings.base import Section
from gaze_platform.settings.checks import Checks
from gaze_platform.settings.hub import PythonSettings
from gaze_platform.settings.method import Groups, Method, Time
from gaze_platform.settings.models import By, Frame
from gaze_platform.steps import STEPS
from gaze_platform.steps.checks import all_checks
from gaze_platform.steps.each_session import session_output
from gaze_platform.steps.regions import regions_output

_CHECKS = ("gaze_checks", "agreement_checks", "model_checks")
_STEPS = ["session_quality", "ground_truth", "alignment", "metric_tables"]
_STEPS += [name for name in analysis_results() if STEPS[name].results]
#: These tables are about files and devices, which ``evaluate`` does not have.
_LEFT_OUT = ("sessions", "step_distances", "fixations", "models")
_SESSION, _SHORTEST_FIXATION_MS = "fixations", 40
S = TypeVar("S", bound=Section)


def evaluate(
    fixations: pd.DataFrame,
    regions: pd.DataFrame,
    models: Mapping[str, Attention],
    *,
    questions: pd.DataFrame | None = None,
    predictions: Mapping[str, pd.DataFrame] | None = None,
    method: Mapping[str, Any] | None = None,
    by: By | None = None,
    frame: Frame | Mapping[str, Frame] | None = None,
    groups: Sequence[str] = (),
    time: Time = "thirds",
    as_given: Sequence[str] = (),
    images: Images | None = None,
    areas: Areas | None = None,
) -> dict[str, pd.DataFrame]:
    """Score models' attention against people's gaze. Nothing is written, and no input is changed.

    Parameters
    ----------
    fixations
        ``subject``, ``question_id``, ``image_id``, ``x_px``, ``y_px`` and ``duration_ms``, in
        pixels of the original image from its top left. Optional: the subject's ``answer``, the
        ``onset_ms`` since the picture appeared, and a ``trial`` number for a repeated question.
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
    by
        ``"question"`` or ``"image"``: which ids the maps have, where they could be either.
    frame
        ``"stretch"``, ``"pad"`` or ``"center-crop"``, or a dict of those by model name: how a model
        saw its images. It is needed where square maps meet images that are not square.
    groups
        Further columns of ``questions`` or ``fixations`` by which to split the bits.
    time
        The windows of the time course: ``"thirds"``, ``"fixations"``, or a list of seconds.
    as_given
        The models and subjects, or ``"gaze"`` or ``"regions"``, to score as they are given although
        another reading, such as flipped, fits clearly better.
    images
        The pictures, so that models are also compared with an edge detector: a folder, or a dict
        from image ids to files, PIL images or arrays.
    areas
        Labelled parts of the pictures, to see what a model misses: a DataFrame of ``image_id`` or
        ``question_id``, ``label``, and ``x1`` to ``y2``, a ``polygon`` or a ``mask``; a dict of
        masks by id and label; or a path. The default is the ``regions`` that have a ``label``.

    Returns
    -------
    The tables of ``results/`` by name, such as ``"findings"``, ``"bits"`` and ``"precision"``.

    Warns
    -----
    UserWarning
        For each note that ``gaze run`` would print, such as a check that fails.

    Raises
    ------
    GazeError
        For input that cannot be scored. The message names the row, counted from 1, and what to do.
    """
    chosen = _checked(Method, method, "method")
    split = _checked(Groups, {"by": groups, "time": time}, "groups")
    rows = checked_fixations(fixations)
    if time == "fixations" and rows.duration_ms.median() < _SHORTEST_FIXATION_MS:
        raise GazeError("fixations holds a tracker's samples, so give the time in seconds.")
    asked = _with_own_columns(checked_questions(questions, rows), questions)
    by_image = checked_regions(regions, asked.image_id)
    by_question = dict(
        zip(asked.question_id, map(by_image.__getitem__, asked.image_id), strict=True)
    )
    session = as_session(rows, by_question)
    given = read_models(
        models, {} if predictions is None else predictions, asked, by_question, by, frame
    )
    settings = Settings.model_construct(
        checks=_checked(Checks, {"as_given": as_given}, "checks"),
        method=chosen,
        groups=split,
        models=dict.fromkeys(sorted(given)),
        stimuli=None,
    )
    pictures = GivenPictures.of(images, by_image)
    image_of = dict(zip(asked.question_id, asked.image_id, strict=True))
    metadata = {"images": image_of, "recorded": list(image_of), "selected": []}
    shown = Tables.of(Output({"questions": asked}, metadata))
    raw = Tables.of(
        session_output(replace(session, trials=session.trials.assign(seen_before=False)))
    )
    found: dict[str, Any] = {
        "question_bank": shown,
        "shown_questions": shown,
        "raw_sessions": Parts({_SESSION: raw}, "session"),
        "image_regions": Tables.of(regions_output(by_image, {}, [], pictures.picture)),
        "images": pictures,
        "areas": None if areas is None else checked_areas(areas),
        "region_features": None,
        "validate": validate_plainly,
        "model_files": {name: _GivenModel(each) for name, each in given.items()},
    }
    given_steps = list(found)
    found = run_in_memory(["session_quality"], found, settings, [_SESSION])
    _notice_losses(found["session_quality"])
    found = run_in_memory([*_STEPS, *_CHECKS], found, settings, [_SESSION])
    for note in found["alignment"]["alignment"].query("scored and slip != ''").message:
        warnings.warn(note, stacklevel=2)
    for name in with_upstream([*_STEPS, *_CHECKS], given_steps):
        for note in (
            *found[name].metadata.get("faults", []),
            *found[name].metadata.get("warnings", []),
        ):
            warnings.warn(note, stacklevel=2)
    schemas = [(name, s) for name in _STEPS for s in STEPS[name].results if s.name not in _LEFT_OUT]
    tables = {schema.name: as_table(found[name][schema.name], schema) for name, schema in schemas}
    return tables | {"checks": as_table(all_checks(*map(found.__getitem__, _CHECKS)), CHECKS)}


def _with_own_columns(asked: pd.DataFrame, questions: pd.DataFrame | None) -> pd.DataFrame:
    """Add the questions' wording and the user's further columns, as text.

    If no wording is given, a question's id stands in for it. A question that has its image's id
    gets an empty wording, which means free viewing.
    """
    wording = asked.question_id.where(asked.question_id != asked.image_id, "")
    if questions is None:
        return asked.assign(question=wording)
    read = {key(name) for name in (*asked, "answer")}
    own = [
        Column(str(name), "text", "", blank=True)
        for name, values in questions.items()
        if key(str(name)) not in read and is_plain(values)
    ]
    rows = checked_frame(questions, Schema("questions", "", (QUESTION_ID, *own)), "questions")
    asked = asked.merge(rows.drop_duplicates("question_id"), how="left")
    return asked if "question" in asked else asked.assign(question=wording)


@dataclass(frozen=True)
class _GivenModel:
    """Stands in for ``ModelFiles``."""

    by_question: Mapping[str, Prediction]
    settings = PythonSettings.model_construct(kind="python")

    def prepare(self, *_: object) -> dict[str, Any]:
        return {"device": "", "notes": []}

    def predictions(self, questions: pd.DataFrame, _: object) -> Iterator[Prediction]:
        return map(self.by_question.__getitem__, questions.question_id)


def _checked(section: type[S], given: Mapping[str, Any] | None, name: str) -> S:
    try:
        return section.model_validate({} if given is None else given)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, [name, *e['loc']]))}: {e['msg']}." for e in error.errors())
        known = ", ".join(section.model_fields)
        raise GazeError(f"{' '.join(faults)} Its settings are {known}.") from None


def _notice_losses(session_quality: Tables) -> None:
    """Warn or stop if gaze cannot be used, which is how wrong units or ids show."""
    advice = "Give durations in milliseconds, and positions in pixels of the original image."
    trials, misalignments = session_quality["trials"], " ".join(session_quality.metadata["faults"])
    unused = trials[~trials.used]
    if len(unused):
        first = unused.iloc[0]
        example = f"Subject {first.subject}, question {first.question_id}: {first.reason}."
        if len(unused) == len(trials):
            raise GazeError(f"fixations: no trial can be used. {example} {misalignments or advice}")
        count = f"{len(unused)} of {len(trials)} trials are not used"
        warnings.warn(f'{count}; the table "trials" lists them. {example}', stacklevel=3)
    if trials.off_image.sum() > trials.samples.sum() / 3:
        count = f"{trials.off_image.sum()} of {trials.samples.sum()} fixations"
        warnings.warn(f"{count} are off their image. {advice}", stacklevel=3)
