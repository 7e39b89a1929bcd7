"""``[recorder]``: what a subject sees."""

from typing import Literal

from pydantic import Field

from gaze_platform.settings.base import Section, StudyPath

_CONSENT = (
    "In this study you answer questions about pictures while an eye tracker measures where you "
    "look.\n\nYour gaze, the size of your pupils and your answers are stored under a pseudonym, "
    "for research. No video is kept. A red dot shows whenever your gaze is being stored.\n\n"
    "You may stop at any time, without giving a reason."
)


class Recorder(Section):
    """The protocol of a sitting. Without ``instructions``, the layout's own are shown."""

    layout: Literal["together", "sequential"] = "together"
    session_questions: int = Field(default=50, ge=1)
    seed: int = 0
    consent: str = Field(default=_CONSENT, min_length=1)
    instructions: str | None = Field(default=None, min_length=1)
    font: StudyPath | None = None
    calibrate: bool = True
    target_s: float = Field(default=2.0, ge=0.2, le=10)
    tobii_address: str | None = None
    tobii_licenses: list[StudyPath] = Field(default=[])
