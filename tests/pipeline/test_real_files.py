"""Pictures, questions, boxes and maps as researchers have them, through an import and a run."""

import json
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.io import savemat

from gaze_platform import evaluate, grid_regions
from gaze_platform.errors import GazeError
from gaze_platform.io.image_files import ImageFiles
from gaze_platform.io.notes import collected_notes
from gaze_platform.stimuli.annotations import read_annotations
from gaze_platform.stimuli.images import open_image
from gaze_platform.stimuli.questions import read_questions
from tests.support import DATA
from tests.support.small_study import gaze_here, run_steps

HALL = [[180, 180, 300, 300], [20, 180, 140, 300], [180, 340, 300, 460]]


@pytest.fixture
def case(tmp_path, monkeypatch):
    def case(name, fixations="fixations.csv"):
        """The case's study, after its import and with its models."""
        monkeypatch.chdir(folder := shutil.copytree(DATA / "cases" / name, tmp_path / name))
        images = [] if (folder / "study").exists() else ["--images", "images"]
        assert gaze_here("import", "study", fixations, *images).exit_code == 0
        if (models := folder / "models.toml").exists():
            change(folder / "study", "format = 1", "format = 1", models.read_text("utf-8"))
        return folder / "study"

    return case


def change(study, old, new, more=""):
    text = (study / "study.toml").read_text("utf-8")
    assert old in text
    (study / "study.toml").write_text(text.replace(old, new, 1) + more, encoding="utf-8")


def regions_of(study, source):
    (study / "study.toml").write_text(
        f'[stimuli]\nimages = "images"\nregions = "../{source}"\n', encoding="utf-8"
    )
    found = run_steps(study, "image_regions").store.tables("image_regions")
    return found["regions"], found.metadata


def boxes(regions, image_id="hall"):
    return regions[regions.image_id == image_id][["x1", "y1", "x2", "y2"]].to_numpy().tolist()


def write_voc(folder, rows):
    folder.mkdir()
    for name, own in rows.groupby("filename"):
        objects = "".join(
            f"<object><name>{row['class']}</name><bndbox>"
            + "".join(f"<{c}>{row[c]}</{c}>" for c in ("xmin", "ymin", "xmax", "ymax"))
            + "</bndbox><part><bndbox><xmin>1</xmin></bndbox></part></object>"
            for row in own.to_dict("records")
        )
        size = "<size><width>0</width><height>0</height></size>"
        text = f'<?xml version="1.0" encoding="utf-8"?><annotation>{size}{objects}</annotation>'
        (folder / name).with_suffix(".xml").write_text(text, encoding="utf-8")


@pytest.mark.parametrize("source", ["file-names.csv", "xmin.csv", "coco.json", "labelme", "voc"])
def test_boxes_as_annotation_tools_write_them(case, source):
    study = case("annotation-files")
    write_voc(study.parent / "voc", pd.read_csv("xmin.csv"))
    regions, said = regions_of(study, source)
    assert (boxes(regions), len(boxes(regions, "yard"))) == (HALL, 3)
    assert regions.label.tolist() == ["lamp", "door", "sign"] * 2
    assert (set(regions.image_width), said["faults"], said.get("warnings")) == ({640}, [], None)


def test_labelmes_other_shapes_and_a_change_to_one_file(case):
    study = case("annotation-files")
    regions_of(study, "labelme")
    drawn = {
        "rectangle": [[90, 80], [10, 20]],
        "polygon": [[5, 50], [60, 10], [30, 70]],
        "point": [[7, 7]],
        "circle": [[100, 100], [130, 140]],
    }
    shapes = [{"label": kind, "shape_type": kind, "points": own} for kind, own in drawn.items()]
    (path := study.parent / "labelme" / "hall.json").write_text(
        json.dumps({"shapes": shapes}), "utf-8"
    )
    regions, said = regions_of(study, "labelme")
    assert boxes(regions) == [[10, 20, 90, 80], [5, 10, 60, 70], [50, 50, 150, 150]]
    assert "left out the point" in said["warnings"][0] and "bounding box" in said["warnings"][1]
    assert read_annotations(path).outline[:2].tolist() == [None, [[5, 50, 60, 10, 30, 70]]]


def test_a_box_whose_id_is_in_another_case_keeps_its_number(case):
    study = case("region-row-in-another-case")
    assert boxes(regions_of(study, "boxes.csv")[0]) == HALL
    run = run_steps(study, "ground_truth").store.tables("ground_truth")
    lamp = run["ground_truth"].query("question_id == 'hall' and region == 0")
    assert lamp.relevance.tolist() == [0.75]


def test_no_row_or_column_of_the_regions_goes_unused_in_silence(case):
    study = case("region-row-in-another-case")
    rows = pd.read_csv("boxes.csv")
    rows.replace("Hall", "hal").assign(score=1).to_csv("boxes.csv")
    columns, images = regions_of(study, "boxes.csv")[1]["warnings"]
    assert columns == "boxes.csv: columns that are not used: score."
    assert images.endswith("not used: 'hal'. Is 'hal' meant to be 'hall'?")
    rows.assign(question_id=["q1", "q1", "q2", *["q3"] * 3]).to_csv("boxes.csv")
    regions, said = regions_of(study, "boxes.csv")
    assert set(regions.image_id) == {"yard"} and "question_id q1, q2" in said["faults"][0]


