"""A recording's trials: from its own showings with a stimulus table, or from a trials file."""

import unicodedata
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pandas as pd

from gaze_platform.errors import GazeError, counted, list_first
from gaze_platform.io.image_files import ImageFiles, image_id_of
from gaze_platform.io.notes import note
from gaze_platform.io.tables import read_table
from gaze_platform.recordings.formats.export import Export, Picture, Recording, Showing, Size
from gaze_platform.recordings.formats.showings import between
from gaze_platform.recordings.names import subject_key
from gaze_platform.recordings.sanity import refuse
from gaze_platform.schemas.input_tables import QUESTION_ID, TRIALS
from gaze_platform.schemas.schema import Column, Schema

PICTURE = [f"image_{side}_px" for side in Picture._fields]
SCREEN = ["screen_width_px", "screen_height_px"]
_OPTIONAL = {c.name: replace(c, optional=True, blank=True) for c in TRIALS.columns}
_NEEDED = ("question_id", "start_s", "end_s")

STIMULI = Schema(
    "stimuli",
    "A stimulus that an export names",
    (
        Column("stimulus", "text", "Its name in the export"),
        replace(QUESTION_ID, blank=True),
        *(_OPTIONAL[name] for name in (*PICTURE, "image_bottom_px")),
    ),
)
#: In free viewing a stimulus goes by its picture's name, so the table may give only its place.
_PLACES = replace(
    STIMULI, columns=(STIMULI.columns[0], _OPTIONAL["question_id"], *STIMULI.columns[2:])
)
GIVEN_TRIALS = replace(
    TRIALS, columns=tuple(c if c.name in _NEEDED else _OPTIONAL[c.name] for c in TRIALS.columns)
)


def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


class StimulusTable:
    """Turns showings into trials. Without a table, only those that name their question.

    In free viewing, to name one of the study's ``pictures`` is to name the question.
    """

    def __init__(
        self, path: Path | None, messages: tuple[str, str] | None, pictures: ImageFiles | None
    ) -> None:
        self._path, self._messages, self._pictures = path, messages, pictures
        self._rows: dict[str, dict] = {}
        self._used: set[str] = set()
        self._passed_over: Counter[str] = Counter()
        self._unended = 0
        self._all_had_some = True
        if path:
            rows = read_table(path, _PLACES if pictures else STIMULI).whole().drop_duplicates()
            names = rows.stimulus.map(_plain)
            refuse(rows, names.duplicated(), path, "this stimulus is listed twice. Keep one row.")
            self._rows = dict(zip(names, rows.to_dict("records"), strict=True))

    def trials(self, export: Export, recording: Recording, subject: str) -> pd.DataFrame:
        """The showings that have a question."""
        showings = recording.showings
        if self._messages:
            showings, unended = between(recording, *self._messages)
            self._unended += unended
        if self._pictures:
            showings = [self._of_picture(showing, self._pictures) for showing in showings]
        if not self._path and not any(showing.question_id for showing in showings):
            raise GazeError(_no_trials(export, recording, showings))
        if not showings and self._all_had_some:
            self._all_had_some = False
            note(_no_trials(export, recording, showings))
        rows = [row for showing in showings if (row := self._trial(export, showing))]
        for one, other in pairwise(sorted(rows, key=lambda row: row["start_s"])):
            if other["start_s"] < one["end_s"] - 1e-6:
                raise GazeError(
                    f"{export.path}: {one['stimulus']!r} and {other['stimulus']!r} were shown "
                    f"together, at {other['start_s']:.3f} s, and a trial has one picture. List "
                    f"only one of them in {self._path or 'a table for --stimuli'}."
                )
        columns = [*_NEEDED, "stimulus", *PICTURE, "image_bottom_px"]
        return pd.DataFrame(rows, range(1, len(rows) + 1), columns)

    def _of_picture(self, showing: Showing, pictures: ImageFiles) -> Showing:
        listed = any(name in self._rows for name in map(_plain, showing.names))
        found = [path for name in showing.names for path in pictures.matches(name)]
        if found and not showing.question_id and (listed or not self._path):
            return replace(showing, question_id=image_id_of(found[0]))
        return showing

    def _trial(self, export: Export, showing: Showing) -> dict | None:
        listed = {
            name: self._rows[name] for name in map(_plain, showing.names) if name in self._rows
        }
        self._used |= listed.keys()
        questions = {row.get("question_id", "") for row in listed.values()} - {""}
        if len(questions) > 1:
            raise GazeError(
                f"{export.path}: the stimulus at {showing.start_s:.3f} s goes by the names "
                f"{list_first(map(repr, listed))}, which {self._path} gives different questions. "
                "Keep one of those rows."
            )
        if not (question_id := questions.pop() if questions else showing.question_id):
            self._passed_over[showing.names[0]] += 1
            return None
        if showing.doubt:
            raise GazeError(
                f"{export.path}, {showing.names[0]!r} at {showing.start_s:.3f} s: {showing.doubt}."
            )
        row = dict(zip(PICTURE, showing.picture or (), strict=False))
        for entry in listed.values():  # a place that is given replaces the export's as a whole
            row = {k: v for k, v in entry.items() if k.endswith("_px") and pd.notna(v)} or row
        times = {"start_s": showing.start_s, "end_s": showing.end_s}
        return {"question_id": question_id, "stimulus": showing.names[0], **times, **row}

    def note_left_out(self) -> None:
        """Once every recording has been seen."""
        if self._passed_over:
            note(
                f"Left out {counted(self._passed_over.total(), 'showing')} with no question in "
                f"--stimuli: {list_first(map(repr, self._passed_over), 12)}."
            )
        if unused := [name for name in self._rows if name not in self._used]:
            note(
                f"{self._path} lists stimuli that were not shown: {list_first(map(repr, unused))}."
            )
        if self._unended:
            note(f"Left out {counted(self._unended, 'trial')} with no END message.")


