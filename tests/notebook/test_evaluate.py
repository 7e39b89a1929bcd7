import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import gaze_platform
from gaze_platform import GazeError, grid_regions, read_results
from gaze_platform.steps import STEPS
from tests.support import REPOSITORY
from tests.support.judged_study import HEIGHT, WIDTH, evaluate, random_study
from tests.support.small_study import run_steps, tables_so_far

STUDY = random_study(2, images=5)
FIXATIONS, REGIONS, QUESTIONS = (STUDY[name] for name in ("fixations", "regions", "questions"))
BOXES, MAPS = STUDY["models"].values()
SAID = pd.DataFrame({"question_id": ["i0a", "i1a"], "answer": ["=1+1", "yes"], "confidence": 0.5})
METHOD = {"min_dwell_ms": 100, "attended": "top:2"}
SETTINGS = """\
stimuli = { questions = "questions.csv", regions = "regions.csv" }
method = { min_dwell_ms = 100, attended = "top:2" }
models.boxes = { kind = "table", path = "boxes.csv" }
models.maps = { kind = "maps", path = "maps", predictions = "said.csv" }
"""
NAMES = {"s0": "007", "s1": "7", "s2": "NA", "s3": "None"}


@pytest.fixture(scope="module")
def tables():
    fixations = FIXATIONS.assign(subject=FIXATIONS.subject.map(NAMES))
    return evaluate(STUDY, True, fixations=fixations, predictions={"maps": SAID}, method=METHOD)


def write_study(root):
    """The same data as files, with the picture drawn off centre at twice its size."""
    for folder in ("recordings", "maps"):
        (root / folder).mkdir()
    (root / "study.toml").write_text(SETTINGS, encoding="utf-8")
    files = {
        "questions": QUESTIONS.assign(question=QUESTIONS.question_id),
        "regions": REGIONS,
        "boxes": BOXES,
    }
    for subject, rows in FIXATIONS.groupby("subject"):
        rows = rows.assign(start_s=np.arange(len(rows)), x_px=300 + 2 * rows.x_px)
        rows = rows.assign(end_s=rows.start_s + rows.duration_ms / 1000, y_px=100 + 2 * rows.y_px)
        trials = rows.groupby(["question_id", "answer"]).agg({"start_s": "min", "end_s": "max"})
        files[f"recordings/{subject}.fixations"] = rows[["start_s", "end_s", "x_px", "y_px"]]
        files[f"recordings/{subject}.trials"] = trials.reset_index().assign(
            subject=NAMES[subject],
            image_left_px=300,
            image_top_px=100,
            image_width_px=2 * WIDTH,
            image_height_px=2 * HEIGHT,
            screen_width_px=1280,
            screen_height_px=720,
        )
    for name, rows in (files | {"said": SAID}).items():
        rows.to_csv(root / f"{name}.csv", index=False)
    for question, cells in MAPS.items():
        np.save(root / "maps" / f"{question}.npy", cells)


def test_it_gives_the_tables_of_a_run(tables, tmp_path):
    write_study(tmp_path)
    run_steps(tmp_path, *(name for name, step in STEPS.items() if step.results))
    written = tables_so_far(tmp_path)
    about_files = {"sessions", "models", "regions", "fixations", "step_distances"}
    of_networks = {"layer_bits", "head_correlations", "probe", "question_probe"}
    assert written.keys() - tables.keys() == about_files
    assert "=1+1" in set(written["question_scores"].answer)
    assert set(written["agreement"].subject) == set(NAMES.values())
    for name, table in tables.items():
        assert len(table) or name in of_networks or name.startswith(("area_", "group_")), name
        pair = [
            t.drop(columns=["session", "trial"], errors="ignore") for t in (table, written[name])
        ]
        if name == "checks":  # all the fixations are one session here
            pair = [t[~t.target.isin(["fixations", *NAMES])].reset_index(drop=True) for t in pair]
        pd.testing.assert_frame_equal(*pair, atol=1e-6, obj=name)

    (tmp_path / "results" / "verdict.csv").write_text("model;gain\n", encoding="utf-8")
    with pytest.raises(GazeError, match=r"verdict\.csv is not as it was written"):
        read_results(tmp_path)
    with pytest.raises(GazeError, match="holds no results"):
        read_results(tmp_path / "maps")


