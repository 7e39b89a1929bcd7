"""``[recorder]``: what a subject sees."""

from gaze_platform.study.settings.base import Section


class Recorder(Section):
    """The protocol of a sitting."""
