"""An import asks for what it cannot know, says what it leaves out, and harms no recording."""

import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

from gaze_platform.cli import main
from gaze_platform.errors import GazeError
from tests.support import exports
from tests.support.exports import LAYOUTS, MS, PLACE, STIMULI, X, Y, imported, text

BY_NAME = "stimulus,question_id\ncat.jpg,q1\n"
TRIALS = LAYOUTS["Titta"][2]["trials"]


@pytest.fixture
def study(tmp_path):
    return tmp_path / "study"


@pytest.fixture
def file(tmp_path):
    def file(content, name="export.tsv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode())
        return path

    return file


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("layout", "change", "message"),
    [
        ("Titta", {"screen": None}, "Give --screen WIDTHxHEIGHT"),
        ("Titta", {"subject": None}, "Give --subject"),
        ("Titta", {"trials": None}, "--trials FILE.*device_time_stamp, 0.000 to 1.980 s"),
        ("Titta", {"trials": "question_id,start_s,end_s\nq1,0,1\n"}, "image_left_px.*--trials"),
        ("Titta", {"trials": TRIALS + "q2,1,1.9,0,0,9,9\n"}, "rows 2 and 3: the trials overlap"),
        ("Titta", {"trials": TRIALS.replace("0.5,1.48", "9000,9001")}, "time=NAME.*system_time"),
        ("Titta", {"hints": {"position_unit": "px"}}, "--position-unit fraction"),
        ("Pro Lab", {"stimuli": None}, "shows 'cat.jpg'.*--stimuli"),
        (
            "Pro Lab",
            {"stimuli": BY_NAME.replace("cat", "dog")},
            "(?s)Nothing.*'cat.jpg'.*'dog.jpg'",
        ),
        ("Pro Lab", {"stimuli": BY_NAME + "cat.jpg,q2\n"}, "row 3: this stimulus is listed twice"),
        ("Pro Lab", {"stimuli": STIMULI.replace("400", "")}, "Give all of image_left_px"),
        ("EyeLink", {"stimuli": BY_NAME + "TRIALID 1,q2\n"}, "different questions"),
        ("E-Prime 2", {"stimuli": BY_NAME}, "image_left_px.*--stimuli"),
        ("PyGaze", {"between": None, "stimuli": None}, "--between START END.*'start_trial'"),
        ("PyGaze", {"between": None}, "--between START END.*'start_trial'"),
        ("Pro Lab", {"screen": (1920, 1080)}, "1000x800 by the file, 1920x1080 by --screen"),
        ("Titta", {"screen": (53, 30)}, "53x30 by --screen, which no lab has"),
        ("Pro Lab", {"stimuli": STIMULI.replace(",50,", ",450,")}, "0% of its gaze is on the pic"),
        ("Titta", {"trials": TRIALS.replace("1.48", "0.52")}, "typically last 0.02 s"),
        ("Titta", {"trials": TRIALS.replace("0.5,1.48", "0.785,0.839")}, "lost throughout"),
        ("PyGaze", {"between": ("start", "halt")}, "1 trial with no END"),
    ],
)
def test_what_is_not_known_is_asked_for_and_nothing_is_left(study, file, layout, change, message):
    _, write, flags = LAYOUTS[layout]
    with pytest.raises(GazeError, match=message):
        imported(study, file(write()), **flags | change)
    assert not study.exists()


def test_another_clock_can_be_named(study, file):
    flags = LAYOUTS["Titta"][2] | {"trials": TRIALS.replace("0.5,1.48", "9000.5,9001")}
    hints = {"columns": {"time": "system_time_stamp"}}
    (session,) = imported(study, file(exports.titta()), hints=hints, **flags)[1].values()
    assert session.samples.time_s[0] == 9000


def test_an_export_of_several_people_gives_a_session_for_each_recording(study, file):
    parts = [exports.pro_lab(subject=s, name=n) for s, n in [("007", "a"), ("7", "b"), ("7", "c")]]
    path = file(parts[0] + "".join(part.partition("\n")[2] for part in parts[1:]))
    with pytest.raises(GazeError, match="one person of 007, 7"):
        imported(study, path, stimuli=BY_NAME, subject="p")
    sessions = imported(study, path, stimuli=BY_NAME)[1]
    assert {k: (s.trials.subject[0], len(s.samples)) for k, s in sessions.items()} == {
        "007/import1": ("007", 100),
        "7/import1": ("7", 100),
        "7/import2": ("7", 100),
    }
    with pytest.raises(GazeError, match=r"within a recording in .* and within one in"):
        imported(study, path, trials=TRIALS)


