"""Pausing a sitting while something is wrong."""

from collections.abc import Callable

from gaze_platform.recorder.screens import Message
from gaze_platform.recorder.stage import POLL_S, Stage
from gaze_platform.recorder.stream import Stream

#: How long a tracker may take to send its first sample, and a disk to be tried again.
_GRACE_S = 2.0


def pause(stage: Stage, reason: str, can_recalibrate: bool = False) -> str:
    """Show the reason until a key is pressed, and return that key."""
    choice = {"r": "calibrate_again"} if can_recalibrate else {}
    keys = stage.keys(space="go_on", **choice, escape="stop")
    stage.show(Message(stage.say("pause_title"), reason, keys, alarm=True))
    return stage.wait_for(keys).key


def needs_help(stage: Stage, trouble: str) -> str:
    """The message for a problem that the subject cannot fix: fetch the operator."""
    return f"{stage.say('fetch_help')}\n\n{trouble}"


def clears(stage: Stage, trouble: Callable[[], str]) -> bool:
    """Whether the trouble is gone, or goes within a moment."""
    for _ in range(round(_GRACE_S / POLL_S)):
        if not trouble():
            return True
        stage.sleep(POLL_S)
    return False


def wait_for_gaze(stage: Stage, stream: Stream) -> None:
    """Return once samples are arriving."""
    while not clears(stage, stream.trouble):
        pause(stage, needs_help(stage, stream.trouble()))
        stream.restart()
