"""``selection.csv``."""

from pathlib import Path

import pandas as pd

from gaze_platform.io.tables import read_table
from gaze_platform.schemas.dataframes import as_table
from gaze_platform.schemas.input_tables import SELECTION


def read_selection(path: Path) -> pd.DataFrame:
    """The rows with all of the schema's columns. There are none if there is no file."""
    return as_table(read_table(path, SELECTION).whole() if path.exists() else [], SELECTION)
