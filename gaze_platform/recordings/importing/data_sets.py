"""From a public data set to sessions: a clock and a screen for fixations that have neither."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError, counted
from gaze_platform.io.image_files import ImageFiles, image_id_of
from gaze_platform.io.notes import note
from gaze_platform.recordings.files import natural_order
from gaze_platform.recordings.formats.export import Scanpaths, Size
from gaze_platform.recordings.formats.fixation_table import check_frame, ends_ms
from gaze_platform.recordings.importing.exports import Request
from gaze_platform.recordings.importing.staging import NewSession, Stage
from gaze_platform.recordings.importing.study_files import (
    Pictures,
    add_areas,
    add_questions,
    write_settings,
)
from gaze_platform.recordings.importing.trials import PICTURE, SCREEN
from gaze_platform.recordings.info import POOLED
from gaze_platform.settings import load_settings
from gaze_platform.settings.stimuli import DEFAULT_GRID, Stimuli
from gaze_platform.stimuli.features import index_folder
from gaze_platform.stimuli.images import image_size
from gaze_platform.stimuli.questions import read_questions
from gaze_platform.stimuli.regions import StimulusFiles

#: The side of the screen on which positions from 0 to 1 are put.
_SQUARE_PX = 1000.0
#: Between fixations, so that even those of no duration have starts of their own.
_GAP_MS = 1


class _WithNewPictures(StimulusFiles):
    """The study's regions, as they will be once the import has brought its pictures."""

    def __init__(self, stimuli: Stimuli, cache: Path, pictures: Pictures) -> None:
        super().__init__(stimuli.model_copy(update={"images": None}), cache)
        self._new = pictures

    def picture(self, image_id: str) -> Path | None:
        return self._new.find(image_id)


