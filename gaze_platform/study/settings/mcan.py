"""``[models.NAME]`` with ``kind = "mcan"``."""

from pathlib import Path
from typing import Literal

from gaze_platform.study.settings.base import StudyPath
from gaze_platform.study.settings.models import ModelSettings


class McanSettings(ModelSettings):
    """An MCAN checkpoint."""

    implementation = "gaze_platform.models.mcan.model:McanModel"
    network = True
    piece = 1024

    kind: Literal["mcan"]
    checkpoint: StudyPath
    vocabulary: StudyPath | None = None
    answers: StudyPath | None = None

    def files(self) -> list[Path]:
        return [path for path in (self.checkpoint, self.vocabulary, self.answers) if path]
