"""``exclusions.csv``."""

import re
from pathlib import Path

import pandas as pd

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.tables import parse_table, read_content
from gaze_platform.io.tables.header import find_header, locate
from gaze_platform.schemas.input_tables import EXCLUSIONS

_NAMES_TRIALS = re.compile(r"trial|question|qid|item|image|stim", re.IGNORECASE)


def read_exclusions(path: Path) -> pd.DataFrame:
    """The rows with all four columns, indexed by line. There are none if there is no file."""
    content = read_content(path) if path.exists() else b""
    if not content.strip():
        content = ",".join(EXCLUSIONS.names).encode() + b"\n"
    rows = parse_table(path, content, EXCLUSIONS).whole()
    # Passing over such a column would exclude whole sessions in place of single trials.
    names = find_header(path, content, EXCLUSIONS).names
    known = locate(str(path), names, EXCLUSIONS)
    if unread := [n for at, n in enumerate(names) if at not in known and _NAMES_TRIALS.search(n)]:
        raise GazeError(
            f"{path}: the column {list_first(unread)} seems to name trials, but is not understood. "
            "Call it question_id or trial, or delete it."
        )
    defaults = {"question_id": "", "reason": "", "trial": None}
    rows = rows.assign(**{name: value for name, value in defaults.items() if name not in rows})
    keys = rows.session.str.replace("\\", "/", regex=False)
    return rows.assign(session=keys, trial=rows.trial.astype("Int64"))
