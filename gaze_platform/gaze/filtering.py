"""Sorting a session's samples into lost, off the image, saccade and kept."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.errors import GazeError
from gaze_platform.gaze.blocks import map_blocks
from gaze_platform.gaze.drift import without_drift
from gaze_platform.gaze.fixations import find_fixations
from gaze_platform.gaze.fixations.trace import Spans
from gaze_platform.gaze.trials import (
    TrialRows,
    covered,
    cut_into_trials,
    trial_rows,
    with_trial_numbers,
)
from gaze_platform.recordings.info import POOLED
from gaze_platform.recordings.sessions import Session
from gaze_platform.settings.method import Method, Screen

FATES = ("lost", "off_image", "saccade", "kept")
#: Rounding must not push steps that are all equal above their own mean.
_SLACK_PX = 1e-9


class _Places(NamedTuple):
    """Where each of a session's samples lies on its trial's picture."""

    #: 0 for a sample that is lost or in no trial, so that it adds nothing to a fixation's sums.
    x_rel: NDArray[np.float64]
    y_rel: NDArray[np.float64]
    lost: NDArray[np.bool_]
    on_image: NDArray[np.bool_]


@dataclass(frozen=True)
class Filtered:
    """A session after the filter. ``x_rel`` and ``y_rel`` run from 0 to 1 over the drawn picture.

    Each table is built when it is first asked for: most callers need only ``kept``.
    """

    _session: Session
    _rows: TrialRows
    _places: _Places
    _found: Spans
    _is_kept: NDArray[np.bool_]

    @cached_property
    def kept(self) -> pd.DataFrame:
        """The kept samples: ``trial``, ``time_s``, ``duration_ms``, ``x_rel`` and ``y_rel``."""
        session, places = self._session, self._places
        columns = {name: session.samples[name].to_numpy() for name in ("time_s", "duration_ms")}
        columns |= {"x_rel": places.x_rel, "y_rel": places.y_rel}
        kept = {name: values[self._is_kept] for name, values in columns.items()}
        return with_trial_numbers(kept, session.trials, self._kept_counts, session.of_fixations)

    @cached_property
    def _kept_counts(self) -> NDArray[np.intp]:
        return self._rows.sizes - self._rows.counts(~self._is_kept)

    @cached_property
    def kept_ms(self) -> NDArray[np.float64]:
        """Each trial's kept time."""
        counts = self._kept_counts
        return _sums(self.kept["duration_ms"].to_numpy(), np.cumsum(counts) - counts, counts)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """The session's trials with ``samples``, their count for each fate, and ``kept_ms``."""
        rows, kept, trials = self._rows, self._kept_counts, self._session.trials
        lost, on_image = rows.counts(self._places.lost), rows.counts(self._places.on_image)
        counts = (lost, rows.sizes - lost - on_image, on_image - kept, kept)
        fates = dict(zip(FATES, counts, strict=True))
        return trials.assign(samples=rows.sizes, **fates, kept_ms=self.kept_ms)

    @cached_property
    def samples(self) -> pd.DataFrame:
        """All the samples within trials, as they were recorded, each with its ``trial``."""
        session = self._session
        return cut_into_trials(session.samples, session.trials, session.of_fixations)

    @cached_property
    def fixations(self) -> pd.DataFrame:
        """Given or found: ``trial``, ``start_s``, ``end_s``, ``x_rel`` and ``y_rel``.

        A fixation's place is the mean of its samples that are not lost.
        """
        (first, last), given = self._found, self._session.of_fixations
        time_s, places = self._session.samples["time_s"].to_numpy(), self._places
        lasting_s = self._session.samples["duration_ms"].to_numpy() / 1000
        sizes, lost = last + 1 - first, np.flatnonzero(places.lost)
        seen = sizes - (lost.searchsorted(last) - lost.searchsorted(first))
        columns = {
            "trial": self._rows.first.searchsorted(first, "right"),
            "start_s": time_s[first],
            "end_s": (time_s[last] + lasting_s[last]).round(9) if given else time_s[last],
            "x_rel": _sums(places.x_rel, first, sizes) / seen,
            "y_rel": _sums(places.y_rel, first, sizes) / seen,
        }
        return pd.DataFrame(columns, copy=False)

    @cached_property
    def steps(self) -> pd.DataFrame:
        """``trial``, ``kept`` and ``step_px`` of each on-image sample but a trial's first."""
        rows, step_px = _steps(self._session.samples, self._rows, self._places.on_image)
        known = ~np.isnan(step_px)
        rows, step_px = rows[known], step_px[known]
        trial = self._rows.first.searchsorted(rows, "right")
        columns = {"trial": trial, "kept": self._is_kept[rows], "step_px": step_px}
        return pd.DataFrame(columns, copy=False)


