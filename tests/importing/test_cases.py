"""Ordinary files that are easily misread give their right values, or name the true cause."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from gaze_platform.errors import GazeError
from gaze_platform.recordings.formats import read_gaze_file
from gaze_platform.recordings.formats.export import Hints
from gaze_platform.recordings.inspection import summarise
from gaze_platform.stimuli.questions import read_questions
from tests.support import DATA, exports
from tests.support.exports import MS, imported, text

CASES = DATA / "cases"
SHOW = {"between": ("show", "hide")}


@pytest.fixture
def copied(tmp_path):
    def copied(name, *changes):
        """A case's file, with each pair of texts replaced."""
        content = (CASES / name).read_text("utf-8")
        for old, new in changes:
            assert old in content
            content = content.replace(old, new)
        (tmp_path / "export").write_text(content, encoding="utf-8")
        return tmp_path / "export"

    return copied


@pytest.fixture
def case(tmp_path, copied):
    def case(name, *changes, **flags):
        stimuli = (CASES / name).with_name("stimuli.csv").read_text("utf-8")
        flags = {"subject": "s", "stimuli": stimuli} | flags
        (session,) = imported(tmp_path / "study", copied(name, *changes), **flags)[1].values()
        return session

    return case


def spans(session):
    return session.trials[["question_id", "start_s", "end_s"]].to_numpy().tolist()


def places(session):
    """Each trial's distinct positions."""
    rows = session.samples
    within = (rows[rows.time_s.between(a, b)] for _, a, b in spans(session))
    return [own[["x_px", "y_px"]].drop_duplicates().round(1).to_numpy().tolist() for own in within]


def test_a_start_message_before_the_clock_restarts(case):
    session = case("message-before-restart/pygaze.tsv", **SHOW)
    assert spans(session) == [["qa", 0, 0.99], ["qb", 2, 2.99], ["qc", 4, 4.99]]
    assert places(session) == [[[x, 200]] for x in (100, 200, 300)]


def test_the_same_in_psychopys_layout(case):
    session = case("message-before-restart/log.tsv", **SHOW)
    assert places(session) == [[[x, 462]] for x in (740, 840, 940)]


def test_a_start_message_that_is_still_on_the_old_clock(case):
    session = case("message-before-restart/pygaze.tsv", ("0.0\tshow b", "7000\tshow b"), **SHOW)
    assert places(session) == [[[x, 200]] for x in (100, 200, 300)]


@pytest.mark.parametrize("name", ["studio.tsv", "prolab.tsv"])
@pytest.mark.parametrize("named", [False, True])
def test_tobii_with_a_row_per_fixation(case, name, named):
    hints = {"columns": {"duration": "GazeEventDuration"} if named else {}}
    rows = case(f"tobii-fixation-rows/{name}", hints=hints).samples.to_numpy()
    np.testing.assert_allclose(rows, [[1 + 0.3 * n, 300 + 20 * n, 200, 250] for n in range(20)])


def test_tobii_with_a_row_per_eye_movement_and_the_fixations_own_places(tmp_path):
    lengths = np.array([480, 30, 700, 120, 510, 20] * 3)
    rows = {
        "Recording timestamp": np.cumsum(lengths) - lengths,
        "Eye movement type": [
            "Fixation",
            "Saccade",
            "Fixation",
            "EyesNotFound",
            "Fixation",
            "Saccade",
        ]
        * 3,
        "Gaze event duration": lengths,
        "Fixation point X": 300,
        "Fixation point Y": 200,
    }
    for more in ({}, {"Gaze point X": 310, "Gaze point Y": 190}):
        (tmp_path / "e").write_text(text(rows | more), encoding="utf-8")
        found = read_gaze_file(tmp_path / "e", Hints()).recordings[0].samples
        np.testing.assert_allclose(found.end_s - found.time_s, [0.48, 0.7, 0.51] * 3)
        assert (found.time_s.iloc[1], set(found.x)) == (0.51, {300})


def test_samples_in_microseconds_beside_their_fixations_lengths_stay_samples(tmp_path):
    rows = {"Recording timestamp": np.arange(900) * 833, "Gaze point X": 9, "Gaze point Y": 9}
    rows["Gaze event duration"] = np.repeat([400, 350], [480, 420])
    (tmp_path / "e").write_text(text(rows), encoding="utf-8")
    summary = summarise(read_gaze_file(tmp_path / "e", Hints()))
    assert (summary["kind"], round(summary["rate_hz"])) == ("samples", 1200)


