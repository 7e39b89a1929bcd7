"""What kind of network a pretrained model is, and in which ways it can be read.

Its ``config.json`` alone decides, without torch. A language model then has to pass a further test,
in ``chat.py``, which needs no weights either.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gaze_platform.errors import GazeError
from gaze_platform.models.downloads import brief, config_of
from gaze_platform.models.hub.source import architecture_of
from gaze_platform.settings.attribution import METHODS, Need
from gaze_platform.settings.hub import HubSettings, is_commit


class Family(NamedTuple):
    """How a model is loaded and read."""

    #: ``module:class`` of our ``Architecture``, in this package.
    reader: str
    #: The transformers class of the network.
    network: str
    has: set[Need]
    #: The values that the setting ``tokens`` may have. The first is the default.
    tokens: tuple[str, ...] = ("last",)

    def completed(self, settings: HubSettings) -> HubSettings:
        """With this family's defaults for what was left out."""
        chosen = "attention" in self.has or "attention" in settings.model_fields_set
        own = {"tokens": settings.tokens or self.tokens[0]}
        return settings.model_copy(update=own if chosen else own | {"attention": "grad-cam"})


#: By ``model_type``, the class that loads the part which sees the picture.
_VISION_TRANSFORMERS = {
    "vit": "ViTModel",
    "deit": "DeiTModel",
    "ijepa": "IJepaModel",
    "dinov2": "Dinov2Model",
    "dinov2_with_registers": "Dinov2WithRegistersModel",
    "dinov3_vit": "DINOv3ViTModel",
    "siglip": "SiglipVisionModel",
    "siglip_vision_model": "SiglipVisionModel",
    "clip": "CLIPVisionModel",
    "clip_vision_model": "CLIPVisionModel",
}
CONVOLUTIONAL = ("resnet", "regnet", "convnext", "convnextv2", "mobilenet_v2")
#: Those whose picture is stretched over ``tiles``.
TILED = ("idefics3", "smolvlm")
_LACKS: dict[Need, str] = {
    "attention": "has no attention",
    "self-attention": "attends to the picture from outside its layers",
    "question": "gets no question, so there is no neutral one to divide by",
    "answer": "gives no answer or class whose gradient could be taken",
    "convolutions": "is no convolutional classifier",
}


def family_of(settings: HubSettings, config: dict[str, Any] | None = None) -> Family:
    """Raises unless the model can be read as these settings ask."""
    config, name = config or config_of(settings)[1], settings.name
    family = _family(config, name)
    needs = METHODS[family.completed(settings).attention].needs
    if lacking := [need for need in needs if need not in family.has]:
        others = [own for own, method in METHODS.items() if family.has.issuperset(method.needs)]
        raise GazeError(
            f'attention = "{settings.attention}", but {name} {_LACKS[lacking[0]]}. Choose among: '
            f"{', '.join(others)}."
        )
    if "attention" not in family.has and (settings.layers or settings.scan):
        raise GazeError(f"{name} is read only at its last stage. Take layers and scan out.")
    if settings.tiles and config.get("model_type") not in TILED:
        raise GazeError(
            f"tiles is a setting of SmolVLM and Idefics3, and {name} chooses its own resolution. "
            "Take it out."
        )
    for setting in ("prompt", "tokens"):
        if getattr(settings, setting) and "question" not in family.has:
            raise GazeError(f"{name} sees only the picture. Take its {setting} out.")
    if settings.tokens and settings.tokens not in family.tokens:
        raise GazeError(f"In {name}, only the question attends to the picture. Take tokens out.")
    return family


def _family(config: dict[str, Any], name: str | Path) -> Family:
    saved, kind = architecture_of(config), str(config.get("model_type"))
    classifies = "ForImageClassification" in saved
    has: set[Need] = {"attention", "self-attention"}
    if tower := _VISION_TRANSFORMERS.get(kind):
        if classifies and saved.startswith(tower.removesuffix("Model")):
            return Family("picture_only:PictureOnly", saved, {*has, "answer"})
        return Family("picture_only:PictureOnly", tower, has)
    if kind in CONVOLUTIONAL and classifies:
        return Family("picture_only:PictureOnly", saved, {"convolutions", "answer"})
    if saved == "BlipForQuestionAnswering":
        return Family("blip:Blip", saved, {"attention", "question", "answer"}, ("question",))
    if "vision_config" in config and saved.endswith("ForConditionalGeneration"):
        has |= {"question", "answer"}
        return Family("decoder_only:DecoderOnly", saved, has, ("last", "question", "answer"))
    raise unreadable(
        name,
        f"it is a {saved}, which is no vision-language model, and no known vision transformer or "
        "convolutional classifier",
    )


def unreadable(name: str | Path, reason: object) -> GazeError:
    return GazeError(
        f"The attention of {name} cannot be placed on a picture: {brief(reason)}. Choose another "
        'model, or read this one in a class of your own (kind = "python").'
    )


def check_family(settings: HubSettings, *_: object) -> None:
    """Refuse it before torch is loaded or a card is waited for."""
    family_of(settings)


def refusals(models: Mapping[str, object]) -> Iterator[str]:
    """A sentence for each model of a study that cannot be read. A run says them first."""
    for name, model in models.items():
        # A model that could not be pinned has no config.json here. Its own step reports why.
        if isinstance(model, HubSettings) and (model.files() or is_commit(model.revision)):
            try:
                family_of(model)
            except GazeError as error:
                yield f"Model {name} will be rejected. {error}"
