"""Simulated gaze for the fixation filters, given in degrees from the screen's centre."""

import numpy as np
import pandas as pd

from gaze_platform.gaze.fixations import find_fixations
from gaze_platform.gaze.trials import TrialRows, trial_edges
from gaze_platform.settings.method import Method, Screen

#: Pixels are not square here, so that mixed-up axes show.
SCREEN = Screen(width_cm=48, height_cm=36, distance_cm=60)
SIZE_PX = np.array([1920, 1080])


def to_pixels(degrees):
    return (60 * np.tan(np.radians(degrees)) / [48, 36] + 0.5) * SIZE_PX


def resting(*spots):
    """So many samples on each spot, given as (samples, x, y); NaN is lost."""
    return np.concatenate([np.tile([float(x), float(y)], (count, 1)) for count, x, y in spots])


def scanpath(spots, rate_hz, rest_ms=300, saccade_ms=40):
    """Rest on each spot in turn, with a straight saccade to the next."""
    turns_ms = np.cumsum(np.tile([saccade_ms, rest_ms], len(spots))) - saccade_ms
    time_ms = np.arange(0, turns_ms[-1], 1000 / rate_hz)
    axes = np.transpose(spots)
    return np.column_stack([np.interp(time_ms, turns_ms, np.repeat(axis, 2)) for axis in axes])


def samples_of(degrees, rate_hz, trial=1, start_s=0.0):
    table = pd.DataFrame(to_pixels(degrees), columns=["x_px", "y_px"])
    time_s = start_s + np.arange(len(table)) / rate_hz
    return table.assign(trial=trial, time_s=time_s, duration_ms=1000 / rate_hz)


def spans_of(samples, kind, **settings):
    """The first and last row of each fixation."""
    count = np.max(samples.trial.to_numpy(), initial=1)
    trials = pd.DataFrame([SIZE_PX] * count, columns=["screen_width_px", "screen_height_px"])
    edges = trial_edges(samples, count)
    rows = TrialRows(edges[:-1], edges[1:])
    found = find_fixations(samples, trials, rows, SCREEN, Method(filter=kind, **{kind: settings}))
    return list(zip(found.first.tolist(), found.last.tolist(), strict=True))


def labels_of(samples, kind, **settings):
    """The number of each row's fixation, or -1."""
    labels = np.full(len(samples), -1)
    for number, (first, last) in enumerate(spans_of(samples, kind, **settings)):
        labels[first : last + 1] = number
    return labels
