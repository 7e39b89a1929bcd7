"""Eye tracking in BIDS: a physio file for each eye, their sidecars, and the run's events."""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.notes import note
from gaze_platform.io.tables import read_content, read_table
from gaze_platform.io.tables.header import Header, key
from gaze_platform.io.text import read_json, validated
from gaze_platform.recordings.formats import clock, eyes, validation
from gaze_platform.recordings.formats.export import (
    Export,
    Hints,
    Message,
    Recording,
    Showing,
    Validation,
)
from gaze_platform.recordings.formats.tabular import read_roles, require_filled
from gaze_platform.schemas.schema import Column, Schema
from gaze_platform.settings.method import Screen

_PHYSIO = re.compile(r"(?P<run>.+?)(?:_recording-[^_]+)?_physio\.tsv(?:\.gz)?")
_ROLES = {"timestamp": "time", "x_coordinate": "x", "y_coordinate": "y"}
#: By the words of ``ScreenOrigin``, in the order of the alphabet.
_ORIGINS = {"left top": "top-left", "bottom left": "bottom-left", "center center": "center"}
_Positive = Annotated[float, Field(gt=0, lt=1e6)]
Model = TypeVar("Model", bound=BaseModel)


class _Column(BaseModel):
    Units: str = ""


class _Physio(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    Columns: list[str]
    SamplingFrequency: _Positive
    StartTime: float = Field(default=0, gt=-1e11, lt=1e11)
    RecordedEye: str = "as exported"
    AverageCalibrationError: Any = None
    SampleCoordinateSystem: str = "gaze-on-screen"
    timestamp: _Column = _Column()
    x_coordinate: _Column = _Column()


class _Presentation(BaseModel):
    """BIDS allows "n/a" for each of these."""

    ScreenResolution: tuple[_Positive, _Positive] | str = "n/a"
    ScreenSize: tuple[_Positive, _Positive] | str = "n/a"
    ScreenDistance: _Positive | tuple[float, float, float] | str = "n/a"
    ScreenOrigin: tuple[str, str] | str = "n/a"


class _Events(BaseModel):
    StimulusPresentation: _Presentation = _Presentation()


def run_name(path: Path) -> str | None:
    """The name that a physio file shares with the other eye's and with the events."""
    found = _PHYSIO.fullmatch(path.name)
    return found["run"] if found else None


def eye_files(path: Path) -> list[Path]:
    """The files to read for this file's run: both eyes', else the merged one, else any."""
    run = run_name(path)
    others = [file for file in sorted(path.parent.iterdir()) if run_name(file) == run]
    by_eye: dict[str, Path] = {}
    for file in others:
        if "x_coordinate" in str((sidecar := _metadata(file, "physio")).get("Columns")):
            eye = str(sidecar.get("RecordedEye")).lower()
            known = eye in ("left", "right", "cyclopean") and eye not in by_eye
            by_eye[eye if known else file.name] = file
    if path not in by_eye.values():
        return [path]
    for chosen in (["left", "right"], ["cyclopean"]):
        if by_eye.keys() >= set(chosen):
            return [by_eye[eye] for eye in chosen]
    if len(by_eye) > 2:
        raise GazeError(
            f"{list_first(by_eye.values())} are of one run. Say in each one's sidecar which eye it "
            "holds, as RecordedEye: left, right or cyclopean."
        )
    return list(by_eye.values())


def read_bids(path: Path, hints: Hints) -> Export:
    """A run. Its times are on the clock of its events, on which it starts at ``StartTime``."""
    run = run_name(path)
    files = {file: _sidecar(file, "physio", _Physio) for file in eye_files(path)}
    events = path.with_name(f"{run}_events.tsv")
    shown = _sidecar(events, "events", _Events).StimulusPresentation
    origin = hints.origin or _ORIGINS.get(" ".join(sorted(shown.ScreenOrigin)).lower())
    if origin == "center" and not hints.origin:
        note(
            "BIDS does not say which way y runs from the centre, so it was read as upwards, as in "
            "PsychoPy. If it runs downwards, give --origin center-y-down."
        )
    read = [_eye(file, sidecar, replace(hints, origin=origin)) for file, sidecar in files.items()]
    pairs = zip(files.values(), read, strict=True)
    seen = [sidecar for sidecar, (samples, _) in pairs if samples.x.notna().any()]
    seen = seen or list(files.values())
    errors = [e for eye in seen for e in validation.last_number(eye.AverageCalibrationError)]
    samples = _both_eyes(path, [samples for samples, _ in read])
    tables = _inherited(events, "events.tsv")
    showings, messages = _showings(tables[-1], hints) if tables else ([], [])
    first, last = samples.time_s.iloc[[0, -1]]
    if showings and not any(s.start_s <= last and first <= s.end_s for s in showings):
        doubt = (
            f"the events are on another clock than the gaze, which covers {first:.3f} to "
            f"{last:.3f} s. If they are on the tracker's, give --column time=timestamp. Give what "
            "must then be added to the gaze's times as --clock-offset SECONDS"
        )
        showings = [replace(showing, doubt=doubt) for showing in showings]
    subject = re.match(r"sub-([^_]+)", path.name)
    recording = Recording(
        samples,
        subject=subject[1] if subject else "",
        showings=showings,
        messages=messages,
        screens=[] if isinstance(size := shown.ScreenResolution, str) else [(-np.inf, size)],
        screen=_screen(path, shown),
        validations=[Validation(-np.inf, validation.accuracy_deg(errors))],
    )
    in_pixels = key(seen[0].x_coordinate.Units) in ("pixel", "pixels", "px")
    return Export(
        path,
        "bids",
        [recording],
        clock="that of the events",
        eyes="both" if len(seen) == 2 else seen[0].RecordedEye.lower(),
        position_unit=hints.position_unit or ("px" if in_pixels else None),
        origin=origin,
        cut_rows=sum(cut_rows for _, cut_rows in read),
    )


def _screen(path: Path, shown: _Presentation) -> Screen | None:
    """BIDS asks for metres, but values of 10 or more are read as centimetres."""
    if isinstance(shown.ScreenSize, str) or isinstance(shown.ScreenDistance, str):
        return None
    # Three numbers lead from the eye to the screen's centre.
    distance = math.hypot(*np.atleast_1d(shown.ScreenDistance))
    lengths_cm: list[float] = []
    for name, given in (("ScreenSize", shown.ScreenSize), ("ScreenDistance", [distance])):
        scale = 100 if max(given) < 10 else 1
        if min(given) * scale < (3 if name == "ScreenSize" else 10) or max(given) > 200:
            raise GazeError(
                f"{path}: {name} in its _events.json is {list_first(f'{n:g}' for n in given)}, "
                "which no lab has. Give it in metres."
            )
        lengths_cm += [round(length * scale, 9) for length in given]
    return Screen(width_cm=lengths_cm[0], height_cm=lengths_cm[1], distance_cm=lengths_cm[2])


def _inherited(path: Path, ending: str) -> list[Path]:
    """The files that apply to this one by BIDS's inheritance principle, the most specific last."""
    entities = set(path.name.partition(".")[0].split("_"))
    folders = list(path.absolute().parents)[:4]
    # The data set's own folder has its description, and holds the subject's folder.
    tops = [n for n, own in enumerate(folders) if (own / "dataset_description.json").exists()]
    tops += [n + 1 for n, own in enumerate(folders) if own.name == path.name.partition("_")[0]]
    return [
        file
        for folder in reversed(folders[: min(tops, default=0) + 1])
        for file in sorted(folder.glob(f"*{ending}"), key=lambda file: len(file.name))
        if set(file.stem.split("_")) <= entities
    ]


def _metadata(path: Path, suffix: str) -> dict[str, Any]:
    """A file's metadata, merged from all its sidecars."""
    content: dict[str, Any] = {}
    for file in _inherited(path, f"{suffix}.json"):
        content |= validated(dict, read_json(file), file, "It is no BIDS sidecar. Correct it.")
    return content


def _sidecar(path: Path, suffix: str, model: type[Model]) -> Model:
    advice = f"Keep the data set's _{suffix}.json with it, and correct that."
    return validated(model, _metadata(path, suffix), f"{path}: its JSON sidecar", advice)


def _eye(path: Path, sidecar: _Physio, hints: Hints) -> tuple[pd.DataFrame, int]:
    places = {_ROLES[name]: p for p, name in enumerate(sidecar.Columns) if name in _ROLES}
    if not places.keys() >= {"x", "y"} or sidecar.SampleCoordinateSystem != "gaze-on-screen":
        raise GazeError(
            f"{path} holds no gaze on a screen: its sidecar needs the Columns x_coordinate and "
            "y_coordinate, and the SampleCoordinateSystem gaze-on-screen. Give an eye's file."
        )
    content = read_content(path)
    headed = content.startswith(sidecar.Columns[0].encode(errors="replace"))
    header = Header(sidecar.Columns, "\t", int(headed), content.find(b"\n") + 1 if headed else 0)
    table = read_roles(path, content, header, places)
    if table.rows.empty:
        raise GazeError(f"{path} has no samples. Fetch it again.")
    require_filled(path, table.rows, {"time"}, places)
    start_s = sidecar.StartTime
    if hints.columns.get("time", "") not in ("", "timestamp" * ("time" in places)):
        raise GazeError(f"{path} has no clock {hints.columns['time']!r}. Correct --column time.")
    if "time" in places:
        stamps = table.rows.time.to_numpy()
        unit = hints.time_unit or clock.unit_named(sidecar.timestamp.Units)
        per_second = clock.interval(stamps) * sidecar.SamplingFrequency
        unit = unit or min(
            clock.PER_SECOND, key=lambda u: abs(np.log(clock.PER_SECOND[u] / per_second))
        )
        elapsed_s = (stamps - stamps.min()) / clock.PER_SECOND[unit]
        start_s = stamps.min() / clock.PER_SECOND[unit] if "time" in hints.columns else start_s
    else:
        elapsed_s = np.arange(len(table.rows)) / sidecar.SamplingFrequency
    order = np.argsort(elapsed_s, kind="stable")
    time_s = clock.unrounded(elapsed_s[order]) + start_s + hints.clock_offset
    clock.check_rate(time_s, f"{path}, timestamp")
    x, y = (table.rows[axis].to_numpy()[order] for axis in "xy")
    x, y = eyes.seen(x, y, centred="center" in (hints.origin or ""))
    return pd.DataFrame({"time_s": time_s, "x": x, "y": y}), table.cut_rows


def _both_eyes(path: Path, tables: list[pd.DataFrame]) -> pd.DataFrame:
    longest = max(tables, key=len)
    if any(not np.allclose(t.time_s, longest.time_s[: len(t)], 0, 2e-4) for t in tables):
        raise GazeError(
            f"{path} and the other eye's file have different time stamps. Copy one eye's files "
            "into a folder of their own, with the events, and import that."
        )
    padded = (table.reindex(longest.index) for table in tables)
    x, y = eyes.merged([(table.x.to_numpy(), table.y.to_numpy()) for table in padded])
    return longest.assign(x=x, y=y)


def _showings(path: Path, hints: Hints) -> tuple[list[Showing], list[Message]]:
    """Events with a duration are showings, and all are messages."""
    question = hints.columns.get("question_id", "question_id")
    labels = [hints.columns["stimulus"]] if "stimulus" in hints.columns else []
    labels = labels or ["stim_file", "trial_type"]
    times = [Column(name, "number", "", blank=True) for name in ("onset", "duration")]
    texts = [
        Column(name, "text", "", optional=name not in hints.columns.values(), blank=True)
        for name in dict.fromkeys([*labels, question])
    ]
    rows = read_table(path, Schema("events", "", (*times, *texts))).whole()
    showings, messages = [], []
    for row in rows[rows.onset.notna()].replace("n/a", "").to_dict("records"):
        given = [row[name] for name in (*labels, question) if row.get(name)]
        names = tuple(dict.fromkeys([*(name.rpartition("/")[2] for name in given), *given]))
        messages += [Message(row["onset"], name) for name in given]
        if names and row["duration"] > 0:
            end_s = row["onset"] + row["duration"]
            showings.append(Showing(row["onset"], end_s, names, question_id=row.get(question, "")))
    return showings, messages
