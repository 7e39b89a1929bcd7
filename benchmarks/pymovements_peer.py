"""pymovements, the peer of the gaze benchmarks: ``pip install "pymovements==0.28.*"``."""

import sys
import warnings

from gaze_platform.settings.method import Screen

try:
    import polars as pl
    import pymovements as pm
except ImportError:
    sys.exit('This benchmark needs its peer: pip install "pymovements==0.28.*"')

__all__ = ["detect_ivt", "experiment", "pl", "pm"]


def experiment(size_px: tuple[int, int], screen: Screen, rate_hz: float) -> pm.Experiment:
    """A screen and a rate, as pymovements takes them."""
    return pm.Experiment(
        *size_px, screen.width_cm, screen.height_cm, screen.distance_cm, "upper left", rate_hz
    )


def detect_ivt(gaze: pm.Gaze, velocity: str = "fivepoint", **settings: float) -> pm.Events:
    """From pixels to I-VT's fixations."""
    gaze.pix2deg()
    gaze.pos2vel(velocity)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "ivt: No events")
        gaze.detect("ivt", **settings)
    return gaze.events
