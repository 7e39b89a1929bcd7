"""Sorting a session's samples into lost, off the image, saccade and kept."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.errors import GazeError
from gaze_platform.gaze.fixations import label_fixations
from gaze_platform.gaze.trials import cut_into_trials
from gaze_platform.recordings.sessions import Session
from gaze_platform.study.settings.method import Method, Screen

FATES = ("lost", "off_image", "saccade", "kept")
#: Equal steps must not exceed their own mean by a rounding error.
_SLACK_PX = 1e-9


@dataclass(frozen=True)
class Filtered:
    """A session after the filter. ``x_rel`` and ``y_rel`` run from 0 to 1 over the drawn picture.

    ``trials`` gains ``samples``, one count per fate, and ``kept_ms``. ``kept`` has ``trial``,
    ``time_s``, ``duration_ms``, ``x_rel`` and ``y_rel``. ``fixations``, from ``ivt`` or ``idt``,
    has ``trial``, ``start_s``, ``end_s``, ``x_rel`` and ``y_rel``.
    """

    trials: pd.DataFrame
    kept: pd.DataFrame
    fixations: pd.DataFrame
    #: The samples within trials, each with ``on_image`` and ``kept``.
    samples: pd.DataFrame


def filter_session(session: Session, method: Method, screen: Screen | None) -> Filtered:
    """Apply the study's filter. A session's own screen overrides ``screen``."""
    trials = session.trials
    samples = cut_into_trials(session.samples, trials, session.of_fixations)
    trial = samples.trial.to_numpy()
    edges = np.searchsorted(trial, np.arange(1, len(trials) + 2))
    counts = np.diff(edges)

    def relative(axis: str, edge: str, size: str) -> NDArray[np.float64]:
        offset = samples[axis].to_numpy() - np.repeat(trials[edge].to_numpy(), counts)
        return offset / np.repeat(trials[size].to_numpy(), counts)

    x_rel = relative("x_px", "image_left_px", "image_width_px")
    y_rel = relative("y_px", "image_top_px", "image_height_px")
    lost = np.isnan(x_rel)
    on_image = (x_rel >= 0) & (x_rel < 1) & (y_rel >= 0) & (y_rel < 1)

    kept = on_image.copy()
    fixation = np.empty(0, np.int64)
    if not session.of_fixations and method.filter == "mean-step":
        steps = step_sizes(samples, on_image)
        if not np.isnan(steps).all():
            kept[on_image] = ~(steps > np.nanmean(steps) + _SLACK_PX)
    elif not session.of_fixations and method.filter != "none":
        fixation = label_fixations(samples, trials, _known(session.info.screen or screen), method)
        kept &= fixation >= 0

    def per_trial(chosen: NDArray[np.bool_]) -> NDArray[np.intp]:
        return np.diff(np.searchsorted(np.flatnonzero(chosen), edges))

    points = {name: samples[name].to_numpy() for name in ("trial", "time_s", "duration_ms")}
    points |= {"x_rel": x_rel, "y_rel": y_rel}
    kept_points = {name: values[kept] for name, values in points.items()}
    n_lost, n_on_image, n_kept = per_trial(lost), per_trial(on_image), per_trial(kept)
    return Filtered(
        trials=trials.assign(
            samples=counts,
            lost=n_lost,
            off_image=counts - n_lost - n_on_image,
            saccade=n_on_image - n_kept,
            kept=n_kept,
            kept_ms=np.bincount(kept_points["trial"], kept_points["duration_ms"], len(edges))[1:],
        ),
        kept=pd.DataFrame(kept_points, copy=False),
        fixations=_summarise(points, fixation, lost),
        samples=samples.assign(on_image=on_image, kept=kept),
    )


def _known(screen: Screen | None) -> Screen:
    if screen is None:
        raise GazeError(
            'The "ivt" and "idt" filters work in degrees, and this session has no screen. Add a '
            "[screen] table with width_cm, height_cm and distance_cm to study.toml."
        )
    return screen


def step_sizes(samples: pd.DataFrame, on_image: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Each on-image sample's distance in screen pixels from the one before; NaN for a trial's first."""
    trial, x, y = (samples[name].to_numpy()[on_image] for name in ("trial", "x_px", "y_px"))
    steps = np.hypot(np.diff(x, prepend=np.nan), np.diff(y, prepend=np.nan))
    steps[1:][trial[1:] != trial[:-1]] = np.nan
    return steps


def _summarise(
    points: dict[str, np.ndarray], fixation: NDArray[np.int64], lost: NDArray[np.bool_]
) -> pd.DataFrame:
    rows = np.flatnonzero((fixation >= 0) & ~lost[: len(fixation)])
    first = np.flatnonzero(np.diff(fixation[rows], prepend=-1))
    counts = np.diff(first, append=len(rows))
    return pd.DataFrame(
        {
            "trial": points["trial"][rows[first]],
            "start_s": points["time_s"][rows[first]],
            "end_s": points["time_s"][rows[first + counts - 1]],
            "x_rel": np.add.reduceat(points["x_rel"][rows], first) / counts,
            "y_rel": np.add.reduceat(points["y_rel"][rows], first) / counts,
        }
    )
