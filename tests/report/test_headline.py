"""The one sentence, for each state that the bits can be in."""

import numpy as np
import pandas as pd
import pytest

from gaze_platform.report.headline import findings
from gaze_platform.schemas.bits_tables import BITS, PLANNING
from gaze_platform.schemas.dataframes import as_table

PEOPLE = [("people", "position", 1.0, 0.2), ("people", "other-questions", 0.5, 0.2)]
SHOWN, UNSHOWN = ("m", "position*", 0.4, 0.1), ("m", "regions*", 0.02, 0.05)
SHARE = "explains 40% of the gaze that other people explain"
NOTHING = "is not shown to explain any gaze beyond the boxes (−0.03 to 0.07 bits)"


def sentences(rows, plans=(), source="tobii", question="Why?"):
    """Each row is a name, a rung (with * if it decides), its bits and their margin."""
    bits = pd.DataFrame(rows, columns=["model", "beyond", "bits", "margin"])
    bits = bits.assign(
        kind=np.where(bits.model == "people", "people", "model"),
        deciding=bits.beyond.str.endswith("*"),
        beyond=bits.beyond.str.rstrip("*"),
        group="all",
        bits_low=bits.bits - bits.margin,
        bits_high=bits.bits + bits.margin,
        shown=bits.bits - bits.margin > 0.01,
        share_of_people=bits.bits if "people" in set(bits.model) else np.nan,
    )
    tables = {"bits": as_table(bits, BITS), "planning": as_table(plans, PLANNING)}
    sessions = pd.DataFrame({"session": ["s"], "status": "ok", "source": source})
    used = pd.DataFrame({"session": "s", "image_id": range(9)})
    models = [True] * (bits.kind == "model").sum()
    return findings(tables, sessions, used, pd.DataFrame({"question": [question]}), models).sentence


def asked(bits, margin):
    return "m", "other-questions", bits, margin


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([SHOWN, asked(0.3, 0.1)], f"m {SHARE} (0.40 bits), and follows the question."),
        ([SHOWN, asked(0, 0)], f"m {SHARE} (0.40 bits), but does not follow the question."),
        (
            [SHOWN, asked(0.3, 0.3)],
            f"m {SHARE} (0.40 bits), but is not shown to follow the question.",
        ),
        ([UNSHOWN, asked(0.3, 0.1)], f"m {NOTHING}, but follows the question."),
        ([UNSHOWN, asked(0, 0.1)], f"m {NOTHING}, nor to follow the question."),
        (
            [("n", "position*", 0.9, 0.9), ("m", "regions*", 0.4, 0.1)],
            f"m, the highest of 2 models, {SHARE} beyond the boxes (0.40 bits); too few pictures "
            "have two questions to tell if it follows the question.",
        ),
        (
            [UNSHOWN, ("n", "position*", 0, 0.1)],
            "Neither model is shown to explain any gaze.",
        ),
        ([], "No verdict yet: the study has no models; other people explain 1.00 bits of gaze."),
    ],
)
def test_the_sentence_claims_only_what_is_shown(rows, expected):
    assert sentences([*rows, *PEOPLE])[0] == expected


def test_a_model_is_not_blamed_where_people_did_not_follow_the_question_either():
    rows = [SHOWN, asked(0, 0.1), PEOPLE[0], ("people", "other-questions", 0, 0.1)]
    assert "neither it nor the subjects are shown to follow" in sentences(rows)[0]


def test_one_simulated_subject_who_views_freely():
    found = sentences([SHOWN], source="simulated", question="")
    assert found[0] == "m explains 0.40 bits of simulated gaze."


def test_the_plan_is_that_of_the_deciding_rung():
    plans = [
        ("m", "", "regions", "now", 9, 4, 0.5, 0.7, "images"),
        ("m", "", "position", "now", 9, 4, 0.1, 0.16, "subjects"),
        ("m", "", "position", "half", 30, 22, 0.05, 0.08, "subjects"),
    ]
    assert sentences([SHOWN], plans)[2:].tolist() == [
        "With 9 images × 4 subjects, this study can show an effect of 0.16 bits or more.",
        "Half of that would take 30 images × 22 subjects.",
        "More subjects are a better buy than more images.",
    ]
