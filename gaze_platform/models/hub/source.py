"""Loading a pretrained model. No code that comes with it is run."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.text import read_json
from gaze_platform.models.device import ONE_NETWORK, is_out_of_memory, placed
from gaze_platform.models.downloads import brief, config_of, downloading, imported
from gaze_platform.settings.hub import Pretrained

_SMALL_FILES = ["*.json", "*.txt", "*.jinja", "*.model"]
#: In order of preference. The second is a pickle, of which transformers reads only tensors.
_WEIGHTS = ["model*.safetensors", "pytorch_model*.bin"]


class Source:
    """One model's files. ``config`` comes first, so that a refusal costs no long download."""

    def __init__(self, settings: Pretrained) -> None:
        self.name = settings.name
        self.transformers = imported("transformers")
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
            with downloading(self.name), self._quiet(bars):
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
        advice = "Check that its weights and processor belong together, or name another model."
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
