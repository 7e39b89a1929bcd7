"""What an architecture has to tell about itself, so that its attention can be read."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from PIL import Image
from torch import Tensor, nn


class Layer(NamedTuple):
    """One layer in which text attends to the picture."""

    #: Returns its output and then its attention, [1, heads, queries, keys].
    attention: nn.Module
    #: Returns the value vectors, [1, keys, value heads × head size].
    values: nn.Module
    value_heads: int


class Asked(NamedTuple):
    """A question, ready to be answered."""

    #: The rows of the attention that are averaged.
    queries: slice
    #: The columns that are the picture's cells: a square, row by row.
    keys: slice | Tensor
    #: Runs the network, passing its keywords to transformers' ``generate``.
    generate: Callable[..., Any]
    tokens: int


class Architecture(ABC):
    """A family of networks that see a picture as one square of cells."""

    #: How a question is put, unless the settings say otherwise.
    prompt: ClassVar[str] = "{question}"
    #: The transformers class that turns pictures and text into its input.
    processor_class: ClassVar[str] = "AutoProcessor"
    #: Keywords that make the image processor give a single square.
    image_options: ClassVar[dict[str, Any]] = {}

    def __init__(self, network: Any, processor: Any) -> None:
        self.network, self.processor = network, processor

    @classmethod
    def refusal(cls, config: dict[str, Any]) -> str | None:
        """Why the model with this ``config.json`` cannot be read, if it cannot."""
        return None

    def pixels(self, picture: Image.Image, **options: Any) -> Tensor:
        """The picture as the processor gives it to the network, ending in [3, height, width]."""
        process = self.processor.image_processor
        return process(picture, return_tensors="pt", **self.image_options, **options).pixel_values

    @staticmethod
    def spelled(decoded: str) -> str:
        """The answer as a person would write it, from what the tokenizer decodes."""
        return decoded.strip()

    @abstractmethod
    def layers(self) -> list[Layer]:
        """The layers in which text attends to the picture, from first to last."""

    @abstractmethod
    def encode(self, pixels: Tensor) -> Tensor:
        """All the work on a picture that does not depend on the question."""

    @abstractmethod
    def ask(self, encoded: Tensor, text: str) -> Asked:
        """Put a question about an encoded picture."""