def test_the_order_and_the_form_of_the_input_change_nothing(tables):
    fixations = FIXATIONS.assign(
        subject=FIXATIONS.subject.map(NAMES).astype("category"), more=object()
    )
    given = {
        "fixations": fixations.sort_values("question_id", ascending=False, kind="stable").set_index(
            "subject"
        ),
        "regions": REGIONS.sort_values("image_id", ascending=False, kind="stable"),
        "questions": QUESTIONS[::-1].astype(object),
    }
    before = {name: rows.copy() for name, rows in given.items()}
    models = {"maps": {k: v[None].tolist() for k, v in MAPS.items()}, "boxes": BOXES[::-1]}
    found = evaluate(given, True, models=models, predictions={"maps": SAID}, method=METHOD)
    for name, table in tables.items():
        pd.testing.assert_frame_equal(found[name], table, rtol=1e-9, obj=name)
    assert all(given[name].equals(rows) for name, rows in before.items())


def test_repeats_lost_eyes_and_unknown_questions_are_counted():
    fixations = pd.DataFrame(
        [
            (7, 1, 2, 150, 10, 300),
            (7, 1, 1, 0, 1, 300),
            (7, 1, 1, 5, None, 300),
            (7, 1, 1, 200, 10, 300),
            (8, 1, 1, 99.9, 10, 9000),
            (8, 2, 2, 50, 10, 300),
        ],
        columns=["subject", "question_id", "trial", "x_px", "y_px", "duration_ms"],
    )
    images = pd.DataFrame({"image_id": [5.0], "image_width": 200, "image_height": 100})
    questions = pd.DataFrame({"question_id": "1", "image_id": "5", "answer": [*"bbbba"]})
    models = {name: {5: [[3, 1]]} for name in "ab"}
    said = {name: pd.DataFrame({"question_id": [1], "answer": name}) for name in models}
    with pytest.warns(UserWarning) as notes:
        found = gaze_platform.evaluate(
            fixations, grid_regions(images, 2, 1), models, questions=questions, predictions=said
        )
    assert "2 of 4 trials are not used" in str(notes[0].message)
    trials = found["trials"]
    assert trials[["lost", "off_image", "kept"]].to_numpy().tolist()[0] == [1, 1, 1]
    assert trials.reason.str.partition(":")[0].tolist() == ["", "repeat", "", "unknown question"]
    assert found["ground_truth"].to_numpy().tolist() == [["1", 0, 2, 2, 1.0]]
    assert found["attention"].weight.tolist() == [0.75, 0.25] * 2
    assert found["question_scores"].correct.tolist() == [False, True]


def test_it_says_what_a_run_says_of_all_that_is_left_out():
    """Only image i0 has a third subject, and the model has only i0 and i1."""
    kept = FIXATIONS.subject.isin(["s0", "s1"]) | FIXATIONS.question_id.str.startswith("i0")
    some = {key: cells for key, cells in MAPS.items() if key < "i2"}
    questions = QUESTIONS.assign(category=["near", "far"] * 5)
    with pytest.warns(UserWarning) as notes:
        found = gaze_platform.evaluate(FIXATIONS[kept], REGIONS, {"m": some}, questions=questions)
    text = " ".join(str(note.message) for note in notes)
    assert "enough_subjects fails for question i1a, i1b" in text
    assert "model_coverage fails for m" in text
    assert "not split by the column category" in text
    assert found["findings"].sentence[0].startswith("No verdict yet: no model has attention on 5")


