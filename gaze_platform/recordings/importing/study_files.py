"""What a data set adds to the study beside its sessions: settings, questions and pictures."""

import filecmp
import shutil
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd
import tomlkit
from tomlkit.items import Table

from gaze_platform.errors import GazeError, counted
from gaze_platform.io.files import as_csv, replacing, write_csv, write_text
from gaze_platform.io.image_files import ImageFiles, split_id
from gaze_platform.io.notes import note
from gaze_platform.io.tables import read_table
from gaze_platform.io.text import read_text
from gaze_platform.recordings.importing.staging import Stage, with_further
from gaze_platform.schemas.input_tables import AREAS, QUESTIONS
from gaze_platform.settings import template


def write_settings(
    root: Path, free_viewing: bool, citations: Sequence[str], groups: Sequence[str], areas: str = ""
) -> None:
    """Start ``study.toml``, or change only what the data need."""
    path = root / "study.toml"
    before = read_text(path) if path.exists() else ""
    try:
        settings = tomlkit.parse(before or template())
    except tomlkit.exceptions.ParseError as error:
        note(f"{path} was left as it is ({error}). Add stimuli.citation to it by hand.")
        return
    stimuli, changed = settings.setdefault("stimuli", {}), []
    if free_viewing and stimuli.pop("questions", None) is not None:
        changed.append("free viewing, which has no questions")
    cited = str(stimuli.get("citation", ""))
    if new := [text for text in dict.fromkeys(citations) if text not in cited]:
        settings["stimuli"] = _with_key(stimuli, "citation", " ".join([cited, *new]).strip())
        changed.append("the citation")
    if areas:
        settings["stimuli"] = _with_key(settings["stimuli"], "areas", areas)
        changed.append("the areas")
    if groups and "groups" not in settings:
        settings["groups"] = {"by": list(dict.fromkeys(groups))}
        changed.append(f"groups by {' and '.join(dict.fromkeys(groups))}")
    if not before:
        changed = ["a grid as the regions", "no models yet", *changed]
    if changed:
        write_text(path, tomlkit.dumps(settings))
        note(f"Wrote {path}: {'; '.join(changed)}.")


def _with_key(table: Any, key: str, value: str) -> Any:
    """Set a key. A new one goes first, or it would follow a commented-out table's header."""
    if key in table or not isinstance(table, Table) or table.is_super_table():
        table[key] = value
        return table
    new = tomlkit.table().add(key, value)
    new.trivia.comment, new.trivia.comment_ws = table.trivia.comment, table.trivia.comment_ws
    for name, item in table.value.body:
        new.raw_append(name, item)
    return new


def add_questions(root: Path, path: Path, added: pd.DataFrame) -> None:
    """Add to a table like the one that ``gaze init`` writes. Any other file is the user's."""
    ours = path.suffix == ".csv" and (not path.exists() or _has_our_header(path))
    if not ours:
        path = root / "imported-questions.csv"
    rows = added
    if path.exists():
        rows = pd.concat([read_table(path, QUESTIONS, further=True).whole(), added])
    rows = rows.reindex(columns=rows.columns.union(QUESTIONS.names, sort=False)).astype(object)
    write_csv(path, rows.drop_duplicates("question_id"), with_further(QUESTIONS, rows))
    advice = "" if ours else " Name it as stimuli.questions in study.toml, or copy its rows."
    note(f"Added {counted(len(added), 'question')} to {path}.{advice}")


def add_areas(root: Path, named: Path | None, rows: pd.DataFrame) -> str:
    """Write the areas, never over other ones. Gives the file's name if the settings need it."""
    if rows.empty:
        return ""
    text, paths = as_csv(rows, AREAS), (root / f"areas{n or ''}.csv" for n in count())
    path = next(p for p in paths if not p.exists() or p.read_bytes() == text.encode())
    write_text(path, text)
    note(f"Wrote {counted(len(rows), 'labelled area')} to {path}.")
    if named and named.resolve() != path.resolve():
        note(f"To use them in place of {named}, name that file as stimuli.areas in study.toml.")
    return "" if named else path.name


def _has_our_header(path: Path) -> bool:
    with path.open("rb") as file:
        names = file.readline(10_000).rstrip().split(b",")
    return names[: len(QUESTIONS.names)] == [name.encode() for name in QUESTIONS.names]


class Pictures:
    """The pictures in the study's ``folder``, and those that are staged to be added to it."""

    def __init__(self, root: Path, folder: Path | None, stage: Stage) -> None:
        self._root, self._folder, self._stage = root, folder, stage
        self._there = ImageFiles(folder) if folder and folder.is_dir() else None
        self.there_are_any = bool(self._there and self._there.ids())
        self._staged = stage.folder / "images"
        self.added: dict[str, Path] = {}

    def find(self, image_id: str) -> Path | None:
        """The picture's file, wherever it is for now."""
        return self.added.get(image_id) or (self._there.find(image_id) if self._there else None)

    def add(self, image_id: str, source: Path | Callable[[], bytes]) -> None:
        """Take a picture from its file, or from a function that gives it as PNG."""
        old, name = self.find(image_id), f"{image_id}.png"
        if isinstance(source, Path):
            if old and filecmp.cmp(old, source, shallow=False):
                return
            folders, key = split_id(image_id)
            own = key == split_id(source.name)[1]
            name = "/".join([*folders, source.name]) if own else image_id + source.suffix
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            raise GazeError(f"Image {image_id!r} cannot be a file's name. Give it a plainer id.")
        with replacing(staged := self._staged / str(len(self.added)) / name) as scratch:
            if isinstance(source, Path):
                shutil.copyfile(source, scratch)
            else:
                scratch.write_bytes(source())
        if old and filecmp.cmp(old, staged, shallow=False):
            staged.unlink()
            return
        if self._folder is None or not self._folder.is_relative_to(self._root):
            raise GazeError(
                f"{self._root / 'study.toml'} names no folder within the study for the pictures. "
                'Write images = "images" under [stimuli], and put those that it has there.'
            )
        if old and (image_id in self.added or not self._stage.replaces):
            raise GazeError(
                f"Image {image_id} is {old}, and the data set has another picture of that name. "
                "Import it into a study of its own, or add --replace to keep the old one aside."
            )
        if old:
            self._stage.set_aside(old)
        self._stage.put(staged, self._folder / name)
        self.added[image_id] = staged
