"""``[method]``, ``[screen]`` and ``[groups]``: the scientific choices."""

import re
from contextlib import suppress
from itertools import pairwise
from math import inf
from typing import Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from gaze_platform.settings.base import Section


class FixationFilter(Section):
    """What both filters share: smoothing, bridging gaps, merging, and the shortest fixation."""

    adapt_to_noise: bool = True  #: Whether noisy gaze is smoothed as much as it needs.
    max_gap_ms: float = Field(default=75, ge=0)  #: The longest loss within a fixation.
    #: Two fixations merge if they are this near in time, and within ``merge_within_deg``.
    merge_within_ms: float = Field(default=75, ge=0)
    merge_within_deg: float = Field(default=0.5, ge=0)  #: 0 turns merging off.
    min_duration_ms: float = Field(default=60, ge=0, le=10_000)  #: The shortest fixation.


class Ivt(FixationFilter):
    """The velocity-threshold filter."""

    velocity_deg_per_s: float = Field(default=20, gt=0)  #: A fixation is slower than this.
    #: The least time over which speed is measured.
    window_ms: float = Field(default=20, ge=0, le=1000)


class Idt(FixationFilter):
    """The dispersion-threshold filter."""

    #: The largest range in x plus range in y of a fixation.
    dispersion_deg: float = Field(default=1, gt=0)


Quantize = Literal["smallest", "all"]


class Screen(Section):
    """The display's size and the eyes' distance from it; needed for anything in degrees."""

    width_cm: float  #: Of the lit area.
    height_cm: float  #: Of the lit area.
    distance_cm: float  #: From the eyes to the screen's centre.

    @field_validator("*")
    @classmethod
    def _in_centimetres(cls, length_cm: float, info: ValidationInfo) -> float:
        least_cm = 10 if info.field_name == "distance_cm" else 3
        if not least_cm <= length_cm <= 1000:
            raise ValueError(f"should be in centimetres, from {least_cm} to 1000")
        return length_cm


class Method(Section):
    """How gaze becomes a ground truth, and attention a set of regions."""

    filter: Literal["mean-step", "ivt", "idt", "none"] = "mean-step"  #: What removes saccades.
    drift: Literal["none", "dots"] = "dots"  #: Whether the recorder's dots correct drift.
    min_gaze_ms: float = Field(default=200, ge=0)  #: A trial with less kept gaze is not used.
    quantize: Quantize = "smallest"  #: Which of the boxes that hold a sample get its time.
    min_dwell_ms: float = Field(default=60, ge=0)  #: From this long, a region was looked at.
    attended: str = "above-uniform"  #: A model's regions: "above-uniform", "top:5" or "mass:0.8".
    #: The votes that put a region in the ground truth. The default is over half of the subjects.
    min_votes: int | None = Field(default=None, ge=1, strict=True)
    ivt: Ivt = Ivt()
    idt: Idt = Idt()

    @property
    def fixation_filter(self) -> Ivt | Idt | None:
        """The filter's settings, if it is one of those that find fixations and need a screen."""
        return self.ivt if self.filter == "ivt" else self.idt if self.filter == "idt" else None

    @field_validator("attended")
    @classmethod
    def _known_rule(cls, rule: str) -> str:
        mass = re.fullmatch(r"mass:([0-9]*\.?[0-9]+)", rule)
        if re.fullmatch(r"above-uniform|top:[1-9][0-9]*", rule) or (
            mass and 0 < float(mass[1]) <= 1
        ):
            return rule
        raise ValueError(
            'should be "above-uniform", "top:K" with K of 1 or more, '
            'or "mass:P" with P above 0 and at most 1'
        )


#: The groups of every study.
BUILT_IN = ("all", "answer_type", "answers", "time")


Time = Literal["thirds", "fixations"] | list[float]
_MOST_EDGES = 12


def time_windows(time: Time) -> dict[str, float]:
    """Each window's end: in thirds of a trial's gaze, in fixations, or in seconds."""
    if time == "thirds":
        return {"early": 1, "middle": 2, "late": inf}
    if time == "fixations":
        return {"1": 1, "2": 2, "3": 3, "4 to 6": 6, "7 and later": inf}
    edges = sorted({0.0, *time})
    return {f"{a:g} to {b:g} s": b for a, b in pairwise(edges)} | {
        f"{edges[-1]:g} s and later": inf
    }


class Groups(Section):
    """How the bits are split."""

    #: Columns of the questions, the trials or subjects.csv.
    by: list[str] = Field(default=[])
    #: Thirds of a trial's gaze, its fixations, or seconds from its picture's onset.
    time: Time = "thirds"

    @field_validator("time", mode="wrap")
    @classmethod
    def _known_windows(cls, given: object, handler: Any) -> Time:
        with suppress(ValueError):
            time = handler(given)
            if isinstance(time, str) or (
                any(time) and len(time) <= _MOST_EDGES and all(0 <= s < 100 for s in time)
            ):
                return time
        raise ValueError(
            f'should be "thirds", "fixations", or up to {_MOST_EDGES} times in seconds, each under '
            "100, such as [0.5, 1, 2]"
        )

    @field_validator("by", mode="before")
    @classmethod
    def _one_or_several(cls, by: object) -> object:
        return [by] if isinstance(by, str) else by

    @field_validator("by")
    @classmethod
    def _only_further_ones(cls, by: list[str]) -> list[str]:
        return [name for name in dict.fromkeys(by) if name not in BUILT_IN]
