"""``[method]`` and ``[screen]``: the scientific choices."""

import re
from typing import Literal

from pydantic import Field, field_validator

from gaze_platform.settings.base import Section
from gaze_platform.settings.filters import Idt, Ivt

Quantize = Literal["smallest", "all"]


class Screen(Section):
    """The display's size and the eyes' distance from it; needed for anything in degrees."""

    width_cm: float = Field(gt=0)
    height_cm: float = Field(gt=0)
    distance_cm: float = Field(gt=0)


class Method(Section):
    """How gaze becomes a ground truth, and attention a set of regions."""

    filter: Literal["mean-step", "ivt", "idt", "none"] = "mean-step"
    min_gaze_ms: float = Field(default=200, ge=0)
    quantize: Quantize = "smallest"
    min_dwell_ms: float = Field(default=60, ge=0)
    attended: str = "above-uniform"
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
