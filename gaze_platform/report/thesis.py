"""The report's section on the thesis: its tables in order, each beside its own figures."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from gaze_platform.models.base import HeldOut
from gaze_platform.report.page import data_uri, render
from gaze_platform.report.thesis_figures import TITLES, Figures
from gaze_platform.schemas.thesis_tables import THESIS_TABLES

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
