"""``[models.NAME]``: what every kind of model declares, and the kinds that are plain files."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal

from gaze_platform.errors import GazeError
from gaze_platform.io.image_files import PICTURES, ImageFiles
from gaze_platform.settings.base import Network, StudyPath

Frame = Literal["stretch", "pad", "center-crop"]
By = Literal["question", "image"]
#: Where a map has several files, the first of these counts.
MAP_ENDINGS = (".npy", PICTURES[0], ".npz", ".pt", ".pth", ".mat", *PICTURES[1:])
#: A scan adds a model whose name is its own with this ending.
BEST_HEADS = "/best-heads"


def map_names(question_id: str, image_id: str, by: By | None) -> list[str]:
    """The ids under which a question's map is looked for, in turn."""
    return {"question": [question_id], "image": [image_id], None: [question_id, image_id]}[by]


class ModelSettings(Network):
    """The settings of one kind of model."""

    #: ``module:class`` of the ``models.base.Model`` that these settings describe.
    implementation: ClassVar[str]
    #: Whether it is a network, which needs torch and a device.
    network: ClassVar[bool] = False
    #: How many questions are stored together: the most that a killed run loses.
    shard_size: ClassVar[int] = 256
    #: Which of an image's "regions" and "picture" it reads. Only a change to those runs it again.
    reads: ClassVar[set[str]] = {"regions"}

    def shares_a_pass_with(self, other: "ModelSettings") -> bool:
        """Whether one run of its network can give the other model's predictions too."""
        return False

    def files_of(self, question_id: str, image_id: str) -> list[Path]:
        """The files, beside its image and regions, that decide one question's prediction."""
        return []


class TableSettings(ModelSettings):
    """Weights per region, from a file."""

    implementation = "gaze_platform.models.table:TableModel"

    kind: Literal["table"]
    path: StudyPath

    def files(self) -> list[Path]:
        return [self.path]


class MapsSettings(ModelSettings):
    """A folder with one map per question or per image."""

    implementation = "gaze_platform.models.maps:MapsModel"

    kind: Literal["maps"]
    path: StudyPath
    by: By | None = None
    frame: Frame | None = None
    predictions: StudyPath | None = None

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
    path: StudyPath
    #: What the methods text says was scored.
    description: str = "saved outputs"
    #: Whether Gaze Platform ran the network itself, so that its outputs cannot be misaligned.
    witness: bool = False
    scan: bool = False

    def files(self) -> list[Path]:
        return [self.path]
