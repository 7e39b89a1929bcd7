"""The quality page says what to do about each session, and stops saying so once it is done."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest

from gaze_platform.gaze.voting import GroundTruth
from gaze_platform.metrics import agreement
from gaze_platform.quality.figures import of_agreement
from gaze_platform.recordings import copies
from gaze_platform.recordings.info import SessionInfo
from gaze_platform.recordings.sessions import Session
from gaze_platform.settings.checks import Checks
from tests.support.small_study import LOOKS, QUESTIONS


def page(study, step="quality_draft"):
    study.run(step)
    return (study.root / "results" / "quality.html").read_text(encoding="utf-8")


def outcomes(study):
    """By session that is not simply kept, in the page's order: its outcome, and its words."""
    items = re.findall(
        r'<li><span class="pill \w+">([\w ]+)</span><span><strong>(.*?)</strong>(.*?)</li>',
        page(study),
        re.S,
    )
    return {key: (name, html.unescape(re.sub("<.*?>", "", text))) for name, key, text in items}


def names(study):
    return [(key, name) for key, (name, _) in outcomes(study).items()]


def lose(percent):
    return lambda gaze: gaze.assign(x_px=gaze.x_px.where(gaze.index % 100 >= percent))


def calibrate(study, key, error):
    info = json.dumps({"calibration": {"accuracy_deg": error}})
    (study.root / "recordings" / f"{key}.session.json").write_text(info, encoding="utf-8")


def exclude(study, key):
    """With the line that the page gives for it."""
    line = re.search(rf'<code class="exclusion">({key},[^<]*)', page(study))[1]
    text = f"session,question_id,reason\n{line}\n"
    (study.root / "exclusions.csv").write_text(text, encoding="utf-8")


def test_a_lost_session_comes_first_until_all_of_it_is_recorded_again(small):
    small.record("b", change=lose(35))
    small.record("z/1", change=lose(85))
    assert names(small) == [("z/1", "record again"), ("b", "look at")]
    assert "<h1>Record z again, and look at 1 other session.</h1>" in page(small)
    exclude(small, "b")
    small.record("z/2", {q: LOOKS[q] for q in QUESTIONS[:4]})
    assert names(small) == [("z/1", "record again"), ("b", "left out")]
    small.record("z/3", {q: LOOKS[q] for q in QUESTIONS[4:]})
    assert names(small) == [("z/1", "replaced"), ("b", "left out")]
    assert "replaced by z/2 and z/3" in outcomes(small)["z/1"][1]
    assert "<h1>Nobody has to be recorded again.</h1>" in page(small)
    assert small.run("gaze_checks").store.tables("gaze_checks")["checks"].passed.all()


@pytest.mark.parametrize(
    ("worse", "left"),
    [("d/1", [("d/1", "replaced")]), ("d/2", [("d/1", "look at"), ("d/2", "replaced")])],
)
def test_a_redo_that_is_not_used_is_never_simply_kept(small, worse, left):
    small.record("d/1")
    small.record("d/2")
    calibrate(small, "d/1", 1.7)
    assert names(small) == [("d/2", "look at"), ("d/1", "look at")]
    assert "Its calibration was off by 1.7°." in outcomes(small)["d/1"][1]
    exclude(small, worse)
    assert names(small) == left


def test_gaze_beside_the_pictures_and_unknown_questions_are_not_kept(small):
    small.record("d", change=lambda gaze: gaze.assign(y_px=gaze.y_px - 700))
    small.record("e", {f"other{n}": (0, 1) for n in range(6)})
    assert names(small) == [("d", "record again"), ("e", "look at")]
    assert "Move this session’s files out of recordings/" in outcomes(small)["d"][1]
    assert "6 of its 6 trials are of unknown questions" in outcomes(small)["e"][1]


