"""Every check passes on good data, and fails on the fault that it is for, naming the culprit."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest

from expectations.validation import validate
from gaze_platform.quality.advice import ADVICE
from gaze_platform.quality.advice import FAULTS as SENTENCES
from gaze_platform.quality.suites import SUITES
from gaze_platform.settings.checks import Checks
from tests.support.small_study import LOOKS, QUESTIONS, contents

ELSEWHERE = {q: tuple({0, 1, 2, 3} - set(regions)) for q, regions in LOOKS.items()}
STEP = {"gaze": "gaze_checks", "agreement": "agreement_checks", "models": "model_checks"}
GROUP = {c.name: group for group, suites in SUITES.items() for s in suites for c in s.checks}
del GROUP["alignment"]  # which needs more images, and has tests of its own
del GROUP["attention_sinks"]  # which needs a network, and is tested with those


def gaze_of_c(change):
    return lambda study: study.record("c", change=change)


def calibration(**figures):
    content = json.dumps({"calibration": figures})
    return lambda study: (study.root / "recordings" / "c.session.json").write_text(
        content, encoding="utf-8"
    )


def no_common_region(study):
    for region, subject in enumerate("abc"):
        study.record(subject, LOOKS | {"q2": (region, region)})


def contrarian(study):
    study.record("c", ELSEWHERE)


#: The fault, the target that it spoils, the figure by arithmetic, and what the detail names.
FAULTS = {
    "session_readable": (gaze_of_c(lambda g: g.drop(columns="x_px")), "c", 0, "x_px"),
    "kept_samples": (
        gaze_of_c(lambda g: g.assign(x_px=g.x_px.where((g.index >= 200) | (g.index % 100 < 10)))),
        "c",
        2 / 6,
        "trial 1, 2",
    ),
    # Half of each trial has no rows at all: 500 ms of the 990 that elapsed are left.
    "signal_lost": (gaze_of_c(lambda g: g[(g.index + 25) % 100 < 50]), "c", 1 - 500 / 990, ""),
    "on_image": (
        gaze_of_c(lambda g: g.assign(y_px=np.where(g.index % 100 < 80, 9, 730))),
        "c",
        0.2,
        "",
    ),
    "steady_rate": (gaze_of_c(lambda g: g[g.index % 4 != 1]), "c", 25 / 74, ""),
    "frozen_position": (gaze_of_c(lambda g: g.assign(x_px=300, y_px=700)), "c", 6000, ""),
    "calibration_accuracy_deg": (calibration(accuracy_deg=3, precision_deg=0.1), "c", 3, ""),
    "calibration_precision_deg": (calibration(accuracy_deg=1, precision_deg=2), "c", 2, ""),
    "calibration_accuracy_px": (calibration(accuracy_px=200), "c", 200, ""),
    "calibration_precision_px": (calibration(precision_px=90), "c", 90, ""),
    "calibration_targets": (calibration(accuracy_deg=0.4, targets_missed=4), "c", 4, ""),
    "subject_agreement": (contrarian, "c", 0, "6 questions"),
    "subject_kappa": (contrarian, "c", -1, "6 questions"),
    "pair_agreement": (contrarian, "a and c, b and c", 0, "6 questions"),
    "pair_kappa": (contrarian, "a and c, b and c", -1, "6 questions"),
    "enough_subjects": (
        lambda study: study.record("c", {q: LOOKS[q] for q in QUESTIONS[:4]}),
        "study",
        2 / 6,
        "question q4, q5",
    ),
    "empty_ground_truth": (no_common_region, "study", 1 / 6, "question q2"),
    "model_weights": (lambda study: study.plant(LOOKS, -1), "planted", 0, "negative"),
    "flat_attention": (
        lambda study: study.plant(dict.fromkeys(QUESTIONS, range(4))),
        "planted",
        1,
        "q0, q1",
    ),
    "model_coverage": (
        lambda study: study.plant({q: LOOKS[q] for q in QUESTIONS[1:]}),
        "planted",
        5 / 6,
        "question q0",
    ),
    "follows_question": (
        lambda study: study.plant(dict.fromkeys(QUESTIONS, (0, 1))),
        "planted",
        1,
        "image i0, i1, i2",
    ),
}


def test_good_data_passes_every_check_and_a_limit_changes_no_number(small):
    small.run("quality_report")
    checks = small.result("checks")
    assert checks.passed.all()
    assert set(checks.check) == {name for name in GROUP if not name.startswith("calibration")}
    before = contents(small.root / "results")
    small.configure("[checks]\nmin_subjects = 4")
    warnings = small.run("quality_report").store.metadata("agreement_checks")["warnings"]
    assert warnings == [f"Check enough_subjects fails for question {', '.join(QUESTIONS)}."]
    assert small.result("checks").query("not passed").check.tolist() == ["enough_subjects"]
    after = contents(small.root / "results")
    assert {name for name in after if after[name] != before[name]} - {".written.json"} == {
        "checks.csv",
        "quality.html",
    }


@pytest.mark.parametrize("name", GROUP)
def test_a_check_fails_on_its_fault(small, name):
    spoil, targets, observed, detail = FAULTS[name]
    spoil(small)
    step = STEP[GROUP[name]]
    rows = small.run(step).store.tables(step)["checks"]
    failed = rows[(rows.check == name) & ~rows.passed]
    assert ", ".join(failed.target) == targets
    assert failed.observed.tolist() == pytest.approx([observed] * len(failed))
    assert all(detail in text for text in failed.detail)


def test_an_excluded_session_is_not_judged(small):
    small.record("c", change=lambda gaze: gaze.assign(x_px=300, y_px=700))
    small.write("exclusions.csv", [("c", "frozen")], "session reason")
    rows = small.run("gaze_checks").store.tables("gaze_checks")["checks"]
    assert set(rows.target) == {"a", "b"}


def test_a_figure_that_must_be_there_fails_when_empty():
    names = ["valid", "flat_questions", "coverage", "similarity", "sinks"]
    figures = pd.DataFrame({"target": ["m"], **dict.fromkeys(names, np.nan)})
    rows, _ = validate("models", {"models": figures, "inputs": figures[:0]}, Checks())
    assert rows[["check", "passed"]].to_numpy().tolist() == [["model_weights", False]]


def test_the_page_says_what_to_do_and_its_line_excludes_the_session(small):
    assert ADVICE.keys() == {*GROUP, "alignment", "attention_sinks"}
    own = [
        c
        for suites in SUITES.values()
        for s in suites
        for c in s.checks
        if s.about in ("session", "subject")
    ]
    assert SENTENCES.keys() == {check.name for check in own} - {"session_readable"}
    small.record("d, & co/1", change=lambda g: g[g.index % 4 != 1])
    small.run("quality_report")
    page = (small.root / "results" / "quality.html").read_text(encoding="utf-8")
    assert ADVICE["steady_rate"] in html.unescape(page)
    (line,) = set(re.findall(r'<code class="exclusion">([^<]*)</code>', page))
    text = f"session,question_id,reason\n{html.unescape(line)}\n"
    (small.root / "exclusions.csv").write_text(text, encoding="utf-8")
    small.run("session_quality")
    unused = small.result("trials").query("not used")
    assert unused.reason.tolist() == ["excluded: fails steady_rate"] * 6
