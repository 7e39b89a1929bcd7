"""``[groups]``: the user's own columns by which the bits are split."""

from pydantic import Field, field_validator

from gaze_platform.settings.base import Section

#: The groups of every study.
BUILT_IN = ("all", "answer_type", "answers", "time")


class Groups(Section):
    """``by`` names columns of the questions or of the trials."""

    by: list[str] = Field(default=[])

    @field_validator("by", mode="before")
    @classmethod
    def _one_or_several(cls, by: object) -> object:
        return [by] if isinstance(by, str) else by

    @field_validator("by")
    @classmethod
    def _only_further_ones(cls, by: list[str]) -> list[str]:
        return [name for name in dict.fromkeys(by) if name not in BUILT_IN]
