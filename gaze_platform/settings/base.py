"""What every table of ``study.toml`` shares."""

import re
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo


class Section(BaseModel):
    """One table of settings. An unknown key is an error, because it is usually a typing slip."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Network(Section):
    """Settings of something whose outputs are slow to compute, and so are kept."""

    #: Raise it when a change to our code changes those outputs. They are then computed again.
    version: ClassVar[int] = 1
    #: The libraries whose versions can change them too.
    libraries: ClassVar[tuple[str, ...]] = ()
    #: Settings that cannot change them.
    incidental: ClassVar[set[str]] = set()

    def files(self) -> list[Path]:
        """The files and folders whose content decides every output."""
        return []


def in_study(path: Path, info: ValidationInfo) -> Path:
    """Anchor a path at the study folder. Backslashes separate folders on every system."""
    # In TOML, "data\new.csv" holds a line break, where its writer meant a folder.
    if info.context and re.search(r"[\x00-\x1f]", str(path)):
        raise ValueError(
            "holds a backslash that TOML reads as a control character. Write the path with "
            "forward slashes, or in 'single quotes'"
        )
    root: Path = (info.context or {}).get("root", Path())
    given = Path(str(path).replace("\\", "/"))
    return root / (given.expanduser() if given.parts[:1] == ("~",) else given)


StudyPath = Annotated[Path, AfterValidator(in_study)]
