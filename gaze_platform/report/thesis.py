"""The report's section on the thesis: its tables in order, each beside its own figures."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from gaze_platform.metrics.scores import THRESHOLDS
from gaze_platform.models.base import HeldOut
from gaze_platform.report.page import data_uri, render
from gaze_platform.report.thesis_figures import TITLES, Figures
from gaze_platform.report.wording import figure
from gaze_platform.schemas.thesis_tables import THESIS_TABLES

_MOST_SUBJECTS = 5
#: As printed in Salim (2020), but for 2/300 in table 4.4, which it gives as 0.06.
PUBLISHED = {
    "4.1": (39_042, 4.886, 20.600, 0, 0.572, 1.146, 2.477, 561.662),
    "4.2": (33_844, 1.277, 1.032, 0, 0.510, 0.966, 1.756, 4.885),
    "4.3": (100, 338.44, 142.414, 19, 249.5, 307, 395.5, 909),
    "4.4": {0.5: 0.48, 0.75: 0.103, 0.95: 2 / 300},
    "4.5": {0.5: 0.406, 0.75: 0.08, 0.95: 0},
    "4.6": {0.5: 0.553, 0.75: 0.126, 0.95: 0.013},
    "4.7": {0.5: 0.593, 0.75: 0.92, 0.95: 1},
    "4.8": (0.95, 0.95, 0.93),
    "4.9": (0.859, 0.866, 0.833),
}


def terminal_tables(agreement: pd.DataFrame, tables: Mapping[str, pd.DataFrame]) -> list[Any]:
    """What ``gaze run`` prints: the lowest agreements, and each model's precision and CPIG."""

    def rate(count: float, total: int) -> str:
        return f"{figure(count / total)} ({count:.0f}/{total})"

    lowest = agreement.nsmallest(_MOST_SUBJECTS, "agreement").sort_index()
    subjects = [
        [row.subject, rate(row.agreement * row.questions, row.questions), figure(row.kappa)]
        for row in lowest.itertuples()
    ]
    groups = (
        tables["precision"].query("answer_type == 'all'").groupby(["model", "answers"], sort=False)
    )
    hits = [[", ".join(key), *map(rate, own.hits, own.questions)] for key, own in groups]
    groups = tables["cpig"].groupby("model", sort=False)
    missed = [[name, *map(rate, own.improper, own.correct)] for name, own in groups]
    cut = ", the lowest" if len(lowest) < len(agreement) else ""
    limits = [f"IoU {threshold}" for threshold in THRESHOLDS]
    found = {
        f"Agreement with the ground truth{cut}": [["subject", "agreement", "kappa"], *subjects],
        "Precision (hits/questions)": [["model, answers", *limits], *hits],
        "CPIG (improperly grounded/correctly answered)": [["model", *limits, "top 3"], *missed],
    }
    return [{"title": title, "rows": rows} for title, rows in found.items()]


def thesis_section(
    tables: Mapping[str, pd.DataFrame],
    held_out: Mapping[str, Sequence[Any] | None],
    figures: Figures,
) -> str:
    """HTML for ``report.html``. ``tables`` are by number, and each ``HeldOut`` by model."""
    return render(
        "thesis",
        tables=tables,
        schemas=THESIS_TABLES,
        published=PUBLISHED,
        held_out={name: HeldOut(*own) for name, own in held_out.items() if own},
        model=figures.model,
        titles=TITLES,
        figures={number: data_uri(svg, "image/svg+xml") for number, svg in figures.svgs.items()},
    ).decode()