def test_the_bits_are_split_by_columns_of_the_questions_and_of_the_fixations():
    given = {
        "questions": QUESTIONS.assign(Level=[1, 2] * 5),
        "fixations": FIXATIONS.assign(skill=np.where(FIXATIONS.subject < "s2", "high", "low")),
    }
    rows = evaluate(STUDY, True, models={}, groups=["level", "skill"], **given)["bits"]
    rows = rows.query("model == 'people' and beyond == 'position' and group in ('level', 'skill')")
    assert rows[["value", "questions", "subjects"]].to_numpy().tolist() == [
        ["1", 5, 4],
        ["2", 5, 4],
        ["high", 10, 2],
        ["low", 10, 2],
    ]


def test_no_fixations_give_empty_tables(tables):
    found = evaluate(STUDY, fixations=FIXATIONS[:0])
    assert {n: list(t) for n, t in found.items()} == {n: list(t) for n, t in tables.items()}
    assert {name for name, table in found.items() if len(table)} == {"findings", "checks"}


def test_screen_coordinates_are_refused():
    with pytest.raises(GazeError, match="fixations are off their pictures"):
        evaluate(STUDY, fixations=FIXATIONS.assign(x_px=FIXATIONS.x_px + 100), models={})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"fixations": "gaze.csv"}, "fixations is a str"),
        ({"fixations": FIXATIONS.drop(columns="duration_ms")}, "no column duration_ms"),
        ({"fixations": FIXATIONS.assign(x_px="left")}, "fixations, row 1: x_px = 'left'"),
        ({"fixations": FIXATIONS.assign(subject=None)}, "row 1: subject is empty"),
        ({"fixations": FIXATIONS.assign(duration_ms=-1)}, "row 1: duration_ms is negative"),
        ({"fixations": FIXATIONS.assign(duration_ms=0.3)}, "in milliseconds"),
        ({"fixations": FIXATIONS.assign(duration_ms=pd.Timedelta("1s"))}, "plain numbers"),
        ({"fixations": FIXATIONS.assign(x_px=0.5, y_px=0.4)}, "run from 0 to 1"),
        ({"fixations": FIXATIONS.assign(answer=FIXATIONS.x_px)}, "row 2: a second answer"),
        ({"fixations": FIXATIONS.assign(image_id="i0")}, "another image in questions"),
        ({"fixations": pd.concat([FIXATIONS, FIXATIONS.x_px], axis=1)}, "columns named x_px"),
        ({"questions": None}, "no column image_id"),
        ({"questions": None, "fixations": FIXATIONS.assign(image_id=FIXATIONS.subject)}, "own id"),
        ({"questions": QUESTIONS.assign(answer=[["a"]] * len(QUESTIONS))}, "one value to a cell"),
        ({"questions": QUESTIONS.assign(question_id=range(len(QUESTIONS)))}, "unknown question"),
        ({"regions": REGIONS.query("image_id != 'i2'")}, "no boxes for image i2"),
        ({"regions": REGIONS.drop(columns="image_width")}, "no column image_width"),
        ({"regions": REGIONS.assign(x2=REGIONS.x2 - REGIONS.x1)}, "ends before it starts"),
        ({"models": BOXES}, "models is a DataFrame"),
        ({"models": {"people": BOXES}}, "cannot be named 'people'"),
        ({"models": {"m": np.ones((3, 3))}}, r"models\['m'\] is a ndarray"),
        ({"models": {"m": BOXES.assign(region=BOXES.region + 1)}}, "Number regions from 0"),
        ({"models": {"m": BOXES.assign(weight=-1)}}, "row 1.*negative"),
        ({"models": {"m": {"other": [[1]]}}}, "none of the fixations' questions"),
        ({"models": {"m": {"i0a": [1, 2]}}}, r"question i0a, holds int\d+ values of shape \(2,\)"),
        ({"models": {"m": {"i0a": [[1, 2], [3]]}}}, "question i0a, is no array"),
        ({"models": {"m": {"i0": [[np.nan]]}}}, "question i0a, has a weight that is NaN"),
        ({"predictions": {"m": SAID}}, "predictions has m"),
        ({"groups": ["taks"], "models": {}}, "taks.*no column of the questions or the trials"),
        ({"method": {"dwell": 60}}, "method.dwell.*min_dwell_ms"),
        ({"method": {"quantize": "some"}}, "method.quantize.*'smallest' or 'all'"),
    ],
)
def test_bad_input_is_refused_with_its_advice(changes, message):
    with pytest.raises(GazeError, match=message):
        evaluate(STUDY, **changes)


