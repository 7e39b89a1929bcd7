"""The demo's scenes, questions and subjects are what they claim to be."""

import re

import numpy as np
import pytest

from gaze_platform.demo.painting import paint
from gaze_platform.demo.questions import ask
from gaze_platform.demo.scenes import COLOURS, KINDS, Scene, make_scene
from gaze_platform.demo.subjects import SUBJECTS, simulate_session


@pytest.fixture(scope="module")
def questions():
    rng = np.random.default_rng(0)
    return [q for number in range(100) for q in ask(make_scene(str(number), rng), rng)]


def commonest(question):
    return max(question.answers, key=question.answers.count)


def test_the_usual_answer_is_true_of_the_scene(questions):
    for question in questions:
        kind = re.search("|".join(KINDS), question.text)[0]
        named = [colour for colour in COLOURS if f" {colour} " in question.text]
        things = [thing for thing in question.scene.things if thing.kind == kind]
        colours = [thing.colour for thing in things if not named or thing.colour in named]
        truth = {
            "yes/no": {"yes" if colours else "no"},
            "number": {str(len(things))},
            "other": set(colours),
        }
        assert len(question.answers) == 10
        assert {commonest(question)} == truth[question.answer_type], question.text
        assert list(question.targets) == things


def test_the_types_are_balanced_and_so_are_yes_and_no(questions):
    types = [question.answer_type for question in questions]
    assert min(map(types.count, ("yes/no", "number", "other"))) > len(types) / 4
    said = [commonest(question) for question in questions]
    assert said.count("yes") / types.count("yes/no") == pytest.approx(0.5, abs=0.1)


def test_an_object_is_painted_inside_its_box_and_in_its_colour(questions):
    hues = {"red": (224, 57, 62), "yellow": (255, 217, 46), "blue": (47, 111, 219)}
    things = {(t.kind, t.colour): t for q in questions for t in q.scene.objects if t.colour in hues}
    assert len(things) == 3 * len(KINDS)

    def pixels(*things):
        return np.asarray(paint(Scene("1", things), np.random.default_rng(0)))

    for thing in things.values():
        (x1, y1, x2, y2), picture = thing.box, pixels(thing)
        changed = picture != pixels()
        assert changed[y1:y2, x1:x2].sum() == changed.sum()
        assert (picture[y1:y2, x1:x2] == hues[thing.colour]).all(axis=2).mean() > 0.05


@pytest.mark.parametrize("subject", SUBJECTS, ids=lambda subject: subject.name)
def test_a_subject_reads_blinks_jumps_and_finds_the_objects(questions, subject):
    shown = [question for question in questions if question.targets][:50]
    trials, gaze = simulate_session(subject, shown, np.random.default_rng(0))
    assert 1 / gaze.time_s.diff().median() == pytest.approx(90, abs=0.1)
    assert 0.01 < gaze.x_px.isna().mean() < 0.1
    steps = np.hypot(gaze.x_px.diff(), gaze.y_px.diff())
    assert steps.median() < 6
    assert 0.05 < (steps > 30).mean() < 0.2

    reading, on_target = [], []
    for trial, question in zip(trials.itertuples(), shown, strict=True):
        samples = gaze[gaze.time_s.between(trial.start_s, trial.end_s)]
        top = trial.screen_height_px - trial.image_bottom_px - trial.image_height_px
        x = (samples.x_px - trial.image_left_px) * 640 / trial.image_width_px
        y = (samples.y_px - top) * 480 / trial.image_height_px
        boxes = (thing.box for thing in question.targets)
        reading.append((y < 0).mean())
        on_target.append(sum((x.between(a, c) & y.between(b, d)).mean() for a, b, c, d in boxes))
    assert min(reading) > 0.03
    assert 0.3 < np.mean(on_target) < 0.6
