"""Eye tracking in BIDS: a physio file for each eye, their sidecars, and the run's events."""

import re
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.tables import read_content, read_table
from gaze_platform.io.tables.header import Header, key
from gaze_platform.io.text import read_json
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
_ORIGINS = {("top", "left"): "top-left", ("bottom", "left"): "bottom-left"}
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
    ScreenDistance: _Positive | list[float] | str = "n/a"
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
    read = [_eye(file, sidecar, hints) for file, sidecar in files.items()]
    pairs = zip(files.values(), read, strict=True)
    seen = [sidecar for sidecar, (samples, _) in pairs if samples.x.notna().any()]
    seen = seen or list(files.values())
    errors = [e for eye in seen for e in validation.last_number(eye.AverageCalibrationError)]
    events = path.with_name(f"{run}_events.tsv")
    shown = _sidecar(events, "events", _Events).StimulusPresentation
    showings, messages = _showings(events, hints) if events.exists() else ([], [])
    subject = re.match(r"sub-([^_]+)", path.name)
    recording = Recording(
        _both_eyes(path, [samples for samples, _ in read]),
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
        origin=None if isinstance(shown.ScreenOrigin, str) else _ORIGINS.get(shown.ScreenOrigin),
        cut_rows=sum(cut_rows for _, cut_rows in read),
    )


def _screen(path: Path, shown: _Presentation) -> Screen | None:
    """BIDS asks for metres, but values of 10 or more are read as centimetres."""
    if isinstance(shown.ScreenSize, str) or not isinstance(shown.ScreenDistance, float):
        return None
    lengths_cm: list[float] = []
    for name, given in (
        ("ScreenSize", shown.ScreenSize),
        ("ScreenDistance", [shown.ScreenDistance]),
    ):
        scale = 100 if max(given) < 10 else 1
        if min(given) * scale < (3 if name == "ScreenSize" else 10) or max(given) > 200:
            raise GazeError(
                f"{path}: {name} in its _events.json is {list_first(f'{n:g}' for n in given)}, "
                "which no lab has. Give it in metres."
            )
        lengths_cm += [round(length * scale, 9) for length in given]
    return Screen(width_cm=lengths_cm[0], height_cm=lengths_cm[1], distance_cm=lengths_cm[2])


def _metadata(path: Path, suffix: str) -> dict[str, Any]:
    """A file's metadata, merged from all its sidecars by BIDS's inheritance principle."""
    entities = set(path.name.partition(".")[0].split("_"))
    folders = list(path.absolute().parents)[:4]
    roots = [
        n for n, folder in enumerate(folders) if (folder / "dataset_description.json").exists()
    ]
    content: dict[str, Any] = {}
    for folder in reversed(folders[: roots[0] + 1] if roots else folders[:1]):
        for file in sorted(folder.glob(f"*{suffix}.json"), key=lambda file: len(file.name)):
            if set(file.stem.split("_")) <= entities:
                given = read_json(file)
                if not isinstance(given, dict):
                    raise GazeError(f"{file} is no BIDS sidecar. It needs keys with their values.")
                content |= given
    return content


def _sidecar(path: Path, suffix: str, model: type[Model]) -> Model:
    try:
        return model.model_validate(_metadata(path, suffix))
    except ValidationError as error:
        fault = error.errors()[0]
        raise GazeError(
            f"{path}: {'.'.join(map(str, fault['loc'][:2]))} in its JSON sidecar: {fault['msg']}. "
            f"Keep the data set's _{suffix}.json with it, and correct that."
        ) from error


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
    if "time" in places:
        stamps = table.rows.time.to_numpy()
        unit = hints.time_unit or clock.unit_named(sidecar.timestamp.Units)
        per_second = clock.interval(stamps) * sidecar.SamplingFrequency
        unit = unit or min(
            clock.PER_SECOND, key=lambda u: abs(np.log(clock.PER_SECOND[u] / per_second))
        )
        elapsed_s = (stamps - stamps.min()) / clock.PER_SECOND[unit]
    else:
        elapsed_s = np.arange(len(table.rows)) / sidecar.SamplingFrequency
    order = np.argsort(elapsed_s, kind="stable")
    time_s = clock.unrounded(elapsed_s[order]) + sidecar.StartTime
    clock.check_rate(time_s, f"{path}, timestamp")
    x, y = (table.rows[axis].to_numpy()[order] for axis in "xy")
    x, y = eyes.seen(x, y, centred=hints.origin == "center")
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
