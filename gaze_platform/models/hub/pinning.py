"""Tying a study to one commit of each pretrained model, so that no run mixes two."""

from contextlib import suppress
from pathlib import Path

from gaze_platform.errors import GazeError
from gaze_platform.settings import load_settings
from gaze_platform.settings.hub import Pretrained, is_commit
from gaze_platform.settings.revisions import write_pin


def pin_revisions(root: Path) -> None:
    """Pin what is not pinned yet. Do it under the study's lock, before the settings are read."""
    for model in load_settings(root).pretrained():
        if isinstance(model.name, str) and not is_commit(model.revision):
            from gaze_platform.models.hub.source import find_config

            with suppress(GazeError):  # reported later, when it rejects only that model
                commit = find_config(model.name, model.revision).parent.name
                write_pin(root, model.name, model.revision or "main", commit)


def require_pin(model: Pretrained) -> None:
    """Raise unless its commit is fixed. Otherwise a worker could fetch any."""
    if isinstance(model.name, str) and not is_commit(model.revision):
        from gaze_platform.models.hub.source import find_config

        find_config(model.name, model.revision)  # raises an error that names the cause
        raise GazeError(f"{model.name} could not be pinned in revisions.toml. Run again.")
