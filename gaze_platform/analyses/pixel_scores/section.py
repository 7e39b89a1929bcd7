"""The scores with no threshold in a paper: their methods, and a LaTeX table."""

from collections.abc import Iterator

from gaze_platform.analyses.pixel_scores.pixels import MAX_SIDE_PX
from gaze_platform.metrics.intervals import RESAMPLES
from gaze_platform.metrics.lattice import BLUR
from gaze_platform.report.latex import Table, cells
from gaze_platform.report.references import cite
from gaze_platform.report.results import Results
from gaze_platform.report.wording import figure

PLACE = 5
_PIXELS = {"nss": "NSS", "auc": "AUC", "shuffled_auc": "sAUC", "cc": "CC", "kl": "KL", "sim": "SIM"}


def methods(results: Results) -> Iterator[tuple[str, str]]:
    text = (
        f"Maps were also scored by NSS, AUC, shuffled AUC, CC, KL and SIM {cite('bylinskii2019')}, "
        f"and by their rank correlation with the gaze at 14 × 14 {cite('das2016')}, on each "
        f"picture’s own pixels, or on {MAX_SIDE_PX:,} along the longer side of a larger one. Gaze "
        "counted by its duration, and each trial weighed the same. For CC, KL, SIM and the rank "
        f"correlation it was blurred by a Gaussian with σ = {BLUR:.0%} of the longer side; the "
        f"models’ maps were not blurred. Intervals come from {RESAMPLES:,} bootstrap resamples of "
        "the images."
    )
    if (results["mean_scores"].score == "nss").any():
        yield "Scores on pixels", text


def latex_tables(results: Results) -> Iterator[Table]:
    rows = results["mean_scores"][results["mean_scores"].score.isin(_PIXELS)]
    if rows.empty:
        return

    def line(name: str, label: str, column: str = "mean") -> list[str]:
        own = rows[rows.model == name]
        return [label, *cells(own, "score", _PIXELS, lambda r: figure(getattr(r, column)))]

    widest = rows.model[rows.questions.idxmax()]
    blocks = [
        [line("people", results.sources.others)] if "people" in set(rows.model) else [],
        [line(name, name) for name in results.in_order(rows)],
        [line(widest, "the blind map", "prior")],
    ]
    caption = (
        f"Scores on pixels, as means over {results.item}s. Higher is better, except for KL; sAUC "
        "is the shuffled AUC. The blind map is the gaze on all other pictures."
    )
    yield Table("pixel-scores", caption, ["", *_PIXELS.values()], blocks)