def test_ids_that_differ_only_in_case_or_folder_stay_apart_where_both_exist(tmp_path):
    rows = [("p", key, key, 10, 10, 300) for key in "aA"]
    fixations = pd.DataFrame(
        rows, columns=["subject", "question_id", "image_id", "x", "y", "duration_ms"]
    )
    regions = grid_regions(fixations.assign(image_width=40, image_height=30), 1, 2)
    weights = pd.DataFrame({"question_id": ["a", "A"], "region": 0, "weight": 1})
    with pytest.warns(UserWarning):
        assert len(evaluate(fixations, regions, {"m": weights})["attention"]) == 4
    for name in ("train/1.png", "val/1.png", "val/2.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name, encoding="utf-8")
    found = [ImageFiles(tmp_path).find(key) for key in ("coco/val/1.jpg", "train/2.png")]
    assert found == [tmp_path / "val" / "1.png", None]


@pytest.mark.parametrize("name", ["list.json", "lines.jsonl", "questions.csv"])
def test_questions_keep_their_answers(case, name):
    change(study := case("questions-as-json"), "list.json", name)
    scores = run_steps(study, "metric_tables").store.tables("metric_tables")["question_scores"]
    found = scores[["question_id", "answer_type", "correct"]].to_numpy().tolist()
    assert found == [["q1", "yes/no", True], ["q2", "number", False]]


ASKED = {"question_id": 7, "image_id": "a.jpg", "question": "Red?"}


@pytest.mark.parametrize(
    ("content", "answers", "told"),
    [
        ({"question_id": 7, "image": "a.jpg", "text": "Red?", "label": "no"}, ["no"], "label as"),
        (
            {
                "data": [
                    {"questionId": 7, "image": "a.jpg", "question": "Red?", "answers": ["x", 2.5]}
                ]
            },
            ["x", "2.5"],
            "",
        ),
        ([ASKED | {"answers": [{"answer": "no"}], "answer": "x"}], ["no"], "not used: answer."),
        ([ASKED | {"answer": True, "choices": ["a"]}], ["yes"], "not used: choices."),
        ({"7": {"imagename": "a.jpg", "question": "Red?", "answer": None}}, [], ""),
        (pd.DataFrame([ASKED | {"answer": 0}]).to_dict(), ["0"], ""),
    ],
)
def test_questions_as_benchmarks_publish_them(tmp_path, content, answers, told):
    (tmp_path / "q.json").write_text(json.dumps(content), encoding="utf-8")
    with collected_notes() as notes:
        (row,) = read_questions(tmp_path / "q.json").to_numpy().tolist()
    assert row == ["7", "a.jpg", "Red?", "", answers]
    assert told in notes[-1] if told else not notes


def test_a_further_key_can_be_grouped_by_and_a_broken_line_is_named(tmp_path):
    lines = [json.dumps(ASKED | {"level": "2\ud83d"}), "", json.dumps(ASKED | {"question_id": 8})]
    (tmp_path / "q.jsonl").write_text("\r\n".join(lines), encoding="utf-8-sig")
    assert read_questions(tmp_path / "q.jsonl").level.tolist() == ["2?", ""]
    (tmp_path / "q.jsonl").write_text("\n".join(lines)[:-3], encoding="utf-8")
    with pytest.raises(GazeError, match=r"line 3, column .*not valid JSON"):
        read_questions(tmp_path / "q.jsonl")


def test_deep_grey_pictures_keep_their_range(tmp_path):
    for path in (DATA / "cases" / "deep-pictures-go-black" / "images").iterdir():
        assert open_image(path).getextrema()[0] == (0, 255), path.name
    for values, expected in [
        (np.uint16([0, 512, 1023]), [0, 128, 255]),
        (np.uint16([0, 1024, 2048]), [0, 64, 128]),  # a dim picture of 12 bits
        (np.int32([-1000, 0, 3000]), [0, 64, 255]),
        (np.int32([0, 2**29, 2**31 - 1]), [0, 64, 255]),
        (np.float32([np.nan, 0.6, 2.4]), [0, 64, 255]),
        (np.float32([0, 0, 0]), [0, 0, 0]),
    ]:
        Image.fromarray(values[None]).save(tmp_path / "deep.tif")
        assert np.asarray(open_image(tmp_path / "deep.tif"))[0, :, 0].tolist() == expected


def attention_of(study):
    parts = run_steps(study, "attention").store.split("attention").parts
    return {name: own.fault or own["attention"].weight.tolist() for name, own in parts.items()}


def save_matlab_7_3(path, cells):
    with h5py.File(path, "w") as file:
        file["map"] = cells.T


def save_tensor(path, cells):
    import torch

    torch.save(torch.tensor(cells)[None], path)


SAVERS = {
    "{}.PNG": lambda path, cells: Image.fromarray(cells).save(path),
    "COCO_val2014_0000000000{}.jpg.npy": np.save,
    "{}.jpg.png": lambda path, cells: Image.fromarray(cells).convert("RGB").save(path),
    "{}.npz": lambda path, cells: np.savez(path, map=cells, layer=3),
    "{}.mat": lambda path, cells: savemat(path, {"map": cells}),
    "0000000000{}.mat": save_matlab_7_3,
}


@pytest.mark.parametrize(
    "savers", [SAVERS, pytest.param({"{}.pt": save_tensor}, marks=pytest.mark.torch)]
)
def test_maps_are_found_in_any_format_and_under_their_pictures_names(case, savers):
    study = case("maps-not-found")
    for number, (name, save) in enumerate(savers.items()):
        (folder := study / f"m{number}").mkdir()
        change(study, "", "", f'\n[models.m{number}]\nkind = "maps"\npath = "m{number}"\n')
        for path in (study.parent / "maps" / "png").iterdir():
            save(folder / name.format(path.stem), np.asarray(Image.open(path)))
    found = attention_of(study)
    assert len(found) == 3 + len(savers) and len(found["png"]) == 5 * 48
    for name, weights in found.items():
        assert weights == pytest.approx(found["png"], abs=0.01 * (name == "jpeg")), name


def test_a_model_none_of_whose_ids_match_is_rejected_with_both_lists(case):
    study = case("maps-not-found")
    for path in (study.parent / "maps" / "jpeg").iterdir():
        path.rename(path.with_stem(f"{path.stem}_saliency"))
    for name, ids in {"none": ["x"], "some": ["11", "x"]}.items():
        pd.DataFrame({"question_id": ids, "region": 0, "weight": 1}).to_csv(
            study / name, index=False
        )
        change(study, "", "", f'\n[models.{name}]\nkind = "table"\npath = "{name}"\n')
    found = attention_of(study)
    assert "It has: 11_saliency.jpg, 12_" in found["jpeg"] and "Looked for: 11, 12" in found["jpeg"]
    assert "none of the study's questions. It has 'x', and the study '11'" in found["none"]
    told = run_steps(study, "metric_tables").store.metadata("metric_tables")["warnings"]
    assert told == ["some: left out 1 row for questions that the study lacks: 'x'."]


def test_square_maps_of_oblong_pictures_need_their_frame(case):
    study = case("maps-not-found")
    for path in (study.parent / "maps" / "png").iterdir():
        Image.new("L", (6, 6), 9).save(path)
    assert 'Say how the model saw it: frame = "stretch"' in attention_of(study)["png"]
    change(study, 'maps/png"', 'maps/png"\nframe = "center-crop"')
    assert attention_of(study)["png"][:8] == pytest.approx([0, *[1 / 36] * 6, 0], abs=0.001)


@pytest.mark.parametrize(
    ("who", "moved", "target"),
    [
        ("everyone", (0, 0), None),
        ("everyone", (133, 0), "gaze"),
        ("everyone", (112, 84), "gaze"),
        ("everyone", (0, -70), "gaze"),
        ("everyone, on blank pictures", (112, 84), "good"),
        ("p2", (133, 0), "p2"),
        ("p2", (0, 45), None),  # as a tracker drifts
    ],
)
def test_gaze_that_is_offset_by_the_bars_around_a_picture(case, tmp_path, who, moved, target):
    rows = pd.read_csv(DATA / "cases" / "gaze-in-screen-pixels" / "on-picture.csv")
    rows.loc[(rows.subject == who) | (who != "p2"), ["x", "y"]] += np.array(moved)
    rows.to_csv(tmp_path / "moved.csv", index=False)
    study = case("gaze-in-screen-pixels", tmp_path / "moved.csv")
    for path in (study / "images").iterdir() if "blank" in who else ():
        Image.new("L", Image.open(path).size).save(path)
    found = run_steps(study, "alignment").store.tables("alignment")["alignment"].query("not scored")
    assert found[["target", "slip"]].to_numpy().tolist() == [[target, "offset"]] * bool(target)
    for message in found.message:
        for far, ways in zip(moved, [("to the right", "to the left"), ("down", "up")], strict=True):
            if far:
                said = message.partition(f" px {ways[far > 0]}")[0].split()[-1]
                assert float(said) == pytest.approx(abs(far), abs=10)


def test_a_run_tells_each_guessed_code_page(case):
    study = case("questions-as-json")
    change(study, "list.json", "questions.csv")
    trials = next(study.glob("recordings/p1/*.trials.csv"))
    for path in (study.parent / "questions.csv", study.parent / "weights.csv", trials):
        pd.read_csv(path).assign(remark="Größe").to_csv(path, index=False, encoding="cp1252")
    store = run_steps(study, "metric_tables").store
    for step in ("question_bank", "session_quality", "metric_tables"):
        assert "windows-1252, which gives 'Größe'" in store.metadata(step)["warnings"][0]
    assert "which gives 'Größe'" in gaze_here("inspect", trials).output
