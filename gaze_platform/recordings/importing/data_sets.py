"""From a public data set to sessions: a clock and a screen for fixations that have neither."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError, counted
from gaze_platform.io.storage import write_csv, write_text
from gaze_platform.io.tables import read_table
from gaze_platform.recordings.formats.export import Scanpaths, Size
from gaze_platform.recordings.importing.request import NewSession
from gaze_platform.recordings.importing.trials import PICTURE
from gaze_platform.schemas.input_tables import QUESTIONS
from gaze_platform.settings import load_settings, template
from gaze_platform.settings.stimuli import Grid, Stimuli
from gaze_platform.stimuli.features import index_folder
from gaze_platform.stimuli.images import image_size
from gaze_platform.stimuli.questions import read_questions
from gaze_platform.stimuli.regions import StimulusFiles

#: The side of the screen on which positions from 0 to 1 are put.
_SQUARE_PX = 1000.0
#: Between fixations, so that even those of no duration have starts of their own.
_GAP_MS = 1


class DataSets:
    """Makes sessions of data sets, and what the study still needs in order to score them."""

    def __init__(self, root: Path, images: Path | None, notes: list[str]) -> None:
        self._root, self._notes = root, notes
        self._stimuli = _stimuli(root, images.resolve() if images else None)
        self._files = StimulusFiles(self._stimuli, index_folder(root))
        self._files.open()
        self._known: dict[str, str] = {}
        if self._stimuli.questions.exists():
            known = read_questions(self._stimuli.questions)
            self._known = dict(zip(known.question_id, known.image_id, strict=True))
        self._added: list[pd.DataFrame] = []
        self._had_questions = bool(self._known)

    def sessions(self, scanpaths: Scanpaths) -> Iterator[NewSession]:
        """A session for each subject, with the trials whose picture's size is known."""
        places = self._places(scanpaths)
        trials = scanpaths.trials.join(places, on="question_id", how="inner").sort_index()
        fixations = scanpaths.fixations[scanpaths.fixations.trial.isin(trials.index)]
        fixations, off = _on_screen(scanpaths, fixations, trials)
        if off:
            self._notes.append(
                f"{scanpaths.path}: off the picture, so not scored: {counted(off, 'fixation')}."
            )
        if scanpaths.position_unit == "fraction":
            self._notes.append(f"{scanpaths.path}: read x and y as 0 to 1 over each picture.")
        rows_of = fixations.groupby(trials.subject[fixations.trial].to_numpy()).indices
        name = scanpaths.path.name.removesuffix(".gz").rpartition(".")[0] or scanpaths.path.name
        for subject, own in trials.groupby("subject", sort=False):
            if subject not in rows_of:
                self._notes.append(f"Left out subject {subject!r}, who has no fixation.")
                continue
            tables = _on_a_clock(own, fixations.iloc[rows_of[subject]])
            yield NewSession(scanpaths.path, scanpaths.format, subject, name, *tables)

    def _places(self, scanpaths: Scanpaths) -> pd.DataFrame:
        """For each question that can be used, its picture's place on a screen."""
        places, lacking, added = {}, {}, []
        for row, question_id, image_id in scanpaths.questions[
            ["question_id", "image_id"]
        ].itertuples():
            known = question_id in self._known
            try:
                if not known and self._had_questions and image_id == question_id:
                    raise GazeError(
                        f"Question {question_id} is not in {self._stimuli.questions}. Add it."
                    )
                if known and scanpaths.position_unit == "fraction":
                    size = (_SQUARE_PX, _SQUARE_PX)
                else:
                    size = self._size(self._known.get(question_id, image_id))
            except GazeError as error:
                lacking[question_id] = str(error)
                continue
            places[question_id] = _place(scanpaths, size)
            if not known:
                added.append(row)
                self._known[question_id] = image_id
        if added:
            self._added.append(scanpaths.questions.loc[added])
        if lacking:
            count = scanpaths.trials.question_id.isin(lacking).sum()
            note = f"{counted(count, 'trial')} of {counted(len(lacking), 'question')}"
            cause = f"The first reason: {next(iter(lacking.values()))}"
            if not places:
                raise GazeError(f"{scanpaths.path}: none of its {note} can be used. {cause}")
            self._notes.append(f"{scanpaths.path}: left out {note}. {cause}")
        return pd.DataFrame.from_dict(places, orient="index")

    def _size(self, image_id: str) -> Size:
        """The size in which the study's regions are given."""
        if self._stimuli.regions is None:
            return image_size(self._files.required_picture(image_id))
        regions = self._files.regions(image_id)
        return regions.width, regions.height

    def complete_study(self) -> None:
        """Write ``study.toml`` if there is none, and the questions that the study lacks."""
        if self._added:
            self._add_questions(pd.concat(self._added))
        if not (settings := self._root / "study.toml").exists():
            images = self._stimuli.images or self._root / "images"
            with suppress(ValueError):
                images = images.relative_to(self._root)
            quoted = json.dumps(images.as_posix(), ensure_ascii=False)
            write_text(settings, template().replace('images = "images"', f"images = {quoted}", 1))
            self._notes.append(f"Wrote {settings}, with a grid as the regions and no models yet.")

    def _add_questions(self, added: pd.DataFrame) -> None:
        """Add to a table like the one that ``gaze init`` writes. Any other file is the user's."""
        path = self._stimuli.questions
        ours = path.suffix == ".csv" and (not path.exists() or _has_our_header(path))
        if not ours:
            path = self._root / "imported-questions.csv"
        count = len(added)
        if path.exists():
            added = pd.concat([read_table(path, QUESTIONS).whole(), added])
        write_csv(path, added.drop_duplicates("question_id"), QUESTIONS)
        advice = "" if ours else " Name it as stimuli.questions in study.toml, or copy its rows."
        self._notes.append(f"Added {counted(count, 'question')} to {path}.{advice}")


