"""The sentences, from bits that are planted on simulated trials."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gaze_platform.analyses.bits.findings import findings, terminal
from gaze_platform.analyses.bits.tables import Explained, bits_tables
from tests.metrics.test_bits_tables import crossed

ANY = "beyond where people look on any picture"
EXPLAINS = f"m explains 0.40 bits of gaze (95% interval 0.30 to 0.50) {ANY}"
#: The ends are the roots of (0.4 − r)² = 0.1² + (0.2 r)².
SHARE = "which is 40% (28% to 55%) of what 2 other people can explain"
PEOPLE = {"position": (1, 0.2), "regions": (0.5, 0.2), "other-questions": (0.5, 0.2)}


def tables(models, people=PEOPLE, subjects=3, source="tobii", question="Why?", cropped=()):
    """Each comparison is its bits and their margin, and maybe their fall from early to late.

    The errors of any two are uncorrelated. A model whose name starts with w gives weights.
    """
    views = crossed(40, subjects)
    waves = iter(np.cos(np.pi * np.outer(range(1, 40), np.arange(40) + 0.5) / 40))

    def planted(bits, margin, fall=0):
        errors = stats.zscore(next(waves), ddof=1) * margin * 40**0.5 / stats.t.isf(0.025, 39)
        return pd.DataFrame(errors[views.image, None] + bits + [0, fall / 2, 0, -fall / 2])

    def each(given):
        return {beyond: planted(*figures) for beyond, figures in given.items()}

    scored = [
        Explained(name, "model", each(own), "regions" if name[0] == "w" else "position")
        for name, own in models.items()
    ]
    found = bits_tables(
        views, {"people": each(people)} if people else {}, scored, [], ["early", "middle", "late"]
    )
    found["group_differences"] = pd.DataFrame(columns=["group"])
    sessions = pd.DataFrame({"session": ["s"], "status": "ok", "source": source})
    asked, ok = pd.DataFrame({"question": [question]}), [True] * len(models)
    used = views.rows.assign(session="s")
    return found | {"findings": findings(found, sessions, used, asked, ok, cropped)}


def said(*given, **named):
    return tables(*given, **named)["findings"].groupby("topic").sentence.agg(" ".join)


@pytest.mark.parametrize(
    ("further", "expected"),
    [
        ({"other-questions": (0.3, 0.1)}, "follows the question by 0.30 bits"),
        ({"other-questions": (0.3, 0.3)}, "is not shown to follow the question"),
        (
            {"edges": (0.2, 0.1), "other-questions": (0, 0)},
            "adds 0.20 bits to an edge detector, and does not follow the question",
        ),
        (
            {"edges": (0.1, 0.1)},
            "is not shown to add to an edge detector, and is not tested for following the "
            "question, which needs five pictures with two",
        ),
    ],
)
def test_the_sentence_leads_with_the_bits_and_claims_only_what_is_shown(further, expected):
    found = said({"m": {"position": (0.4, 0.1)} | further})
    assert found.verdict == found.model == f"{EXPLAINS}, {SHARE}; it {expected}."


def test_a_model_is_not_blamed_where_people_did_not_follow_the_question_either():
    nothing = {"other-questions": (0, 0.1)}
    found = said({"m": {"position": (0.02, 0.05)} | nothing}, PEOPLE | nothing).verdict
    assert found == (
        f"m is not shown to explain any gaze {ANY} (0.02 bits, 95% interval −0.03 to 0.07); it is "
        "not shown to follow the question, but nor are the subjects."
    )


def test_one_simulated_subject_who_views_freely_and_a_model_that_sees_a_part():
    found = said({"m": {"position": (0.4, 0.1)}}, {}, 1, "simulated", "", ["m"]).verdict
    assert found == (
        "m, whose attention covers only the central square of each picture, explains 0.40 bits of "
        "one subject’s simulated gaze (95% interval 0.30 to 0.50) beyond where subjects look on "
        "any picture."
    )


def test_a_map_of_the_boxes_does_not_outrank_a_model_that_adds_to_them():
    boxes = {"position": (0.9, 0.1), "regions": (0, 0.01)}
    found = said({"boxes": boxes, "w": {"position": (0.7, 0.1), "regions": (0.3, 0.1)}})
    assert found.verdict.startswith("Of 2 models, 2 are shown to explain gaze; w is the best and")
    assert found.difference.startswith("w is better than boxes: its lead beyond the boxes is +0.3")
    assert "gap" not in found.enough
    found = said({"boxes": boxes, "w": {"position": (0.7, 0.1), "regions": (0.05, 0.1)}})
    assert found.verdict.endswith("1 is shown to explain gaze; none is shown to add to the boxes.")


def test_a_model_that_was_handed_the_boxes_gets_no_credit_for_them_against_edges():
    found = said({"w": {"position": (0.7, 0.1), "regions": (0, 0.1), "edges": (0.3, 0.1)}}).verdict
    assert "adds 0.30 bits to an edge detector, boxes included" in found


def test_the_first_model_is_not_called_better_unless_that_is_shown():
    found = said({"a": {"position": (0.35, 0.1)}, "m": {"position": (0.4, 0.1)}})
    lead = EXPLAINS.replace("m ", "m ranks first and ", 1)
    assert found.verdict.endswith(f"; {lead}, but is not shown to be better than a.")
    assert found.difference.startswith("m is not shown to differ from a: its lead beyond position")
    assert (
        "is +0.05 bits (−0.09 to +0.19)" in found.difference and "as theirs would" in found.enough
    )


def test_one_of_many_models_is_not_shown_by_luck_and_the_terminal_fits_on_a_screen():
    models = {f"m{n}": {"position": (0.12 if n == 7 else 0, 0.1)} for n in range(20)}
    found = tables(models)
    verdict, lucky = found["findings"].sentence[:2]
    assert verdict == "Of 20 models, none is shown to explain gaze."
    assert lucky.startswith("m7 is not shown") and "may be luck" in lucky
    *sentences, table, _ = terminal(found)
    assert len(sentences) == 4 and len(table["rows"]) == 10


def test_a_fall_over_time_is_set_against_peoples():
    found = said({"m": {"position": (0.4, 0.1, 0.2)}}, {"position": (1, 0.2, 0.8)}).time
    assert "late gaze is +0.20 bits" in found and "less than the +0.80 of other people" in found


def test_without_a_model_people_are_still_given():
    expected = "No verdict yet: the study has no models; other people explain 1.00 bits of gaze."
    assert said({}).verdict == expected
