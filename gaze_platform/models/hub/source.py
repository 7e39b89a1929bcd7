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
from gaze_platform.models.device import ONE_NETWORK, is_out_of_memory, placed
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
        self._folder, self.config = config_of(settings)
        self._fetched: set[str] = set()

    @property
    def label(self) -> str:
        """The name, with the commit on the hub that it stands for here."""
        if isinstance(self.name, Path):
            return self.name.name
        return f"{self.name} at revision {self._folder.name}"

    @property
    def architecture(self) -> str:
        """The transformers class that the weights were saved from."""
        return architecture_of(self.config)

    def parsed_config(self) -> Any:
        """A new copy of ``config``, as transformers' own class, with its defaults."""
        with self.loading():
            return self.transformers.AutoConfig.from_pretrained(
                self._folder, trust_remote_code=False
            )

    def _fetch(self, patterns: list[str], bars: bool = False) -> Path:
        """The folder, after a download of those of these files that are not here yet."""
        from huggingface_hub import snapshot_download

        if isinstance(self.name, str) and not self._fetched.issuperset(patterns):
            with _downloading(self.name), self._quiet(bars):
                snapshot_download(
                    self.name,
                    revision=self._folder.name,
                    allow_patterns=patterns,
                    ignore_patterns="*/*",
                )
            self._fetched.update(patterns)
        return self._folder

    def folder(self) -> Path:
        """The folder with all the files, the weights too."""
        for weights in _WEIGHTS:
            self._fetch([*_SMALL_FILES, weights], bars=not any(self._folder.glob(weights)))
            # Without a connection, the library gives whatever part of the folder is here.
            if isinstance(self.name, Path) or any(self._folder.glob(weights)):
                return self._folder
        raise GazeError(
            f"{self.name} has no weights on this machine, and none could be downloaded. "
            "Connect once, with HF_HUB_OFFLINE unset; it needs safetensors or PyTorch weights."
        )

    def image_processor(self) -> Any:
        """Pillow's, wherever there is one. Otherwise installing torchvision would change pixels."""
        folder, hf = self._fetch(_SMALL_FILES), self.transformers
        # DINOv3's own needs torchvision, though it does no more than ViT's.
        with self.loading():
            if self.config.get("model_type") == "dinov3_vit":
                return hf.ViTImageProcessorPil.from_pretrained(folder)
            return hf.AutoImageProcessor.from_pretrained(
                folder, backend="pil", trust_remote_code=False
            )

    def processor(self) -> Any:
        """What turns a picture and text into the network's input."""
        images, hf = self.image_processor(), self.transformers
        with self.loading():
            saved = (
                read_json(path).get("processor_class")
                for name in ("processor", "preprocessor", "tokenizer")
                for path in self._folder.glob(f"{name}_config.json")
            )
            usual = hf.models.auto.processing_auto.PROCESSOR_MAPPING_NAMES
            kind = next(filter(None, saved), None) or usual[self.config["model_type"]]
            # Videos are never shown, and the parts for them need more libraries.
            maker: Any = getattr(hf, kind.replace("SmolVLM", "Idefics3"))
            parts = [part for part in maker.get_attributes() if part != "video_processor"]
            maker = type(maker.__name__, (maker,), {"get_attributes": staticmethod(lambda: parts)})
            return maker.from_pretrained(
                self._folder, image_processor=images, trust_remote_code=False
            )

    def network(self, kind: str, device: str, dtype: Any, **options: Any) -> Any:
        """The network, ready to run. ``options`` may replace its ``config`` and ``state_dict``."""
        folder = self.folder()
        size = max(sum(path.stat().st_size for path in folder.glob(own)) for own in _WEIGHTS)
        with self.loading(device):
            if dtype != "auto" and (saved := self.parsed_config().dtype):
                size = size * dtype.itemsize // saved.itemsize
            network, found = getattr(self.transformers, kind).from_pretrained(
                None if "state_dict" in options else folder,
                dtype=dtype,
                trust_remote_code=False,
                output_loading_info=True,
                **placed(size, device),
                **options,
            )
        # transformers fills these with random numbers, which would still draw a map.
        if missing := sorted(found["missing_keys"]):
            raise GazeError(
                f"{self.name} has no weights for {list_first(missing, 3)}. Use a whole checkpoint "
                f"of {type(network).__name__}; merge an adapter into its base model first."
            )
        return network.eval().requires_grad_(False)

    @contextmanager
    def loading(self, device: str = "cpu") -> Iterator[None]:
        """Read the model's files in here."""
        advice = f"If a file in {self._folder} is missing or damaged, fetch the model again."
        try:
            with ONE_NETWORK, self._quiet(), self._worded("cannot be loaded", advice):
                yield
        except (RuntimeError, MemoryError) as error:
            raise GazeError(
                f"{device} has no room for the weights of {self.name}. Close other programs that "
                'use it, set compute.precision = "bf16", or set another compute.device.'
            ) from error

    @contextmanager
    def running(self, what: str) -> Iterator[None]:
        """Run the model in here."""
        with self._quiet(), self.failing_on(what):
            yield

    def failing_on(self, what: str) -> AbstractContextManager[None]:
        """As ``running``, for a thread that must leave the library's log alone."""
        advice = (
            "Check that its weights and processor files belong together, or name another model."
        )
        return self._worded(f"fails on {what}", advice)

    @contextmanager
    def _worded(self, fault: str, advice: str) -> Iterator[None]:
        """Turn the libraries' many kinds of exception into ours, but for lack of memory."""
        try:
            yield
        except Exception as error:
            if isinstance(error, GazeError) or is_out_of_memory(error):
                raise
            if "torchvision" in str(error).lower():
                raise GazeError(
                    f"The processor of {self.name} needs torchvision. Install the version that "
                    "belongs to your PyTorch: pip install torchvision"
                ) from error
            advice = "Install what it names." if isinstance(error, ImportError) else advice
            raise GazeError(f"{self.name} {fault}: {brief(error)}. {advice}") from error

    @contextmanager
    def _quiet(self, bars: bool = False) -> Iterator[None]:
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


def architecture_of(config: dict[str, Any]) -> str:
    return list_first(config.get("architectures") or ["model of no stated architecture"])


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
    return f"cannot be downloaded: {brief(error)}. Check the connection and the free disk space."


def brief(error: object) -> str:
    """The start of a library's message, on one line."""
    return textwrap.shorten(str(error) or type(error).__name__, 300).rstrip(".")
