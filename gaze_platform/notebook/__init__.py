"""The functions that ``gaze_platform`` exports for notebooks."""

from gaze_platform.notebook.evaluation import evaluate
from gaze_platform.notebook.results import read_results
from gaze_platform.notebook.stimulus_tables import grid_regions

__all__ = ["evaluate", "grid_regions", "read_results"]
