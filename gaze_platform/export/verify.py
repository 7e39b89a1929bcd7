"""Rerunning a bundle, which may come from anyone, and comparing its tables with those expected."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

from gaze_platform.engine.cluster import Cluster
from gaze_platform.engine.code import package_version
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.redaction import Redactor
from gaze_platform.engine.runner import Runner
from gaze_platform.engine.step import analysis_results
from gaze_platform.engine.study import open_study
from gaze_platform.errors import GazeError, counted, list_first, printable
from gaze_platform.export import archive
from gaze_platform.io.text import read_json, validated
from gaze_platform.networks.gpu import Gpu
from gaze_platform.progress import Track
from gaze_platform.settings import load_settings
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


def verify(path: Path, validate: object, track: Track, say: Callable[[str], object]) -> bool:
    """Whether a bundle's files are unchanged, and its rerun gives the expected tables.

    ``say`` is called with each line of the report to the user.
    """
    with archive.temporary_folder(path) as folder:
        passed_over = archive.unpack(path, folder)
        try:
            manifest = _manifest(folder)
            changes = list(_changes(manifest, folder, passed_over))
            for line in (*_other_software(manifest), *changes):
                say(printable(line))
            _require_only_data(folder)
            expected = read_tables(folder / archive.EXPECTED)
            if not expected:
                raise GazeError(f"it has no tables in {archive.EXPECTED}/. Ask for a whole bundle.")
            rerun(folder, validate, track)
        except GazeError as error:
            raise GazeError(f"{path}: {Redactor(folder)(error)}") from error
        lines = list(differences(expected, read_tables(folder / "results")))
        if (folder / archive.NOT_RERUN).exists():
            say(f"Note: the tables in {archive.NOT_RERUN}/ need the network, and are not checked.")
    same = f"All {counted(len(expected), 'table')} come out the same, to within {TOLERANCE:g}."
    say("\n".join(lines) or same)
    return not changes and not lines


def _manifest(folder: Path) -> archive.Manifest:
    if not (folder / archive.MANIFEST).exists():
        raise GazeError(f'it has no {archive.MANIFEST}. Name a file of "gaze export --bundle".')
    advice = "Fetch the bundle again; or if it is of a newer format, upgrade Gaze Platform."
    content = read_json(folder / archive.MANIFEST)
    return validated(archive.Manifest, content, archive.MANIFEST, advice)


def _changes(manifest: archive.Manifest, folder: Path, passed_over: list[str]) -> Iterator[str]:
    found = archive.digests(folder)
    for name in sorted(found.keys() | manifest.files.keys()):
        if found.get(name) != manifest.files.get(name):
            what = "changed" if name in manifest.files else "added"
            yield f"{name} has been {what if name in found else 'removed'} since the export."
    if passed_over:
        yield f"These belong in no bundle, and were not unpacked: {list_first(passed_over)}."


def _other_software(manifest: archive.Manifest) -> Iterator[str]:
    here = archive.software()
    others = [
        f"{n} {v} (here {here[n]})" for n, v in manifest.versions.items() if here.get(n, v) != v
    ]
    if manifest.code != package_version():
        others.append("another state of Gaze Platform's code")
    if others:
        yield f"Note: the bundle was made with {list_first(others, 20, ' and ')}."


def _require_only_data(folder: Path) -> None:
    """Refuse settings that would run code, ask a server, or read beyond the folder."""
    settings = load_settings(folder)
    sections = (settings.stimuli, *settings.models.values())
    paths = [value for section in sections for _, value in section if isinstance(value, Path)]
    refused = [
        *(
            f"the model {n} of kind {m.kind}"
            for n, m in settings.models.items()
            if m.kind != "saved"
        ),
        *(f"[{name}]" for name in ("detector", "features") if getattr(settings, name)),
        *(["a Dask scheduler"] if settings.compute.scheduler else []),
        *("a path outside it" for path in paths if not path.resolve().is_relative_to(folder)),
    ]
    if refused:
        raise GazeError(
            f"study.toml has {printable(list_first(dict.fromkeys(refused)))}. A bundle holds only "
            'data, so nothing was run. Ask for one that "gaze export --bundle" wrote.'
        )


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