class DataSets:
    """Makes sessions of data sets, and what the study still needs in order to score them."""

    def __init__(self, root: Path, request: Request, stage: Stage) -> None:
        self._root, self._first, self._taken = root, request.first, set[str]()
        self._stimuli = stimuli = _stimuli(root)
        self._given = ImageFiles(request.images) if request.images else None
        self._pictures = Pictures(root, stimuli.images, stage)
        #: The image of each question that the study has, or is to get.
        self._known: dict[str, str] = {}
        if stimuli.questions and stimuli.questions.exists():
            known = read_questions(stimuli.questions)
            self._known = dict(zip(known.question_id, known.image_id, strict=True))
        #: A study that has no questions yet takes its kind from the first data set.
        self._free_viewing: bool | None = None
        if stimuli.free_viewing or self._known or stimuli.annotations:
            self._free_viewing = stimuli.free_viewing
        self._added: list[pd.DataFrame] = []
        self._areas: list[pd.DataFrame] = []
        self._citations: list[str] = []
        self._groups: list[str] = []

    def sessions(self, scanpaths: Scanpaths) -> Iterator[NewSession]:
        """A session for each subject, with the trials whose picture's size is known."""
        self._check_kind(scanpaths)
        if self._first and (scanpaths := self._on_first(scanpaths, self._first)).trials.empty:
            return
        places = self._places(scanpaths)
        trials = scanpaths.trials.join(places, on="question_id", how="inner").sort_index()
        if self._free_viewing:
            trials["question_id"] = trials.question_id.map(self._known)
        fixations = scanpaths.fixations[scanpaths.fixations.trial.isin(trials.index)]
        fixations, off = _on_screen(scanpaths, fixations, trials)
        unscored = {"off the picture": off, "with no position": fixations.x.isna().sum()}
        for what, count in unscored.items():
            if count:
                note(f"{scanpaths.path}: {what}, so not scored: {counted(count, 'fixation')}.")
        if scanpaths.position_unit == "fraction" and scanpaths.format != POOLED:
            note(f"{scanpaths.path}: read x and y as 0 to 1 over each picture.")
        self._citations.append(scanpaths.citation)
        self._groups += scanpaths.groups
        ids = scanpaths.areas.filter(["question_id", "image_id"])
        used = [*places.index, *places.index.map(self._known)]
        self._areas.append(scanpaths.areas[ids.isin(used).any(axis=1)])
        rows_of = fixations.groupby(trials.subject[fixations.trial].to_numpy()).indices
        stem = scanpaths.path.name.removesuffix(".gz").rpartition(".")[0] or scanpaths.path.name
        name = scanpaths.name or (stem if scanpaths.trials.subject.nunique() > 1 else "")
        parts = {subject: part for part, subject in enumerate(scanpaths.trials.subject.unique())}
        for subject, own in trials.groupby("subject", sort=False):
            if subject not in rows_of:
                note(f"Left out subject {subject!r}, who has no fixation.")
                continue
            tables = _on_a_clock(own, fixations.iloc[rows_of[subject]])
            origin = (scanpaths.path, scanpaths.format, subject, parts[subject])
            yield NewSession(*origin, *tables, name, scanpaths.screen)

    def _check_kind(self, scanpaths: Scanpaths) -> None:
        if self._free_viewing is None:
            # A study may have regions and no pictures. Then only its questions can list its images.
            pictured = bool(self._given or scanpaths.pictures or self._pictures.there_are_any)
            self._free_viewing = scanpaths.free_viewing and pictured
        if self._free_viewing and not scanpaths.free_viewing:
            raise GazeError(
                f"{scanpaths.path} has questions, and {self._root} is a study of free viewing. "
                "Import it into a study of its own."
            )

    def _on_first(self, scanpaths: Scanpaths, count: int) -> Scanpaths:
        """Its part on the first pictures by id. Those that earlier files gave come first."""
        asked, trials = scanpaths.questions, scanpaths.trials
        asked = asked[asked.question_id.isin(trials.question_id)]
        images = asked.get("image_id", asked.question_id.map(lambda q: self._known.get(q, q)))
        new = sorted(set(images) - self._taken, key=natural_order)
        self._taken.update(new[: count - len(self._taken)])
        asked, every = asked[images.isin(self._taken)], set(images)
        note(f"{scanpaths.path}: took {len(every & self._taken):,} of {len(every):,} pictures.")
        trials = trials[trials.question_id.isin(asked.question_id)]
        return replace(scanpaths, questions=asked, trials=trials)

    def _places(self, scanpaths: Scanpaths) -> pd.DataFrame:
        """For each question that can be used, its picture's place on a screen."""
        images = self._images(scanpaths)
        files = _WithNewPictures(self._stimuli, index_folder(self._root), self._pictures)
        files.open()
        places, lacking, added = {}, {}, []
        for row, question_id in scanpaths.questions.question_id.items():
            known = question_id in self._known
            try:
                if (image_id := images.get(question_id)) is None:
                    raise GazeError(
                        f"Question {question_id} is not in {self._stimuli.questions}. Add it."
                    )
                square = known and scanpaths.position_unit == "fraction"
                size = (_SQUARE_PX, _SQUARE_PX) if square else self._size(image_id, files)
            except GazeError as error:
                lacking[question_id] = str(error)
                continue
            places[question_id] = _place(scanpaths, size)
            if not known:
                added.append(row)
                picture = self._pictures.find(image_id) if self._free_viewing else None
                self._known[question_id] = image_id_of(picture) if picture else image_id
        if added and not self._free_viewing:
            new = scanpaths.questions.loc[added]
            self._added.append(new.assign(image_id=new.question_id.map(images)))
        if lacking:
            count = scanpaths.trials.question_id.isin(lacking).sum()
            lost = f"{counted(count, 'trial')} of {counted(len(lacking), 'question')}"
            cause = f"The first reason: {next(iter(lacking.values()))}"
            if not places:
                raise GazeError(f"{scanpaths.path}: none of its {lost} can be used. {cause}")
            note(f"{scanpaths.path}: left out {lost}. {cause}")
        return pd.DataFrame.from_dict(places, orient="index")

    def _images(self, scanpaths: Scanpaths) -> dict[str, str]:
        """The image of each question that has one. Its picture is copied, if one comes with it."""
        questions = scanpaths.questions
        images = {key: self._known[key] for key in questions.question_id if key in self._known}
        if "image_id" in questions or self._free_viewing or not self._known:
            own = questions.get("image_id", questions.question_id)
            for question_id, image_id in zip(questions.question_id, own, strict=True):
                listed = images.setdefault(question_id, image_id)
                picture = self._pictures.find(image_id)
                if listed != image_id and not (picture and picture == self._pictures.find(listed)):
                    raise GazeError(
                        f"{scanpaths.path} has question {question_id} on image {image_id}, and "
                        f"{self._stimuli.questions} on {listed}. Correct one of them."
                    )
        for image_id in dict.fromkeys(images.values()):
            source = self._given.find(image_id) if self._given else scanpaths.pictures.get(image_id)
            if source and (callable(source) or source.is_file()):
                self._pictures.add(image_id, source)
        return images

    def _size(self, image_id: str, files: StimulusFiles) -> Size:
        """The size in which the study's regions are given."""
        picture = self._pictures.find(image_id)
        if isinstance(self._stimuli.regions, Path) and (picture or not self._free_viewing):
            regions = files.regions(image_id)
            return regions.width, regions.height
        if picture is None:
            raise GazeError(
                f"Image {image_id} has no picture. Give the folder of the pictures with --images "
                f"FOLDER, or put {image_id}.jpg in {self._stimuli.images or 'stimuli.images'}."
            )
        return image_size(picture)

    def complete_study(self) -> None:
        """Write what the study lacks of its questions and its settings."""
        if count := len(self._pictures.added):
            note(f"Copied {counted(count, 'picture')} to {self._stimuli.images}.")
        if self._added and self._stimuli.questions:
            add_questions(self._root, self._stimuli.questions, pd.concat(self._added))
        areas = add_areas(self._root, self._stimuli.areas, pd.concat(self._areas))
        write_settings(self._root, bool(self._free_viewing), self._citations, self._groups, areas)


