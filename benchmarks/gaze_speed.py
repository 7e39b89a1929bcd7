"""From a CSV file through I-VT to dwell per region, against pymovements, on simulated gaze.

python -m benchmarks.gaze_speed [--trials 3000]
"""

import argparse
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from copy import copy
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.pymovements_peer import detect_ivt, experiment, pl, pm
from gaze_platform.gaze.filtering import filter_session
from gaze_platform.gaze.quantize import quantize
from gaze_platform.recordings.files import SessionFiles
from gaze_platform.recordings.sessions import read_session
from gaze_platform.settings.method import Method, Screen
from gaze_platform.stimuli.regions import Regions
from tests.support import plain_rules

RATE_HZ, TRIAL_SAMPLES, BOXES = 90, 334, 36
#: Of each trial's samples, these last ones lie before the next trial and belong to none.
PAUSE_SAMPLES = 4
SCREEN, SCREEN_PX = Screen(width_cm=53, height_cm=30, distance_cm=65), (1920, 1080)
#: A 640 × 480 image, drawn at twice its size.
IMAGE_PX, ZOOM, CORNER_PX = np.array([640, 480]), 2, np.array([320, 60])
REPEATS, PEER_BATCH = 10, 50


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
    # pymovements takes the trials as a column, and then needs stamps in whole milliseconds.
    trial, place = np.divmod(np.arange(len(gaze)), TRIAL_SAMPLES)
    in_trials = gaze.with_columns(trial=trial).filter(place < TRIAL_SAMPLES - PAUSE_SAMPLES)
    time_ms = (pl.col("time_s") * 1000).round().cast(pl.Int64)
    in_trials.select("trial", "x_px", "y_px", time_ms=time_ms).write_csv(folder / "peer.csv")
    stamps = in_trials["time_s"].to_numpy().reshape(trials, -1)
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


def ours(folder: Path, regions: list[Regions]) -> tuple[int, pd.DataFrame]:
    """The steps of ``gaze run`` for one session: the number of fixations, and the dwell."""
    files = SessionFiles("s", (folder / "s.trials.csv",), (folder / "s.gaze.csv",))
    filtered = filter_session(read_session(files), Method(filter="ivt"), SCREEN)
    return len(filtered.fixations), quantize(filtered.kept, regions, "smallest")


def reference(folder: Path, regions: list[Regions]) -> dict[tuple[int, int], float]:
    """The dwell by trial and region, from plain loops that share no code with the product."""
    gaze, trials = (pd.read_csv(folder / f"s.{name}.csv") for name in ("gaze", "trials"))
    samples, trials = gaze.to_numpy().tolist(), trials.to_dict("records")
    step_ms, dwell = plain_rules.interval_ms(samples), {}
    for number, group in enumerate(plain_rules.by_trial(samples, trials)):
        places = [
            plain_rules.on_picture(x, y, trials[number])
            for first, last in plain_rules.ivt(group, trials[number], SCREEN, step_ms)
            for _, x, y in group[first : last + 1]
        ]
        points = [(place, step_ms) for place in places if not isinstance(place, str)]
        boxes = regions[number].boxes.tolist()
        times = plain_rules.dwell(points, IMAGE_PX.tolist(), boxes, "smallest")
        dwell |= {(number + 1, region): time_ms for region, time_ms in times.items()}
    return dwell


def differences(dwell: pd.DataFrame, expected: dict[tuple[int, int], float]) -> int:
    """The number of trials and regions whose times differ by more than a microsecond."""
    found = dwell.groupby(["trial", "region"]).dwell_ms.sum().to_dict()
    return sum(abs(found.get(key, 0) - expected.get(key, 0)) > 1e-3 for key in found | expected)


def peer_fixations(path: Path, unit: str = "s", trial_column: str | None = None) -> pm.Gaze:
    gaze = pm.gaze.from_csv(
        path,
        experiment(SCREEN_PX, SCREEN, RATE_HZ),
        trial_columns=trial_column,
        time_column=f"time_{unit}",
        time_unit=unit,
        pixel_columns=["x_px", "y_px"],
    )
    detect_ivt(gaze, "neighbors", minimum_duration=60)
    return gaze


