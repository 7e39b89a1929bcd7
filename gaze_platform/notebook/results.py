"""Reading a study's results back."""

import os
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gaze_platform.engine.results import PROVENANCE, STOPPED, why_stopped
from gaze_platform.errors import GazeError
from gaze_platform.io.files import stamp
from gaze_platform.io.text import from_cell
from gaze_platform.schemas.dataframes import WITH_GAPS, as_table
from gaze_platform.schemas.schema import Schema
from gaze_platform.steps import STEPS

SCHEMAS = {schema.name: schema for step in STEPS.values() for schema in step.results}


def read_results(study: str | os.PathLike[str]) -> dict[str, pd.DataFrame]:
    """The tables that ``gaze run`` last wrote for a study, by name.

    Unlike with ``pandas.read_csv``, ids such as ``007`` and ``NA`` stay text, and an answer such as
    ``=1+1`` loses the apostrophe that guards it from spreadsheets.
    """
    folder = Path(study).expanduser() / "results"
    paths = {name: path for name in SCHEMAS if (path := folder / f"{name}.csv").is_file()}
    if reason := why_stopped(folder):
        raise GazeError(
            f"{folder} is out of date, because scoring has stopped. {reason} Mend that and use "
            f'"gaze run"; or delete {STOPPED} there to read the results of the earlier inputs.'
        )
    if not paths:
        raise GazeError(f'{folder} holds no results. Name a study folder, after "gaze run".')
    written = stamp(folder / PROVENANCE)
    tables = {name: _read(path, SCHEMAS[name]) for name, path in paths.items() if written}
    if not written or written != stamp(folder / PROVENANCE):
        raise GazeError(
            f"{folder} has no {PROVENANCE}: a run is under way or was stopped, so old and new "
            'tables may be mixed. Let it finish, or use "gaze run".'
        )
    return tables


def _read(path: Path, schema: Schema) -> pd.DataFrame:
    texts = [column.name for column in schema.columns if column.kind == "text"]
    try:
        table = pd.read_csv(
            path,
            usecols=schema.names.__contains__,
            dtype={column.name: WITH_GAPS[column.kind] for column in schema.columns},
            keep_default_na=False,
            na_values={name: [""] for name in schema.names if name not in texts},
            encoding="utf-8",
        )
        if schema.names[0] not in table:
            raise ValueError(f"it has no column {schema.names[0]}")
    except (OSError, ValueError, TypeError) as error:
        raise GazeError(
            f'{path} is not as it was written ({error}). "gaze run" writes it again.'
        ) from error
    for name in table.columns.intersection(texts):
        table[name] = table[name].map({cell: from_cell(cell) for cell in table[name].unique()})
    return as_table(
        table, replace(schema, columns=tuple(c for c in schema.columns if c.name in table))
    )
