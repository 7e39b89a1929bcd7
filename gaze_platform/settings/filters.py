"""``[method.ivt]`` and ``[method.idt]``: the fixation filters."""

from pydantic import Field

from gaze_platform.settings.base import Section


class FixationFilter(Section):
    """What both filters share: smoothing, bridging gaps, merging, and the shortest fixation."""

    adapt_to_noise: bool = True
    max_gap_ms: float = Field(default=75, ge=0)
    merge_within_ms: float = Field(default=75, ge=0)
    merge_within_deg: float = Field(default=0.5, ge=0)
    min_duration_ms: float = Field(default=60, ge=0, le=10_000)


class Ivt(FixationFilter):
    """The velocity-threshold filter."""

    velocity_deg_per_s: float = Field(default=20, gt=0)
    window_ms: float = Field(default=20, ge=0, le=1000)


class Idt(FixationFilter):
    """The dispersion-threshold filter."""

    dispersion_deg: float = Field(default=1, gt=0)
