"""Scoring a bundle's folder, and comparing the tables with those that it should give."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

from gaze_platform.engine.cluster import Cluster
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.runner import Runner
from gaze_platform.engine.step import analysis_results
from gaze_platform.engine.study import open_study
from gaze_platform.errors import GazeError, counted, printable
from gaze_platform.networks.gpu import Gpu
from gaze_platform.progress import Track
from gaze_platform.steps import STEPS

#: Two numbers count as equal if their absolute or relative difference is within this, because
#: different machines round differently.
TOLERANCE = 1e-4
_MOST_CELLS = 3
#: The columns that say which row is meant.
_NAMING = {
    *("model", "other", "session", "trial", "subject", "question_id", "image_id", "region"),
    *("beyond", "group", "choice", "value", "score", "layer", "check", "target", "goal"),
}


def rerun(folder: Path, validate: object, track: Track) -> None:
    """Write the tables to ``results/``, in this process and with no pages of figures."""
    with open_study(folder) as study:
        resources = Gpu(study.settings.compute), Cluster(study.root, None), track, validate
        with closing(Runner(OutputStore(study), *resources)) as runner:
            runner.build_with_upstream(
                *(n for n, s in STEPS.items() if s.results), *analysis_results()
            )


def read_tables(folder: Path) -> dict[str, pd.DataFrame]:
    """Each CSV file under a folder, with its cells as they are written, by its path there."""
    tables = {}
    for path in sorted(folder.rglob("*.csv")):
        name = path.relative_to(folder).as_posix()
        try:
            tables[name] = pd.read_csv(path, dtype=str, keep_default_na=False).fillna("")
        except ValueError as error:
            raise GazeError(f"{folder.name}/{name} is no table ({error}). Export again.") from error
    return tables


def differences(
    expected: Mapping[str, pd.DataFrame], found: Mapping[str, pd.DataFrame]
) -> Iterator[str]:
    """A line for each table that differs, and for the first cells that differ in it.

    Extra tables and columns in ``found`` are no difference, since a later release may add some.
    """
    for name, wanted in expected.items():
        if name not in found or not set(wanted) <= set(found[name]):
            yield f"{name}: the rerun lacks this table, or some of its columns."
        elif len(wanted) != len(found[name]):
            yield f"{name}: {counted(len(wanted), 'row')} expected, {len(found[name]):,} found."
        else:
            yield from _cells(name, wanted, found[name][wanted.columns])


def _cells(name: str, wanted: pd.DataFrame, found: pd.DataFrame) -> Iterator[str]:
    before, after = wanted.to_numpy(object), found.to_numpy(object)
    rows, columns = np.nonzero(before != after)
    old, new = (pd.to_numeric(cells[rows, columns], errors="coerce") for cells in (before, after))
    apart = ~np.isclose(old, new, rtol=TOLERANCE, atol=TOLERANCE)
    apart |= wanted.columns[columns].isin(_NAMING)
    if apart.any():
        yield f"{name}: {counted(int(apart.sum()), 'cell differs', 'cells differ')}."
    for row, column in list(zip(rows[apart], columns[apart], strict=True))[:_MOST_CELLS]:
        named = (f"{k} {v}" for k, v in wanted.iloc[row].items() if k in _NAMING and v)
        yield printable(
            f"  line {row + 2} ({', '.join(named)}), {wanted.columns[column]}: "
            f"{before[row, column] or 'nothing'} expected, {after[row, column] or 'nothing'} found"
        )