def _has_our_header(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline(200).rstrip() == ",".join(QUESTIONS.names).encode()


def _stimuli(root: Path, images: Path | None) -> Stimuli:
    if (root / "study.toml").exists():
        stimuli = load_settings(root).stimuli
        if images and not (stimuli.images and stimuli.images.resolve() == images):
            raise GazeError(
                f"{root / 'study.toml'} exists, and --images is for a new study. Name {images} "
                "there as stimuli.images, and leave the flag out."
            )
        return stimuli
    if images is None and not (root / "images").is_dir():
        raise GazeError(
            f"{root} is no study yet. To start one from this data set, give the folder of its "
            "pictures with --images FOLDER."
        )
    questions, images = root / "questions.csv", images or root / "images"
    return Stimuli.model_construct(questions=questions, images=images, regions=Grid(1, 1))


def _place(scanpaths: Scanpaths, size: Size) -> dict[str, float]:
    """The picture is the screen, unless the data set says into which screen it was fitted."""
    if scanpaths.position_unit == "fraction":
        size = (_SQUARE_PX, _SQUARE_PX)
    screen = scanpaths.fitted_to or size
    scale = min(screen[0] / size[0], screen[1] / size[1])
    width, height = size[0] * scale, size[1] * scale
    return {
        "image_left_px": round((screen[0] - width) / 2, 9),
        "image_top_px": round((screen[1] - height) / 2, 9),
        "image_width_px": round(width, 9),
        "image_height_px": round(height, 9),
        "screen_width_px": screen[0],
        "screen_height_px": screen[1],
    }


def _on_screen(
    scanpaths: Scanpaths, fixations: pd.DataFrame, trials: pd.DataFrame
) -> tuple[pd.DataFrame, int]:
    """The fixations in pixels of the screen, and how many are off their pictures."""
    x, y = fixations.x, fixations.y
    if scanpaths.position_unit == "fraction":
        lost = (x == -1) & (y == -1)
        x, y = ((values.mask(lost) * _SQUARE_PX).round(9) for values in (x, y))
    left, top, width, height = trials.loc[fixations.trial, PICTURE].to_numpy().T
    off = int(((x < left) | (y < top) | (x >= left + width) | (y >= top + height)).sum())
    if off > len(fixations) / 4 > 4 and not scanpaths.fitted_to:
        raise GazeError(
            f"{scanpaths.path}: {off:,} of {len(fixations):,} fixations are off their pictures. "
            "Give x and y from each picture's top left, in pixels of the study's own file or from "
            "0 to 1, and not on the screen; check --position-unit."
        )
    return fixations.assign(x_px=x, y_px=y), off


def _on_a_clock(trials: pd.DataFrame, fixations: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One subject's trials, each from a whole second on, with their fixations end to end."""
    taken_ms = (fixations.duration_ms + _GAP_MS).groupby(fixations.trial.to_numpy())
    length_s = taken_ms.sum().reindex(trials.index, fill_value=0) / 1000
    slot_s = np.floor(length_s) + 1
    start_s = slot_s.cumsum() - slot_s
    end_s = start_s[fixations.trial].to_numpy() + (taken_ms.cumsum() - _GAP_MS) / 1000
    timed = fixations.assign(start_s=end_s - fixations.duration_ms / 1000, end_s=end_s)
    clock = {"start_s": 9, "end_s": 9}
    timed = timed.round(clock).assign(start_s=lambda table: table.start_s.abs())
    return trials.assign(start_s=start_s, end_s=start_s + length_s).round(clock), timed
