"""Finding a pretrained network's files, and tying a study to one commit of each."""

import importlib
import os
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from gaze_platform.errors import GazeError
from gaze_platform.io.text import read_json
from gaze_platform.settings import load_settings
from gaze_platform.settings.hub import Pretrained, is_commit
from gaze_platform.settings.revisions import write_pin


def imported(library: str) -> ModuleType:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        import huggingface_hub.constants

        module = importlib.import_module(library)
    except ImportError as error:
        raise GazeError(
            f"Pretrained models need the hub extra ({error}). Install it: "
            'pip install "gaze-platform[hub]"'
        ) from error
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True  # in case it was imported earlier
    return module


def pin_revisions(root: Path) -> None:
    """Pin what is not pinned yet. Do it under the study's lock, before the settings are read."""
    for model in load_settings(root).pretrained():
        if isinstance(model.name, str) and not is_commit(model.revision):
            with suppress(GazeError):  # reported later, when it rejects only that model
                commit = find_config(model.name, model.revision).parent.name
                write_pin(root, model.name, model.revision or "main", commit)


def require_pin(model: Pretrained) -> None:
    """Raise unless its commit is fixed. Otherwise a worker could fetch any."""
    if isinstance(model.name, str) and not is_commit(model.revision):
        find_config(model.name, model.revision)  # raises an error that names the cause
        raise GazeError(f"{model.name} could not be pinned in revisions.toml. Run again.")


def config_of(settings: Pretrained) -> tuple[Path, dict[str, Any]]:
    """A model's folder, which may not have its weights yet, and its ``config.json``."""
    if isinstance(folder := settings.name, str):
        folder = find_config(folder, settings.revision).parent
    elif not (folder / "config.json").is_file():
        raise GazeError(
            f"{folder} is no model's folder: it has no config.json. Name a folder that "
            'save_pretrained wrote, or a model on Hugging Face, as "owner/model".'
        )
    config = read_json(folder / "config.json")
    if not isinstance(config, dict):
        raise GazeError(f"{folder / 'config.json'} describes no model. Fetch it again.")
    return folder, config


def find_config(name: str, revision: str | None) -> Path:
    """A model's ``config.json``, in a folder that is named after its commit.

    A copy that is already on this machine is preferred, so that no network is needed.
    """
    hub = imported("huggingface_hub")
    with downloading(name):
        cached = hub.try_to_load_from_cache(name, "config.json", revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        with hub.utils.disable_progress_bars():
            return Path(hub.hf_hub_download(name, "config.json", revision=revision))


@contextmanager
def downloading(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise GazeError(f"{name} {_download_fault(error)}") from error


def _download_fault(error: Exception) -> str:
    from huggingface_hub import errors

    if isinstance(error, errors.RevisionNotFoundError):
        return "has no such revision. Give a branch, a tag or a commit of it, or leave it out."
    # The library wraps some of the hub's refusals in its error for having no connection.
    responses = [getattr(fault, "response", None) for fault in (error, error.__cause__)]
    refused = any(r is not None and r.status_code in (401, 403, 404) for r in responses)
    if refused or isinstance(error, errors.HFValidationError):
        return (
            "is neither a folder in the study nor a transformers model that Hugging Face gives "
            "you. Check its spelling, and any revision. For a gated or private model, accept its "
            'terms on its page and run "hf auth login".'
        )
    if isinstance(error, errors.LocalEntryNotFoundError | ConnectionError):
        return (
            "is not on this machine, and Hugging Face cannot be reached. Connect once, with "
            "HF_HUB_OFFLINE unset, or copy the model's folder here and give that as the name."
        )
    return f"cannot be downloaded: {brief(error)}. Check the connection and the free disk space."


def brief(error: object) -> str:
    """The start of a library's message, on one line."""
    return textwrap.shorten(str(error) or type(error).__name__, 300).rstrip(".")
