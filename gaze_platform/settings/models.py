"""``[models.NAME]``: what every kind of model declares, and the kinds that are plain files."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field

from gaze_platform.errors import GazeError
from gaze_platform.io.image_files import PICTURES, ImageFiles
from gaze_platform.settings.base import Network, StudyPath

Frame = Literal["stretch", "pad", "center-crop"]
By = Literal["question", "image"]
#: Where a map has several files, the first of these counts.
MAP_ENDINGS = (".npy", PICTURES[0], ".npz", ".pt", ".pth", ".mat", *PICTURES[1:])
#: A scan adds a model whose name is its own with this ending.
BEST_HEADS = "/best-heads"
#: Gives the citation of a paper by its key, or of a network by its name, after a space; or nothing.
Cite = Callable[[str], str]
_FRAMES = {
    "pad": ", made on the picture padded to a square",
    "center-crop": ", made on the picture’s central square",
}


def what_was_given(ran: Mapping[str, Any], origin: str = "", frame: Frame | None = None) -> str:
    """For a description: "maps" or "weights per region", with their origin and their frame."""
    given = "maps" if ran["gives_maps"] else "weights per region"
    return f"{given}{origin and f' of {origin}'}{_FRAMES.get(frame or '', '')}"


def map_names(question_id: str, image_id: str, by: By | None) -> list[str]:
    """The ids under which a question's map is looked for, in turn."""
    return {"question": [question_id], "image": [image_id], None: [question_id, image_id]}[by]


class ModelSettings(Network):
    """The settings of one kind of model. Each subclass is a ``kind`` that a study can name."""

    #: ``module:class`` of the ``models.base.Model`` that these settings describe.
    implementation: ClassVar[str]
    #: Whether it is a network, which needs torch and a device.
    network: ClassVar[bool] = False
    #: How many questions are stored together: the most that a killed run loses.
    shard_size: ClassVar[int] = 256
    #: Which of an image's "regions" and "picture" it reads. Only a change to those runs it again.
    reads: ClassVar[set[str]] = {"regions"}
    #: ``module:function`` that refuses it early, given these settings, the recorded questions and
    #: the image of every question.
    before_run: ClassVar[str] = ""
    #: The values of ``compute.precision`` that it tells from float32.
    precisions: ClassVar[tuple[str, ...]] = ()
    #: Whether it takes the features of ``[features]``, and whether ``gaze probe`` can test it.
    uses_features: ClassVar[bool] = False
    can_be_probed: ClassVar[bool] = False

    incidental: ClassVar[set[str]] = {"label"}

    kind: str
    #: What pages, sentences and papers call it. The result tables keep its name.
    label: str | None = Field(default=None, pattern=r"\S")

    @abstractmethod
    def describe(self, ran: Mapping[str, Any], cite: Cite) -> str:
        """What was scored, for the methods text, without any path or option.

        ``ran`` is what the step ``attention`` says of it, with the study's ``precision`` and the
        description of its ``features``.
        """

    def is_reference(self) -> bool:
        """Whether no code of the user's lies between a picture and its attention."""
        return False

    def code_file(self) -> Path | None:
        """The user's own Python that it runs, which they must trust."""
        return None

    def shares_a_pass_with(self, other: "ModelSettings") -> bool:
        """Whether one run of its network can give the other model's predictions too."""
        return False

    def files_of(self, question_id: str, image_id: str) -> list[Path]:
        """The files, beside its image and regions, that decide one question's prediction."""
        return []


class TableSettings(ModelSettings):
    """Weights per region, from a file."""

    implementation = "gaze_platform.models.table:TableModel"
    before_run = "gaze_platform.models.table:check_table"

    kind: Literal["table"]
    path: StudyPath  #: A CSV or Parquet file, or a pickle of attention.

    def describe(self, ran: Mapping[str, Any], cite: Cite) -> str:
        return f"precomputed {what_was_given(ran)}"

    def files(self) -> list[Path]:
        return [self.path]


class MapsSettings(ModelSettings):
    """A folder with one map per question or per image."""

    implementation = "gaze_platform.models.maps:MapsModel"
    before_run = "gaze_platform.models.maps:check_map_ids"

    kind: Literal["maps"]
    path: StudyPath  #: The folder.
    by: By | None = None  #: The id that names the files, where it could be either.
    frame: Frame | None = None  #: What a map covers. Square maps of other shapes need it.
    predictions: StudyPath | None = None  #: A table of the model's answers.

    def describe(self, ran: Mapping[str, Any], cite: Cite) -> str:
        return f"precomputed {what_was_given(ran, frame=self.frame)}"

    def files(self) -> list[Path]:
        return [self.predictions] if self.predictions else []

    @cached_property
    def _listing(self) -> ImageFiles | None:
        with suppress(GazeError):
            return ImageFiles(self.path, MAP_ENDINGS, deep=False)
        return None

    def files_of(self, question_id: str, image_id: str) -> list[Path]:
        if self._listing is None:
            return []
        paths = [] if self.by == "image" else self._listing.named(question_id)
        paths = paths or ([] if self.by == "question" else self._listing.matches(image_id))
        return sorted(paths, key=lambda path: MAP_ENDINGS.index(path.suffix.lower()))[:1]


class SavedSettings(ModelSettings):
    """Another model's outputs, as ``gaze export --bundle`` saves them."""

    implementation = "gaze_platform.models.saved:SavedModel"

    kind: Literal["saved"]
    path: StudyPath  #: Its outputs in the bundle.
    #: What the methods text says was scored.
    description: str = "saved outputs"
    #: Whether Gaze Platform ran the network itself, so that its outputs cannot be misaligned.
    witness: bool = False
    scan: bool = False  #: Whether it has each head's map.

    def describe(self, ran: Mapping[str, Any], cite: Cite) -> str:
        return self.description

    def is_reference(self) -> bool:
        return self.witness

    def files(self) -> list[Path]:
        return [self.path]
