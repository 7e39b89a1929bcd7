"""What other choices of method change, in words."""

from collections.abc import Iterable

import pandas as pd

from gaze_platform.report.results import Results
from gaze_platform.report.wording import listed

_MAX_SENTENCES = 3


def _flips(rows: pd.DataFrame, states: pd.Series) -> pd.DataFrame:
    """The rows of a sensitivity table in which a model's state differs from that in the study."""
    rows = rows.assign(state=states)
    own = rows.model.map(rows[rows.choice == "study"].set_index("model").state)
    return rows[own.notna() & (rows.state != own)]


def _sentences(flips: pd.DataFrame, what: str) -> list[str]:
    if (models := flips.model.nunique()) > _MAX_SENTENCES:
        return [f"{what} changes for {models} of them with {_either(flips.variant.unique())}."]
    return [
        f"With {_either(rows.variant)}, {model} {state}."
        for (model, state), rows in flips.groupby(["model", "state"], sort=False)
    ]


def bits_reversals(results: Results) -> list[str]:
    """Sentences on the choices that change whether a model explains gaze or follows questions."""
    rows, sentences = results.bits_sweep.dropna(subset="bits"), []
    asked = rows.beyond == "other-questions"
    for own, claim in ((rows[~asked], "explain gaze"), (rows[asked], "follow the question")):
        states = own.shown.map({True: f"is shown to {claim}", False: f"is not shown to {claim}"})
        sentences += _sentences(_flips(own, states), f"Whether a model is shown to {claim}")
    return sentences


def _either(variants: Iterable[str]) -> str:
    return listed((f"“{variant}”" for variant in variants), "or")
