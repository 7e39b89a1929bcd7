"""The graph: one decorated function per step. ``engine.step`` explains the signatures.

Planning imports these modules, so each imports pandas and the science inside its functions.
"""

import importlib
import pkgutil

from gaze_platform.engine.step import STEPS

__all__ = ["STEPS"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
