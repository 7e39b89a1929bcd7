"""The study folder."""

import os
from pathlib import Path

import dagster as dg
from pydantic import Field

from gaze_platform.errors import GazeError


class StudyResource(dg.ConfigurableResource):
    """The study's folder. All that changes a number is in its study.toml."""

    path: str | None = Field(default=None, description="By default, what GAZE_STUDY names.")

    @property
    def root(self) -> Path:
        if not (path := self.path or os.environ.get("GAZE_STUDY")):
            raise GazeError(
                "GAZE_STUDY is not set. Set it to the study's folder, or use gaze ui STUDY."
            )
        return Path(path).resolve()