def _no_trials(export: Export, recording: Recording, showings: list[Showing]) -> str:
    by_file = "give --trials FILE, with the columns question_id, start_s and end_s"
    if showings:
        names = list_first(map(repr, dict.fromkeys(showing.names[0] for showing in showings)), 12)
        return (
            f"{export.path} shows {names}. Say which question each stands for: give --stimuli "
            f"FILE, with the columns stimulus and question_id. Or {by_file}."
        )
    texts = list_first(map(repr, dict.fromkeys(message.text for message in recording.messages)))
    by_message = (
        f", or mark them with --between START END; its messages are {texts}" if texts else ""
    )
    return (
        f"{export.path} does not say what was shown when. For its trials, {by_file}, on its clock "
        f"({_clock(export, recording)}). Or name a column with --column stimulus=NAME{by_message}."
    )


def _clock(export: Export, recording: Recording) -> str:
    first, last = recording.samples.time_s.iloc[[0, -1]]
    return f"{export.clock}, {first:.3f} to {last:.3f} s"


class TrialsFile:
    """Gives each recording the trials of its subject that fall within it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._rows = rows = read_table(path, GIVEN_TRIALS, further=True).whole()
        wrong = rows.end_s < rows.start_s
        refuse(rows, wrong, path, "the trial ends before it starts. Correct start_s or end_s.")
        self._claimed: dict[int, Path] = {}
        spellings = {subject_key(name): name for name in rows.get("subject", ()) if name}
        self.subjects = list(spellings.values())
        if self.subjects:
            refuse(rows, rows.subject == "", path, "the subject is empty. Fill it in.")

    def trials(self, export: Export, recording: Recording, subject: str) -> pd.DataFrame:
        """This recording's rows, by line. A row without the picture's place gets the export's."""
        if recording.restarts:
            raise GazeError(
                f"{export.path}: its clock ({export.clock}) begins again within the file, "
                f"so the times in {self._path} are ambiguous. Name a clock that runs on "
                "with --column time=NAME, or use --stimuli."
            )
        rows = self._rows
        if self.subjects:
            rows = rows[rows.subject.map(subject_key) == subject_key(subject)]
        if rows.empty:
            note(f"{self._path} has no trials of subject {subject!r}.")
            return rows
        first, last = recording.samples.time_s.iloc[[0, -1]]
        within = rows[(rows.end_s >= first) & (rows.start_s <= last)]
        if within.empty:
            others = (
                f" (it also has {list_first(export.other_clocks)})" if export.other_clocks else ""
            )
            note(
                f"{self._path} covers {rows.start_s.min():.3f} to {rows.end_s.max():.3f} s, and "
                f"the clock of {export.path} is {_clock(export, recording)}. Give the trials in "
                f"seconds on that clock, or name another with --column time=NAME{others}."
            )
        self._claim(within, export.path)
        return _with_pictures(within, recording.showings)

    def _claim(self, rows: pd.DataFrame, path: Path) -> None:
        if twice := [line for line in rows.index if line in self._claimed]:
            raise GazeError(
                f"{self._path}, line {list_first(twice)}: the trial falls within a recording in "
                f"{self._claimed[twice[0]]} and within one in {path}. Add a subject column, or "
                "import each recording with a trials file of its own."
            )
        self._claimed |= dict.fromkeys(rows.index, path)

    def note_left_out(self) -> None:
        """Once every recording has been seen."""
        if lines := [line for line in self._rows.index if line not in self._claimed]:
            unused = f"{counted(len(lines), 'trial')} of {self._path} outside these recordings"
            note(f"Left out {unused}: line {list_first(lines)}.")


