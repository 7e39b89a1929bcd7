"""Reading a study's results back."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gaze_platform.engine.fingerprints import sha256
from gaze_platform.engine.redaction import HIDDEN_OPTION, outside_paths
from gaze_platform.engine.results import PROVENANCE, STOPPED, why_stopped
from gaze_platform.engine.study import Study
from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.files import stamp
from gaze_platform.io.text import from_cell, read_json
from gaze_platform.schemas.dataframes import WITH_GAPS, among, as_table
from gaze_platform.schemas.schema import Schema
from gaze_platform.steps import STEPS
from gaze_platform.stimuli.questions import study_questions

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
    if changed := list(_changed_inputs(folder, tables)):
        raise GazeError(
            f"{folder} is out of date: since it was written, {list_first(changed)} has changed, "
            'come or gone. Use "gaze run".'
        )
    return tables


def _map_files(study: Study, tables: dict[str, pd.DataFrame]) -> Iterator[Path]:
    """The maps that a run would read now, for the questions that are recorded."""
    models = [model for model in study.settings.models.values() if model.kind == "maps"]
    if models and "trials" in tables:
        with suppress(GazeError):  # the questions may be outside the study, on another machine
            bank = study_questions(study.settings.stimuli, annotated=False)
            for row in bank[among(bank.question_id, tables["trials"].question_id)].itertuples():
                for model in models:
                    yield from model.files_of(str(row.question_id), str(row.image_id))


def _changed_inputs(results: Path, tables: dict[str, pd.DataFrame]) -> Iterator[str]:
    """The study's files that are not as ``provenance.json`` lists them, whichever release wrote it.

    Results that were copied without their study have nothing to be compared with.
    """
    listed = read_json(results / PROVENANCE)
    listed = listed.get("inputs") if isinstance(listed, dict) else None
    if not (listed and all((results.parent / n).exists() for n in ("study.toml", "recordings"))):
        return
    study = Study(results.parent)
    now = [study.root / name for name in ("exclusions.csv", "selection.csv", "subjects.csv")]
    now += [path for files in study.sessions.values() for path in files.paths]
    now += _map_files(study, tables)
    names = {study.plain(p, redacted=True): p for p in now if p.is_file()}
    yield from (name for name, p in names.items() if not {name, study.plain(p)} & listed.keys())
    outside = outside_paths(study.root, study.settings)
    for name, digest in listed.items():
        places = [names.get(name, study.root / name)]
        if name.startswith("…/"):
            each = ((named.parent / name.removeprefix("…/"), named) for named in outside)
            places = [path for path, named in each if path.is_relative_to(named)]
        found = [
            sha256(path) if path.suffix == ".npz" else study.digest(path)
            for path in filter(Path.is_file, places)
        ]
        # A file outside the study may just not be on this machine, and a hidden name is no path.
        may_lack = name.startswith(("…", "~/", "../")) or Path(name).anchor or HIDDEN_OPTION in name
        if digest not in found and (found or not may_lack):
            yield name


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
