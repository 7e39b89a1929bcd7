"""Sorting a session's samples into lost, off the image, saccade and kept."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.errors import GazeError
from gaze_platform.gaze.blocks import rows_of
from gaze_platform.gaze.drift import without_drift
from gaze_platform.gaze.fixations import find_fixations
from gaze_platform.gaze.fixations.trace import Spans
from gaze_platform.gaze.trials import cut_into_trials, trial_edges
from gaze_platform.recordings.sessions import Session
from gaze_platform.settings.method import Method, Screen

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
    edges = trial_edges(samples, len(trials))
    by_fixations = not session.of_fixations and method.fixation_filter is not None
    # NumPy lets go of the interpreter, so steps that do not need each other run side by side.
    with ThreadPoolExecutor(1) as beside:
        pictures = without_drift(trials) if method.drift == "dots" else trials
        placing = beside.submit(_on_picture, samples, pictures, edges)
        found = Spans(*np.empty((2, 0), np.intp))
        if by_fixations:
            found = find_fixations(samples, trials, _known(session.info.screen or screen), method)
        points, lost, on_image = placing.result()
        fixations = beside.submit(_summarise, points, found, lost)

        kept = on_image & found.covered(len(on_image)) if by_fixations else on_image.copy()
        if not session.of_fixations and method.filter == "mean-step":
            steps = step_sizes(samples, on_image)
            if not np.isnan(steps).all():
                kept[on_image] = ~(steps > np.nanmean(steps) + _SLACK_PX)

        kept_points = rows_of(points, kept)
        fates = (lost, ~(lost | on_image), on_image & ~kept)
        counts = [np.diff(np.flatnonzero(fate).searchsorted(edges)) for fate in fates]
        counts.append(np.diff(edges) - sum(counts))
        kept_ms = _sums(kept_points["duration_ms"], np.cumsum(counts[-1]) - counts[-1], counts[-1])
        return Filtered(
            trials=trials.assign(
                samples=np.diff(edges), **dict(zip(FATES, counts, strict=True)), kept_ms=kept_ms
            ),
            kept=pd.DataFrame(kept_points, copy=False),
            samples=pd.DataFrame({**samples, "on_image": on_image, "kept": kept}, copy=False),
            fixations=fixations.result(),
        )


def _on_picture(
    samples: pd.DataFrame, trials: pd.DataFrame, edges: NDArray[np.intp]
) -> tuple[dict[str, np.ndarray], NDArray[np.bool_], NDArray[np.bool_]]:
    """The columns of ``Filtered.kept`` for all samples; which are lost, and which on the image."""
    x_rel = _relative(samples.x_px, trials.image_left_px, trials.image_width_px, edges)
    y_rel = _relative(samples.y_px, trials.image_top_px, trials.image_height_px, edges)
    points = {name: samples[name].to_numpy() for name in ("trial", "time_s", "duration_ms")}
    on_image = (x_rel >= 0) & (x_rel < 1) & (y_rel >= 0) & (y_rel < 1)
    lost = np.isnan(x_rel)
    x_rel[lost] = y_rel[lost] = 0  # so that they add nothing to the sums of a fixation
    return points | {"x_rel": x_rel, "y_rel": y_rel}, lost, on_image


def _relative(
    px: pd.Series, start_px: pd.Series, size_px: pd.Series, edges: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Each sample's place along one axis of its trial's picture."""
    place = np.repeat(start_px.to_numpy(float), np.diff(edges))
    np.subtract(px.to_numpy(), place, out=place)
    place /= np.repeat(size_px.to_numpy(float), np.diff(edges))
    return place


def _known(screen: Screen | None) -> Screen:
    if screen is None:
        raise GazeError(
            'The "ivt" and "idt" filters work in degrees, and this session has no screen. Add a '
            "[screen] table with width_cm, height_cm and distance_cm to study.toml."
        )
    return screen


def step_sizes(samples: pd.DataFrame, on_image: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Each on-image sample's screen pixels from the one before it; NaN for a trial's first."""
    trial, x, y = (samples[name].to_numpy()[on_image] for name in ("trial", "x_px", "y_px"))
    steps = np.hypot(np.diff(x, prepend=np.nan), np.diff(y, prepend=np.nan))
    steps[1:][trial[1:] != trial[:-1]] = np.nan
    return steps


def _summarise(
    points: dict[str, np.ndarray], found: Spans, lost: NDArray[np.bool_]
) -> pd.DataFrame:
    """One row per fixation. Its place is the mean of those of its samples that have one."""
    first, last = found
    lost_rows = np.flatnonzero(lost)
    seen = last + 1 - first - (lost_rows.searchsorted(last) - lost_rows.searchsorted(first))
    means = {
        name: _sums(points[name], first, last + 1 - first) / seen for name in ("x_rel", "y_rel")
    }
    times = {"start_s": points["time_s"][first], "end_s": points["time_s"][last]}
    return pd.DataFrame({"trial": points["trial"][first], **times, **means})


def _sums(values: np.ndarray, first: np.ndarray, counts: np.ndarray) -> NDArray[np.float64]:
    """The sum of ``counts[i]`` values from ``first[i]`` on, for runs that are in order."""
    filled, sums = counts > 0, np.zeros(len(counts))
    if filled.any():
        edges = np.column_stack([first, first + counts])[filled].ravel()
        sums[filled] = np.add.reduceat(values[: edges[-1]], edges[:-1])[::2]
    return sums