def filter_session(session: Session, method: Method, screen: Screen | None) -> Filtered:
    """Apply the study's filter. A session's own screen overrides ``screen``."""
    samples, trials = session.samples, session.trials
    rows = trial_rows(samples, trials)
    places = _on_picture(session, rows, method.drift)
    found, kept = Spans(*np.empty((2, 0), np.intp)), places.on_image.copy()
    if session.of_fixations:
        given = np.flatnonzero(covered(*rows, len(kept)) & ~places.lost)
        found = found if session.info.source == POOLED else Spans(given, given)
    elif method.fixation_filter is not None:
        found = find_fixations(samples, trials, rows, _known(session.info.screen or screen), method)
        kept &= covered(found.first, found.last + 1, len(kept))
    elif method.filter == "mean-step":
        shown, step_px = _steps(samples, rows, places.on_image)
        if not np.isnan(step_px).all():
            mean_px = session.info.mean_step_px.get(method.drift, np.nanmean(step_px))
            kept[shown[step_px > mean_px + _SLACK_PX]] = False
    return Filtered(session, rows, places, found, kept)


def mean_steps_px(session: Session) -> dict[str, float]:
    """The threshold of ``mean-step`` for each value of ``drift``: all that trials share of gaze."""
    rows, means = trial_rows(session.samples, session.trials), {}
    for drift in ("none", "dots"):
        _, step_px = _steps(session.samples, rows, _on_picture(session, rows, drift).on_image)
        if not np.isnan(step_px).all():
            means[drift] = float(np.nanmean(step_px))
    return means | session.info.mean_step_px


def _on_picture(session: Session, rows: TrialRows, drift: str) -> _Places:
    samples = session.samples
    trials = without_drift(session.trials) if drift == "dots" else session.trials
    places = _Places(*(np.zeros(len(samples), kind) for kind in (float, float, bool, bool)))
    x_px, y_px = samples["x_px"].to_numpy(), samples["y_px"].to_numpy()
    left, top, width, height = (
        trials[f"image_{name}_px"].to_numpy(float) for name in ("left", "top", "width", "height")
    )

    def in_block(block: slice) -> None:
        own = rows.part(block)
        x_rel, y_rel = places.x_rel[own.span], places.y_rel[own.span]
        for rel, px, start, size in ((x_rel, x_px, left, width), (y_rel, y_px, top, height)):
            np.subtract(px[own.span], own.per_sample(start[block]), out=rel)
            rel /= own.per_sample(size[block])
        places.on_image[own.span] = (x_rel >= 0) & (x_rel < 1) & (y_rel >= 0) & (y_rel < 1)
        lost = places.lost[own.span] = np.isnan(x_rel)
        x_rel[lost] = y_rel[lost] = 0

    map_blocks(in_block, rows.sizes)
    return places


def _known(screen: Screen | None) -> Screen:
    if screen is None:
        raise GazeError(
            'The "ivt" and "idt" filters work in degrees, and this session has no screen. Add a '
            "[screen] table with width_cm, height_cm and distance_cm to study.toml."
        )
    return screen


def _steps(
    samples: pd.DataFrame, rows: TrialRows, on_image: NDArray[np.bool_]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The on-image rows, and each one's distance from the one before; NaN for a trial's first."""
    shown = np.flatnonzero(on_image)
    x, y = (samples[name].to_numpy()[on_image] for name in ("x_px", "y_px"))
    step_px = np.empty(len(shown) + 1)  # the spare place is for trials after the last such row
    np.hypot(x[1:] - x[:-1], y[1:] - y[:-1], out=step_px[1:-1])
    step_px[shown.searchsorted(rows.first)] = np.nan
    return shown, step_px[:-1]


def _sums(values: np.ndarray, first: np.ndarray, counts: np.ndarray) -> NDArray[np.float64]:
    """For each i, the sum of ``counts[i]`` values from ``first[i]`` on. ``first`` is sorted."""
    filled, sums = counts > 0, np.zeros(len(counts))
    if filled.any():
        edges = np.column_stack([first, first + counts])[filled].ravel()
        sums[filled] = np.add.reduceat(values[: edges[-1]], edges[:-1])[::2]
    return sums
