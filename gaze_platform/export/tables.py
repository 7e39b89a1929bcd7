"""A paper's tables. Each function gives the LaTeX of those that the study has, by file name."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from gaze_platform.export.latex import Raw, command, escaped, table
from gaze_platform.metrics.bits.estimates import MIN_BITS
from gaze_platform.report.headline import others, share
from gaze_platform.report.results import Results
from gaze_platform.report.wording import (
    BEYOND,
    NOTHING,
    RUNGS,
    figure,
    group_name,
    probe_label,
)

Named = Iterator[tuple[str, str]]
_VALUES_ACROSS = 4
_BOLD = f"In bold, the interval lies above {MIN_BITS:g} bits."
_PIXELS = {"nss": "NSS", "auc": "AUC", "shuffled_auc": "sAUC", "cc": "CC", "kl": "KL", "sim": "SIM"}


def tables(results: Results) -> dict[str, str]:
    makers = (_bits, _differences, _groups, _pixel_scores, _gains, _precision, _cpig, _probe)
    return {name: text for make in makers for name, text in make(results)}


def captioned(results: Results, text: str) -> str:
    """The caption, with a label in front if the positions are not a person's gaze."""
    title = results.sources.title
    return text if title.lower() in text else f"{title}. {text}"


def _interval(row: Any, column: str, bold: bool = False) -> Raw:
    value, low, high = (getattr(row, column + end) for end in ("", "_low", "_high"))
    number = command("textbf", figure(value)) if bold else escaped(figure(value))
    ends = escaped(f"[{figure(low)}, {figure(high)}]")
    return number if pd.isna(low) else Raw(f"{number} {{\\scriptsize{ends}}}")


def _cells(rows: pd.DataFrame, by: str, values: Any, cell: Callable[[Any], str]) -> list[str]:
    """For each of the values, the cell of the row that has it in the column ``by``."""
    found = {getattr(row, by): cell(row) for row in rows.itertuples()}
    return [found.get(value, NOTHING) for value in values]


def _bits_cell(row: Any) -> Raw:
    return _interval(row, "bits", row.shown)


def _blocks(rows: pd.DataFrame, line: Callable[[str, str, Any], list[str]]) -> list[Any]:
    """A block for each kind, with the ``line`` of each name, its kind and its rows."""
    return [
        [line(name, kind, own) for name, own in of_kind.groupby("model", sort=False)]
        for kind, of_kind in rows.groupby("kind", sort=False)
    ]


def _bits(results: Results) -> Named:
    rows = results.explained[results.explained.beyond != "uniform"]
    if rows.empty:
        return
    rungs = [rung for rung in RUNGS if rung in set(rows.beyond)]

    def line(name: str, kind: str, own: pd.DataFrame) -> list[str]:
        shares = own[own.deciding & own.shown].dropna(subset="share_of_people").itertuples()
        cells = _cells(own, "beyond", rungs, _bits_cell)
        return [results.explainer(name, kind), *cells, next(map(share, shares), NOTHING)]

    by_boxes = " (beyond the boxes for a model that was handed them)"
    caption = (
        f"Explained gaze in bits, with 95% intervals over images and subjects. {_BOLD} "
        f"The share is of what {others(rows, results.sources)} can explain"
        f"{by_boxes if results.shared == 'regions' else ''}."
    )
    headings = ["", *(f"Beyond {BEYOND[rung]}" for rung in rungs), "Share"]
    yield "bits", table("bits", captioned(results, caption), headings, _blocks(rows, line))


def _differences(results: Results) -> Named:
    best, rows = next(iter(results.judged.model), ""), results["bits_differences"]
    rows = rows[(rows.group == "all") & ((rows.model == best) | (rows.other == best))]
    turned = rows[rows.other == best].assign(
        other=lambda t: t.model,
        difference=lambda t: -t.difference,
        low=lambda t: -t.difference_high,
        difference_high=lambda t: -t.difference_low,
        difference_low=lambda t: t.low,
    )
    rows = pd.concat([rows[rows.model == best], turned]).sort_values("difference", kind="stable")
    lines = [
        [row.other, BEYOND[row.beyond], _interval(row, "difference", bool(row.better))]
        for row in rows.itertuples()
    ]
    caption = (
        f"The bits of {best} less those of each other model. The 95% intervals hold for all pairs "
        "of models at once, and in bold they leave out 0."
    )
    if lines:
        headings = ["Against", "Beyond", "Difference"]
        yield "differences", table("differences", captioned(results, caption), headings, [lines])


