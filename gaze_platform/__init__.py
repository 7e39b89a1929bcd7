"""Gaze Platform: does this vision model look where people look?

The names in ``__all__`` are the Python interface. Every other module is internal and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from gaze_platform.errors import GazeError

__all__ = [
    "GazeError",
    "Scorer",
    "evaluate",
    "expectation_check",
    "grid_regions",
    "look",
    "plot",
    "read_fixations",
    "read_maps",
    "read_results",
]

if TYPE_CHECKING:
    from expectations.lab import expectation_check
    from gaze_platform.notebook import (
        Scorer,
        evaluate,
        grid_regions,
        look,
        plot,
        read_fixations,
        read_maps,
        read_results,
    )
else:
    # These names need pandas or Dagster. They are imported on first use, so that the gaze command
    # starts quickly.

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = "definitions" if name == "expectation_check" else "notebook"
        return getattr(import_module(f"gaze_platform.{module}"), name)

    def __dir__() -> list[str]:
        return __all__