def test_tobii_fixations_without_their_durations_are_refused(case):
    with pytest.raises(GazeError, match=r"0\.3 s apart.*--column duration=NAME"):
        case("tobii-fixation-rows/prolab.tsv", ("Gaze event duration", "Other"))


@pytest.mark.parametrize("lacking", ["CNT", "FPOGS", "BPOG"])
@pytest.mark.parametrize("columns", [{}, {"duration": "FPOGD"}])
def test_gazepoint_with_a_row_per_fixation(case, lacking, columns):
    flags = {"screen": (1280, 1024), "hints": {"columns": columns}}
    rows = case("gazepoint-fixation-rows/fixations.csv", (lacking, "other"), **flags).samples
    np.testing.assert_allclose(rows, [[0.3 * n, 320, 512, 250] for n in range(12)], atol=1e-9)


@pytest.mark.parametrize(
    ("name", "hints"),
    [
        ("log.tsv", {}),
        ("events-after-samples.tsv", {}),
        ("events-after-samples.tsv", {"origin": "center"}),
        ("height-units.tsv", {"position_unit": "height"}),
    ],
)
def test_psychopy_measures_from_the_centre(case, name, hints):
    session = case(f"psychopy-centre-origin/{name}", hints=hints, **SHOW)
    assert places(session) == [[[840, 362], [940, 262], [440, 612]]]
    assert (spans(session), len(session.samples)) == ([["qa", -0.004, 0.99]], 60)


def test_psychopys_second_table_with_other_line_ends(case):
    session = case("psychopy-centre-origin/events-after-samples.tsv", ("\n", "\r"), **SHOW)
    assert spans(session) == [["qa", -0.004, 0.99]]


def test_psychopys_norm_units(case):
    session = case(
        "psychopy-centre-origin/height-units.tsv", hints={"position_unit": "norm"}, **SHOW
    )
    assert places(session)[0][0] == [640 + 125, 512 - 75]


@pytest.mark.parametrize("hints", [{}, {"origin": "center", "position_unit": "fraction"}])
def test_psychopys_small_units_are_asked_for(case, hints):
    with pytest.raises(GazeError, match="--position-unit height, norm or px"):
        case("psychopy-centre-origin/height-units.tsv", hints=hints, **SHOW)


def test_a_centred_log_without_its_title_is_asked_for_its_origin(case):
    with pytest.raises(GazeError, match=r"33% of its positions are negative.*--origin"):
        case(
            "psychopy-centre-origin/log.tsv", ("Event recording", ""), ("Session Start", ""), **SHOW
        )


LATE = "asc-late-imgload/late.asc"
LOAD_A, LOAD_B = "MSG\t10900 !V IMGLOAD FILL a.png\n", "MSG\t19990 !V IMGLOAD FILL b.png\n"


@pytest.mark.parametrize(
    "changes",
    [
        [],
        [("SYNCTIME", "image_onset")],
        [(LOAD_A, "MSG\t10900 !V CLEAR 0 0 0\n" + LOAD_A)],
        [(LOAD_A, ""), ("MSG\t11020", LOAD_A.replace("10900", "11010") + "MSG\t11020")],
        [
            *((LOAD_A, ""), ("MSG\t9950", LOAD_A.replace("10900", "9900") + "MSG\t9950")),
            *((LOAD_B, ""), ("MSG\t19950", LOAD_B.replace("19990", "19900") + "MSG\t19950")),
        ],
    ],
    ids=["as it is", "another onset", "with a wipe", "after the samples", "ahead of its trial"],
)
def test_imgload_is_not_the_onset(case, changes):
    assert spans(case(LATE, *changes)) == [["qa", 10.2, 10.992], ["qb", 20.2, 20.992]]


def test_a_picture_of_instructions_and_a_last_trial_without_one_shift_nothing(case):
    instructions = ("MSG\t9950", "MSG\t9000 !V IMGLOAD FILL intro.png\nMSG\t9950")
    assert spans(case(LATE, instructions, (LOAD_B, ""))) == [["qa", 10.2, 10.992]]


def test_a_late_imgload_with_no_onset_is_refused_and_messages_mend_it(case):
    with pytest.raises(GazeError, match=r"'a.png'.*0\.092 s before the end.*--between"):
        case(LATE, ("SYNCTIME", "go"))
    session = case(LATE, ("SYNCTIME", "go"), between=("go", "TRIAL_RESULT"))
    assert spans(session)[0] == ["qa", 10.2, 11.02]


def test_a_screen_that_changes_between_blocks(case):
    session = case("asc-screen-changes/two-screens.asc")
    sizes = session.trials.filter(regex="width|height").to_numpy().tolist()
    assert sizes == [[1280, 1024] * 2, [1920, 1080] * 2]
    assert places(session) == [[[640, 512]], [[960, 540]]]