def _groups(results: Results) -> Named:
    rung, bits, names = results.shared, results["bits"], set[str]()
    order = pd.DataFrame({"model": ["people", *results.judged.model]})
    for number, group in enumerate(["time", *results.groups]):
        rows = order.merge(bits[(bits.group == group) & (bits.beyond == rung)])
        name = "by-" + re.sub(r"[^a-z0-9]+", "-", group.lower()).strip("-")[:40]
        name += f"-{number}" if name in names or name == "by-" else ""
        names.add(name)
        if len(rows):
            by = "third of a trial’s gaze" if group == "time" else group_name(group)
            caption = f"Bits beyond {BEYOND[rung]} by {by}, with 95% intervals. {_BOLD}"
            yield name, "\n".join(_by_value(results, name, caption, rows))


def _by_value(results: Results, name: str, caption: str, rows: pd.DataFrame) -> Iterator[str]:
    """As many tables as it takes to give each value a column."""
    every = rows.value.unique().tolist()
    for start in range(0, len(every), _VALUES_ACROSS):
        values = every[start : start + _VALUES_ACROSS]

        def line(model: str, _: str, own: pd.DataFrame, values: Any = values) -> list[str]:
            return [results.explainer(model), *_cells(own, "value", values, _bits_cell)]

        label = f"{name}:{start // _VALUES_ACROSS + 1}" if start else name
        yield table(label, captioned(results, caption), ["", *values], _blocks(rows, line))


def _pixel_scores(results: Results) -> Named:
    rows = results["mean_scores"][results["mean_scores"].score.isin(_PIXELS)]
    if rows.empty:
        return

    def line(name: str, label: str, column: str = "mean") -> list[str]:
        own = rows[rows.model == name]
        return [label, *_cells(own, "score", _PIXELS, lambda r: figure(getattr(r, column)))]

    models = [name for name in results.ranked if name in set(rows.model)]
    widest = rows.model[rows.questions.idxmax()]
    blocks = [
        [line("people", results.sources.others)] if "people" in set(rows.model) else [],
        [line(name, name) for name in models],
        [line(widest, "the blind map", "prior")],
    ]
    caption = (
        f"Scores on pixels, as means over {results.item}s. Higher is better, except for KL; sAUC "
        "is the shuffled AUC. The blind map is the gaze on all other pictures."
    )
    headings = ["", *_PIXELS.values()]
    yield "pixel-scores", table("pixel-scores", captioned(results, caption), headings, blocks)


def _gains(results: Results) -> Named:
    def line(name: str, _: str, own: pd.DataFrame) -> list[str]:
        row = next(own.itertuples())
        gain = _interval(row, "gain", bool(row.better_than_blind))
        return [results.label(name), *map(figure, (row.iou, row.chance, row.prior)), gain]

    caption = (
        "Top-k overlap with the other subjects’ regions, and its gain over the higher of chance "
        "and the blind map, with 95% intervals. In bold, the interval lies above 0."
    )
    if len(results.overall):
        headings = ["", "Top-k overlap", "Chance", "Blind map", "Gain"]
        blocks = _blocks(results.overall, line)
        yield "gains", table("gains", captioned(results, caption), headings, blocks)


def _by_threshold(results: Results, name: str, rows: pd.DataFrame, sign: str, text: str) -> Named:
    thresholds = rows.iou_threshold.unique()
    lines = [
        [model, *_cells(own, "iou_threshold", thresholds, lambda row: _interval(row, name))]
        for model in results.ranked
        if len(own := rows[rows.model == model])
    ]
    if lines:
        headings = ["", *(f"IoU {sign} {threshold:g}" for threshold in thresholds)]
        caption = captioned(results, f"{text}, with 95% Wilson intervals.")
        yield name, table(name, caption, headings, [lines])


def _precision(results: Results) -> Named:
    rows = results["precision"].query("answers == 'all' and answer_type == 'all'")
    text = (
        f"Precision: the share of {results.item}s on which the attended regions and the ground "
        "truth reach an IoU"
    )
    return _by_threshold(results, "precision", rows, "≥", text)


def _cpig(results: Results) -> Named:
    text = "CPIG: the share of correct answers whose attended regions miss an IoU"
    return _by_threshold(results, "cpig", results["cpig"].query("definition == 'iou'"), "<", text)


def _probe(results: Results) -> Named:
    blocks = [
        [
            [f"{name}: {probe_label(row.hidden, row.less)}", _interval(row, "fall")]
            for row in own.itertuples()
        ]
        for name, own in results["probe"].groupby("model", sort=False)
    ]
    caption = (
        "The fall in the log-probability of a model’s own answer, in nats, when a fifth of the "
        "picture is hidden; and the paired differences. With 95% intervals over pictures."
    )
    if blocks:
        yield "probe", table("probe", captioned(results, caption), ["", "Fall"], blocks)
