"""Questions and regions, in each form that a study may give them."""

import json

import pytest
from PIL import ExifTags, Image

from gaze_platform.errors import GazeError
from gaze_platform.settings.stimuli import Stimuli
from gaze_platform.stimuli.questions import read_questions
from gaze_platform.stimuli.regions import StimulusFiles


def write(path, content):
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def test_vqa_gqa_and_csv_give_the_same_questions(tmp_path):
    vqa = {"questions": [{"question_id": 7, "image_id": 42, "question": "Is it?"}]}
    answers = [{"question_id": 7, "answer_type": "yes/no", "answers": [{"answer": "no"}]}]
    gqa = {"7": {"imageId": "42", "question": "Is it?", "answer": "no"}}
    table = "question_id,image_id,question,answer_type,answer\n7,42,Is it?,yes/no,no\n"
    annotations = write(tmp_path / "a.json", {"annotations": answers})
    for questions in (
        read_questions(write(tmp_path / "vqa.json", vqa), annotations),
        read_questions(write(tmp_path / "gqa.json", gqa)),
        read_questions(write(tmp_path / "q.csv", table)),
    ):
        assert questions.to_numpy().tolist() == [["7", "42", "Is it?", "yes/no", ["no"]]]


def test_annotations_without_an_answer_type_leave_the_questions_own(tmp_path):
    table = write(tmp_path / "q.csv", "question_id,image_id,question,answer_type\n7,a,Is it?,other")
    annotations = write(tmp_path / "a.json", [{"question_id": 7, "answers": [{"answer": "no"}]}])
    assert read_questions(table, annotations).iloc[0, 3:].tolist() == ["other", ["no"]]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("q.json", '{"questions": [', "line 1, column 16"),
        ("q.json", {"questions": [{"question_id": 1}]}, "entry 1"),
        ("q.csv", "question_id,image_id,question\n1,a,x\n1,b,y\n", "question 1 is listed more"),
    ],
)
def test_bad_questions(tmp_path, name, content, words):
    with pytest.raises(GazeError, match=f"{name}.*{words}"):
        read_questions(write(tmp_path / name, content))


def stimuli(folder, regions):
    given = Stimuli(questions=folder / "unused", images=folder, regions=regions)
    return StimulusFiles(given, folder / "cache")


def test_a_grid_is_numbered_row_by_row_on_the_upright_picture(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (20, 60)).save(tmp_path / "COCO_val2014_000000000042.jpg", exif=exif)
    regions = stimuli(tmp_path, "grid:3x2").regions("42")
    assert (regions.width, regions.height) == (60, 20)
    assert regions.boxes[[1, 3]].tolist() == [[20, 0, 40, 10], [0, 10, 20, 20]]


@pytest.mark.parametrize(
    ("box", "words"),
    [
        ("50,50,20,20", "not a width and a height"),
        ("0.1,0.1,0.5,0.9", "from 0 to 1"),
        ("300,0,400,50", "outside the 200 × 100 image"),
    ],
)
def test_boxes_that_cannot_be_corners_in_pixels(tmp_path, box, words):
    Image.new("RGB", (200, 100)).save(tmp_path / "a.png")
    table = write(tmp_path / "boxes.csv", f"image_id,x1,y1,x2,y2\na,{box}\n")
    with pytest.raises(GazeError, match=f"boxes.csv, image a.*{words}"):
        stimuli(tmp_path, table).regions("a")
