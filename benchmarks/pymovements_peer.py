"""pymovements, the peer of the gaze benchmarks: ``pip install "pymovements==0.28.*"``."""

import sys

from gaze_platform.study.settings.method import Screen

try:
    import pymovements as pm
except ImportError:
    sys.exit('This benchmark needs its peer: pip install "pymovements==0.28.*"')


def experiment(size_px: tuple[int, int], screen: Screen, rate_hz: float) -> pm.Experiment:
    """A screen and a rate, as pymovements takes them."""
    return pm.Experiment(
        *size_px, screen.width_cm, screen.height_cm, screen.distance_cm, "upper left", rate_hz
    )


def detect_ivt(gaze: pm.Gaze, velocity: str = "fivepoint", **settings: float) -> pm.Events:
    """From pixels to I-VT's fixations."""
    gaze.pix2deg()
    gaze.pos2vel(velocity)
    gaze.detect("ivt", **settings)
    return gaze.events
