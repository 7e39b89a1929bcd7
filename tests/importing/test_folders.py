"""A public data set's folder becomes a study that holds all that it needs."""

import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.io import savemat

from gaze_platform.errors import GazeError
from gaze_platform.recordings.formats import read_gaze_file
from gaze_platform.recordings.formats.export import Hints
from gaze_platform.settings import load_settings
from gaze_platform.stimuli.areas import read_areas
from gaze_platform.stimuli.images import image_size
from gaze_platform.stimuli.questions import study_questions
from tests.support import DATA, shared
from tests.support.exports import imported
from tests.support.small_study import read_result, run_steps

PYSALIENCY = DATA / "pysaliency"


def fixations(sessions):
    """By subject and question: each fixation's x, y and duration."""
    found = {}
    for session in sessions.values():
        for trial in session.trials.itertuples():
            own = session.samples[session.samples.time_s.between(trial.start_s, trial.end_s)]
            rows = own[["x_px", "y_px", "duration_ms"]].fillna(-1).round(6).to_numpy().tolist()
            found[trial.subject, trial.question_id] = rows
    return found


@pytest.fixture
def taskvis(tmp_path):
    """Made up, in TASKVIS's layout."""
    header = "RecordingTimestamp\tFixationIndex\tFixationPointX (MCSpx)\tFixationPointY (MCSpx)\n"
    files = {
        "images.txt": "imageID\tfilename\n3\tbars.png\n",
        "tasks.txt": "imageID\ttask\tquestion\n3\tA\tHow tall?\n3\tB\tWhich, if any?\n",
        "tasktypes.txt": "user\t2\t3\nP01\tA\tB\nP02\tC\tA\nP03\tA\tA\n",
        "answers.txt": "user\t2\t3\nP01\t1\t0\nP02\t0\t1\nP03\t1\t1\n",
        "fixations/rec_p01_fix_3.tsv": header
        + "15\t1\t10\t20\n115\t2\t\t\n300\t3\t30\t40\n"
        + "2000\t4\t50\t60\n2600\t5\t1\t2\nDuration\t2500\n",
        "fixations/rec_p02_fix_3.tsv": header + "0\t1\t70\t80\nDuration\t400\n",
        "fixations/rec_p02_fix_2.tsv": header + "Duration\t400\n",
    }
    for folder in ("fixations", "images"):
        (tmp_path / "data" / folder).mkdir(parents=True)
    for name, content in files.items():
        (tmp_path / "data" / name).write_bytes(content.replace("\n", "\r\n").encode())
    Image.new("RGB", (200, 100)).save(tmp_path / "data" / "images" / "bars.png")
    return tmp_path / "data"


def test_taskvis(taskvis, tmp_path):
    outcome, sessions = imported(tmp_path / "study", taskvis)
    assert fixations(sessions) == {
        ("P01", "3-B"): [[10, 20, 100], [-1, -1, 185], [30, 40, 1000], [50, 60, 500]],
        ("P02", "3-A"): [[70, 80, 400]],
    }
    assert [note.partition(": ")[2] for note in outcome.notes[:4]] == [
        "left out fixations that start after their chart was taken away: 1.",
        "left out trials that have no file of fixations: 1.",
        "left out files of fixations whose chart, question or subject is not listed: 1.",
        "with no position, so not scored: 1 fixation.",
    ]
    assert not any(session.new for session in imported(tmp_path / "study", taskvis)[0].sessions)
    shutil.rmtree(taskvis)
    moved = (tmp_path / "study").rename(tmp_path / "moved")
    stimuli = load_settings(moved).stimuli
    assert study_questions(stimuli).drop(
        columns=["answer_type", "answers"]
    ).to_numpy().tolist() == [
        ["3-A", "3", "How tall?", "A"],
        ["3-B", "3", "Which, if any?", "B"],
    ]
    assert image_size(stimuli.images / "3.png") == (200, 100)
    assert list(load_settings(moved).groups.by) == ["task", "subject_correct"]
    assert "Polatsek" in stimuli.citation
    marks = [
        pd.read_csv(path).subject_correct[0] for path in sorted(moved.glob("*/*/*.trials.csv"))
    ]
    assert marks == ["wrong", "right"]


def test_taskvis_brings_each_questions_polygons(taskvis, tmp_path):
    (taskvis / "labels").mkdir()
    (chart,) = (path.stem for path in taskvis.rglob("*.png"))
    corners = "".join(f"1, b_vaue legend , {x}, {y}\n" for x, y in ((0, 0), (90, 0), (90, 50)))
    (taskvis / "labels" / chart).write_text(corners, "utf-8")
    imported(root := tmp_path / "study", taskvis)
    (area,) = read_areas(load_settings(root).stimuli.areas).itertuples()
    assert (area.question_id, area.label) == ("3-B", "value legend")
    assert area.outline == [["0", "0", "90", "0", "90", "50"]]


def test_a_taskvis_file_that_was_cut_short(taskvis):
    path = taskvis / "fixations" / "rec_p01_fix_3.tsv"
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(GazeError, match=r"rec_p01_fix_3\.tsv, line 6: not a fixation's"):
        read_gaze_file(taskvis, Hints())


