"""Pretrained models: ``kind = "hub"``, ``kind = "python"`` and ``[detector]``."""

from pathlib import Path
from typing import Literal

from gaze_platform.study.settings.base import Section, StudyPath
from gaze_platform.study.settings.models import ModelSettings


class HubSettings(ModelSettings):
    """A Hugging Face model, by name or folder."""

    implementation = "gaze_platform.models.hub.model:HubModel"
    network = True
    piece = 8

    kind: Literal["hub"]
    name: str


class PythonSettings(ModelSettings):
    """A class of the user's own, in a Python file."""

    implementation = "gaze_platform.models.custom:CustomModel"
    network = True
    piece = 16

    kind: Literal["python"]
    path: StudyPath

    def files(self) -> list[Path]:
        return [self.path]


class Detector(Section):
    """A pretrained detector, whose boxes are the regions."""

    name: str = "facebook/detr-resnet-50"

    def files(self) -> list[Path]:
        """The files and folders whose content decides the boxes."""
        return []
