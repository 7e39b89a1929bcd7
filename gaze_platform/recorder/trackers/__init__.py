"""Sources of gaze, behind one interface."""

from functools import partial

from gaze_platform.recorder.stage import Stage
from gaze_platform.recorder.trackers.base import Tracker
from gaze_platform.recorder.trackers.isolated import IsolatedTracker
from gaze_platform.recorder.trackers.stand_ins import MouseTracker, SimulatedTracker
from gaze_platform.recorder.trackers.tobii import TobiiTracker
from gaze_platform.settings.recorder import Recorder


def open_tracker(source: str, settings: Recorder, stage: Stage) -> Tracker:
    """The tracker that ``--tracker`` names, ready to start."""
    if source == "tobii":
        return IsolatedTracker(
            partial(TobiiTracker, settings.tobii_address, settings.tobii_licenses)
        )
    return MouseTracker(stage) if source == "mouse" else SimulatedTracker(stage)
