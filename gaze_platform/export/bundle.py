"""``gaze export --bundle``: a study for a reviewer, proved to give the study's own numbers."""

import shutil
import textwrap
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from gaze_platform.engine.code import package_version
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.errors import GazeError, counted
from gaze_platform.export import archive
from gaze_platform.export.contents import Contents
from gaze_platform.export.verify import TOLERANCE, differences, read_tables, rerun
from gaze_platform.io.files import write_text
from gaze_platform.io.text import as_cell
from gaze_platform.progress import Track
from gaze_platform.recordings.names import named_after_files
from gaze_platform.report.methods import methods
from gaze_platform.report.results import Results
from gaze_platform.report.wording import listed
from gaze_platform.schemas.input_tables import TRIALS
from gaze_platform.steps import STEPS

#: These tables also describe inputs that a bundle leaves out, so they differ in the bundle.
_OF_ALL_INPUTS = ("sessions.csv", "models.csv", "checks.csv", "alignment.csv", "step_distances.csv")
_OF_NETWORKS = [f"{t.name}.csv" for own in STEPS.values() if own.needs_network for t in own.results]
_WIDTH = 100


def write_bundle(
    store: OutputStore, results: Results, path: Path, pictures: bool, validate: object, track: Track
) -> str:
    """Write the bundle. Returns a notice of the personal data in it, and of what it leaves out."""
    if results.used.empty:
        raise GazeError(
            'The study has no used trial, so there is nothing to share. See "gaze run".'
        )
    contents, own = Contents(store, results), read_tables(store.study.results)
    infos = {key: store.metadata("raw_sessions", key)["info"] for key in contents.sessions}
    if advice := named_after_files(infos):
        raise GazeError(f"No bundle is written. {advice}")
    with archive.temporary_folder(path) as folder:
        contents.write(folder, pictures, track)
        rerun(folder, validate, track)
        _require_same(own, read_tables(folder / "results"), contents)
        shutil.copytree(folder / "results", folder / archive.EXPECTED, ignore=_not_tables)
        for name in (name for name in _OF_NETWORKS if len(own[name])):
            (folder / archive.NOT_RERUN).mkdir(exist_ok=True)
            shutil.copy(store.study.results / name, folder / archive.NOT_RERUN)
        held = list(_personal_data(contents, (folder / "images").exists()))
        notice = _listing("Personal data in this bundle", held)
        notice += _listing("Left out", list(_left_out(contents, pictures)))
        write_text(folder / "README.txt", _readme(results, notice, folder))
        networks = (n for n in results.settings.pretrained() if n.revision)
        manifest = archive.Manifest(
            study=results.name,
            versions=archive.software(),
            code=package_version(),
            revisions={f"{network.name}": f"{network.revision}" for network in networks},
            personal_data=held,
            files=archive.digests(folder),
        )
        write_text(folder / archive.MANIFEST, manifest.model_dump_json(indent=1) + "\n")
        archive.pack(folder, [archive.MANIFEST, *manifest.files], path)
    return notice


def _not_tables(_: str, names: list[str]) -> list[str]:
    return [
        name for name in names if name.endswith((".html", ".svg", ".json")) or name in _OF_NETWORKS
    ]


def _require_same(
    own: dict[str, pd.DataFrame], again: dict[str, pd.DataFrame], contents: Contents
) -> None:
    """The study's tables, less the rows on what is left out, must be those of the rerun."""
    kept = {
        "session": contents.sessions,
        "question_id": contents.trials.question_id.unique(),
        "image_id": contents.images,
    }

    excluded = {(as_cell(row.session), str(row.trial)) for row in contents.excluded.itertuples()}

    def comparable(table: pd.DataFrame) -> pd.DataFrame:
        if {"session", "trial"} <= set(table):
            table = table[~pd.MultiIndex.from_frame(table[["session", "trial"]]).isin(excluded)]
        for column in kept.keys() & set(table):
            table = table[table[column].isin(list(map(as_cell, kept[column])))]
        # What follows the colon may be a reason for an exclusion, or name a file.
        return table.replace({"reason": {":.*": ""}}, regex=True)

    names = [name for name in again if name not in (*_OF_ALL_INPUTS, *_OF_NETWORKS)]
    sides = ({n: comparable(side[n]) for n in names if n in side} for side in (own, again))
    if lines := list(differences(*sides)):
        raise GazeError(
            "No bundle is written, because its rerun does not give the study's numbers. Please "
            "report this.\n" + "\n".join(lines)
        )


