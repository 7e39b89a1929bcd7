"""The graph: one decorated function per step. ``gaze_platform.store.step`` explains the signatures.

Planning imports these modules, so each imports pandas and the science inside its functions.
"""

import importlib
import pkgutil

from gaze_platform.store.step import STEPS

__all__ = ["STEPS"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
