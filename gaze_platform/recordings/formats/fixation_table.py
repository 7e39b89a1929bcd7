"""Everyone's fixations on the images in one table, for ``gaze import`` and ``evaluate`` alike."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError, counted, list_first
from gaze_platform.io.notes import note
from gaze_platform.io.tables import Table, parse_rows
from gaze_platform.io.tables.header import Header, further_columns, key
from gaze_platform.recordings.files import natural_order
from gaze_platform.recordings.formats import clock, eyes
from gaze_platform.recordings.formats.export import Hints, Scanpaths
from gaze_platform.recordings.formats.layout import places_of, refuse_rivals, require_named
from gaze_platform.schemas.input_tables import TRIALS
from gaze_platform.schemas.schema import Column

_FIXATION = "(fixation|(current)?fix)"
_PATTERNS = {
    "subject": "subject (subject|participant)(id)?",
    "question_id": "questionid",
    "image_id": "imageid",
    "x": "xpx x",
    "y": "ypx y",
    "duration": "durationms duration([uμ]?s)?",
    "order": f"{_FIXATION}(index|number|nr|id) eyemovementtypeindex "
    f"{_FIXATION}?(start|onset)(time(stamp)?)?([mn]?s)? time(ms|s)?",
    **{name: name for name in ("trial", "question", "answer")},
}
#: Each role that is needed, by its usual name. In free viewing ``image_id`` is the question.
_NEEDED = {"subject": "subject", "x": "x", "y": "y", "duration": "duration_ms"}
_NUMBERS = ("x", "y", "duration")
#: The median of any real set of fixations is well within these.
_TYPICAL_MS = (10, 10_000)
#: If trials typically start later than this, their onsets are on a clock that runs on.
_LATEST_START_MS = 5000
#: Fewer fixations than this say too little about their frame.
_ENOUGH = 20


def find_columns(path: Path, header: Header, named: Mapping[str, str]) -> dict[str, int]:
    """The place of each role that this line has a column for."""
    places = places_of(path, header, _PATTERNS, named)
    if not lacking(places):
        require_named(path, header, named, places)
    if places.get("question_id", -1) == places.get("image_id"):
        del places["question_id"]
    return places


def lacking(places: Mapping[str, int]) -> list[str]:
    """The columns that a table of fixations would still need."""
    shown = [] if places.keys() & {"question_id", "image_id"} else ["question_id or image_id"]
    return [name for role, name in _NEEDED.items() if role not in places] + shown


def columns_at(names: list[str], places: Mapping[str, int]) -> dict[int, Column]:
    """The column to read at each place. Text is named by its role; numbers keep their headers."""
    wanted = {
        place: Column(names[place], "number", "", blank=role != "duration")
        if role in _NUMBERS
        else Column(role, "text", "", blank=role in ("trial", "question", "answer", "order"))
        for role, place in places.items()
        if role in _PATTERNS
    }
    taken = {
        *wanted,
        *(place for place, name in enumerate(names) if key(name) in map(key, _PATTERNS)),
    }
    return wanted | further_columns(names, taken, TRIALS)


def read_fixation_table(
    path: Path, content: bytes, header: Header, places: dict[str, int], hints: Hints
) -> Scanpaths:
    """The table under a header that has all of the columns."""
    if len(set(places.values())) < len(places):
        raise GazeError(f"{path}: one column cannot have two roles. Correct --column.")
    refuse_rivals(path, content, header, _PATTERNS, hints.columns)
    table = parse_rows(path, content, header, columns_at(header.names, places))
    if table.rows.empty:
        raise GazeError(f"{path} has a header but no fixations. Fetch it again.")
    return scanpaths_of(table, {role: header.names[at] for role, at in places.items()}, hints)


def scanpaths_of(table: Table, names: Mapping[str, str], hints: Hints) -> Scanpaths:
    """A trial is a subject's rows for one question, and for one ``trial`` if there is that.

    ``table`` has the columns of ``columns_at``, and ``names`` has each role's header.
    """
    path, rows = table.path, table.rows.rename(columns={names[role]: role for role in _NUMBERS})
    if "question_id" not in rows:
        rows = rows.assign(question_id=rows.image_id)
    questions = _questions(path, rows)
    keys = [role for role in ("subject", "question_id", "trial") if role in rows]
    if "trial" in rows:  # which showing came first decides which one votes
        order = sorted(rows.trial.unique(), key=natural_order)
        rows = rows.iloc[np.argsort(pd.Index(order).get_indexer(rows.trial), kind="stable")]
    trial = rows.groupby(keys, sort=False).ngroup()
    trials = rows.loc[~trial.duplicated(), keys[:2]].reset_index(drop=True)
    further = rows[rows.columns.difference(list(_PATTERNS), sort=False)]
    each = further.mask(further == "").groupby(trial)
    varying = [name for name in further if each[name].nunique().max() > 1]
    trials = trials.assign(
        **{name: each[name].first().fillna("") for name in further if name not in varying}
    )
    x, y = eyes.seen(rows.x.to_numpy(float), rows.y.to_numpy(float))
    fixations = pd.DataFrame({"trial": trial, "x": x, "y": y, "order": _order(rows)})
    if key(names.get("order", "")) == "onsetms":
        first = fixations.order.groupby(trial).transform("min")
        fixations["onset_ms"] = fixations.order - first * (first.median() > _LATEST_START_MS)
    # Rows that follow each other without a pause may be as short as a tracker's samples.
    apart_ms = fixations.onset_ms.diff().abs().median() if "onset_ms" in fixations else np.inf
    duration_ms = _duration_ms(path, rows.duration, names["duration"], hints, apart_ms / 2)
    fixations = _each_once(path, fixations.assign(duration_ms=duration_ms))
    left_out = f"left out the columns that differ within a trial: {list_first(varying)}."
    return Scanpaths(
        path,
        "fixation-table",
        trials.assign(answer=_answers(path, rows, trial).reindex(trials.index, fill_value="")),
        fixations.sort_values(["trial", "order"], kind="stable").drop(columns="order"),
        questions,
        position_unit=hints.position_unit or _position_unit(path, fixations, names),
        cut_rows=table.cut_rows,
        notes=(left_out,) if varying else (),
    )


def ends_ms(fixations: pd.DataFrame, gap_ms: float) -> pd.Series:
    """When each fixation and a gap after it end, counted from the picture's onset.

    It starts at its ``onset_ms``, or else straight after the one before.
    """
    taken_ms, trial = fixations.duration_ms + gap_ms, fixations.trial.to_numpy()
    in_a_row = taken_ms.groupby(trial).cumsum()
    later = fixations.get("onset_ms", 0) + taken_ms - in_a_row
    return in_a_row + later.fillna(0).clip(0).groupby(trial).cummax()


def _order(rows: pd.DataFrame) -> np.ndarray:
    """A sort key for a trial's fixations: their numbers or onsets. NaN keeps the file's order."""
    given = rows.order.str.replace(",", ".") if "order" in rows else pd.Series(np.nan, rows.index)
    numbers = pd.to_numeric(given, "coerce").to_numpy(float)
    return np.full(len(rows), np.nan) if np.isnan(numbers).any() else numbers


def _each_once(path: Path, fixations: pd.DataFrame) -> pd.DataFrame:
    """Join the rows of a fixation that is listed for each video frame or each sample.

    They share its number or onset and its duration, and lie close together.
    """
    keys, place = ["trial", "order", "duration_ms"], fixations[["x", "y"]]
    same = fixations.groupby(keys, dropna=False)
    again = same.cumcount() > 0
    steps = np.hypot(*same[["x", "y"]].diff().to_numpy().T)
    close = again & (steps < place.abs().max().max() / 40)
    if fixations.order.hasnans:  # then only durations that vary, yet mostly repeat, show it
        if close.sum() > max(10, len(close) / 2) and same.ngroups > 2 * fixations.trial.nunique():
            problem = "it repeats a fixation above, as most rows do. Keep one row for each, or"
            _refuse(close, path, f"{problem} number them in a column fixation_id.")
        return fixations
    if close.sum() <= (again & ~np.isnan(steps)).sum() / 2:
        return fixations
    note(f"{path.name}: joined {counted(again.sum(), 'row')} to the fixations that they repeat.")
    return fixations.assign(**same[["x", "y"]].transform("mean"))[~again]


def _refuse(wrong: pd.Series, path: Path, problem: str) -> None:
    if wrong.any():
        raise GazeError(f"{path}, row {wrong.index[wrong].min()}: {problem}")


def _position_unit(path: Path, fixations: pd.DataFrame, names: Mapping[str, str]) -> str:
    if not np.maximum(fixations.x.abs(), fixations.y.abs()).median() <= 1.5:
        return "px"
    if key(names["x"]).endswith("px"):
        raise GazeError(
            f"{path}: {names['x']} and {names['y']} run from 0 to 1, so they are not pixels. Name "
            "them x and y if they are fractions of the picture."
        )
    return "fraction"


def _duration_ms(
    path: Path, duration: pd.Series, name: str, hints: Hints, enough_ms: float
) -> pd.Series:
    advice = "Give it in milliseconds as duration_ms, or give gaze import its --time-unit."
    unit = hints.time_unit or clock.unit_named(name)
    if unit is None:
        raise GazeError(f"{path}: {name!r} does not say its unit. {advice}")
    duration_ms = duration * (1000 / clock.PER_SECOND[unit])
    wrong = ~duration_ms.between(0, 3_600_000)
    _refuse(wrong, path, f"{name} is negative, or over an hour. Correct or delete the row.")
    if (
        len(duration)
        and not min(_TYPICAL_MS[0], enough_ms) <= duration_ms.median() <= _TYPICAL_MS[1]
    ):
        raise GazeError(
            f"{path}: with {name!r} read as {unit}, fixations typically last "
            f"{duration_ms.median():g} ms. {advice}"
        )
    return duration_ms


def _answers(path: Path, rows: pd.DataFrame, trial: pd.Series) -> pd.Series:
    """The subject's answer by trial, which may stand on one of its rows or on all."""
    given = rows.reindex(columns=["answer"], fill_value="").assign(trial=trial)
    given = given[given.answer != ""].drop_duplicates()
    _refuse(
        given.trial.duplicated(),
        path,
        "a second answer of this subject to this question. Give one, or tell the showings apart "
        "with a column trial.",
    )
    return given.set_index("trial").answer


