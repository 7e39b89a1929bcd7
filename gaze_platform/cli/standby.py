"""What the standby process of ``gaze ui`` imports: all that a run needs, except networks."""

import gc
import importlib
import pkgutil

# A worker starts in our own folder, so this is our package and not a lab's.
import expectations.preload  # noqa: F401
from gaze_platform import definitions, gaze, metrics, quality, report
from gaze_platform.engine.code import software
from gaze_platform.report.page import compile_templates

software()  # cached now, so that it describes the loaded code even after an upgrade
for package in (gaze, metrics, quality, report):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
compile_templates()
definitions.defs.get_repository_def().get_all_jobs()
gc.freeze()  # so that the garbage collector does not walk through all of that again
