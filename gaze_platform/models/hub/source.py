"""Finding a pretrained model's files and loading them. No code that comes with them is run."""

import importlib
import os
import textwrap
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.text import read_json
from gaze_platform.models.device import move
from gaze_platform.settings.hub import Pretrained

_SMALL_FILES = ["*.json", "*.txt", "*.jinja", "*.model"]
#: In order of preference. The second is a pickle, of which transformers reads only tensors.
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]


def _imported(library: str) -> ModuleType:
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


class Source:
    """One model's files. ``config`` comes first, so that a refusal costs no long download."""

    def __init__(self, settings: Pretrained) -> None:
        self.name = settings.name
        self.transformers = _imported("transformers")
        self._whole = isinstance(self.name, Path)
        self._folder, self.config = config_of(settings)

    @property
    def label(self) -> str:
        """The name, with the commit on the hub that it stands for here."""
        if isinstance(self.name, Path):
            return self.name.name
        return f"{self.name} at revision {self._folder.name}"

    @property
    def architecture(self) -> str:
        """The transformers class that the weights were saved from."""
        return list_first(self.config.get("architectures") or ["model of no stated architecture"])

    def folder(self) -> Path:
        """The folder with all the files, which are downloaded if they are not here yet."""
        from huggingface_hub import snapshot_download

        for weights in _WEIGHTS:
            if not self._whole:
                bars = not any(self._folder.glob(weights))
                with _downloading(str(self.name)), self._quiet(bars):
                    snapshot_download(
                        str(self.name),
                        revision=self._folder.name,
                        allow_patterns=[*_SMALL_FILES, weights],
                        ignore_patterns="*/*",
                    )
                self._whole = any(self._folder.glob(weights))
        # Without a connection, the library gives whatever part of the folder is here.
        if not self._whole:
            raise GazeError(
                f"{self.name} has no weights on this machine, and none could be downloaded. "
                "Connect once, with HF_HUB_OFFLINE unset; it needs safetensors or PyTorch weights."
            )
        return self._folder

    def processor(self, kind: str) -> Any:
        """What turns pictures and text into the network's input."""
        folder = self.folder()
        with self.loading():
            maker = getattr(self.transformers, kind)
            if "video_processor" in getattr(maker, "get_attributes", list)():
                # Its part for videos would need torchvision, and is never used.
                parts = staticmethod(lambda: ["image_processor", "tokenizer"])
                maker = type(kind, (maker,), {"get_attributes": parts})
            return maker.from_pretrained(folder, trust_remote_code=False)

    def network(self, kind: str, device: str, **options: Any) -> Any:
        """The network, ready to run. ``options`` may replace its ``config`` and ``state_dict``."""
        folder = self.folder()
        with self.loading():
            network, found = getattr(self.transformers, kind).from_pretrained(
                None if "state_dict" in options else folder,
                trust_remote_code=False,
                output_loading_info=True,
                **options,
            )
            # transformers fills these with random numbers, which would still draw a map.
            if missing := sorted(found["missing_keys"]):
                raise GazeError(
                    f"{self.name} has no weights for {list_first(missing, 3)}. Use a whole "
                    f"checkpoint of {type(network).__name__}; merge an adapter into its base model "
                    "first."
                )
            return move(network, device).eval()

    def loading(self) -> AbstractContextManager[None]:
        """Read the model's files in here."""
        cure = f"If a file in {self._folder} is missing or damaged, fetch the model again."
        return self._worded("cannot be loaded", cure)

    def running(self, what: str) -> AbstractContextManager[None]:
        """Run the model in here."""
        cure = "Check that its weights and processor files belong together, or name another model."
        return self._worded(f"fails on {what}", cure)

    @contextmanager
    def _worded(self, fault: str, cure: str) -> Iterator[None]:
        """Turn any exception into a ``GazeError``: the libraries raise many kinds for bad files."""
        try:
            with self._quiet(bars=False):
                yield
        except GazeError:
            raise
        except Exception as error:
            cure = "Install what it names." if isinstance(error, ImportError) else cure
            raise GazeError(f"{self.name} {fault}: {_brief(error)}. {cure}") from error

    @contextmanager
    def _quiet(self, bars: bool) -> Iterator[None]:
        logging = self.transformers.utils.logging
        verbosity, hide = logging.get_verbosity(), logging.is_progress_bar_enabled() and not bars
        logging.set_verbosity_error()
        if hide:
            logging.disable_progress_bar()
        try:
            yield
        finally:
            logging.set_verbosity(verbosity)
            if hide:
                logging.enable_progress_bar()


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
    hub = _imported("huggingface_hub")
    with _downloading(name):
        cached = hub.try_to_load_from_cache(name, "config.json", revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        with hub.utils.disable_progress_bars():
            return Path(hub.hf_hub_download(name, "config.json", revision=revision))


@contextmanager
def _downloading(name: str) -> Iterator[None]:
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
    return f"cannot be downloaded: {_brief(error)}. Check the connection and the free disk space."


def _brief(error: Exception) -> str:
    """The start of a library's message, on one line."""
    return textwrap.shorten(str(error) or type(error).__name__, 300).rstrip(".")