def peer(folder: Path, regions: list[Regions]) -> tuple[int, float]:
    """The same work. It scans all samples and boxes for each fixation, so it gets small batches."""
    gaze = peer_fixations(folder / "peer.csv", "ms", "trial")
    dwell_ms = 0
    for first in range(0, len(regions), PEER_BATCH):
        chosen, batch = pl.col("trial").is_between(first, first + PEER_BATCH - 1), copy(gaze)
        batch.samples = gaze.samples.filter(chosen)
        batch.events = pm.Events(gaze.events.frame.filter(chosen), trial_columns="trial")
        batch.compute_event_properties(("location", {"position_column": "pixel"}))
        events = batch.events
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # one for each fixation in overlapping boxes
            events.map_to_aois(
                peer_boxes(regions[first : first + PEER_BATCH], first), verbose=False
            )
        dwell = (
            events.frame.drop_nulls("region").group_by("trial", "region").agg(pl.sum("duration"))
        )
        dwell_ms += dwell["duration"].sum()
    return len(gaze.events.frame), dwell_ms


def peer_boxes(regions: list[Regions], first_trial: int) -> pm.stimulus.TextStimulus:
    """In order of area, since pymovements takes the first box that holds a fixation."""
    corners = np.concatenate([each.boxes for each in regions]) * ZOOM + np.tile(CORNER_PX, 2)
    trial, region = np.divmod(np.arange(len(corners)), BOXES)
    boxes = pl.DataFrame(corners, ["x1", "y1", "x2", "y2"])
    boxes = boxes.with_columns(trial=first_trial + trial, region=region)
    return pm.stimulus.TextStimulus(
        boxes.sort((pl.col("x2") - pl.col("x1")) * (pl.col("y2") - pl.col("y1"))),
        aoi_column="region",
        start_x_column="x1",
        start_y_column="y1",
        end_x_column="x2",
        end_y_column="y2",
        trial_column="trial",
    )


def timed(work: Callable[..., object], *arguments: object) -> tuple[np.ndarray, object]:
    """The seconds that passed and the seconds of CPU, over all threads; and the result."""
    start = np.array([time.perf_counter(), time.process_time()])
    result = work(*arguments)
    return np.array([time.perf_counter(), time.process_time()]) - start, result


def in_turns(folder: Path, regions: list[Regions]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Our times and those of the peer's I-VT alone, so that a busy machine slows both alike."""
    return [
        (timed(ours, folder, regions)[0], timed(peer_fixations, folder / "s.gaze.csv")[0])
        for _ in range(REPEATS)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=3000)
    trials = parser.parse_args().trials
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        regions = simulate(folder, trials)
        fixations, dwell = ours(folder, regions)
        expected = reference(folder, regions)
        if wrong := differences(dwell, expected):
            sys.exit(f"{wrong:,} of {len(expected):,} dwell times differ from the reference.")
        # The short runs come on both sides of the long one, so that all meet the same machine.
        before = in_turns(folder, regions)
        whole_s, peer_result = timed(peer, folder, regions)
        ours_s, alone_s = np.median(before + in_turns(folder, regions), axis=0)

    print(f"{trials * TRIAL_SAMPLES:,} simulated samples, {trials:,} trials, {BOXES} boxes each.\n")
    title = f"CSV → I-VT → dwell, against pymovements {pm.__version__}"
    print(f"| {title} | Ours | Theirs | Faster | In CPU time |\n|---|--:|--:|--:|--:|")
    for work, peer_s in (("the same work", whole_s), ("CSV → I-VT alone, no trials", alone_s)):
        wall, cpu = peer_s / ours_s
        print(f"| {work} | {ours_s[0]:.3f} s | {peer_s[0]:.2f} s | {wall:.1f}× | {cpu:.1f}× |")
    print(f"\nAll {len(expected):,} of our dwell times equal those of a plain reference.")
    results = {"We": (fixations, dwell.dwell_ms.sum()), "pymovements": peer_result}
    for who, (count, dwell_ms) in results.items():
        print(f"{who} found {count:,} fixations and {dwell_ms / 1000:,.0f} s of dwell.")


if __name__ == "__main__":
    main()