def test_osie_counts_from_1_and_may_have_a_single_fixation(tmp_path):
    for folder in ("eye", "stimuli"):
        (tmp_path / "data" / folder).mkdir(parents=True)
    Image.new("RGB", (80, 60)).save(tmp_path / "data" / "stimuli" / "1001.jpg")
    people = [([11, 80], [21, 60], [200, 100]), (5, 7, 300), ([], [], [])]
    cells = [dict(zip(("fix_x", "fix_y", "fix_duration"), own, strict=True)) for own in people]
    photos = [{"img": name, "subjects": cells} for name in ("1001.jpg", "1002.jpg")]
    savemat(tmp_path / "data" / "eye" / "fixations.mat", {"fixations": photos})
    outcome, sessions = imported(tmp_path / "study", tmp_path)
    assert fixations(sessions) == {
        ("s01", "1001"): [[10, 20, 200], [79, 59, 100]],
        ("s02", "1001"): [[4, 6, 300]],
    }
    assert "left out 3 trials of 1 question. The first reason: Image 1002" in outcome.notes[0]
    assert "Left out subject 's03', who has no fixation." in outcome.notes
    assert load_settings(tmp_path / "study").stimuli.free_viewing


@pytest.mark.parametrize(
    ("name", "ids", "durations"),
    [
        ("timed", ["street", "tower", "tower"], [200, 300, 100, 400, 250, 150]),
        ("categories", ["Action-001", "Art-001", "Art-001"], [250] * 6),
        ("splits/fixations_list.hdf5", ["0", "1", "1"], [250] * 6),
        ("splits/fixations_search.hdf5", ["0-3", "1-3", "1-7"], [250] * 6),
    ],
)
def test_files_that_pysaliency_wrote(tmp_path, name, ids, durations):
    rows = np.column_stack([[10, 30, 20, 5, 15, 10], [3, 15, 27, 45, 30, 6], durations]).tolist()
    assert fixations(imported(tmp_path, PYSALIENCY / name)[1]) == {
        ("s00", ids[0]): rows[:3],
        ("s00", ids[1]): rows[3:4],
        ("s01", ids[2]): rows[4:],
    }
    assert [image_size(path) for path in sorted(tmp_path.glob("images/*"))] == [(40, 30), (20, 60)]
    assert ("counts as 250 ms" in load_settings(tmp_path).stimuli.citation) == (name != "timed")


def test_the_layout_of_pysaliencys_scanpaths_class(tmp_path):
    """Its releases do not write this yet, so the file follows its source."""
    folder = shutil.copytree(PYSALIENCY / "timed", tmp_path / "data")
    stored = {"xs": [[1, 2], [3, 0]], "ys": [[4, 5], [6, 0]], "n": [0, 1], "lengths": [2, 1]}
    stored["scanpath_attributes/subject"] = [7, 7]
    stored["fixation_attributes/durations"] = [[0.1, 0.2], [0.3, 0]]
    with h5py.File(folder / "fixations.hdf5", "w") as file:
        file.update({f"scanpaths/{name}": values for name, values in stored.items()})
    found = read_gaze_file(folder, Hints())
    assert found.fixations.to_numpy().tolist() == [[0, 1, 4, 100], [0, 2, 5, 200], [1, 3, 6, 300]]


def test_what_is_wrong_with_a_folder_is_named(tmp_path):
    folder = shutil.copytree(PYSALIENCY / "timed", tmp_path / "data")
    Image.new("RGB", (80, 60)).save(folder / "stimuli" / "street.png")
    (tmp_path / "a" / "eye").mkdir(parents=True)
    (tmp_path / "a" / "eye" / "fixations.mat").write_bytes(b"MATLAB 5.0")
    for path, message in {
        folder: r"street\.png is 80x60, and .* on 40x30",
        folder / "stimuli": "not the folder of TASKVIS.*give the files",
        folder / "stimuli.hdf5": r"give its fixations\.hdf5",
        PYSALIENCY / "splits": "Give the one to import",
        tmp_path / "a": "not OSIE's list of fixations",
    }.items():
        with pytest.raises(GazeError, match=message):
            read_gaze_file(path, Hints())


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "counts"),
    [("taskvis", (72, 24, 47, 83766 + 499 - 2)), ("osie", (100, 100, 15, 13785))],
)
def test_the_real_data_sets_are_read_whole(name, counts):
    found = read_gaze_file(shared(name), Hints())
    subjects = found.trials.subject.nunique()
    assert (len(found.questions), len(found.pictures), subjects, len(found.fixations)) == counts


def test_salicon_is_known_to_be_a_mouse_and_its_crowd_is_numbered_by_picture(tmp_path):
    found = read_gaze_file(shutil.copytree(PYSALIENCY / "timed", tmp_path / "SALICON"), Hints())
    assert (found.format, found.trials.subject.tolist()) == ("mouse", ["s00", "s00", "s01"])


@pytest.mark.real_data
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "questions", "fixations"), [("taskvis", 72, 83766 + 499 - 2), ("osie", 100, 13785)]
)
def test_the_real_data_sets_are_scored_wherever_the_study_is(tmp_path, name, questions, fixations):
    folder = shutil.copytree(shared(name), tmp_path / "data", copy_function=shutil.copyfile)
    imported(tmp_path / "study", folder)
    folder.rename(tmp_path / "gone")
    moved = (tmp_path / "study").rename(tmp_path / "moved")
    run_steps(moved, "ground_truth")
    trials = read_result(moved, "trials")
    assert (trials[trials.used].question_id.nunique(), trials.samples.sum()) == (
        questions,
        fixations,
    )
    assert all(reason.startswith("too little gaze") for reason in trials.reason[~trials.used])