def _with_pictures(rows: pd.DataFrame, showings: list[Showing]) -> pd.DataFrame:
    rows = rows.reindex(columns=rows.columns.union([*PICTURE, "image_bottom_px"], sort=False))
    for line in rows.index[rows.filter(like="image_").isna().all(axis=1)]:
        middle_s = (rows.start_s[line] + rows.end_s[line]) / 2
        there = {s.picture for s in showings if s.picture and s.start_s <= middle_s <= s.end_s}
        if len(there) == 1:
            rows.loc[line, PICTURE] = list(there.pop())
    return rows


def screen_of(trials: pd.DataFrame, path: Path | None) -> Size | None:
    """The screen's size, if a trials file gives it."""
    sizes = trials.reindex(columns=SCREEN).dropna().drop_duplicates()
    if len(sizes) > 1:
        raise GazeError(
            f"{path}, line {list_first(sizes.index)}: one recording has one screen size."
        )
    return tuple(sizes.iloc[0]) if len(sizes) else None


def placed(
    trials: pd.DataFrame, screens: list[Size], export: Export, file: Path | None
) -> pd.DataFrame:
    """The trials in order, with their screens, and each picture's place from the top.

    They come from a trials ``file``, or else from the export's showings.
    """
    trials = trials.assign(**dict(zip(SCREEN, zip(*screens, strict=True), strict=True)))
    from_bottom = trials.screen_height_px - trials.image_bottom_px - trials.image_height_px
    top = trials.image_top_px.fillna(from_bottom)
    if (unknown := trials.assign(image_top_px=top)[PICTURE].isna().any(axis=1)).any():
        flag, label = ("--trials", "question_id") if file else ("--stimuli", "stimulus")
        raise GazeError(
            f"{export.path}: it is not known where on the screen the picture was for {label} "
            f"{list_first(map(repr, trials[label][unknown].unique()))}. Give all of "
            f"{', '.join(PICTURE)} in the table of {flag}."
        )
    if ((top - from_bottom).abs() > 1).any():
        raise GazeError(
            f"{export.path}: the image_top_px and image_bottom_px given for it disagree. The "
            "bottom is measured up from the screen's bottom; keep the column that is right."
        )
    trials = trials.drop(columns=["image_bottom_px", *([] if file else ["stimulus"])])
    return trials.assign(image_top_px=top).sort_values(["start_s", "end_s"], kind="stable")
