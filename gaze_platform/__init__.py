"""Gaze Platform: does this vision model look where people look?

The names in ``__all__`` are the Python interface. Every other module is internal and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from gaze_platform.errors import GazeError

__all__ = ["GazeError", "evaluate", "grid_regions", "read_results"]

if TYPE_CHECKING:
    from gaze_platform.notebook import evaluate, grid_regions, read_results
else:
    # They need pandas, for which the gaze command must not wait.

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("gaze_platform.notebook"), name)

    def __dir__() -> list[str]:
        return __all__
