"""Real recordings in which people, or a tracker's own software, marked the fixations, and kappa."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.io import loadmat

from gaze_platform.gaze.filtering import filter_session
from gaze_platform.recordings.info import SessionInfo
from gaze_platform.recordings.sessions import Session
from gaze_platform.settings.method import Method, Screen


@dataclass(frozen=True)
class Recording:
    """One trial's gaze, and for each coder whether each sample is in a fixation."""

    time_s: NDArray[np.float64]
    xy_px: NDArray[np.float64]
    coders: list[NDArray[np.bool_]]
    size_px: tuple[int, int]
    screen: Screen

    @property
    def interval_s(self) -> float:
        return float(np.median(np.diff(self.time_s)))

    def thinned(self, rate_hz: float) -> "Recording":
        """Keep the sample nearest to each tick of a slower clock, with its own time stamp."""
        ticks = np.arange(self.time_s[0], self.time_s[-1], 1 / rate_hz)
        rows = np.unique(np.interp(ticks, self.time_s, np.arange(len(self.time_s))).round())
        rows = rows.astype(int)
        coders = [coder[rows] for coder in self.coders]
        return replace(self, time_s=self.time_s[rows], xy_px=self.xy_px[rows], coders=coders)


def within(times: np.ndarray, spans: np.ndarray) -> NDArray[np.bool_]:
    """Whether each time lies in any of the rows of start and end, both included."""
    return ((times[:, None] >= spans[:, 0]) & (times[:, None] <= spans[:, 1])).any(axis=1)


def lund2013(data: Path) -> Iterator[Recording]:
    """Photo viewing on an SMI Hi-Speed, labelled by the coders MN and RA."""
    folder = data / "lund2013"
    screen = Screen(width_cm=38, height_cm=30, distance_cm=67)
    for path in sorted(folder.glob("img/*_MN.mat")):
        corrected = folder / "fix_by_Zemblys2018" / path.name.replace("_MN", "_FIX_MN")
        paths = corrected if corrected.exists() else path, path.with_stem(path.stem[:-2] + "RA")
        tables = [loadmat(each, simplify_cells=True)["ETdata"]["pos"] for each in paths]
        tables = [table[: min(map(len, tables))] for table in tables]
        time_us, xy_px = tables[0][:, 0], tables[0][:, 3:5]
        xy_px[(xy_px == 0).all(axis=1)] = np.nan
        coders = [table[:, 5] == 1 for table in tables]
        yield Recording((time_us - time_us[0]) / 1e6, xy_px, coders, (1024, 768), screen)


def hooge2018(data: Path, group: str) -> Iterator[Recording]:
    """The ``adult`` or ``infant`` trials on a Tobii TX300, marked by twelve coders."""
    folder = data / "hooge2018"
    screen = Screen(width_cm=50.9, height_cm=28.6, distance_cm=65)
    codings = [pd.read_csv(path, sep="\t") for path in sorted(folder.glob("coderSettings/*.txt"))]
    for path in sorted(folder.glob(f"ETdata/{group}_*.txt")):
        gaze = pd.read_csv(path, sep="\t")
        time_ms, xy_px = gaze["time"].to_numpy(), gaze[["x", "y"]].to_numpy()
        marks = [each.loc[each["Trial"] == path.stem, ["FixStart", "FixEnd"]] for each in codings]
        # Marks are rounded to 0.01 ms.
        coders = [
            within(time_ms, rows.to_numpy() + np.array([-0.01, 0.01]))
            for rows in marks
            if len(rows)
        ]
        yield Recording(time_ms / 1000, xy_px, coders, (1920, 1080), screen)


def pro_lab(data: Path, name: str) -> Iterator[Recording]:
    """A Tobii Pro Lab export, labelled by Tobii's I-VT. Its columns in mm give the geometry."""
    for path in sorted(data.glob(f"tracker-exports/tobii-pro-lab/{name}*.tsv")):
        rows = pd.read_csv(path, sep="\t", decimal=",", encoding="utf-8", low_memory=False)
        rows = rows[rows["Sensor"] == "Eye Tracker"]
        right_mm, right_px = (rows[f"Gaze point right X [DACS {unit}]"] for unit in ("mm", "px"))
        cm_per_px = (right_mm / right_px).median() / 10
        screen = Screen(
            width_cm=1920 * cm_per_px,
            height_cm=1080 * cm_per_px,
            distance_cm=rows["Eye position right Z [DACS mm]"].median() / 10,
        )
        time_us = rows["Eyetracker timestamp [μs]"].to_numpy(float)
        xy_px = rows[["Gaze point X [DACS px]", "Gaze point Y [DACS px]"]].to_numpy(float)
        tobii = (rows["Eye movement type"] == "Fixation").to_numpy()
        yield Recording((time_us - time_us[0]) / 1e6, xy_px, [tobii], (1920, 1080), screen)


def in_fixation(recording: Recording, method: Method) -> NDArray[np.bool_]:
    """Filter a recording as one trial whose picture fills the screen, as ``gaze run`` would.

    A sample counts if it lies within a row of ``fixations.csv`` or, for ``mean-step``, is kept.
    """
    time_s, (width, height) = recording.time_s, recording.size_px
    sizes = {"width_px": width, "height_px": height}
    trials = pd.DataFrame(
        {
            "trial": [1],
            "start_s": time_s[0],
            "end_s": time_s[-1],
            "image_left_px": 0,
            "image_top_px": 0,
        }
        | {f"{of}_{name}": size for of in ("image", "screen") for name, size in sizes.items()}
    )
    samples = pd.DataFrame(recording.xy_px, columns=["x_px", "y_px"]).assign(
        time_s=time_s, duration_ms=recording.interval_s * 1000
    )
    session = Session(trials, samples, of_fixations=False, info=SessionInfo())
    filtered = filter_session(session, method, recording.screen)
    if method.filter == "mean-step":
        return np.isin(time_s, filtered.kept["time_s"])
    return within(time_s, filtered.fixations[["start_s", "end_s"]].to_numpy())


def mean_kappa(
    recordings: Iterable[Recording], label: Callable[[Recording], NDArray[np.bool_]]
) -> float:
    """Cohen's kappa over a recording's samples, averaged over its coders, then over recordings."""
    means = []
    for recording in recordings:
        labels = label(recording)
        means.append(np.nanmean([kappa(labels, coder) for coder in recording.coders]))
    return float(np.nanmean(means))


def kappa(one: NDArray[np.bool_], other: NDArray[np.bool_]) -> float:
    """Undefined where both say the same one thing throughout."""
    chance = one.mean() * other.mean() + (1 - one.mean()) * (1 - other.mean())
    return ((one == other).mean() - chance) / (1 - chance) if chance < 1 else np.nan
