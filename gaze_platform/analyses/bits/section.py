"""The bits in the report and in a paper: figures, methods, caveats and LaTeX tables."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from gaze_platform.analyses.bits import plots
from gaze_platform.analyses.bits.estimates import FEW_IMAGES, MIN_BITS
from gaze_platform.analyses.bits.findings import BEYOND, others, share
from gaze_platform.analyses.bits.plots import explained, groups, shared, time_unit
from gaze_platform.analyses.bits.schemas import BUNDLED_EDGES
from gaze_platform.io.files import as_csv
from gaze_platform.recordings.importing.staging import with_further
from gaze_platform.report.latex import Table, by_kind, cells, interval
from gaze_platform.report.references import cite
from gaze_platform.report.results import Results
from gaze_platform.report.wording import NOTHING, listed
from gaze_platform.schemas.input_tables import SUBJECTS

PLACE = 1
PLOTS = {
    "bits": plots.bits_plot,
    "groups": plots.groups_plot,
    "time": plots.time_plot,
    "sample-size": plots.sample_size_plot,
}
_VALUES_ACROSS, _MOST_REVERSALS = 4, 3
_BOLD = f"In bold, the interval lies above {MIN_BITS:g} bits."


def pairs(results: Results) -> pd.DataFrame:
    """The differences between models. Those with the best model come first."""
    rows, place = results["bits_differences"].query("group == 'all'"), results.ranked.index
    first = [min(place(row.model), place(row.other)) for row in rows.itertuples()]
    return rows.assign(first=first).sort_values("first", kind="stable")


def reversals(results: Results) -> Iterator[str]:
    """Sentences on the choices that change whether a model explains gaze or follows questions."""
    rows = results.varied("bits_sensitivity").dropna(subset="bits")
    rows = rows.assign(variant="“" + rows.variant.astype(str) + "”")
    for asked, own in rows.groupby(rows.beyond == "other-questions"):
        claim = "follow the question" if asked else "explain gaze"
        before = own.model.map(own[own.choice == "study"].set_index("model").shown)
        flips = own[before.notna() & (own.shown != before)]
        if (count := flips.model.nunique()) > _MOST_REVERSALS:
            choices = listed(flips.variant.unique(), "or")
            yield f"Whether a model is shown to {claim} changes for {count} of them with {choices}."
            continue
        for (model, shown), each in flips.groupby(["model", "shown"], sort=False):
            state = "is shown" if shown else "is not shown"
            yield f"With {listed(each.variant, 'or')}, {model} {state} to {claim}."


def caveats(results: Results) -> Iterator[tuple[str, str]]:
    if sentences := " ".join(reversals(results)):
        yield "The verdict depends on the method", sentences
    models, rows = results.standing, explained(results)
    if len(models) > 1 and models.shown.any():
        text = (
            "The sentences and the differences allow for that number. Each row of a table or a "
            "figure has its own 95% interval, so among many, one may be shown by luck."
        )
        yield f"{len(models)} models were tested", text
    if len(partial := models.model[models.questions < rows.questions.max()]):
        text = (
            f"There is no attention for some {results.item}s from {listed(partial)}. Compare by "
            "the differences, which use those that both models have."
        )
        yield f"Not all rows rest on the same {results.item}s", text
    if len(models) and (silent := sorted({*results.models} - {*models.model})):
        text = f"There is attention for fewer than five images from {listed(silent)}."
        yield "Models without a verdict", text
    if len(models) and "edges" not in set(rows.beyond):
        text = "The study lacks its pictures, so an edge detector may explain the same gaze."
        yield "No comparison with edges", text


def methods(results: Results) -> Iterator[tuple[str, str]]:
    rows = results["bits"]
    made, by = set(rows.beyond), [f"by {name}" for name in groups(results).values()]
    over = "images" if results.sources.pooled else "both images and subjects"
    sentences = {
        f"Explained gaze, a form of information gain {cite('kummerer2015')}, is the gain in log₂ "
        "likelihood of held-out gaze (five folds of images, on a lattice of 32 × 32) when six "
        "features of a map, with non-negative coefficients, join 14 polynomial terms of position "
        "in a softmax.": True,
        "Beyond the boxes, both fits also had a map of the regions.": "regions" in made,
        "Beyond edges, both also had the length of the picture’s brightness gradient at 256 × "
        "256.": "edges" in made,
        "Beyond other questions, the fit to beat was made for wrong maps, and was given those of "
        "the picture’s other questions.": "other-questions" in made,
        f"For reference, each trial was also explained by the other subjects’ gaze on its "
        f"{results.item}; shares of that have Fieller’s intervals.": "people" in set(rows.model),
        f"The 95% interval is Student’s t on the variance over {over}, and an "
        f"effect counts as shown if the interval lies above {MIN_BITS:g} bits.": True,
        f"Intervals on fewer than {FEW_IMAGES} images were widened.": (
            rows.images < FEW_IMAGES
        ).any(),
        "Claims about several models hold jointly (max-t).": len(results.standing) > 1,
        "The same held-out gains were averaged "
        f"{listed([*by, 'by ' + time_unit(results)], limit=99)}. Intervals of differences "
        "hold jointly (max-t).": (rows.group == "time").any(),
        "Two groups of subjects were compared by how much better, in bits, a subject’s gaze was "
        "predicted by their own group’s blurred gaze than by as many of the other, against 1,999 "
        "random splits (Bonferroni).": len(results["group_differences"]) > 0,
    }
    return (("Explained gaze", text) for text, applies in sentences.items() if applies and made)


def bundled(results: Results) -> Iterator[tuple[str, str]]:
    """The edges, which a bundle's rerun cannot find in its own pictures; the subjects' groups."""
    rows = results["baselines"][results["baselines"].model == "edges"]
    rows = rows[rows.image_id.isin(results.questions.image_id)]
    if edges := {row.image_id: row.map.tolist() for row in rows.itertuples()}:
        yield BUNDLED_EDGES, json.dumps(edges)
    if len((rows := results["subjects"]).columns) > 1:
        yield "subjects.csv", as_csv(rows, with_further(SUBJECTS, rows))


def latex_tables(results: Results) -> Iterator[Table]:
    rows = explained(results).query("beyond != 'uniform'")
    made = [beyond for beyond in BEYOND if beyond in set(rows.beyond)]

    def line(own: pd.DataFrame) -> list[str]:
        shares = own[own.deciding & own.shown].dropna(subset="share_of_people").itertuples()
        last = next(map(share, shares), NOTHING)
        return [own.label.iloc[0], *cells(own, "beyond", made, _cell), last]

    by_boxes = " (beyond the boxes for a model that was handed them)"
    caption = (
        f"Explained gaze in bits, with 95% intervals over images and subjects. {_BOLD} "
        f"The share is of what {others(rows, results.sources)} can explain"
        f"{by_boxes if shared(results) == 'regions' else ''}."
    )
    headings = ["", *(f"Beyond {BEYOND[beyond]}" for beyond in made), "Share"]
    yield Table("bits", caption, headings, by_kind(rows, line))
    yield _differences(results)
    yield from _by_group(results)


def _cell(row: Any) -> str:
    return interval(row, "bits", row.shown)


def _differences(results: Results) -> Table:
    best, rows = next(iter(results.standing.model), ""), results["bits_differences"]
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
        [row.other, BEYOND[row.beyond], interval(row, "difference", bool(row.better))]
        for row in rows.itertuples()
    ]
    caption = (
        f"The bits of {best} less those of each other model. The 95% intervals hold for all pairs "
        "of models at once, and in bold they leave out 0."
    )
    return Table("differences", caption, ["Against", "Beyond", "Difference"], [lines])


def _by_group(results: Results) -> Iterator[Table]:
    """For each group, as many tables as it takes to give each value a column."""
    beyond, bits, names = shared(results), results["bits"], set[str]()
    order = pd.DataFrame({"model": ["people", *results.standing.model]})
    for group, by in ({"time": time_unit(results)} | groups(results)).items():
        rows = order.merge(bits[(bits.group == group) & (bits.beyond == beyond)])
        name = "by-" + re.sub(r"[^a-z0-9]+", "-", group.lower()).strip("-")[:40]
        name += f"-{len(names)}" if name in names or name == "by-" else ""
        names.add(name)
        caption = f"Bits beyond {BEYOND[beyond]} by {by}, with 95% intervals. {_BOLD}"
        every = rows.value.unique().tolist()
        for start in range(0, len(every), _VALUES_ACROSS):
            values = every[start : start + _VALUES_ACROSS]

            def line(own: pd.DataFrame, values: Any = values) -> list[str]:
                return [results.explainer(own.model.iloc[0]), *cells(own, "value", values, _cell)]

            label = f"{name}:{start // _VALUES_ACROSS + 1}" if start else name
            yield Table(label, caption, ["", *values], by_kind(rows, line))