def test_a_model_that_takes_no_question_raises_no_warning(small):
    (small.root / "maps").mkdir()
    for image in range(3):
        np.save(small.root / "maps" / f"i{image}.npy", np.eye(3, 4, image))
    maps = '[models.{}]\nkind = "maps"\npath = "maps"\n'
    small.configure(maps.format("plain") + maps.format("said") + 'by = "image"')
    assert "the questions or the models fails" in page(small, "quality_report")
    assert small.run("model_checks").store.metadata("model_checks")["warnings"] == []
    assert "said" not in set(small.result("checks").query("check == 'follows_question'").target)


def test_data_docs_name_the_checks_and_round(small):
    small.record("c", change=lambda gaze: gaze[gaze.index % 4 != 1])  # 25 of 74 are uneven
    small.run("data_docs")
    (path,) = (small.root / "results" / "data_docs").glob("gaze*sessions*.html")
    text = path.read_text(encoding="utf-8").partition("<main>")[2]
    assert "<h2>steady_rate</h2>" in text and "0.338" in text
    assert not re.search(r"\d\.\d{4}", text)


def looks_of(subjects):
    """All see two questions. Subject n looks at region n % 2, and at region 2."""
    rows = [(q, f"s{n:02}", r) for q in "ab" for n in range(subjects) for r in (n % 2, 2)]
    looks = pd.DataFrame(rows, columns=["question_id", "subject", "region"]).assign(looked=True)
    viewers = looks[["question_id", "subject"]].drop_duplicates()
    return GroundTruth(viewers, looks, looks[:0]), pd.Series({"a": 4, "b": 4})


def test_many_subjects_are_paired_within_even_groups(monkeypatch):
    whole = agreement.pair_agreement(*looks_of(25))
    monkeypatch.setattr(agreement, "MOST_PAIRED", 10)
    some = agreement.pair_agreement(*looks_of(25))
    assert (len(whole), len(some)) == (25 * 24 // 2, 9 * 8 // 2 + 2 * (8 * 7 // 2))
    assert len(some.merge(whole)) == len(some) and len({*some.subject, *some.other}) == 25


@pytest.mark.parametrize(
    ("usual", "given", "limit"), [(0.8, {}, 0.3), (0.4, {}, 0.1), (0.4, {"min_kappa": 0.5}, 0.5)]
)
def test_each_of_many_subjects_is_judged_once_and_against_the_others(usual, given, limit):
    ground, counts = looks_of(7)
    subjects = pd.DataFrame({"subject": ground.viewers.subject.unique(), "questions": 2})
    tables = {
        "agreement": subjects.assign(agreement=1.0, kappa=[0, *[usual] * 6]),
        "pair_agreement": agreement.pair_agreement(ground, counts),
        "viewers": ground.viewers,
        "ground_truth": ground.looks,
    }
    figures, limits = of_agreement(tables, pd.Series(["a", "b"]), Checks(**given))
    assert limits.min_kappa == limit
    # An even subject agrees wholly with three of the other six, and an odd one with two.
    assert figures["pairs"].agreement.tolist() == [0.5, 0] * 3 + [0.5]


@pytest.mark.parametrize("resting", [10, 250, 400])
def test_sessions_that_start_on_one_spot_are_not_compared_in_pairs(resting, monkeypatch):
    rng, sessions = np.random.default_rng(0), {}
    for n in range(30):
        x, y = np.where(np.arange(400) < resting, 500, rng.uniform(0, 999, (2, 400)))
        samples = pd.DataFrame({"time_s": np.arange(400) / 100, "x_px": x, "y_px": y})
        sessions[f"s{n}"] = Session(pd.DataFrame(), samples, False, SessionInfo())
    sessions["cut"] = Session(
        pd.DataFrame(), samples[:350].round(1).assign(time_s=samples.time_s), False, SessionInfo()
    )
    monkeypatch.setattr(copies, "_same_trials", lambda *_: True)
    read = set()
    sampled = {key: copies.sampled_positions(own.samples) for key, own in sessions.items()}
    found, _ = copies.find_copies(sampled, lambda key: read.add(key) or sessions[key])
    assert found == ({"cut": "s29"} if resting < 350 else {})
    assert read == {*found, *found.values()}
