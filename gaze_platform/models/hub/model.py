"""``kind = "hub"``: a pretrained model's answers, and where in the picture it looked."""

import math
import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import torch

from gaze_platform.errors import GazeError
from gaze_platform.models.base import Prediction
from gaze_platform.models.device import ShrinkingBatches, autocast, choose_device
from gaze_platform.models.hub.architecture import Architecture, Layer
from gaze_platform.models.hub.blip import Blip
from gaze_platform.models.hub.decoder_only import DecoderOnly, Idefics3
from gaze_platform.models.hub.framing import measure_frame, over_square
from gaze_platform.models.hub.reading import MAX_ANSWER_TOKENS, read
from gaze_platform.models.hub.source import Source
from gaze_platform.models.map_geometry import to_image_frame
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.hub import HubSettings
from gaze_platform.settings.models import Frame
from gaze_platform.stimuli.images import open_image
from gaze_platform.stimuli.regions import StimulusFiles

#: By the transformers class that a model's ``config.json`` names.
ARCHITECTURES: dict[str, type[Architecture]] = {
    "BlipForQuestionAnswering": Blip,
    "Idefics3ForConditionalGeneration": Idefics3,
    "LlavaForConditionalGeneration": DecoderOnly,
    "SmolVLMForConditionalGeneration": Idefics3,
}


class HubModel:
    """Encodes each picture once, then answers its questions one by one."""

    def __init__(self, settings: HubSettings, stimuli: StimulusFiles, compute: Compute) -> None:
        self.device = choose_device(compute.device)
        self._settings, self._stimuli, self._precision = settings, stimuli, compute.precision
        self._source = source = Source(settings)
        self._architecture = self._load(source)
        with source.running("a test picture"):
            self._layers = self._chosen_layers()
            self._frame = self._measured_frame()
        self._prompt = settings.prompt or self._architecture.prompt
        self._control_tokens = [
            token
            for token in self._architecture.processor.tokenizer.get_added_vocab()
            if re.fullmatch(r"<.+>|\[.+\]", token)
        ]
        self._encoded: dict[str, tuple[torch.Tensor, tuple[int, int]]] = {}
        self.notes = [f"{source.label}, {settings.attention} attention."]
        if self._frame == "center-crop":
            self.notes.append("It sees only a picture's central square; its maps are 0 outside.")

    def predict(self, questions: pd.DataFrame) -> Iterator[Prediction]:
        one_by_one = ShrinkingBatches(1, self.device)
        for row in questions.itertuples():
            work = partial(self._predict, row.question_id, row.image_id, row.question)
            with self._source.running(f"question {row.question_id}"):
                predictions = one_by_one.attempt(work, count=1)
            yield from predictions

    def _predict(self, question_id: str, image_id: str, question: str) -> Prediction:
        with torch.inference_mode(), autocast(self.device, self._precision):
            encoded, size = self._encode(image_id)
            asked = self._architecture.ask(encoded, self._text(question))
            room = self._architecture.network.config.text_config.max_position_embeddings
            if asked.tokens + MAX_ANSWER_TOKENS > room:
                raise GazeError(
                    f"Question {question_id} takes {asked.tokens} tokens, and {self._settings.name}"
                    f" has room for {room - MAX_ANSWER_TOKENS}. Shorten it, or the prompt."
                )
            weighted = self._settings.attention == "value-weighted"
            cells, tokens, confidence = read(asked, self._layers, weighted)
        if not cells.isfinite().all():
            raise GazeError(
                f"{self._settings.name} gives attention that is not a number for question "
                f"{question_id}. Its weights may be damaged; fetch them again."
            )
        decoded = self._architecture.processor.tokenizer.decode(tokens, skip_special_tokens=True)
        placed, answer = self._placed(cells.numpy(), size), self._architecture.spelled(decoded)
        return Prediction(question_id, map=placed, answer=answer, confidence=confidence)

    def _placed(self, cells: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """The attention per token as a map over the whole picture."""
        side = math.isqrt(len(cells))
        if side * side != len(cells):
            raise self._refused(f"its {len(cells)} tokens for a picture are no square of cells")
        vision = self._architecture.network.config.vision_config
        square = over_square(cells.reshape(side, side), vision.image_size, vision.patch_size)
        return to_image_frame(square, self._frame, *size)

    def _encode(self, image_id: str) -> tuple[torch.Tensor, tuple[int, int]]:
        """The last picture is kept: its questions may go on in the next call of ``predict``."""
        if image_id not in self._encoded:
            picture = open_image(self._stimuli.required_picture(image_id))
            pixels = self._architecture.pixels(picture)
            encoded = self._architecture.encode(
                pixels.to(self.device, self._architecture.network.dtype)
            )
            self._encoded = {image_id: (encoded, picture.size)}
        return self._encoded[image_id]

    def _text(self, question: str) -> str:
        """The question in its prompt. A space keeps ``<image>`` or ``[SEP]`` in it plain text."""
        text = self._prompt.replace("{question}", question)
        for token in self._control_tokens:
            text = text.replace(token, f"{token[0]} {token[1:]}")
        return text

    def _load(self, source: Source) -> Architecture:
        kind = ARCHITECTURES.get(source.architecture)
        if kind is None:
            known = ", ".join(ARCHITECTURES)
            raise self._refused(f"it is a {source.architecture}, not one of {known}")
        if reason := kind.refusal(source.config):
            raise self._refused(reason)
        processor = source.processor(kind.processor_class)
        # Without its files, transformers makes a tokenizer to which every word is unknown.
        if len(processor.tokenizer) <= len(processor.tokenizer.get_added_vocab()):
            raise GazeError(
                f"{source.name} has no vocabulary. Save its processor into the same folder."
            )
        network = source.network(
            source.architecture,
            self.device,
            dtype=torch.bfloat16 if self._precision == "bf16" else torch.float32,
            # Only this implementation computes the attention as a matrix that can be read.
            attn_implementation={"text_config": "eager"},
        )
        return kind(network, processor)

    def _chosen_layers(self) -> list[Layer]:
        layers = self._architecture.layers()
        numbers = self._settings.layers or range(len(layers))
        if not all(-len(layers) <= number < len(layers) for number in numbers):
            raise GazeError(
                f"layers = {numbers}, but {self._settings.name} has layers 0 to {len(layers) - 1}. "
                "Choose among those; -1 is the last."
            )
        return [layers[n] for n in sorted({number % len(layers) for number in numbers})]

    def _measured_frame(self) -> Frame:
        vision = self._architecture.network.config.vision_config
        process = partial(self._architecture.pixels, do_rescale=False, do_normalize=False)
        frame = measure_frame(process, vision.image_size)
        if frame is None:
            raise self._refused(
                "its processor does not stretch, pad or centre-crop a picture to one square of "
                f"{vision.image_size} pixels"
            )
        return frame

    def _refused(self, reason: str) -> GazeError:
        return GazeError(
            f"The attention of {self._settings.name} cannot be placed on a picture: {reason}. "
            'Choose another model, or read this one in a class of your own (kind = "python").'
        )
