"""``study.toml``: its tables, and reading it with errors that name the key and give advice."""

import difflib
import re
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union, get_args

from pydantic import Field, ValidationError, field_validator, model_validator
from pydantic_core import ErrorDetails

from gaze_platform.errors import GazeError
from gaze_platform.io.text import read_toml
from gaze_platform.settings import mcan  # noqa: F401 (declares its kind)
from gaze_platform.settings.base import Section
from gaze_platform.settings.checks import Checks
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.hub import Detector, Features, Pretrained
from gaze_platform.settings.method import Groups, Method, Screen
from gaze_platform.settings.models import BEST_HEADS, ModelSettings
from gaze_platform.settings.recorder import Recorder
from gaze_platform.settings.revisions import read_pins
from gaze_platform.settings.stimuli import DEFAULT_GRID, Stimuli

FORMAT = 1
#: Rows of the verdict that are not models.
RESERVED_NAMES = ("people", "largest", "smallest", "central")

KINDS = {
    get_args(kind.model_fields["kind"].annotation)[0]: kind
    for kind in ModelSettings.__subclasses__()
}
if TYPE_CHECKING:
    AnyModel = ModelSettings
else:
    AnyModel = Union[tuple(KINDS.values())]  # noqa: UP007


class Settings(Section):
    """All of ``study.toml``, with paths made absolute."""

    format: Literal[1] = 1  #: The version of the study's layout.
    stimuli: Stimuli
    detector: Detector | None = None
    features: Features | None = None
    screen: Screen | None = None
    method: Method = Method()
    models: dict[str, Annotated[AnyModel, Field(discriminator="kind")]] = Field(default={})
    groups: Groups = Groups()
    checks: Checks = Checks()
    compute: Compute = Compute()
    recorder: Recorder = Recorder()

    @field_validator("models")
    @classmethod
    def _free_names(cls, models: dict[str, AnyModel]) -> dict[str, AnyModel]:
        for name in models:
            if name in RESERVED_NAMES or not name.strip():
                taken = ", ".join(RESERVED_NAMES)
                raise ValueError(f'cannot hold a model named "{name}" (taken: {taken}); rename it')
            if getattr(models[name], "scan", False) and name + BEST_HEADS in models:
                raise ValueError(f'has "{name}{BEST_HEADS}", which the scan adds; rename it')
        shown = [*RESERVED_NAMES, *(model.label or name for name, model in models.items())]
        for name, model in models.items():
            if model.label and (shown.count(model.label) > 1 or model.label in {*models} - {name}):
                raise ValueError(f'has the label "{model.label}", which is taken; change it')
        return models

    @model_validator(mode="before")
    @classmethod
    def _grid_by_default(cls, content: Any) -> Any:
        stimuli = content.get("stimuli") if isinstance(content, dict) else None
        if isinstance(stimuli, dict) and "images" in stimuli and content.get("detector") is None:
            return content | {"stimuli": {"regions": DEFAULT_GRID} | stimuli}
        return content

    @model_validator(mode="after")
    def _one_source_of_regions(self) -> "Settings":
        if (self.stimuli.regions is None) == (self.detector is None):
            raise ValueError("give either stimuli.regions or a [detector] table, and not both")
        if (self.detector or self.features) and not self.stimuli.images:
            table = "[detector]" if self.detector else "[features]"
            raise ValueError(f"{table} needs stimuli.images, the folder of the pictures")
        return self

    def labels(self) -> dict[str, str]:
        """By name, for the models that have one and for their best heads."""
        given = [(name, model.label) for name, model in self.models.items() if model.label]
        return {name + BEST_HEADS: label + BEST_HEADS for name, label in given} | dict(given)

    def pretrained(self) -> list[Pretrained]:
        """Every network that comes from Hugging Face, or from a folder in its format."""
        sections = (self.detector, self.features, *self.models.values())
        return [section for section in sections if isinstance(section, Pretrained)]


def template() -> str:
    """A new study's ``study.toml``, with its comments."""
    return files("gaze_platform.settings").joinpath("template.toml").read_text("utf-8")


def load_settings(root: Path) -> Settings:
    """Read and check the ``study.toml`` of the study at ``root``."""
    path = root / "study.toml"
    if not path.is_file():
        raise GazeError(f'{path} does not exist. Name a study folder, or start one: "gaze init".')
    content = read_toml(path)
    version = content.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise GazeError(
            f"{path}: this study has format {version}, and this Gaze Platform reads up to "
            f"format {FORMAT}. Upgrade Gaze Platform to open it."
        )
    return checked_settings(content, root, path)


def checked_settings(content: dict[str, Any], root: Path, path: Path | str) -> Settings:
    """The settings that were read from ``path``, whose own paths start at ``root``."""
    context = {"root": root.absolute(), "pins": read_pins(root)}
    try:
        return Settings.model_validate(content, context=context)
    except ValidationError as error:
        raise GazeError("\n".join(f"{path}: {_explain(e)}" for e in error.errors())) from error


def _explain(error: ErrorDetails) -> str:
    place = [str(part) for part in error["loc"]]
    in_model = place[:1] == ["models"] and len(place) > 2
    # pydantic puts a model's kind after its name, where the file has no such key.
    key = ".".join(place[:2] + place[3:] if in_model else place)
    if error["type"] == "extra_forbidden":
        allowed = list(_section_at(place[:-1]).model_fields)
        close = difflib.get_close_matches(place[-1].lower(), allowed, n=1)
        hint = f" Did you mean {close[0]}?" if close else ""
        return f"{key} is not a setting.{hint} Allowed here: {', '.join(allowed)}."
    if error["type"] == "missing":
        return f"{key} is missing. Add it."
    if error["type"].startswith("union_tag"):
        return f"{key}.kind should be one of: {', '.join(sorted(KINDS))}."
    problem = re.sub(r"^(Value error, |Input )", "", error["msg"])
    found = "" if isinstance(error["input"], dict) else f" = {error['input']!r}"
    return f"{key}{found} {problem}.".lstrip()


def _section_at(place: list[str]) -> type[Section]:
    section: type[Section] = Settings
    if place[:1] == ["models"]:
        section, place = KINDS[place[2]], place[3:]
    for key in place:
        annotation = section.model_fields[key].annotation
        section = next(
            option
            for option in (*get_args(annotation), annotation)
            if isinstance(option, type) and issubclass(option, Section)
        )
    return section
