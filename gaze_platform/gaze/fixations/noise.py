"""The tracker's noise, measured second by second, as it changes with the head's position."""

import numpy as np
from numpy.typing import NDArray

from gaze_platform.gaze.fixations.trace import Trace

#: Gaussian noise in two dimensions exceeds four times its median size only once in 2¹⁶ samples.
MARGIN = 4
#: A longer window could hold a whole short fixation and the saccades on both sides of it.
LONGEST_WINDOW_MS = 80
#: Long enough for fixations to fill most of it, so that medians ignore the saccades.
_STRETCH_MS = 1000
#: A stretch's median is taken over this many evenly spread samples, which gives it to within about
#: 10%.
_PICKS = 63


class Stretches:
    """Each trial's samples, in equal parts of one to two seconds; a shorter trial is one part.

    Stretch ``i`` is the samples from ``edges[i]`` up to ``edges[i + 1]``.
    """

    def __init__(self, trace: Trace) -> None:
        starts, counts = trace.trial_edges[:-1], np.diff(trace.trial_edges)
        parts = np.clip(counts * trace.interval_ms // _STRETCH_MS, 1, counts).astype(np.intp)
        trial = np.repeat(np.arange(len(parts)), parts)
        part = np.arange(len(trial)) - (np.cumsum(parts) - parts)[trial]
        first = starts[trial] + part * counts[trial] // parts[trial]
        self.edges = np.append(first, len(trace))
        self._lengths = np.diff(self.edges)
        shares = (np.arange(_PICKS) + 0.5) / _PICKS
        self._picks = first[:, None] + (self._lengths[:, None] * shares).astype(np.intp)

    def scatter(self, vectors: NDArray[np.complex64]) -> NDArray[np.float64]:
        """Per stretch, the median distance of the samples' vectors from their median vector.

        A steady movement shifts all the vectors alike, and so does not pass for noise.
        """
        picked = vectors[self._picks]
        picked -= (_medians(picked.real) + 1j * _medians(picked.imag))[:, None]
        return _medians(np.abs(picked)).astype(float)

    def per_sample(self, values: np.ndarray) -> np.ndarray:
        return np.repeat(values, self._lengths)


def step_noise(trace: Trace, stretches: Stretches) -> NDArray[np.float64]:
    """Per stretch, the median step in degrees that noise makes from one sample to the next."""
    steps = np.empty_like(trace.position)
    np.subtract(trace.position[1:], trace.position[:-1], out=steps[1:])
    steps[trace.edges[:-1]] = steps[trace.edges[:-1] + 1]
    return stretches.scatter(steps)


def _medians(rows: np.ndarray) -> np.ndarray:
    # On short rows, NumPy's vectorised sort is several times faster than its median.
    return np.sort(rows, axis=1)[:, _PICKS // 2]