def test_ids_that_questions_and_images_share_cannot_swap_maps_unnoticed():
    seen = FIXATIONS.query("subject == 's0'")
    numbers = {question: number for number, question in enumerate(QUESTIONS.question_id)}
    seen = seen.assign(question_id=seen.question_id.map(numbers), image_id=seen.question_id.str[1])
    study = {"fixations": seen, "regions": REGIONS.assign(image_id=REGIONS.image_id.str[1])}
    with pytest.raises(GazeError, match="Say how the maps are named"):
        evaluate(study, models={"by image": dict.fromkeys(range(5), np.ones((2, 2)))})


def test_a_grid_is_numbered_row_by_row():
    images = pd.DataFrame({"image_id": "a", "image_width": [40, 40], "image_height": 10})
    corners = grid_regions(images, 2, 2)[["x1", "y1", "x2", "y2"]].to_numpy().tolist()
    assert corners == [[0, 0, 20, 5], [20, 0, 40, 5], [0, 5, 20, 10], [20, 5, 40, 10]]
    with pytest.raises(GazeError, match="whole numbers from 1"):
        grid_regions(images, 0, 2)
    with pytest.raises(GazeError, match="image_id a has more than one size"):
        grid_regions(images.assign(image_width=[40, 41]), 2, 2)


def test_the_manuals_example_runs_without_heavy_imports():
    manual = (REPOSITORY / "docs" / "notebook.md").read_text(encoding="utf-8")
    script = (
        "import sys, gaze_platform\n"
        "assert 'numpy' not in sys.modules and 'evaluate' in dir(gaze_platform)\n"
        + re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[0]
        + "assert not {'dagster', 'great_expectations', 'torch', 'kivy'} & set(sys.modules)\n"
        "print(bits.model[bits.shown].tolist())"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8")
    assert done.stdout.splitlines()[-1:] == ["['informed', 'people']"], done.stderr


@pytest.fixture
def spots():
    """On six pictures of 400 x 200, three people look at the right end of the central square."""
    rows = [(subject, key, key, 290, 50 + 20 * key, 300) for subject in "abc" for key in range(6)]
    names = ["subject", "question_id", "image_id", "x_px", "y_px", "duration_ms"]
    fixations = pd.DataFrame(rows, columns=names)
    return fixations, grid_regions(fixations.assign(image_width=400, image_height=200), 4, 1)


@pytest.mark.filterwarnings("ignore")
def test_x_px_counts_where_a_table_also_has_x(spots):
    fixations, regions = spots
    tables = gaze_platform.evaluate(fixations.assign(x=10, y=10), regions, {})
    assert set(tables["ground_truth"].region) == {2}


@pytest.mark.filterwarnings("ignore")
def test_square_maps_of_oblong_images_need_their_frame(spots):
    maps = dict.fromkeys(range(6), np.array([[0, 1], [0, 1]]))
    with pytest.raises(GazeError, match=r"models\['a'\]: A map of 2 × 2 is square.*frame ="):
        gaze_platform.evaluate(*spots, {"a": maps})
    frames = {"a": "center-crop", "b": "stretch"}
    weights = gaze_platform.evaluate(*spots, {"a": maps, "b": maps}, frame=frames)["attention"]
    found = weights[weights.question_id == "0"].groupby("model").weight.agg(list)
    assert found.to_dict() == {"a": [0, 0, 1, 0], "b": [0, 0, 0.5, 0.5]}
    with pytest.raises(GazeError, match="frame is 'crop'"):
        gaze_platform.evaluate(*spots, {"a": maps}, frame="crop")
