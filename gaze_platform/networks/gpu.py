"""The device on which a study's networks run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from gaze_platform.settings.compute import Compute

T = TypeVar("T")


@dataclass(frozen=True)
class Gpu:
    """CUDA, MPS or the CPU, as ``[compute]`` says, chosen on the machine that does the work."""

    compute: Compute

    def run(self, work: Callable[[Compute], T]) -> T:
        """Do work alone on the card, given settings that name it. Then free its memory."""
        from gaze_platform.models.device import holding

        with holding(self.compute.device) as device:
            return work(self.compute.model_copy(update={"device": device}))
