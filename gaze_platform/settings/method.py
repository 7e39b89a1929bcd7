"""``[method]`` and ``[screen]``: the scientific choices."""

import re
from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from gaze_platform.settings.base import Section
from gaze_platform.settings.filters import Idt, Ivt

Quantize = Literal["smallest", "all"]


class Screen(Section):
    """The display's size and the eyes' distance from it; needed for anything in degrees."""

    width_cm: float
    height_cm: float
    distance_cm: float

    @field_validator("*")
    @classmethod
    def _in_centimetres(cls, length_cm: float, info: ValidationInfo) -> float:
        least_cm = 10 if info.field_name == "distance_cm" else 3
        if not least_cm <= length_cm <= 1000:
            raise ValueError(f"should be in centimetres, from {least_cm} to 1000")
        return length_cm


class Method(Section):
    """How gaze becomes a ground truth, and attention a set of regions."""

    filter: Literal["mean-step", "ivt", "idt", "none"] = "mean-step"
    drift: Literal["none", "dots"] = "none"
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
