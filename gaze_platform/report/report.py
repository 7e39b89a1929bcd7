"""``report.html`` and its figures."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gaze_platform.progress import Track
from gaze_platform.report import findings
from gaze_platform.report.caveats import caveats
from gaze_platform.report.gallery import gallery
from gaze_platform.report.methods import methods
from gaze_platform.report.page import as_json, data_uri, render
from gaze_platform.report.pictures import embed
from gaze_platform.report.references import cited
from gaze_platform.report.results import Results

#: What the figures, the finished sections, the gallery and its pictures may take together.
_BYTES, _MOST_PICTURE_BYTES = 13_500_000, 8_000_000
_GROUP = ["model", "answers", "answer_type"]


@dataclass(frozen=True)
class Figure:
    """A plot as SVG. A plot with named rows also has a ``narrow`` version for phones."""

    caption: str
    svg: bytes
    narrow: bytes = b""

    @property
    def uris(self) -> list[str]:
        return [data_uri(svg, "image/svg+xml") for svg in (self.svg, self.narrow) if svg]


def report_files(
    results: Results, track: Track, sections: Mapping[str, str] | None = None
) -> dict[str, bytes]:
    """The page and its figures, by their paths under ``results/``.

    ``sections`` has the finished HTML of ``regions`` and ``thesis``, where the study has them.
    """
    sections, figures = sections or {}, dict(_figures(results, track))
    room = _BYTES - sum(len(text.encode()) for text in sections.values())
    room -= sum(2 * len(uri) for figure in figures.values() for uri in figure.uris)
    shown = gallery(results, room * 3 // 4, track)
    room -= len(shown.json.encode(errors="replace"))
    pictures = embed(shown.images, results.picture, min(room, _MOST_PICTURE_BYTES), track)
    paragraphs = methods(results)
    page = render(
        "report",
        results=results,
        sections=sections,
        sources=results.sources,
        bits_reversals=findings.bits_reversals(results),
        figures=figures,
        **_tables(results),
        gallery=shown,
        pictures=pictures,
        picture_data=as_json([pictures.uris.get(image) for image in shown.images]),
        methods=paragraphs,
        references=cited(" ".join(paragraphs.values()), results.settings.stimuli.citation),
        caveats=caveats(results),
    )
    return {"report.html": page} | {f"figures/{name}.svg": f.svg for name, f in figures.items()}


def _figures(results: Results, track: Track) -> Iterator[tuple[str, Figure]]:
    if results.overall.empty and results.explained.empty:
        return
    # matplotlib takes half a second to import.
    from gaze_platform.report.drawing import HALF, NARROW, WIDE, drawn
    from gaze_platform.report.figures import plots

    found = plots(results)
    for name, plot in track(found.items(), "Figures", len(found)):
        sizes = (WIDE, NARROW) if plot.rows else (HALF,)
        yield name, Figure(plot.caption, *(drawn(plot, results.sources, s, "svg") for s in sizes))


def _folded(table: pd.DataFrame, keys: list[str], by: list[str]) -> pd.DataFrame:
    """Pivot a table to one row per combination of ``keys``.

    The column ``cells`` holds a dict of the original rows. A row's key in it is its value in the
    first of the columns ``by`` that is not empty.
    """
    cells: dict[tuple[Any, ...], dict[Any, Any]] = {}
    for row in table.itertuples():
        column = next(value for name in by if not pd.isna(value := getattr(row, name)))
        cells.setdefault(tuple(getattr(row, key) for key in keys), {})[column] = row
    return pd.DataFrame([(*key, found) for key, found in cells.items()], columns=[*keys, "cells"])


def _tables(results: Results) -> dict[str, pd.DataFrame]:
    """The tables that the page shows in another shape than their files have."""
    checks = results["checks"]
    following = results.similarity.groupby("model", sort=False).agg(
        images=("pairs", "size"), pairs=("pairs", "sum")
    )
    following = checks[checks.check == "follows_question"].join(following, on="target")
    place = {name: number for number, name in enumerate(["people", *results.ranked])}
    scores = results["mean_scores"].sort_values("model", key=lambda m: m.map(place), kind="stable")
    pairs = results["bits_differences"].query("group == 'all'")
    # The pairs with the best model come first.
    first = [min(place[row.model], place[row.other]) for row in pairs.itertuples()]
    held_out = results["held_out_agreement"].set_index("subject").add_prefix("held_out_")
    return {
        "precision": _folded(results["precision"], [*_GROUP, "questions"], ["iou_threshold"]),
        "cpig": _folded(results["cpig"], ["model", "correct"], ["iou_threshold", "definition"]),
        "mean_scores": _folded(scores, ["model"], ["score"]),
        "pairs": pairs.assign(first=first).sort_values("first", kind="stable"),
        "agreement": results["agreement"].join(held_out, on="subject"),
        "following": following,
    }
