"""The last step. While ``provenance.json`` is there, all other results belong to it."""

import json
import platform
from collections.abc import Callable

from gaze_platform.engine.code import LIBRARIES, package_version, versions
from gaze_platform.engine.results import PROVENANCE
from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Tables


@step(files=(PROVENANCE,))
def provenance(
    quality_report: Tables,
    report: Tables,
    data_docs: Tables,
    study_files: Callable[[], dict[str, object]],
) -> Output:
    """`provenance.json`: the settings, the versions, and the hash of each input.

    It holds no time, so that the same inputs give the same file.
    """
    from gaze_platform.settings import FORMAT

    content = {
        "format": FORMAT,
        "versions": {"python": platform.python_version(), **versions(*LIBRARIES)},
        "code": package_version(),
        **study_files(),
    }
    return Output(files={PROVENANCE: json.dumps(content, indent=2) + "\n"})
