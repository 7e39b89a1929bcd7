"""``[recorder]``: what a subject sees."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints, field_validator, model_validator

from gaze_platform.settings.base import Section, StudyPath
from gaze_platform.settings.prompts import PLACE, checked_prompts, english

Layout = Literal["together", "sequential", "picture-first", "picture-only"]
#: Ids and answers are text, though people write 4000 or 2 without quotes.
_Text = Annotated[
    str, Field(coerce_numbers_to_str=True), StringConstraints(strip_whitespace=True, min_length=1)
]

_CONSENT = (
    "In this study you see pictures while an eye tracker measures where you look.\n\n"
    "Your gaze, the size of your pupils and any answers are stored under a pseudonym, "
    "for research. No video is kept. A red dot shows whenever your gaze is being stored.\n\n"
    "You may stop at any time, without giving a reason."
)


class Recorder(Section):
    """The protocol of a sitting. Without ``instructions``, the protocol's own are shown."""

    layout: Layout = "together"  #: The order in which picture, question and answer are shown.
    #: Seconds for which a picture stays. Without it, a key ends the picture.
    view_s: float | None = Field(default=None, ge=0.1, le=600)
    picture_size: str = "fit"  #: "fit", "original", or the longer side as "800px" or "20deg".
    dot: bool = True  #: Whether a fixation dot comes before each picture.
    choices: list[_Text] = Field(default=[])  #: Answers to choose by a key, in place of typing.
    choices_column: _Text | None = None  #: The questions' column with choices, as red|green.
    choice_keys: _Text = "123456789"  #: The key of each choice, in their order.
    practice: list[_Text] = Field(default=[])  #: Ids of questions to ask first, and not score.
    #: A subject who gets a smaller share of the practice right is shown no scored picture.
    min_practice_score: float = Field(default=0, ge=0, le=1)
    one_question_per_picture: bool = False  #: Whether a subject sees each picture only once.
    session_questions: int = Field(default=50, ge=1)  #: Questions before a rest.
    seed: int = 0  #: Changes every subject's order.
    #: The text that your ethics board approved. A long one is split into pages at blank lines.
    consent: str = Field(default=_CONSENT, min_length=1)
    instructions: str | None = Field(default=None, min_length=1)  #: What subjects are told to do.
    #: The recorder's own words, by the keys of prompts.toml.
    prompts: Annotated[dict[str, str], AfterValidator(checked_prompts)] = Field(default={})
    font: StudyPath | None = None  #: A .ttf or .otf file, if Roboto and DejaVu Sans lack letters.
    calibrate: bool = True  #: If false, the calibration of the maker's program is only validated.
    #: Seconds for each dot of a calibration. The eyes get the first half to settle.
    target_s: float = Field(default=2.0, ge=0.2, le=10)
    monitor: int = Field(default=1, ge=1, le=64)  #: The tracker's; 1 is the main one.
    tobii_address: str | None = None  #: A tracker on the network is used only if named here.
    tobii_licenses: list[StudyPath] = Field(default=[])  #: Licence files, as a 4C needs.

    def say(self, key: str, **values: object) -> str:
        """A prompt in the study's words, with its placeholders filled."""
        text = self.prompts.get(key, english()[key])
        return PLACE.sub(lambda place: str(values[place[1]]), text)

    @field_validator("picture_size")
    @classmethod
    def _known_size(cls, size: str) -> str:
        size = size.lower().replace(" ", "").replace("°", "deg")
        if re.fullmatch(r"fit|original|[1-9][0-9]+px|[1-9][0-9]?(\.[0-9]+)?deg", size):
            return size
        raise ValueError('should be "fit", "original", or the longer side as "800px" or "20deg"')

    @field_validator("choice_keys")
    @classmethod
    def _distinct_keys(cls, keys: str) -> str:
        keys = keys.lower()
        if re.fullmatch("[a-z0-9]+", keys) and len(set(keys)) == len(keys):
            return keys
        raise ValueError('should be different Latin letters or digits in a row, such as "fj"')

    @model_validator(mode="after")
    def _one_source_of_choices(self) -> "Recorder":
        if self.choices and self.choices_column:
            raise ValueError("should have either choices or choices_column, and not both")
        return self
