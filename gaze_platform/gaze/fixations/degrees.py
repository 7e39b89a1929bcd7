"""From places on the screen to degrees of visual angle."""

import numpy as np
from numpy.typing import NDArray

from gaze_platform.study.settings.method import Screen


def to_degrees(
    x_share: NDArray[np.float64], y_share: NDArray[np.float64], screen: Screen
) -> NDArray[np.complex128]:
    """Angles from the screen's centre as ``x + iy``, for eyes straight in front of that centre.

    The shares run from 0 to 1 over the screen. As complex numbers, positions add and average like
    vectors, and ``abs`` of a difference is a distance.
    """
    position = np.empty(len(x_share), np.complex128)
    for angle, share, size_cm in (
        (position.real, x_share, screen.width_cm),
        (position.imag, y_share, screen.height_cm),
    ):
        tangent = (share - 0.5) * (size_cm / screen.distance_cm)
        np.multiply(np.arctan(tangent, out=tangent), 180 / np.pi, out=angle)
    return position