def test_one_trials_file_serves_a_file_per_trial(study, file):
    paths = [
        file(text({"time_ms": MS + 5000 * n, "x_px": X, "y_px": Y}), f"{n}.tsv") for n in (0, 1)
    ]
    header = "subject,question_id,answer,start_s,end_s,image_left_px,image_bottom_px,"
    header += "image_width_px,image_height_px,screen_width_px,screen_height_px\n"
    rows = "".join(f"NA,q{n},=1,{5 * n},{5 * n + 1},100,450,400,300,1000,800\n" for n in range(3))
    outcome, sessions = imported(study, *paths, trials=header + rows)
    trials = [s.trials.iloc[0] for s in sessions.values()]
    found = [(t.subject, t.question_id, t.answer, t.image_top_px) for t in trials]
    assert found == [("NA", "q0", "=1", 50), ("NA", "q1", "=1", 50)]
    assert "49 of 100 rows" in outcome.notes[0]
    assert outcome.notes[-1].endswith("outside these recordings: line 4.")


@pytest.mark.parametrize("subject", ["p01", None])
def test_a_subject_may_be_spelt_in_either_case_in_a_trials_file(study, file, subject):
    trials = f"subject,question_id,start_s,end_s,{PLACE}\n"
    trials += "P01,q1,0,0.9,100,50,400,300\np01,q2,1,1.9,100,50,400,300\n"
    path = file(text({"time_ms": MS, "x_px": X, "y_px": Y}))
    _, sessions = imported(study, path, trials=trials, subject=subject, screen=(1000, 800))
    (session,) = sessions.values()
    assert session.trials.question_id.tolist() == ["q1", "q2"]


def test_a_trials_file_takes_the_pictures_place_from_the_export(study, file):
    trials = "question_id,start_s,end_s\nq,0.7,1.2\n"
    (session,) = imported(study, file(exports.studio_3()), trials=trials)[1].values()
    assert session.trials[PLACE.split(",")].iloc[0].tolist() == [100, 50, 400, 300]


def test_the_stimulus_table_can_place_a_picture_within_a_slide(study, file):
    stimuli = STIMULI.replace("100,50,400,300", "150,60,200,100")
    (session,) = imported(study, file(exports.pro_lab()), stimuli=stimuli)[1].values()
    assert session.trials[PLACE.split(",")].iloc[0].tolist() == [150, 60, 200, 100]


def test_a_fixation_report_whose_clock_starts_with_each_trial(study, file):
    rows = "image,t,d,h,v\ncat.jpg,7,300,200,90\ncat.jpg,350,200,210,95\ndog.jpg,5,400,300,99\n"
    columns = {"time": "t", "duration": "d", "x": "h", "y": "v", "stimulus": "image"}
    flags = {"subject": "p", "screen": (1000, 800)}
    flags["hints"] = {"columns": columns, "time_unit": "ms", "position_unit": "px"}
    with pytest.raises(GazeError, match="begins again"):
        imported(study, file(rows), trials=TRIALS, **flags)
    stimuli = STIMULI + "dog.jpg,q2,0,0,400,300\n"
    (session,) = imported(study, file(rows), stimuli=stimuli, **flags)[1].values()
    assert session.of_fixations
    np.testing.assert_allclose(session.samples.duration_ms, [300, 200, 400])
    np.testing.assert_allclose(session.trials.end_s - session.trials.start_s, [0.543, 0.4])


def test_an_origin_in_the_centre_is_asked_for(study, file):
    path = file(text({"time_ms": MS, "x_px": X - 500, "y_px": 400 - Y}))
    with pytest.raises(GazeError, match="--origin"):
        imported(study, path, **LAYOUTS["a table"][2])
    (session,) = imported(study, path, hints={"origin": "center"}, **LAYOUTS["a table"][2])[
        1
    ].values()
    np.testing.assert_array_equal(session.samples[["x_px", "y_px"]], np.column_stack([X, Y]))


def test_importing_again_changes_nothing_and_another_recording_is_refused(study, file):
    path = file(exports.pro_lab())
    imported(study, path, stimuli=BY_NAME)
    before = contents(study)
    assert not imported(study, path, stimuli=BY_NAME)[0].sessions[0].new
    fresh = file(exports.pro_lab(subject="P2"), "fresh.tsv")
    with pytest.raises(GazeError, match="never overwritten"):
        imported(study, fresh, path, stimuli=BY_NAME.replace("q1", "q2"))
    assert contents(study) == before


