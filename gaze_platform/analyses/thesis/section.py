"""The thesis's measures in the terminal, the report and a paper."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from gaze_platform.metrics.scores import THRESHOLDS
from gaze_platform.report.latex import Table, cells, interval
from gaze_platform.report.references import cite
from gaze_platform.report.results import Results
from gaze_platform.report.wording import figure

PLACE = 6
_MOST_SUBJECTS = 5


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


def methods(results: Results) -> Iterator[tuple[str, str]]:
    mapped = any(results.model_metadata[name]["gives_maps"] for name in results.models)
    rule, _, amount = results.settings.method.attended.partition(":")
    attended = {
        "above-uniform": "the regions with at least a uniform share of the weight",
        "top": f"its top {amount} regions by weight",
        "mass": f"the fewest regions that held {amount} of the weight",
    }[rule]
    cpig = " CPIG is the share of correctly answered questions that were no hit."
    text = (
        f"{'Maps were summed into regions by the same rule as gaze. ' if mapped else ''}"
        f"A model attended to {attended}. Precision {cite('salim2020')} is the share of "
        f"{results.item}s that were a hit: the intersection over union (IoU) of these regions and "
        f"the ground truth reached a threshold.{cpig if len(results['cpig']) else ''} The "
        "intervals of these shares are Wilson’s."
    )
    if len(results["precision"]):
        yield "Precision", text


def latex_tables(results: Results) -> Iterator[Table]:
    hits = f"Precision: the share of {results.item}s on which the attended regions and the ground"
    missed = "CPIG: the share of correct answers whose attended regions miss an IoU"
    for name, chosen, sign, text in (
        ("precision", "answers == answer_type == 'all'", "≥", f"{hits} truth reach an IoU"),
        ("cpig", "definition == 'iou'", "<", missed),
    ):
        rows, cell = results[name].query(chosen), partial(interval, column=name)
        lines = [
            [model, *cells(rows[rows.model == model], "iou_threshold", THRESHOLDS, cell)]
            for model in results.in_order(rows)
        ]
        headings = ["", *(f"IoU {sign} {threshold:g}" for threshold in THRESHOLDS)]
        yield Table(name, f"{text}, with 95% Wilson intervals.", headings, [lines])
