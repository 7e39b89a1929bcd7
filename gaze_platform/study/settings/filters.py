"""``[method.ivt]`` and ``[method.idt]``: the fixation filters."""

from gaze_platform.study.settings.base import Section


class Ivt(Section):
    """The velocity-threshold filter."""


class Idt(Section):
    """The dispersion-threshold filter."""
