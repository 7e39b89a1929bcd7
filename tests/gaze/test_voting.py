"""Rules 4 and 6: the trials that vote, and the vote."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from gaze_platform.gaze.quantize import quantize
from gaze_platform.gaze.voting import consensus, vote, why_no_truth
from gaze_platform.settings.method import Method
from gaze_platform.stimuli.regions import Regions
from tests.support import plain_rules
from tests.support.session_files import HALVES, chosen_trials, filtered, sampled, trial

LEFT, RIGHT = (400, 500), (1400, 600)


def study(folder, looks, rate_hz=100):
    """The trials and dwell of sessions given as ``{subject: [(question, points), ...]}``."""
    trials, dwell = [], []
    for subject, shown in looks.items():
        rows = [row for n, (_, points) in enumerate(shown) for row in sampled(points, rate_hz, n)]
        listed = [trial(n, n + 1, subject=subject, question_id=q) for n, (q, _) in enumerate(shown)]
        result = filtered(folder, rows, listed)
        trials.append(result.trials.assign(session=subject))
        table = quantize(result.kept, [HALVES] * len(shown), "smallest")
        dwell.append(table.assign(session=subject))
    return pd.concat(trials, ignore_index=True), pd.concat(dwell, ignore_index=True)


def test_007_and_7_and_na_are_three_votes_and_a_repeat_or_unknown_question_is_none(tmp_path):
    left, right = [LEFT] * 30, [RIGHT] * 30
    trials, dwell = study(
        tmp_path,
        {
            "007": [("01", left), ("01", right)],
            "7": [("01", left), ("1", right)],
            "NA": [("01", left)],
        },
    )
    trials = chosen_trials(trials, {"01"}, 200)
    assert trials.subject[trials.used].tolist() == ["007", "7", "NA"]
    assert trials.reason[~trials.used].str.split(":").str[0].tolist() == [
        "repeat",
        "unknown question",
    ]
    assert vote(trials, dwell, Method()).truth.to_dict("records") == [
        {"question_id": "01", "region": 0, "votes": 3, "subjects": 3, "relevance": 1}
    ]


def test_the_first_trial_that_is_fit_for_use_is_used():
    trials = pd.DataFrame(
        {"subject": "a", "question_id": [*"qqqqr"], "kept_ms": [199.99, 900, 200 - 1e-7, 900, 900]}
    )
    chosen = chosen_trials(trials, {"q", "r"}, 200, {1: "sneezed"}, {"r": "the file is missing"})
    assert chosen.used.tolist() == [False, False, True, False, False]
    assert chosen.reason.tolist() == [
        "too little gaze: 199 ms kept, 200 needed",
        "excluded: sneezed",
        "",
        "repeat: an earlier trial of this subject and question is used",
        "no regions: the file is missing",
    ]


@pytest.mark.parametrize(("samples", "regions"), [(5, [0]), (6, [0, 1])])
def test_exactly_the_least_gaze_and_dwell_are_enough(tmp_path, samples, regions):
    shown = [("q", [LEFT] * (20 - samples) + [RIGHT] * samples)]
    trials, dwell = study(tmp_path, {"a": shown, "b": shown})
    truth = vote(chosen_trials(trials, {"q"}, 200), dwell, Method()).truth
    assert truth.region.tolist() == regions


def test_relevance_and_consensus_by_hand(tmp_path):
    """A glance too short to vote still adds to relevance, and to the samples in the truth."""
    counts = {"a": (40, 0), "b": (10, 30), "c": (2, 18)}
    looks = {s: [("q", [LEFT] * left + [RIGHT] * right)] for s, (left, right) in counts.items()}
    trials, dwell = study(tmp_path, looks)
    ground = vote(chosen_trials(trials, {"q"}, 200), dwell, Method())
    assert ground.truth.votes.tolist() == [2, 2]
    assert ground.truth.relevance.tolist() == approx([(1 + 0.25 + 0.1) / 3, (0.75 + 0.9) / 3])
    assert consensus(ground, dwell).to_dict("records") == [
        {"question_id": "q", "subjects": 3, "regions": 2, "samples": approx(100 / 3)}
    ]


def test_each_way_to_have_no_ground_truth_has_its_own_reason(tmp_path):
    left, right = [LEFT] * 30, [RIGHT] * 30
    looks = {"a": [("split", left), ("alone", left), ("none", [LEFT])], "b": [("split", right)]}
    trials, dwell = study(tmp_path, looks)
    questions = pd.Series(["split", "alone", "none"])
    ground = vote(chosen_trials(trials, set(questions), 200), dwell, Method())
    assert ground.truth.empty
    assert consensus(ground, dwell).empty
    reasons = why_no_truth(ground, questions)
    assert reasons.nunique() == 3
    assert (reasons != "").all()


@pytest.mark.parametrize("seed", range(12))
def test_any_study_equals_the_plain_rules(seed):
    rng = np.random.default_rng(seed)
    rule, min_votes = ["smallest", "all"][seed % 2], [None, None, 1, 3][seed // 2 % 4]
    method = Method(quantize=rule, min_votes=min_votes, min_dwell_ms=[0, 60][seed % 3 > 0])
    boxes = np.sort(rng.integers(0, 7, (12, 2, 2)), axis=1).reshape(-1, 4).astype(float)
    rows, dwell, views = [], [], defaultdict(dict)
    for session in range(8):
        subject, questions, kept = f"p{rng.integers(6)}", rng.choice([*"abcd?"], 4), []
        for number, question in enumerate(questions.tolist(), 1):
            points = [(rng.random(2), 20.0 * rng.integers(6)) for _ in range(rng.integers(14))]
            kept += [(number, *place, ms) for place, ms in points]
            kept_ms = sum(ms for _, ms in points)
            rows.append((f"s{session}", number, subject, question, kept_ms))
            if question != "?" and kept_ms >= 200:
                views[question].setdefault(subject, points)
        table = pd.DataFrame(kept, columns=["trial", "x_rel", "y_rel", "duration_ms"])
        dwell.append(
            quantize(table, [Regions(6, 6, boxes)] * 4, rule).assign(session=f"s{session}")
        )

    truth, samples = {}, {}
    for question, seen in views.items():
        times = [
            (plain_rules.dwell(points, (6, 6), boxes, rule), sum(ms for _, ms in points))
            for points in seen.values()
        ]
        regions = plain_rules.ground_truth(times, method.min_dwell_ms, min_votes)
        truth |= {(question, region): approx((*r, len(seen))) for region, r in regions.items()}
        held = [plain_rules.holders(p, (6, 6), boxes, rule) for v in seen.values() for p, _ in v]
        if regions:
            samples[question] = sum(not regions.keys().isdisjoint(h) for h in held) / len(seen)

    trials = pd.DataFrame(rows, columns=["session", "trial", "subject", "question_id", "kept_ms"])
    dwell = pd.concat(dwell, ignore_index=True)
    ground = vote(chosen_trials(trials, set("abcd"), 200), dwell, method)
    assert {
        (row.question_id, row.region): (row.votes, row.relevance, row.subjects)
        for row in ground.truth.itertuples()
    } == truth
    assert consensus(ground, dwell).set_index("question_id").samples.to_dict() == approx(samples)
