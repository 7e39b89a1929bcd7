"""``[compute]``: where the work runs."""

from typing import Literal

from pydantic import Field, field_validator

from gaze_platform.settings.base import Section


class Compute(Section):
    """The device for networks, and an optional Dask cluster."""

    device: str = "auto"  #: "auto" is CUDA, else MPS, else the CPU. Or name one, as "cuda:1".
    #: "auto" is a hub model's own precision on a card, and otherwise float32. int8 applies only to
    #: MCAN's inference. Other networks, and training, then use float32.
    precision: Literal["auto", "float32", "bf16", "int8"] = "auto"
    scheduler: str | None = Field(default=None, min_length=1)  #: A Dask scheduler's address.

    @field_validator("device")
    @classmethod
    def _known_device(cls, device: str) -> str:
        kind, _, number = device.partition(":")
        if device in ("auto", "cpu", "cuda", "mps") or (kind == "cuda" and number.isdecimal()):
            return device
        raise ValueError('should be "auto", "cpu", "mps", "cuda", or a card such as "cuda:1"')
