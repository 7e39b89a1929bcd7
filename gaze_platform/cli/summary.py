"""A study's results in the terminal. They are read as CSV, because pandas is slow to import."""

import csv
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from gaze_platform.cli.terminal import console
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.step import STEPS, with_upstream
from gaze_platform.errors import printable
from gaze_platform.io.text import from_cell

Row = dict[str, str]
_MOST_ROWS = 40
_MOST_MESSAGES = 20


def show_results(store: OutputStore) -> list[str]:
    """Print the tables, the warnings and the faults. Return the faults."""
    out, errors, results = console(), console(stderr=True), store.study.results
    for row in _read(results, "alignment"):
        if row["slip"]:
            link = f"See {(results / 'quality.html').as_uri()}#check-alignment"
            out.print(f"{row['message']} {link}\n", style="yellow" if _is(row["scored"]) else "red")
    counts = store.facts("session_quality")
    out.print(
        f"Sessions: {counts['sessions']:,}. Subjects: {counts['subjects']:,}. Used trials: "
        f"{counts['used_trials']:,} of {counts['trials']:,}. Questions with a ground truth: "
        f"{store.facts('ground_truth')['questions_with_ground_truth']:,}."
        if counts["sessions"]
        else "No session can be scored yet. Record one with gaze record, or use gaze import."
    )
    for row in _read(results, "models"):
        if row["device"]:
            out.print(f"{row['model']} ran on {row['device']}.")
    verdict, *findings = _read(results, "findings")
    if counts["sessions"]:
        out.print(f"\n{verdict['sentence']}", style="bold")
    _show(out, [_bits(_read(results, "bits"))])
    if enough := [row["sentence"] for row in findings if row["topic"] == "enough"]:
        out.print(f"\n{' '.join(enough)}")
    _show(out, _tables(results))
    facts = [store.facts(name) for name in with_upstream(STEPS) if STEPS[name].per == "study"]
    warnings, faults = (
        [m for f in facts for m in f.get(kind, [])] for kind in ("warnings", "faults")
    )
    out.print()
    for line in _listed("Note", warnings):
        out.print(line, style="yellow")
    for line in _listed("Error", faults):
        errors.print(line, style="red")
    out.print(f"Report: {results / 'report.html'}\nData quality: {results / 'quality.html'}")
    return faults


def _show(out: Console, tables: Iterable[Table]) -> None:
    for table in tables:
        if table.row_count:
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


def _table(title: str, names: list[str], figures: list[str], rows: Iterable[list[str]]) -> Table:
    table = Table(title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD)
    table.show_edge, table.pad_edge, table.min_width = False, False, len(title)
    for place, name in enumerate((*names, *figures)):
        table.add_column(name, justify="left" if place < len(names) else "right", overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table


def _figure(cell: str, form: str = ".2f") -> str:
    return format(round(float(cell), 2) + 0.0, form) if cell else "-"


def _rate(row: Row, rate: str, count: str, total: str) -> str:
    return f"{_figure(row[rate])} ({row[count]}/{row[total]})"


def _bits(rows: list[Row]) -> Table:
    def cells(row: Row) -> list[str]:
        share = row["share_of_people"] if row["kind"] != "people" else ""
        shown = _is(row["shown"])
        return [
            row["model"] + (" alone" if row["kind"] == "baseline" else ""),
            row["beyond"] + ("*" if _is(row["deciding"]) else ""),
            _figure(row["bits"]),
            f"{_figure(row['bits_low'])} to {_figure(row['bits_high'])}",
            _figure(share if shown else "", ".0%"),
            "yes" if shown else "no",
        ]

    return _table(
        "Explained gaze, and its share of people's (* the rung that decides)",
        ["", "beyond"],
        ["bits", "95% interval", "share", "shown"],
        (cells(row) for row in rows if row["group"] == "all"),
    )


def _is(cell: str) -> bool:
    return cell.lower() == "true"


def _tables(results: Path) -> Iterator[Table]:
    subjects = _read(results, "agreement")
    worst = sorted(subjects, key=lambda row: float(row["agreement"]))[:_MOST_ROWS]
    yield _table(
        "Agreement with the ground truth" + (", the lowest" if len(worst) < len(subjects) else ""),
        ["subject"],
        ["agreement", "kappa"],
        (
            [row["subject"], _agreement(row), _figure(row["kappa"])]
            for row in (subjects if len(worst) == len(subjects) else worst)
        ),
    )
    thresholds = ["IoU 0.5", "IoU 0.75", "IoU 0.95"]
    yield _table(
        "Precision (hits/questions)",
        ["model", "answers"],
        thresholds,
        (
            [*group[:2], *(_rate(row, "precision", "hits", "questions") for row in rows)]
            for group, rows in groupby(_read(results, "precision"), _group)
            if group[2] == "all"
        ),
    )
    yield _table(
        "CPIG (improperly grounded/correctly answered)",
        ["model"],
        [*thresholds, "top 3"],
        (
            [model, *(_rate(row, "cpig", "improper", "correct") for row in rows)]
            for model, rows in groupby(_read(results, "cpig"), lambda row: row["model"])
        ),
    )
    yield _table(
        "Scores on regions: the top-k overlap, and its gain over chance and a blind map",
        [""],
        ["questions", "overlap", "chance", "blind", "gain", "95% interval"],
        (_verdict(row) for row in _read(results, "verdict") if _group(row)[1:] == ("all", "all")),
    )


def _group(row: Row) -> tuple[str, str, str]:
    return row["model"], row["answers"], row["answer_type"]


def _agreement(row: Row) -> str:
    agreeing = round(float(row["agreement"]) * int(row["questions"]))
    return _rate(row | {"agreeing": str(agreeing)}, "agreement", "agreeing", "questions")


def _verdict(row: Row) -> list[str]:
    low, high = (_figure(row[f"gain_{end}"], "+.2f") for end in ("low", "high"))
    return [
        row["model"] + (" (baseline)" if row["kind"] == "baseline" else ""),
        row["questions"],
        *(_figure(row[name]) for name in ("iou", "chance", "prior")),
        _figure(row["gain"], "+.2f"),
        f"{low} to {high}" if row["gain_low"] else "-",
    ]
