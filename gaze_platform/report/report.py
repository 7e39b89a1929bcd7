"""``report.html`` and its figures."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from gaze_platform.progress import Track
from gaze_platform.report import findings
from gaze_platform.report.caveats import caveats
from gaze_platform.report.gallery import gallery
from gaze_platform.report.methods import methods
from gaze_platform.report.page import as_json, data_uri, render
from gaze_platform.report.pictures import embed
from gaze_platform.report.results import Results

#: Pictures get what the gallery's other data leave of this, within their own bounds.
_DATA_BYTES, _PICTURE_BYTES = 13_000_000, (1_000_000, 8_000_000)
_GROUP = ["model", "answers", "answer_type"]


def report_files(
    results: Results,
    kept: Callable[[str], pd.DataFrame],
    picture: Callable[[str], Path | None],
    track: Track,
    sections: Mapping[str, str] | None = None,
) -> dict[str, bytes]:
    """The page and its figures, by their paths under ``results/``.

    ``kept`` gives a session's kept samples, and ``picture`` finds an image's file.
    ``sections`` has the finished HTML of ``regions`` and ``thesis``, where the study has them.
    """
    shown = gallery(results, kept, track)
    data = as_json(shown.data)
    least, most = _PICTURE_BYTES
    room = min(max(_DATA_BYTES - len(data.encode(errors="replace")), least), most)
    pictures = embed(shown.images, picture, room, track)
    drawings = _drawings(results)
    drawn = {name: draw() for name, draw in track(drawings.items(), "Figures", len(drawings))}
    found = findings.findings(results)
    page = render(
        "report",
        results=results,
        sections=sections or {},
        sources=results.sources,
        on_regions=findings.on_regions(results, found),
        bits_reversals=findings.bits_reversals(results),
        findings=found,
        robustness=findings.robustness(results),
        standing=findings.standing,
        figures={name: data_uri(svg, "image/svg+xml") for name, svg in drawn.items()},
        **_tables(results),
        gallery=shown,
        data=data,
        pictures=pictures,
        picture_data=as_json([pictures.uris.get(image) for image in shown.images]),
        methods=methods(results),
        caveats=caveats(results),
    )
    exported = {f"figures/{name}.svg": svg for name, svg in drawn.items() if "narrow" not in name}
    return {"report.html": page, **exported}


def _drawings(results: Results) -> dict[str, Callable[[], bytes]]:
    has_bits = (results.explained.beyond != "uniform").any()
    if results.overall.empty and not has_bits:
        return {}
    from gaze_platform.report import figures  # matplotlib takes half a second to import

    drawings: dict[str, Callable[[], bytes]] = {}
    if has_bits:
        drawings["bits"] = partial(figures.bits_figure, results)
        drawings["narrow_bits"] = partial(figures.bits_figure, results, narrow=True)
    if len(results.overall):
        drawings["verdict"] = partial(figures.verdict_figure, results)
        drawings["narrow_verdict"] = partial(figures.verdict_figure, results, narrow=True)
    if results["sensitivity"].gain.notna().any():
        drawings["sensitivity"] = partial(figures.sensitivity_figure, results)
    return drawings


def _folded(table: pd.DataFrame, keys: list[str], by: list[str]) -> pd.DataFrame:
    """One row per ``keys``, whose ``cells`` are its rows by the first of ``by`` that they have."""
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
    held_out = results["held_out_agreement"].set_index("subject").add_prefix("held_out_")
    return {
        "precision": _folded(results["precision"], [*_GROUP, "questions"], ["iou_threshold"]),
        "cpig": _folded(results["cpig"], ["model", "correct"], ["iou_threshold", "definition"]),
        "mean_scores": _folded(results["mean_scores"], ["model"], ["score"]),
        "agreement": results["agreement"].join(held_out, on="subject"),
        "following": following,
    }