def _personal_data(contents: Contents, pictures: bool) -> Iterator[str]:
    trials, columns = contents.trials, contents.columns
    if (sources := contents.results.sources).title:
        yield f"{sources.title}. {sources.warning}"
    yield (
        f"The ids of {counted(trials.subject.nunique(), 'subject')} "
        f"({listed(trials.subject.unique())}), and the names of their "
        f"{counted(len(contents.sessions), 'session')}."
    )
    yield (
        "Every gaze position in those sessions with its time stamp, also between trials. Eye "
        "movements can identify a person."
    )
    yield "What each subject was shown and when, on what screen, and any calibration's errors."
    if "answer" in columns:
        yield "The subjects' answers, as they gave them."
    if further := [name for name in columns if name not in TRIALS.names]:
        yield f"These further columns of the trials: {listed(further, limit=99)}."
    if further := [name for name in contents.results["subjects"] if name != "subject"]:
        yield f"These columns of subjects.csv, which make groups: {listed(further, limit=99)}."
    if pictures:
        yield "The pictures, without their metadata. They may show people, or belong to others."


def _left_out(contents: Contents, pictures: bool) -> Iterator[str]:
    results = contents.results
    if (
        count := len(results["sessions"])
        + len(contents.store.study.waiting)
        - len(contents.sessions)
    ):
        yield f"{counted(count, 'session')}: excluded, rejected, misaligned or unfinished."
    if count := len(contents.excluded):
        yield (
            f"The gaze and the answers of {counted(count, 'excluded trial')}, and the gaze between "
            "the trials of those sessions."
        )
    if count := len(results["models"]) - len(results.models):
        yield f"{counted(count, 'model')} that the study rejected."
    yield "Reasons for exclusions, pupil sizes, the recorder's logs and all other columns."
    yield "The models' code, weights and options. Their outputs stand in their place."
    if not pictures:
        yield "The pictures. Their edges, at 32 x 32, stand in their place."


def _listing(title: str, items: list[str]) -> str:
    lines = (textwrap.fill(t, _WIDTH, initial_indent="- ", subsequent_indent="  ") for t in items)
    return "\n".join([f"{title}:", *lines]) + "\n\n"


def _readme(results: Results, notice: str, folder: Path) -> str:
    release = archive.software()["gaze-platform"]
    about = [
        f"{results.name}: {results.sentences('verdict')[0]}",
        f"This is a study of Gaze Platform {release}. To check it, run 'gaze verify' on the zip "
        f"file: that scores it anew, and compares the tables with those in expected/ to within "
        f"{TOLERANCE:g}. Or unpack it and use 'gaze run' on the folder, which also writes "
        "results/report.html. Neither needs a GPU or a download, and the bundle holds no code. "
        "bundle.json has the versions, the networks' revisions and each file's SHA-256.",
    ]
    if (folder / archive.NOT_RERUN).exists():
        about.append("The tables in not-rerun/ need the network itself, so they are as given.")
    said = [f"{title}. {text}" for title, text in methods(results).items()]
    return "".join([*map(_paragraph, about), notice, "Methods\n\n", *map(_paragraph, said)])


def _paragraph(text: str) -> str:
    return textwrap.fill(text, _WIDTH, break_long_words=False, break_on_hyphens=False) + "\n\n"
