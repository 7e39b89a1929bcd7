"""From a CSV file through I-VT to dwell per region, against pymovements, on simulated gaze.

python -m benchmarks.gaze_speed [--trials 3000]
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.pymovements_peer import detect_ivt, experiment, pm
from gaze_platform.gaze.filtering import filter_session
from gaze_platform.gaze.quantize import quantize
from gaze_platform.recordings.files import SessionFiles
from gaze_platform.recordings.sessions import read_session
from gaze_platform.study.regions import Regions
from gaze_platform.study.settings.method import Method, Screen

RATE_HZ, TRIAL_SAMPLES, BOXES = 90, 334, 36
SCREEN, SCREEN_PX = Screen(width_cm=53, height_cm=30, distance_cm=65), (1920, 1080)
#: A 640 × 480 image, drawn at twice its size.
IMAGE_PX, ZOOM, CORNER_PX = np.array([640, 480]), 2, np.array([320, 60])
REPEATS = 7


def simulate(folder: Path, trials: int) -> list[Regions]:
    """Write a session: fixations of 150 to 450 ms, 30 ms saccades, noise, and blinks."""
    rng = np.random.default_rng(0)
    time_s = np.arange(trials * TRIAL_SAMPLES) / RATE_HZ
    rests_s = rng.uniform(0.15, 0.45, int(time_s[-1] / 0.15) + 1)
    turns_s = np.cumsum(np.column_stack([np.full_like(rests_s, 0.03), rests_s]))
    spots = CORNER_PX + rng.uniform(0, IMAGE_PX * ZOOM, (len(rests_s), 2))
    xy = np.column_stack([np.interp(time_s, turns_s, np.repeat(axis, 2)) for axis in spots.T])
    xy += rng.normal(0, 2, xy.shape)
    xy[time_s % 5 > 4.85] = np.nan
    gaze = pl.DataFrame({"time_s": time_s.round(6), "x_px": xy[:, 0], "y_px": xy[:, 1]})
    gaze = gaze.with_columns(pl.col("x_px", "y_px").round(2).fill_nan(None))
    gaze.write_csv(folder / "s.gaze.csv")
    # pymovements takes the trials as a column, and so is spared cutting them.
    gaze.with_columns(trial=np.arange(len(gaze)) // TRIAL_SAMPLES).write_csv(folder / "peer.csv")
    stamps = gaze["time_s"].to_numpy().reshape(trials, -1)
    layout = {
        "subject": "simulated",
        "question_id": range(trials),
        "start_s": stamps[:, 0],
        "end_s": stamps[:, -1],
    }
    for names, values in (
        (("image_left_px", "image_top_px"), CORNER_PX),
        (("image_width_px", "image_height_px"), IMAGE_PX * ZOOM),
        (("screen_width_px", "screen_height_px"), SCREEN_PX),
    ):
        layout |= dict(zip(names, values, strict=True))
    pd.DataFrame(layout).to_csv(folder / "s.trials.csv", index=False)
    corners = np.sort(rng.uniform(0, IMAGE_PX, (trials, BOXES, 2, 2)), axis=2)
    return [Regions(*IMAGE_PX, boxes.reshape(BOXES, 4)) for boxes in corners]


def ours(folder: Path, regions: list[Regions]) -> tuple[int, float]:
    """The steps of ``gaze run`` for one session: the fixations found, and the dwell in ms."""
    files = SessionFiles("s", (folder / "s.trials.csv",), (folder / "s.gaze.csv",))
    filtered = filter_session(read_session(files), Method(filter="ivt"), SCREEN)
    dwell = quantize(filtered.kept, regions, "smallest")
    return len(filtered.fixations), dwell["dwell_ms"].sum()


def peer_fixations(path: Path, trial_column: str | None = None) -> pm.Gaze:
    gaze = pm.gaze.from_csv(
        path,
        experiment(SCREEN_PX, SCREEN, RATE_HZ),
        trial_columns=trial_column,
        time_column="time_s",
        time_unit="s",
        pixel_columns=["x_px", "y_px"],
    )
    detect_ivt(gaze, "neighbors", minimum_duration=60)
    return gaze


def peer(folder: Path, regions: list[Regions]) -> tuple[int, float]:
    """The same work. pymovements takes the first box that holds a fixation: the smallest."""
    corners = np.concatenate([each.boxes for each in regions]) * ZOOM + np.tile(CORNER_PX, 2)
    trial, region = np.divmod(np.arange(len(corners)), BOXES)
    boxes = pl.DataFrame(corners, ["x1", "y1", "x2", "y2"]).with_columns(trial=trial, region=region)
    stimulus = pm.stimulus.TextStimulus(
        boxes.sort((pl.col("x2") - pl.col("x1")) * (pl.col("y2") - pl.col("y1"))),
        aoi_column="region",
        start_x_column="x1",
        start_y_column="y1",
        end_x_column="x2",
        end_y_column="y2",
        trial_column="trial",
    )
    gaze = peer_fixations(folder / "peer.csv", "trial")
    gaze.compute_event_properties(("location", {"position_column": "pixel"}))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # one for each fixation in overlapping boxes
        gaze.events.map_to_aois(stimulus, verbose=False)
    fixations = gaze.events.frame
    dwell = fixations.drop_nulls("region").group_by("trial", "region").agg(pl.sum("duration"))
    return len(fixations), dwell["duration"].sum()


def timed(work: Callable[..., object], *arguments: object) -> tuple[float, object]:
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=3000)
    trials = parser.parse_args().trials
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        regions = simulate(folder, trials)
        # In turns, so that a busy machine slows both alike.
        turns = [
            (timed(ours, folder, regions)[0], timed(peer_fixations, folder / "s.gaze.csv")[0])
            for _ in range(REPEATS)
        ]
        ours_s, alone_s = map(median, zip(*turns, strict=True))
        our_result = ours(folder, regions)
        whole_s, peer_result = timed(peer, folder, regions)

    print(f"{trials * TRIAL_SAMPLES:,} simulated samples, {trials:,} trials, {BOXES} boxes each.\n")
    print(f"| CSV → I-VT → dwell, against pymovements {pm.__version__} | Ours | Theirs | Faster |")
    print("|---|--:|--:|--:|")
    for work, peer_s in (("the same work", whole_s), ("CSV → I-VT alone, no trials", alone_s)):
        print(f"| {work} | {ours_s:.3f} s | {peer_s:.2f} s | {peer_s / ours_s:.1f}× |")
    print()
    for who, (fixations, dwell_ms) in (("We", our_result), ("pymovements", peer_result)):
        print(f"{who} found {fixations:,} fixations and {dwell_ms / 1000:,.0f} s of dwell.")


if __name__ == "__main__":
    main()
