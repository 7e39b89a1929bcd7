"""Stored outputs, read back as the types that the science takes."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import pandas as pd

from gaze_platform.gaze.trials import choose_trials, excluded_by
from gaze_platform.gaze.voting import GroundTruth
from gaze_platform.metrics.scores import ModelOutput
from gaze_platform.models.base import Prediction
from gaze_platform.pipeline.detection import Detections
from gaze_platform.pipeline.entries import Damaged, Entry
from gaze_platform.pipeline.ledger import Ledger
from gaze_platform.pipeline.prediction_store import read_predictions
from gaze_platform.recordings.exclusions import read_exclusions
from gaze_platform.recordings.info import SessionInfo
from gaze_platform.recordings.sessions import Session
from gaze_platform.schemas.dataframes import stacked
from gaze_platform.schemas.ids import among
from gaze_platform.schemas.input_tables import CORNERS
from gaze_platform.stimuli.features import index_folder
from gaze_platform.stimuli.regions import Regions, StimulusFiles


def stored_session(entry: Entry) -> Session:
    """A session as ``raw_sessions`` stored it."""
    manifest = entry.manifest()
    assert manifest is not None
    info = SessionInfo.model_validate(manifest.facts["info"])
    return Session(
        entry.read("trials"), entry.read("samples"), manifest.facts["of_fixations"], info
    )


class Stored:
    """Ask only for what is upstream of the step being built."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._study = ledger, ledger.study

    def table(self, step: str, name: str, part: str = "") -> pd.DataFrame:
        """Any table of any step."""
        return self._ledger.entry(step, part).read(name)

    @cached_property
    def stimuli(self) -> StimulusFiles:
        """The pictures and features."""
        return self.stimuli_for(())

    def stimuli_for(self, image_ids: Iterable[str]) -> StimulusFiles:
        """The stimuli, with a detector's regions for these images. It can be sent to a worker."""
        study = self._study
        detected = Detections(study, image_ids) if study.settings.detector else None
        return StimulusFiles(study.settings.stimuli, index_folder(study.root), detected)

    @cached_property
    def regions(self) -> dict[str, Regions]:
        """By image id, for every recorded or selected image that has them."""
        rows = self.table("image_regions", "regions")
        boxes, labels = rows[list(CORNERS)].to_numpy(float), rows.label.to_numpy(object)
        widths, heights = rows.image_width.tolist(), rows.image_height.tolist()
        return {
            image_id: Regions(widths[at[0]], heights[at[0]], boxes[at], tuple(labels[at]))
            for image_id, at in rows.groupby("image_id").indices.items()
        }

    def bank(self, question_ids: Iterable[str] | None = None) -> pd.DataFrame:
        """The known ones of these questions, or all, in order of image and id."""
        rows = self.table("questions", "questions")
        if question_ids is not None:
            rows = rows[among(rows.question_id, question_ids)].reset_index(drop=True)
        return rows.assign(answers=pd.Series(map(list, rows.answers), rows.index, dtype=object))

    @cached_property
    def questions(self) -> pd.DataFrame:
        """The known questions with a trial, with the columns of ``read_questions``."""
        return self.bank(self.trials.question_id.unique())

    @cached_property
    def sessions(self) -> list[str]:
        """The keys of the sessions that are ok, in natural order."""
        facts = self._ledger.facts
        return [key for key in self._study.sessions if not facts("filtered_gaze", key)["fault"]]

    def kept(self, session: str) -> pd.DataFrame:
        """A session's kept samples, as ``Filtered.kept``."""
        return self.table("filtered_gaze", "kept", session)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """All trials in order: ``Filtered.trials`` with ``session``, ``used`` and ``reason``."""
        return self.table("session_quality", "trials")

    @cached_property
    def exclusions(self) -> pd.DataFrame:
        """``exclusions.csv`` with all its columns, indexed by line."""
        return read_exclusions(self._study.root / "exclusions.csv")

    def chosen(self, trials: pd.DataFrame, min_gaze_ms: float) -> pd.DataFrame:
        """Trials in order, with ``used`` and ``reason`` decided by the study's exclusions."""
        images = self._ledger.images(trials.question_id.unique())
        faults = self._ledger.facts("image_regions")["faulty_images"]
        excluded = excluded_by(trials, self.exclusions).drop_duplicates("row")
        return choose_trials(
            trials,
            list(images),
            min_gaze_ms,
            dict(zip(excluded.row, excluded.reason, strict=True)),
            {question: faults[image] for question, image in images.items() if image in faults},
        )

    def dwell(self) -> pd.DataFrame:
        """``quantize``'s table for every session, with ``session``."""
        tables = (self.table("quantized_gaze", "dwell", s).assign(session=s) for s in self.sessions)
        counts = dict.fromkeys(("trial", "patch", "region", "samples"), "int64")
        return stacked(tables, {**counts, "dwell_ms": float, "session": str})

    @cached_property
    def ground(self) -> GroundTruth:
        names = ("viewers", "looks", "ground_truth")
        return GroundTruth(*(self.table("ground_truth", name) for name in names))

    @cached_property
    def outputs(self) -> dict[str, ModelOutput]:
        """By name, for the models that are ok."""
        outputs = {}
        for name in self._study.settings.models:
            if not self._ledger.facts("attention", name)["fault"]:
                tables = (
                    self.table("attention", table, name) for table in ("attention", "answers")
                )
                ids = self.questions.question_id
                recorded = (t[among(t.question_id, ids)].reset_index(drop=True) for t in tables)
                outputs[name] = ModelOutput(*recorded)
        return outputs

    def predictions(
        self, model: str, questions: pd.DataFrame | None = None
    ) -> Iterator[Prediction]:
        """An ok model's weights or maps, one by one, for ``questions`` that have regions.

        The default is all the recorded ones. They come in the order of the rows.
        """
        rows = self.questions if questions is None else questions
        rows = rows[among(rows.image_id, self.regions)]
        try:
            yield from read_predictions(self._study, model, rows, self.known_stimuli)
        except Damaged:
            self._ledger.entry("attention", model).discard()  # whose step computes them again
            raise

    @cached_property
    def known_stimuli(self) -> StimulusFiles:
        """The stimuli, with the regions that ``image_regions`` has read already."""
        return self.stimuli.with_regions(self.regions)
