"""Pretrained models: ``kind = "hub"``, ``kind = "python"``, ``[detector]``, ``[features]``."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, PlainValidator, StrictInt, ValidationInfo, field_validator

from gaze_platform.errors import list_first
from gaze_platform.settings.attribution import METHODS
from gaze_platform.settings.base import Network, StudyPath, in_study
from gaze_platform.settings.models import Cite, Frame, ModelSettings, what_was_given

_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
Pins = dict[str, dict[str, str]]
#: The settings that only say how a map is made from a pass.
_OF_THE_MAP = ("attention", "layers", "scan", "tokens")
_WHOSE = {
    "last": "the prompt’s last position",
    "question": "the question’s tokens",
    "answer": "the positions that chose the answer’s tokens",
}


def is_commit(revision: object) -> bool:
    """Whether a revision can never move, as a branch or a tag can."""
    return isinstance(revision, str) and bool(re.fullmatch(r"[0-9a-f]{40}", revision))


def _hub_name_or_folder(value: object, info: ValidationInfo) -> str | Path:
    """A ``str`` for a model's name on the hub, or a ``Path`` for a local folder.

    A folder that exists wins over a hub name of the same spelling.
    """
    if not isinstance(value, str | Path) or not str(value).strip():
        raise ValueError('should be a name such as "Salesforce/blip-vqa-base", or a folder')
    if "://" in str(value):
        raise ValueError('should be the name of a model, as "owner/model", not its address')
    folder = in_study(Path(value), info)
    named = isinstance(value, str) and _HUB_NAME.fullmatch(value) and not folder.is_dir()
    return value if named else folder


Name = Annotated[str | Path, PlainValidator(_hub_name_or_folder)]


class Pretrained(Network):
    """Where a Hugging Face model comes from: a name and revision on the hub, or a folder.

    Once the study has pinned it, ``revision`` is the commit.
    """

    libraries = ("pillow", "torch", "transformers")

    name: Name  #: On Hugging Face, or a folder. The study's folder of that name wins.
    #: A branch, tag or commit. The first run pins it in revisions.toml.
    revision: str | None = Field(default=None, min_length=1, validate_default=True)

    @field_validator("revision")
    @classmethod
    def _pinned(cls, revision: str | None, info: ValidationInfo) -> str | None:
        name = info.data.get("name", "")
        if revision and isinstance(name, Path):
            raise ValueError(f"should be left out, because the model is the folder {name}")
        pins: Pins = (info.context or {}).get("pins", {})
        return pins.get(name, {}).get(revision or "main", revision)

    def files(self) -> list[Path]:
        """The folder whose content decides the results, if the model is given as one."""
        return [self.name] if isinstance(self.name, Path) else []

    def named(self, cite: Cite) -> str:
        """Its name, paper and revision. A local folder is given without its path."""
        if isinstance(self.name, Path):
            return f"the local checkpoint {self.name.name}{cite(self.name.name)}"
        revision = f" at revision {self.revision}" if self.revision else ""
        return f"{self.name}{cite(self.name)}{revision}"


class HubSettings(Pretrained, ModelSettings):
    """A Hugging Face model that looks at pictures, with or without a question."""

    implementation = "gaze_platform.models.hub.model:HubModel"
    network = True
    version = 1
    shard_size = 8
    before_run = "gaze_platform.models.hub.families:check_family"
    precisions = ("auto", "bf16")
    can_be_probed = True
    reads: ClassVar[set[str]] = {"picture"}

    kind: Literal["hub"]
    #: The attribution method. Where it is left out, a network without attention has "grad-cam".
    attention: Literal[tuple(METHODS)] = "value-weighted"  # type: ignore[valid-type]
    #: Whose attention is read. The default is "last", and "question" for BLIP.
    tokens: Literal["last", "question", "answer"] | None = None
    max_answer_tokens: StrictInt = Field(default=20, ge=1)  #: Where an answer is cut off.
    #: A larger picture is reduced to this, if the network takes pictures at their own resolution.
    max_pixels: StrictInt = Field(default=1_000_000, ge=1024)
    #: The layers to average, from 0; [-1] is the last. The default is all.
    layers: list[StrictInt] | None = Field(default=None, min_length=1)
    scan: bool = False  #: Whether each layer and head is scored too.
    prompt: str | None = None  #: The text that the model gets, with {question} in it.
    #: Tiles along each side, for SmolVLM and Idefics3. The default is 2, and their tokens allow up
    #: to 6.
    tiles: StrictInt | None = Field(default=None, ge=1, le=6)

    def describe(self, ran: Mapping[str, Any], cite: Cite) -> str:
        said = ran["described"]  # by the network itself
        method = METHODS[said.get("attention", self.attention)]
        text = method.wording + (cite(method.paper.key) if method.paper else "")
        text += f" of {said.get('whose') or _WHOSE[self.tokens or 'last']} in {self.named(cite)}"
        if self.layers:
            layers = "layers" if self.layers[1:] else "layer"
            text += f", in {layers} {list_first(self.layers, 99, ' and ')} (counted from 0)"
        forms = {"picture": "on the picture {}", "views": "{}", "prompt": "with the prompt “{}”"}
        text += "".join(f", {form.format(said[key])}" for key, form in forms.items() if key in said)
        if self.tokens == "answer":
            text += f" and answers of up to {self.max_answer_tokens} tokens"
        rounded = said["precision"] != "float32"
        return text + (f", computed in {said['precision']}" if rounded else "")

    def is_reference(self) -> bool:
        return True

    def shares_a_pass_with(self, other: ModelSettings) -> bool:
        """Whether the two differ only in how the attention is read."""
        reading = {key: getattr(other, key, None) for key in (*_OF_THE_MAP, "label")}
        return isinstance(other, HubSettings) and dict(self) | reading == dict(other)

    @field_validator("scan")
    @classmethod
    def _has_heads(cls, scan: bool, info: ValidationInfo) -> bool:
        if scan and not METHODS[method := info.data.get("attention", "raw")].per_head:
            raise ValueError(f"needs single layers, which {method} lacks; scan another method")
        return scan

    @field_validator("prompt")
    @classmethod
    def _holds_the_question(cls, prompt: str | None) -> str | None:
        if prompt is not None and "{question}" not in prompt:
            raise ValueError("should hold {question}, where each question goes")
        return prompt


class PythonSettings(ModelSettings):
    """The user's own class ``Model``, in a Python file."""

    implementation = "gaze_platform.models.custom:CustomModel"
    network = True
    version = 1
    libraries = ("pillow", "torch")
    shard_size = 16
    precisions = ("bf16",)
    can_be_probed = True
    reads: ClassVar[set[str]] = {"regions", "picture"}
    incidental: ClassVar[set[str]] = {"label", "name", "revision"}

    kind: Literal["python"]
    path: StudyPath  #: The file. It may import modules that lie beside it.
    depends_on: list[StudyPath] = Field(default=[])  #: Further files whose change reruns it.
    frame: Frame | None = None  #: What a map covers. Square maps of other shapes need it.
    options: dict[str, Any] = Field(default={})  #: Keywords: ``Model(device, **options)``.
    scan: bool = False  #: Whether each layer and head of its ``maps`` is scored too.
    name: str | None = Field(default=None, min_length=1)  #: What the methods call the network.
    revision: str | None = Field(default=None, min_length=1)  #: The network's version.

    def describe(self, ran: Mapping[str, Any], cite: Cite) -> str:
        origin = self.name + cite(self.name) if self.name else f"our own code in {self.path.name}"
        origin += f" at revision {self.revision}" if self.revision else ""
        return f"the {what_was_given(ran, origin, self.frame)}"

    def code_file(self) -> Path:
        return self.path

    def files(self) -> list[Path]:
        return [self.path, *self.depends_on]


class Detector(Pretrained):
    """A pretrained detector, whose boxes are the regions."""

    version = 1

    name: Name = "facebook/detr-resnet-50"  #: A name or a folder. Only DETR is tested.
    max_boxes: int = Field(default=20, ge=1)  #: The most boxes to keep for a picture.
    min_score: float = Field(default=0, ge=0, le=1)  #: The lowest score to keep.
    #: A box's shorter side, as a share of the picture's longer one. The default is 1.5° on a
    #: picture that is 25° wide.
    min_side: float = Field(default=0.06, ge=0, le=1)


class Features(Pretrained):
    """A pretrained backbone, whose features are pooled over each region for MCAN."""

    version = 1

    name: Name = "facebook/dinov2-small"  #: A DINOv2, ViT or ResNet, or a folder that holds one.
    #: The longer side of a picture as the backbone gets it, in pixels.
    size: int = Field(default=448, ge=32, le=2048)

    def origin(self, digest: str) -> str:
        """What a checkpoint records of these features. A folder is known by its files' digest."""
        named = f"{self.name} at revision {self.revision}"
        backbone = f"the backbone with the checksum {digest}" if self.files() else named
        return f"the features of {backbone}, at size {self.size}"
