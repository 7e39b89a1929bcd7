"""Where networks' outputs are kept: ``derived/networks/<settings>/<version>/``.

They can take hours, so they outlive the settings that they were made for: a model that is renamed,
or taken out and put back, finds them again. Those of other weights or other code are deleted.
"""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from gaze_platform.store.code import code_version
from gaze_platform.store.fingerprints import fingerprint

if TYPE_CHECKING:
    from gaze_platform.store.study import Study


def network_folder(study: "Study", settings: object, files: list[Path], *modules: str) -> Path:
    """For a network with these settings and weights, which these modules run and store."""
    version = fingerprint(study.digests(*files), code_version(*modules))
    return study.derived / "networks" / fingerprint(study.plain(settings)) / version


def prune_versions(folder: Path) -> None:
    """Delete the outputs that those in a ``network_folder`` replace."""
    for other in folder.parent.glob("*"):
        if other != folder:
            shutil.rmtree(other, ignore_errors=True)
