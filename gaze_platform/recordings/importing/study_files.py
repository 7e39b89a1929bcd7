"""What a data set adds to ``study.toml`` and to the questions, so that the study runs as it is."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import tomlkit
from tomlkit.items import Table

from gaze_platform.errors import counted
from gaze_platform.io.files import write_csv, write_text
from gaze_platform.io.tables import read_table
from gaze_platform.io.text import read_text
from gaze_platform.recordings.importing.staging import with_further
from gaze_platform.schemas.input_tables import QUESTIONS
from gaze_platform.settings import template


def write_settings(
    root: Path, free_viewing: bool, citations: Sequence[str], groups: Sequence[str]
) -> list[str]:
    """Start ``study.toml``, or change only what the data need. Gives notes on what was done."""
    path = root / "study.toml"
    before = read_text(path) if path.exists() else ""
    try:
        settings = tomlkit.parse(before or template())
    except tomlkit.exceptions.ParseError as error:
        return [f"{path} was left as it is ({error}). Add stimuli.citation to it by hand."]
    stimuli, changed = settings.setdefault("stimuli", {}), []
    if free_viewing and stimuli.pop("questions", None) is not None:
        changed.append("free viewing, which has no questions")
    cited = str(stimuli.get("citation", ""))
    if new := [text for text in dict.fromkeys(citations) if text not in cited]:
        settings["stimuli"] = _with_key(stimuli, "citation", " ".join([cited, *new]).strip())
        changed.append("the citation")
    if groups and "groups" not in settings:
        settings["groups"] = {"by": list(dict.fromkeys(groups))}
        changed.append(f"groups by {' and '.join(dict.fromkeys(groups))}")
    if not before:
        changed = ["a grid as the regions", "no models yet", *changed]
    if changed:
        write_text(path, tomlkit.dumps(settings))
    return [f"Wrote {path}: {'; '.join(changed)}."] if changed else []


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


def add_questions(root: Path, path: Path, added: pd.DataFrame) -> str:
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
    return f"Added {counted(len(added), 'question')} to {path}.{advice}"


def _has_our_header(path: Path) -> bool:
    with path.open("rb") as file:
        names = file.readline(10_000).rstrip().split(b",")
    return names[: len(QUESTIONS.names)] == [name.encode() for name in QUESTIONS.names]
