"""Fixations with no clock and no screen land where they were on their pictures."""

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from gaze_platform.cli import main
from gaze_platform.errors import GazeError
from gaze_platform.gaze.filtering import filter_session
from gaze_platform.settings import load_settings
from gaze_platform.settings.method import Method
from gaze_platform.stimuli.questions import read_questions
from tests.support import shared
from tests.support.exports import coco_search18, imported

HEADER = "subject,question_id,x,y,duration_ms\n"


@pytest.fixture
def study(tmp_path):
    """A new study with a 400 x 300 picture, 42, and a 200 x 600 one, 43."""
    root = tmp_path / "study"
    assert CliRunner().invoke(main, ["init", str(root)]).exit_code == 0
    Image.new("RGB", (400, 300)).save(root / "images" / "COCO_val2014_000000000042.jpg")
    Image.new("RGB", (200, 600)).save(root / "images" / "43.png")
    return root


def load(study, content, name="data.csv", **flags):
    (study.parent / name).write_text(content, encoding="utf-8")
    return imported(study, study.parent / name, **flags)


def kept(session):
    """Each fixation that a run keeps: its trial, its place from 0 to 1, and its duration."""
    rows = filter_session(session, Method(), None).kept
    return rows[["trial", "x_rel", "y_rel", "duration_ms"]].round(9).to_numpy().tolist()


def with_questions(study, text="question_id,image_id,question\na,42,Who?\nb,43,What?\n"):
    (study / "questions.csv").write_text(text, encoding="utf-8")
    return study


@pytest.mark.parametrize(
    "positions",
    [("100,30", "50,450", "300,150", "4,3"), (".25,.1", ".25,.75", ".75,.5", ".01,.01")],
)
def test_pixels_and_fractions_give_the_same_fixations(study, positions):
    rows = "007,a,{},60\n007,b,{},0\n007,a,{},333.3\n7,a,{},200\n7,zz,1,1,90\n".format(*positions)
    outcome, sessions = load(with_questions(study), HEADER + rows)
    assert kept(sessions["007/data"]) == [
        [1, 0.25, 0.1, 60],
        [1, 0.75, 0.5, 333.3],
        [2, 0.25, 0.75, 0],
    ]
    assert kept(sessions["7/data"]) == [[1, 0.01, 0.01, 200]]
    assert sessions["7/data"].info.source == "fixation-table"
    assert "left out 1 trial of 1 question. The first reason: Question zz" in outcome.notes[0]


def test_other_names_seconds_and_a_second_viewing(study):
    rows = "who,item,fx,fy,len,trial\np,a,100,30,0.25,1\np,a,200,30,0.5,2\n"
    columns = {"subject": "who", "question_id": "item", "x": "fx", "y": "fy", "duration": "len"}
    sessions = load(with_questions(study), rows, hints={"columns": columns, "time_unit": "s"})[1]
    assert kept(sessions["p/data"]) == [[1, 0.25, 0.1, 250], [2, 0.5, 0.1, 500]]


def test_trials_follow_their_numbers_and_keep_their_answers(study):
    rows = "p,a,300,30,300,10,\np,b,50,60,200,9,\np,a,100,30,100,2,no\np,a,200,30,400,10,yes\n"
    session = load(with_questions(study), HEADER[:-1] + ",trial,answer\n" + rows)[1]["p/data"]
    assert [(row[0], row[3]) for row in kept(session)] == [(1, 100), (2, 200), (3, 300), (3, 400)]
    assert session.trials.question_id.tolist() == ["a", "b", "a"]
    assert session.trials.answer.tolist() == ["no", "", "yes"]
    with pytest.raises(GazeError, match="row 3: a second answer"):
        load(study, HEADER[:-1] + ",answer\nq,a,9,9,100,yes\nq,a,9,9,100,no\n")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("p,a,10,10,0.25\n", "typically last 0.25 ms.*--time-unit"),
        ("p,a,10,10,250\np,a,10,10,250\np,a,10,10,-1\n", "row 4: duration_ms is negative"),
        ("p,a,10,10,250\n,a,10,10,250\n", "line 3: the subject"),
        ("p,a,900,500,250\n" * 20, "20 of 20 fixations are off their pictures"),
        ("p,zz,10,10,250\n", "none of its 1 trial .* zz is not in"),
    ],
)
def test_tables_that_would_give_wrong_numbers(study, rows, message):
    with pytest.raises(GazeError, match=message):
        load(with_questions(study), HEADER + rows)
    assert not list((study / "recordings").iterdir())


def test_a_table_and_its_pictures_make_a_study(study, tmp_path):
    root, rows = tmp_path / "new", HEADER + "p,43,50,450,250\n"
    with pytest.raises(GazeError, match="--images FOLDER"):
        load(root, rows)
    assert kept(load(root, rows, images=study / "images")[1]["p/data"]) == [[1, 0.25, 0.75, 250]]
    stimuli = load_settings(root).stimuli
    assert stimuli.images == study / "images"
    assert read_questions(stimuli.questions).image_id.tolist() == ["43"]


def test_coco_search18_loses_its_first_fixation_and_its_black_margins(study):
    outcome, sessions = load(study, coco_search18(), "train.json")
    # The picture is 1400 x 1050 from x = 140.
    expected = [[1, 0.125, 1 / 3, 250], [1, 0.025, 1 / 30, 100]]
    np.testing.assert_allclose(kept(sessions["1/train"]), expected, atol=1e-8)
    assert [session.trials.answer[0] for session in sessions.values()] == ["yes", "no"]
    assert "imposed first fixation of each of 2" in outcome.notes[0]
    load(study, coco_search18(task="oven", condition="absent"), "absent.json")
    assert read_questions(study / "questions.csv").to_numpy().tolist() == [
        ["42-potted-plant", "42", "Is there a potted plant?", "yes/no", ["yes"]],
        ["42-oven", "42", "Is there an oven?", "yes/no", ["no"]],
    ]


def test_coco_search18s_own_pictures_fill_the_screen_and_are_in_a_folder_per_target(
    study, tmp_path
):
    for target in ("oven", "potted plant"):
        (tmp_path / "theirs" / target).mkdir(parents=True)
        Image.new("RGB", (1680, 1050)).save(tmp_path / "theirs" / target / "000000000042.jpg")
    sessions = load(tmp_path / "new", coco_search18(), "a.json", images=tmp_path / "theirs")[1]
    assert kept(sessions["1/a"])[0][1] == 315 / 1680


def test_a_users_own_questions_file_is_left_alone(study):
    before = (with_questions(study) / "questions.csv").read_bytes()
    outcome = load(study, coco_search18(), "a.json")[0]
    assert (study / "questions.csv").read_bytes() == before
    assert "imported-questions.csv. Name it as stimuli.questions" in outcome.notes[-1]


def test_fixations_off_the_picture_are_counted(study):
    outcome = load(with_questions(study), HEADER + "p,a,400,30,250\np,a,399.9,30,250\n")[0]
    assert outcome.notes[0].endswith("off the picture, so not scored: 1 fixation.")


def test_real_coco_search18_scanpaths_end_on_their_target(tmp_path):
    folder = shared("data", "coco-search18")
    outcome, sessions = imported(tmp_path, *folder.glob("*.json"), images=folder / "images")
    assert "left out 4,007 trials of 401 questions" in outcome.notes[1]
    last = np.median([kept(session)[-1][1:3] for session in sessions.values()], axis=0)
    # The plant's box, in the 640 x 480 picture.
    assert 423 < last[0] * 640 < 473 and 171 < last[1] * 480 < 253
