"""Which pretrained models can be read, and in which ways. Their ``config.json`` alone decides.

Nothing here needs torch or a model's weights, so a refusal comes before any other work.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gaze_platform.errors import GazeError, list_first
from gaze_platform.models.hub.source import config_of
from gaze_platform.settings.hub import HubSettings, is_commit


class Family(NamedTuple):
    """How a model is loaded and read."""

    #: The name of our ``Architecture``.
    reader: str
    #: The transformers class of the network.
    network: str
    #: Whether it gets the question, and whether it gives an answer or at least a class.
    asks: bool = True
    answers: bool = True


#: The readers of models that get a question, by the class that ``config.json`` names.
_WITH_QUESTION = {
    "BlipForQuestionAnswering": "Blip",
    "Idefics3ForConditionalGeneration": "Idefics3",
    "SmolVLMForConditionalGeneration": "Idefics3",
    "LlavaForConditionalGeneration": "Llava",
    "LlavaOnevisionForConditionalGeneration": "LlavaOnevision",
    "InternVLForConditionalGeneration": "InternVl",
    "Qwen2VLForConditionalGeneration": "QwenVl",
    "Qwen2_5_VLForConditionalGeneration": "QwenVl",
    "Qwen3VLForConditionalGeneration": "QwenVl",
}
#: By ``model_type``, the class that loads the part which sees the picture.
_PICTURE_ONLY = {
    "vit": "ViTModel",
    "dinov2": "Dinov2Model",
    "dinov2_with_registers": "Dinov2WithRegistersModel",
    "siglip": "SiglipVisionModel",
    "siglip_vision_model": "SiglipVisionModel",
    "clip": "CLIPVisionModel",
    "clip_vision_model": "CLIPVisionModel",
}
_NAMES = (
    "BLIP for VQA, SmolVLM, Idefics3, LLaVA, LLaVA-OneVision, InternVL (its -hf weights), "
    "Qwen2-VL, Qwen2.5-VL, Qwen3-VL, ViT, DINOv2, SigLIP and CLIP"
)
#: In these, attention is a plain softmax over all earlier positions.
_LANGUAGE_MODELS = ("llama", "mistral", "qwen2", "qwen3")


def family_of(settings: HubSettings) -> Family:
    """Raises unless the model can be read as these settings ask."""
    family = _family(config_of(settings)[1], settings)
    lacks = {
        "relative": not family.asks and "gets no question, so there is no neutral one to divide by",
        "gradient": not family.answers and "gives no answer or class whose gradient could be taken",
        "rollout": family.reader == "Blip" and "attends to the picture from outside its layers",
    }
    if reason := lacks.get(settings.attention):
        others = ["value-weighted", "raw", *(name for name in lacks if not lacks[name])]
        raise GazeError(
            f'attention = "{settings.attention}", but {settings.name} {reason}. Choose among: '
            f"{', '.join(others)}."
        )
    if settings.tiles and family.reader != "Idefics3":
        raise GazeError(
            f"tiles is a setting of SmolVLM and Idefics3, and {settings.name} chooses its own "
            "resolution. Take it out."
        )
    if settings.prompt and not family.asks:
        raise GazeError(f"{settings.name} sees only the picture. Take its prompt out.")
    return family


def _family(config: dict[str, Any], settings: HubSettings) -> Family:
    saved = list_first(config.get("architectures") or ["model of no stated architecture"])
    if tower := _PICTURE_ONLY.get(str(config.get("model_type"))):
        classifies = saved == tower.removesuffix("Model") + "ForImageClassification"
        return Family("PictureOnly", saved if classifies else tower, False, classifies)
    if saved not in _WITH_QUESTION:
        raise unreadable(settings.name, f"it is a {saved}, and the known families are {_NAMES}")
    family = Family(_WITH_QUESTION[saved], saved)
    language = (config.get("text_config") or {}).get("model_type", "llama")
    if family.reader not in ("Blip", "QwenVl") and language not in _LANGUAGE_MODELS:
        known = ", ".join(_LANGUAGE_MODELS)
        raise unreadable(settings.name, f"its language model is {language}, not one of {known}")
    return family


def unreadable(name: str | Path, reason: str) -> GazeError:
    return GazeError(
        f"The attention of {name} cannot be placed on a picture: {reason}. Choose another model, "
        'or read this one in a class of your own (kind = "python").'
    )


def refusals(models: Mapping[str, object]) -> Iterator[str]:
    """A sentence for each model of a study that cannot be read. A run says them first."""
    for name, model in models.items():
        # A model that could not be pinned has no config.json here. Its own step reports why.
        if isinstance(model, HubSettings) and (model.files() or is_commit(model.revision)):
            try:
                family_of(model)
            except GazeError as error:
                yield f"Model {name} will be rejected. {error}"
