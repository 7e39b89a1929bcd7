"""A study's results in the terminal. They are read as CSV, because pandas is slow to import."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from gaze_platform.cli.terminal import console
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.step import STEPS, with_upstream
from gaze_platform.errors import printable
from gaze_platform.io.text import from_cell

Row = dict[str, str]
_MOST_MESSAGES = 20


def show_results(store: OutputStore) -> list[str]:
    """Print the tables, the warnings and the faults. Return the faults."""
    out, errors, results = console(), console(stderr=True), store.study.results
    for row in _read(results, "alignment"):
        if row["slip"]:
            scored = row["scored"].lower() == "true"
            link = f"See {(results / 'quality.html').as_uri()}#check-alignment"
            out.print(f"{row['message']} {link}\n", style="yellow" if scored else "red")
    counts = store.metadata("session_quality")
    out.print(
        f"Sessions: {counts['sessions']:,}. Subjects: {counts['subjects']:,}. Used trials: "
        f"{counts['used_trials']:,} of {counts['trials']:,}. Questions with a ground truth: "
        f"{store.metadata('ground_truth')['questions_with_ground_truth']:,}."
        if counts["sessions"]
        else "No session can be scored yet. Record one with gaze record, or use gaze import."
    )
    ran = [row for row in _read(results, "models") if row["device"]]
    for device in dict.fromkeys(row["device"] for row in ran):
        out.print(f"{', '.join(r['model'] for r in ran if r['device'] == device)} ran on {device}.")
    metadata = [store.metadata(name) for name in with_upstream(STEPS) if STEPS[name].per == "study"]
    blocks = [block for f in metadata for block in f.get("terminal", []) if counts["sessions"]]
    for number, block in enumerate(filter(None, blocks)):
        show_block(out, block, "" if number else "bold")
    warnings, faults = (
        list(dict.fromkeys(m for f in metadata for m in f.get(kind, [])))
        for kind in ("warnings", "faults")
    )
    out.print()
    for line in _listed("Note", warnings):
        out.print(line, style="yellow")
    for line in _listed("Error", faults):
        errors.print(line, style="red")
    out.print(f"Report: {results / 'report.html'}\nData quality: {results / 'quality.html'}")
    return faults


def show_block(out: Console, block: Any, style: str = "") -> None:
    """A paragraph, or a table's ``title`` and its ``rows``, of which the first has the headings."""
    if isinstance(block, str):
        out.print(f"\n{printable(block)}", style=style)
    elif block["rows"][1:]:
        title, (headings, *rows) = block["title"], block["rows"]
        table = Table(title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD)
        table.show_edge, table.pad_edge, table.min_width = False, False, len(title)
        for place, heading in enumerate(headings):
            table.add_column(heading, justify="right" if place else "left", overflow="fold")
        for row in rows:
            table.add_row(*map(printable, row))
        out.print()
        out.print(table, soft_wrap=False)


def _listed(kind: str, messages: list[str]) -> Iterator[str]:
    yield from (f"{kind}: {printable(message)}" for message in messages[:_MOST_MESSAGES])
    if len(messages) > _MOST_MESSAGES:
        yield f"{kind}: and {len(messages) - _MOST_MESSAGES} more; see quality.html."


def _read(results: Path, name: str) -> list[Row]:
    with (results / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file)
        return [{key: printable(from_cell(cell)) for key, cell in row.items()} for row in rows]
