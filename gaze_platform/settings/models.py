"""``[models.NAME]``: what every kind of model declares, and the kinds that are plain files."""

import os
import unicodedata
from itertools import islice
from pathlib import Path
from typing import ClassVar, Literal

from gaze_platform.settings.base import Network, StudyPath

Frame = Literal["stretch", "pad", "center-crop"]
By = Literal["question", "image"]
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
    frame: Frame = "stretch"
    predictions: StudyPath | None = None

    def files(self) -> list[Path]:
        return [self.predictions] if self.predictions else []

    def files_of(self, question_id: str, image_id: str) -> list[Path]:
        ids = map_names(question_id, image_id, self.by)
        # A Mac may store an accent apart from its letter.
        stems = dict.fromkeys(s for key in ids for s in (key, unicodedata.normalize("NFD", key)))
        names = [f"{stem}{end}" for stem in stems for end in (".npy", ".png")]
        # An id such as "../x" is only text: it must not lead out of the folder.
        paths = (self.path / name for name in names if os.path.basename(name) == name)  # noqa: PTH119
        return list(islice(filter(os.path.isfile, paths), 1))  # which never raises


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
