"""Fixations with no clock and no screen land where they were on their pictures."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image

from gaze_platform.cli import main
from gaze_platform.errors import GazeError
from gaze_platform.gaze.filtering import filter_session
from gaze_platform.notebook.fixations import as_session, checked_fixations
from gaze_platform.recordings.formats.fixation_table import check_frame
from gaze_platform.recordings.importing.study_files import write_settings
from gaze_platform.settings import load_settings
from gaze_platform.settings.method import Method
from gaze_platform.settings.stimuli import Grid
from gaze_platform.stimuli.questions import read_questions, study_questions
from gaze_platform.stimuli.regions import grid_cells
from tests.support import shared
from tests.support.exports import coco_search18, imported, pro_lab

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
    assert kept(sessions["p/import1"]) == [[1, 0.25, 0.1, 250], [2, 0.5, 0.1, 500]]


def test_trials_follow_their_numbers_and_keep_their_answers(study):
    rows = "p,a,300,30,300,10,\np,b,50,60,200,9,\np,a,100,30,100,2,no\np,a,200,30,400,10,yes\n"
    session = load(with_questions(study), HEADER[:-1] + ",trial,answer\n" + rows)[1]["p/import1"]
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
        ("p,a,10,10,250\n,a,10,10,250\n", "line 3: subject is empty"),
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
    assert kept(load(root, rows, images=study / "images")[1]["p/import1"]) == [[1, 0.25, 0.75, 250]]
    stimuli = load_settings(root).stimuli
    assert [path.name for path in stimuli.images.iterdir()] == ["43.png"]
    assert stimuli.images == root / "images"
    assert study_questions(stimuli).image_id.tolist() == ["43"]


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
    assert "imported-questions.csv. Name it as stimuli.questions" in outcome.notes[1]


def test_fixations_off_the_picture_are_counted(study):
    outcome = load(with_questions(study), HEADER + "p,a,400,30,250\np,a,399.9,30,250\n")[0]
    assert outcome.notes[0].endswith("off the picture, so not scored: 1 fixation.")


@pytest.mark.real_data
def test_real_coco_search18_scanpaths_end_on_their_target(tmp_path):
    folder = shared("coco-search18")
    outcome, sessions = imported(tmp_path, *folder.glob("*.json"), images=folder / "images")
    assert "left out 4,007 trials of 401 questions" in outcome.notes[1]
    last = np.median([kept(session)[-1][1:3] for session in sessions.values()], axis=0)
    # The plant's box, in the 640 x 480 picture.
    assert 423 < last[0] * 640 < 473 and 171 < last[1] * 480 < 253


def test_free_viewing_needs_no_flag_and_other_columns_stay_with_their_trials(study):
    rows = "subject,image_id,x,y,duration_ms,age,pupil\n"
    rows += "a,43.png,50,450,250,young,1\na,43.png,0,0,90,,2\nb,43.png,50,150,250,old,3\n"
    outcome, sessions = load(study, rows)
    assert kept(sessions["a/data"]) == [[1, 0.25, 0.75, 250]]
    assert outcome.notes[0].endswith("the columns that differ within a trial: pupil.")
    assert outcome.notes[1].endswith("with no position, so not scored: 1 fixation.")
    trials = pd.read_csv(study / "recordings" / "b" / "data.trials.csv", dtype=str)
    assert (trials.age[0], "pupil" in trials) == ("old", False)
    assert (trials.question_id[0], load_settings(study).stimuli.free_viewing) == ("43", True)
    with pytest.raises(GazeError, match=r"has questions, and .* is a study of free viewing"):
        load(study, coco_search18(), "a.json")


def test_in_free_viewing_an_export_that_names_its_pictures_needs_no_table(study):
    (study / "study.toml").write_text('[stimuli]\nimages = "images"\n', encoding="utf-8")
    (session,) = load(study, pro_lab().replace("cat.jpg", "43.png"))[1].values()
    assert session.trials[["question_id", "start_s"]].to_numpy().tolist() == [["43", 0.5]]


def test_a_study_with_regions_and_no_pictures_lists_its_images_as_questions(tmp_path):
    settings = '[stimuli]\nquestions = "q.csv"\nregions = "r.csv"\n'
    regions = "image_id,x1,y1,x2,y2,image_width,image_height\ncat,0,0,9,9,200,600\n"
    (tmp_path / "s").mkdir()
    for name, content in {"study.toml": settings, "r.csv": regions}.items():
        (tmp_path / "s" / name).write_text(content, encoding="utf-8")
    session = load(tmp_path / "s", HEADER + "p,cat,50,450,250\n")[1]["p/import1"]
    assert kept(session) == [[1, 0.25, 0.75, 250]]
    assert read_questions(tmp_path / "s" / "q.csv").image_id.tolist() == ["cat"]


@pytest.mark.parametrize(
    "rows",
    [
        "subject,image_id,x,y,duration_ms\nb,43,50,450,250\nb,43,-1,-1,80\na,42,100,30,300\n",
        "Participant,image_id,x,y,duration_s\nb,43,.25,.75,.25\nb,43,,,.08\na,42,.25,.1,.3\n",
        "subject,question_id,image_id,x_px,y_px,duration_ms,trial\n"
        "b,q,43,50,450,250,1\nb,q,43,0,0,80,1\na,r,42,100,30,300,1\n",
    ],
)
def test_an_import_and_a_notebook_read_a_table_alike(study, rows):
    sessions = load(study, rows)[1]
    assert [kept(session) for session in sessions.values()] == [
        [[1, 0.25, 0.1, 300]],
        [[1, 0.25, 0.75, 250]],
    ]
    fixations = checked_fixations(pd.read_csv(study.parent / "data.csv"))
    sizes = {"42": (400, 300), "43": (200, 600)}
    pairs = zip(fixations.question_id, fixations.image_id, strict=True)
    regions = {question: grid_cells(*sizes[image], Grid(1, 1)) for question, image in pairs}
    assert kept(as_session(fixations, regions)) == [[1, 0.25, 0.1, 300], [2, 0.25, 0.75, 250]]


@pytest.mark.parametrize("name", ["FixationIndex", "start_s", "onset_ms", "CURRENT_FIX_START"])
def test_a_column_of_onsets_or_numbers_orders_a_trials_fixations(study, name):
    rows = f"subject,image_id,x,y,duration_ms,{name}\np,43,9,9,300,10\np,43,9,9,200,9\n"
    assert load(study, rows)[1]["p/import1"].samples.duration_ms.tolist() == [200, 300]
    assert checked_fixations(pd.read_csv(study.parent / "data.csv")).duration_ms.tolist() == [
        200,
        300,
    ]


def test_a_question_on_another_picture_than_the_studys_is_refused(study):
    with pytest.raises(GazeError, match=r"question a on image 43, and .* on 42"):
        load(with_questions(study), HEADER[:-1] + ",image_id\np,a,9,9,100,43\n")


def test_pictures_of_another_size_than_the_fixations_frame_are_refused():
    shown, spread = pd.Series(np.repeat(list("abcdef"), 40)), pd.Series(np.linspace(0, 0.9, 240))
    check_frame(Path("t"), spread, spread, shown)
    with pytest.raises(GazeError, match="reach only 45% of the way"):
        check_frame(Path("t"), spread / 2, spread / 2, shown)
    with pytest.raises(GazeError, match="off the picture for f"):
        check_frame(Path("t"), spread.mask(shown == "f", 1.5), spread, shown)


def test_another_picture_of_the_same_name_is_refused_or_kept_aside(study, tmp_path):
    (tmp_path / "small").mkdir()
    Image.new("RGB", (100, 600)).save(tmp_path / "small" / "43.jpg")
    rows = "subject,image_id,x,y,duration_ms\np,43,50,450,250\n"
    with pytest.raises(GazeError, match=r"another picture of that name.*--replace"):
        load(study, rows, images=tmp_path / "small")
    session = load(study, rows, images=tmp_path / "small", replace=True)[1]["p/import1"]
    assert kept(session) == [[1, 0.5, 0.75, 250]]
    assert [path.name for path in study.glob("images/43*")] == ["43.jpg"]
    assert (study / "replaced" / "1" / "images" / "43.png").exists()


def test_the_citation_is_added_and_the_users_settings_stay(study):
    before = (study / "study.toml").read_text(encoding="utf-8")
    load(study, coco_search18(), "a.json")
    after = (study / "study.toml").read_text(encoding="utf-8").splitlines()
    assert after.pop(after.index("[stimuli]") + 1).startswith('citation = "COCO-Search18: Chen')
    assert after == before.splitlines()


@pytest.mark.parametrize(
    "settings",
    [
        'stimuli = { questions = "questions.csv", images = "images" }  # mine\n',
        'stimuli.questions = "questions.csv"\nformat = 1\nstimuli.images = "images"  # mine\n',
        'stimuli.questions = "questions.csv"\nstimuli.images = "images"  # mine\nformat = 1\n',
        '[stimuli]  # mine\r\nquestions = "questions.csv"\r\nimages = "images"',
    ],
)
def test_any_way_of_writing_the_settings_can_be_added_to(tmp_path, settings):
    (tmp_path / "study.toml").write_bytes(settings.encode())
    write_settings(tmp_path, True, ['A "paper".'], ["task"])
    found = load_settings(tmp_path)
    assert (found.stimuli.citation, found.groups.by) == ('A "paper".', ["task"])
    assert (found.stimuli.free_viewing, found.stimuli.images.name) == (True, "images")
    assert "# mine" in (tmp_path / "study.toml").read_text("utf-8")


def test_the_first_pictures_are_counted_by_id_and_over_all_files(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for name in ("p2", "p9", "p10", "p1"):
        Image.new("RGB", (40, 30)).save(photos / f"{name}.png")
    files = {"a": ["p10", "p9", "p2"], "b": ["p1", "p9"], "c": ["p10"]}
    for subject, shown in files.items():
        rows = "".join(f"{subject},{name},20,20,250\n" for name in shown)
        (tmp_path / f"{subject}.csv").write_text(HEADER + rows, encoding="utf-8")
    outcome, sessions = imported(tmp_path / "s", *tmp_path.glob("*.csv"), images=photos, first=2)
    assert [own.trials.question_id.tolist() for own in sessions.values()] == [["p9", "p2"], ["p9"]]
    assert sorted(path.stem for path in (tmp_path / "s/images").iterdir()) == ["p2", "p9"]
    assert "took 2 of 3 pictures" in outcome.notes[0]