def test_an_import_that_was_killed_is_completed_by_the_next(study, file):
    imported(study, file(exports.pro_lab()), stimuli=BY_NAME)
    before = contents(study)
    (study / "recordings" / "P1" / "import1.trials.csv").unlink()
    assert imported(study, file(exports.pro_lab()), stimuli=BY_NAME)[0].sessions[0].new
    assert contents(study) == before


def test_a_disk_that_fails_halfway_leaves_no_part_of_a_session(study, file, monkeypatch):
    moves = iter([shutil.move] * 4)

    def move(*paths):
        if not (real := next(moves, None)):
            raise OSError(28, "No space left on device")
        real(*paths)

    monkeypatch.setattr(shutil, "move", move)
    paths = [file(exports.pro_lab(subject=name), f"{name}.tsv") for name in "ab"]
    with pytest.raises(GazeError, match="No space left"):
        imported(study, *paths, stimuli=BY_NAME)
    assert not contents(study / "recordings")


def test_any_subjects_name_is_kept_and_stays_in_a_folder_of_its_own(study, file):
    names = ["../../x", "CON", "a/b", "a b", "a-b", "A-b", "=1+1", "Zoë", ".", "x" * 300]
    paths = [file(exports.pro_lab(subject=s), f"{n}/export.tsv") for n, s in enumerate(names)]
    sessions = imported(study, *paths, stimuli=BY_NAME)[1]
    assert sorted(s.trials.subject[0] for s in sessions.values()) == sorted(names)
    assert len({key.casefold() for key in sessions}) == len(names)
    assert all(key.count("/") == 1 and not key.startswith("CON/") for key in sessions)


def test_the_commands(study, file):
    def gaze(*arguments):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    path, stimuli = file(exports.gazepoint()), file(STIMULI, "stimuli.csv")
    summary = json.loads(gaze("inspect", path, "--json").stdout)
    figures = [summary[key] for key in ("format", "samples", "lost", "rate_hz", "duration_s")]
    assert figures == ["gazepoint", 100, 2, 50, 1.98]
    assert "2 (2.0%)" in gaze("inspect", path).stdout
    flags = ["--stimuli", stimuli, "--between", "START", "STOP", "--subject", "p1"]
    for wrong in ([], ["--screen", "big"], ["--column", "when=TIME"], ["--trials", stimuli]):
        assert gaze("import", study, path, *flags, *wrong).exit_code == 2
    done = gaze("import", study, path, *flags, "--screen", "1000x800")
    checked = "1 trial, 100 samples, median length 0.98 s, 100% of the gaze on the picture"
    assert (done.exit_code, f"p1/import1: {checked}" in done.stdout) == (0, True)


@pytest.mark.parametrize(("known", "noted"), [("q1", False), ("Q1", True)])
def test_a_question_that_the_study_lacks_is_pointed_out(study, file, known, noted):
    assert CliRunner().invoke(main, ["init", str(study)]).exit_code == 0
    (study / "questions.csv").write_text(
        f"question_id,image_id,question\n{known},cat,?\n", encoding="utf-8"
    )
    _, write, flags = LAYOUTS["Pro Lab"]
    outcome, _ = imported(study, file(write()), **flags)
    assert any("lacks question q1" in note for note in outcome.notes) == noted


def test_two_peoples_gaze_on_one_clock_is_refused(study, file):
    rows = {"time_ms": np.repeat(MS, 2), "x_px": [200, 450] * 100, "y_px": 100}
    with pytest.raises(GazeError, match="not one person's gaze"):
        imported(study, file(text(rows)), **LAYOUTS["a table"][2])


def test_gaze_in_the_lower_left_of_a_centred_screen_is_not_lost(study, file):
    path = file(text({"time_ms": MS, "x_px": -700, "y_px": -500}))
    flags = {"subject": "p", "screen": (1920, 1080), "hints": {"origin": "center"}}
    trials = TRIALS.replace("100,50,400,300", "0,0,1920,1080")
    (session,) = imported(study, path, trials=trials, **flags)[1].values()
    assert session.samples[["x_px", "y_px"]].drop_duplicates().to_numpy().tolist() == [[260, 1040]]
