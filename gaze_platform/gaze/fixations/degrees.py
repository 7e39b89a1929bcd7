"""From places on the screen to degrees of visual angle."""

import numpy as np
from numpy.typing import NDArray

from gaze_platform.settings.method import Screen


def to_degrees(
    x_share: NDArray[np.float64], y_share: NDArray[np.float64], screen: Screen
) -> NDArray[np.complex64]:
    """Angles from the screen's centre as ``x + iy``, for eyes straight in front of that centre.

    The shares run from 0 to 1 over the screen. As complex numbers, positions add and average like
    vectors, and ``abs`` of a difference is a distance. Single precision gives 0.00001°.
    """
    position = np.empty(len(x_share), np.complex64)
    for angle, share, size_cm in (
        (position.real, x_share, screen.width_cm),
        (position.imag, y_share, screen.height_cm),
    ):
        tangent = (share - 0.5) * (size_cm / screen.distance_cm)
        with np.errstate(over="ignore"):  # a position too far off for single precision is at 90°
            np.multiply(np.arctan(tangent, dtype=np.float32), 180 / np.pi, out=angle)
    return position
