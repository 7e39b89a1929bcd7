"""The graph: one decorated function per step. ``engine.step`` explains the signatures.

Planning imports these modules, so each imports pandas and the science inside its functions.
"""

import importlib

from gaze_platform.engine.code import modules_like
from gaze_platform.engine.step import STEPS

__all__ = ["STEPS"]

for _module in modules_like("steps/[!_]*.py", "analyses/*/*steps.py"):
    importlib.import_module(_module)