def test_a_table_whose_screen_changes_is_refused(case):
    with pytest.raises(GazeError, match="1280x1024, 1920x1080"):
        change = ("0.0\tshow c", "display resolution: 1920x1080\n0.0\tshow c")
        case("message-before-restart/pygaze.tsv", change, **SHOW)
    with pytest.raises(GazeError, match="1280x1024, 1920x1080"):
        case(
            "tobii-fixation-rows/studio.tsv",
            ("1280 x 1024\ta.png\t6700", "1920 x 1080\ta.png\t6700"),
        )


def test_two_pictures_side_by_side(case):
    with pytest.raises(GazeError, match=r"'a.png' and 'b.png' were shown together.*only one"):
        case("asc-two-pictures/pair.asc")
    session = case("asc-two-pictures/pair.asc", stimuli="stimulus,question_id\na.png,qa\n")
    assert spans(session) == [["qa", 1.04, 1.396]]


def bids(tmp_path, name):
    folder = CASES / "bids-eyes-and-distance"
    stimuli = (folder / "stimuli.csv").read_text("utf-8")
    copy = shutil.copytree(folder / name, tmp_path / name)

    def session():
        (only,) = imported(tmp_path / "s", *copy.glob("*.gz"), stimuli=stimuli)[1].values()
        return only

    return copy, session


@pytest.mark.parametrize("lacking", ["nothing", "eye1"])
def test_bids_with_a_merged_eye_whatever_the_labels(tmp_path, lacking):
    folder, session = bids(tmp_path, "three-eyes")
    for path in list(folder.glob("*physio*")):
        path.unlink() if lacking in path.name else path.rename(str(path).replace("eye2", "r"))
    assert set(session().samples.x_px.round()) == {960}


def test_bids_with_a_distance_in_centimetres(tmp_path):
    folder, session = bids(tmp_path, "distance-in-cm")
    assert session().info.screen.model_dump() == {
        "width_cm": 53,
        "height_cm": 30,
        "distance_cm": 60,
    }
    (sidecar,) = folder.glob("*events.json")
    given = json.loads(sidecar.read_bytes())["StimulusPresentation"]
    for name, value in (
        ("ScreenDistance", 600),
        ("ScreenDistance", 0.006),
        ("ScreenSize", [530, 300]),
    ):
        sidecar.write_text(json.dumps({"StimulusPresentation": given | {name: value}}), "utf-8")
        with pytest.raises(GazeError, match=f"{name} .* which no lab has"):
            session()


def test_batched_stamps(tmp_path):
    with pytest.raises(GazeError, match=r"120 rows in 6 batches, about 120 Hz") as refusal:
        read_gaze_file(CASES / "pygaze-batched-stamps" / "log.tsv", Hints())
    assert "--time-unit" not in str(refusal.value)
    # Half a millisecond apart, they could pass for 2,000 Hz.
    stamps = np.repeat(np.arange(30) * 100, 6) + np.tile(np.arange(6) / 2, 30)
    (tmp_path / "e").write_text(text({"time_ms": stamps, "x": 5, "y": 6}), encoding="utf-8")
    with pytest.raises(GazeError, match="30 batches, about 60 Hz"):
        read_gaze_file(tmp_path / "e", Hints())


def test_an_empty_message_is_no_sample():
    summary = summarise(read_gaze_file(CASES / "pygaze-empty-message" / "log.tsv", Hints()))
    assert (summary["samples"], summary["lost"]) == (30, 0)


def test_an_eye_that_is_never_seen_is_not_named(tmp_path):
    columns = exports.eyes(("GazePointX{}", "GazePointY{}", "Validity{}"), (-1, -1), (0, 4))
    table = text(pd.DataFrame({"Timestamp": MS, **columns}).assign(ValidityLeft=4))
    asc = re.sub(r"(?m)^([0-9]+)\t[^\t]+\t[^\t]+", r"\1\t.\t.", exports.eyelink())
    for content in (table, asc):
        (tmp_path / "e").write_text(content, encoding="utf-8")
        assert read_gaze_file(tmp_path / "e", Hints()).eyes == "right"


def test_excels_code_pages():
    found = [read_questions(path).question[0] for path in sorted(CASES.glob("excel*/*.csv"))]
    assert found == [
        "Wie viele Äpfel liegen auf dem Tisch?",
        "Gdzie jest żółty kwadrat?",
        "Где красный квадрат?",
    ]
