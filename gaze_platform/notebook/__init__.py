"""The functions that ``gaze_platform`` exports for notebooks."""

from gaze_platform.notebook.evaluation import evaluate
from gaze_platform.notebook.looking import plot, read_fixations, read_maps
from gaze_platform.notebook.one_picture import look
from gaze_platform.notebook.results import read_results
from gaze_platform.notebook.scorer import Scorer
from gaze_platform.notebook.stimulus_tables import grid_regions

__all__ = [
    "Scorer",
    "evaluate",
    "grid_regions",
    "look",
    "plot",
    "read_fixations",
    "read_maps",
    "read_results",
]