def _stimuli(root: Path) -> Stimuli:
    """The study's ``[stimuli]``, or the defaults of a new study."""
    if (root / "study.toml").exists():
        return load_settings(root).stimuli
    return Stimuli(questions=root / "questions.csv", images=root / "images", regions=DEFAULT_GRID)


def _place(scanpaths: Scanpaths, size: Size) -> dict[str, float]:
    """The picture is the screen, unless the data set says where on a screen it was."""
    if scanpaths.position_unit == "fraction":
        size = (_SQUARE_PX, _SQUARE_PX)
    screen = scanpaths.screen_px or size
    sides = (round(side, 9) for side in scanpaths.place(size, screen))
    return dict(zip((*PICTURE, *SCREEN), (*sides, *screen), strict=True))


def _on_screen(
    scanpaths: Scanpaths, fixations: pd.DataFrame, trials: pd.DataFrame
) -> tuple[pd.DataFrame, int]:
    """The fixations in pixels of the screen, and how many are off their pictures."""
    x, y = fixations.x, fixations.y
    if scanpaths.position_unit == "fraction":
        x, y = ((values * _SQUARE_PX).round(9) for values in (x, y))
    shown = trials.loc[fixations.trial].set_axis(fixations.index)
    left, top, width, height = (shown[side] for side in PICTURE)
    if not scanpaths.screen_px:
        check_frame(scanpaths.path, x / width, y / height, shown.question_id)
    off = int(((x < left) | (y < top) | (x >= left + width) | (y >= top + height)).sum())
    return fixations.assign(x_px=x, y_px=y), off


def _on_a_clock(trials: pd.DataFrame, fixations: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One subject's trials, each from a whole second on, with their fixations."""
    until_ms = ends_ms(fixations, _GAP_MS)
    length_s = until_ms.groupby(fixations.trial).max().reindex(trials.index, fill_value=0) / 1000
    slot_s = np.floor(length_s) + 1
    start_s = slot_s.cumsum() - slot_s
    end_s = start_s[fixations.trial].to_numpy() + (until_ms - _GAP_MS) / 1000
    timed = fixations.assign(start_s=end_s - fixations.duration_ms / 1000, end_s=end_s)
    clock = {"start_s": 9, "end_s": 9}
    timed = timed.round(clock).assign(start_s=lambda table: table.start_s.abs())
    return trials.assign(start_s=start_s, end_s=start_s + length_s).round(clock), timed