def _questions(path: Path, rows: pd.DataFrame) -> pd.DataFrame:
    given = rows.filter(["question_id", "image_id"]).drop_duplicates()
    repeated = given.question_id.duplicated()
    _refuse(repeated, path, "its question_id has another image_id too. Give each pair its own id.")
    return given.assign(question=rows.question[given.index]) if "question" in rows else given


def check_frame(path: Path, x: pd.Series, y: pd.Series, shown: pd.Series) -> None:
    """Refuse fixations that cannot be in the frame of their pictures.

    ``x`` and ``y`` run from 0 to 1 over the picture of each fixation's question, ``shown``.
    """
    advice = (
        "Give x and y from each picture's top left, in pixels of the study's own file or from 0 to "
        "1, and not on the screen."
    )
    seen = x.notna()
    x, y, shown = x[seen], y[seen], shown[seen]
    off = (x < 0) | (y < 0) | (x >= 1) | (y >= 1)
    if len(off) >= _ENOUGH and off.mean() > 0.25:
        raise GazeError(
            f"{path}: {off.sum():,} of {len(off):,} fixations are off their pictures. {advice}"
        )
    each = off.groupby(shown).agg(["mean", "size"])
    if len(wrong := each.index[(each["mean"] > 0.5) & (each["size"] >= _ENOUGH)]):
        raise GazeError(
            f"{path}: most fixations are off the picture for {list_first(wrong)}. Check that the "
            "study has it in the size in which x and y are given."
        )
    reach = max(x.quantile(0.99), y.quantile(0.99))
    if len(off) >= 10 * _ENOUGH and len(each) >= 5 and reach < 0.55:
        raise GazeError(
            f"{path}: its fixations reach only {reach:.0%} of the way across and down their "
            f"pictures, as if those were larger than the ones that people saw. {advice}"
        )
