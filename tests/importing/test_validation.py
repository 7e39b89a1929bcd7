"""An import keeps the tracker's own errors: those that were in force for its trials."""

import json

import pandas as pd
import pytest

from gaze_platform.recordings.formats import read_gaze_file
from gaze_platform.recordings.formats.export import Hints
from tests.support import DATA, exports, shared
from tests.support.exports import LAYOUTS, STIMULI, imported

CASES = DATA / "cases"


def validated(ms, eye, error):
    return f"MSG\t{ms} !CAL VALIDATION HV9 LR {eye} POOR ERROR {error} avg. 9.99 max\n"


def figures(tmp_path, content, **flags):
    """The session's calibration, and its trials file."""
    (tmp_path / "export").write_bytes(content.encode())
    (session,) = imported(tmp_path / "s", tmp_path / "export", **flags)[1].values()
    found = session.info.calibration
    trials = pd.read_csv(next(tmp_path.glob("s/recordings/*/*.trials.csv")))
    return found and found.model_dump(exclude_none=True), trials


def two_trials(tmp_path, first, second):
    content = (CASES / "asc-late-imgload" / "late.asc").read_text("utf-8")
    content = content.replace("MSG\t9950", first + "MSG\t9950")
    content = content.replace("MSG\t19950", second + "MSG\t19950") + validated(30000, "LEFT", 8)
    return figures(
        tmp_path, content, subject="p", stimuli="stimulus,question_id\na.png,a\nb.png,b\n"
    )


def test_eyelink_takes_the_last_validation_before_the_trials_of_the_eye_that_was_used(tmp_path):
    first = validated(1000, "LEFT", 4) + validated(5000, "LEFT", 0.4) + validated(5000, "RIGHT", 7)
    found, trials = two_trials(tmp_path, first, "MSG\t15000 !CAL VALIDATION LR ABORTED\n")
    assert (found, "accuracy_deg" in trials) == ({"accuracy_deg": 0.4}, False)


@pytest.mark.parametrize("errors", [(0.4, 4.2), (4.2, 0.4)])
def test_a_bad_validation_marks_only_its_own_trials(tmp_path, errors):
    messages = (validated(ms, "LEFT", e) for ms, e in zip((5000, 15000), errors, strict=True))
    found, trials = two_trials(tmp_path, *messages)
    assert (found, tuple(trials.accuracy_deg)) == ({"accuracy_deg": 0.4}, errors)


def test_a_validation_does_not_outlive_its_calibration(tmp_path):
    again = "MSG\t15000 !CAL CALIBRATION HV9 L LEFT    GOOD\n"
    found, trials = two_trials(tmp_path, validated(5000, "LEFT", 4.2), again)
    assert (found, trials.accuracy_deg.fillna(0).tolist()) == (None, [4.2, 0])


def test_two_eyes_errors_are_averaged_as_their_gaze_is(tmp_path):
    both = validated(100, "LEFT", 0.3) + validated(100, "RIGHT", 0.5)
    content = exports.eyelink().replace("START", both + "START")
    assert figures(tmp_path, content, **LAYOUTS["EyeLink"][2])[0] == {"accuracy_deg": 0.4}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (
            ("0,11", "4,20", "0,05", "170"),
            {"accuracy_deg": 4.2, "precision_deg": 0.05, "accuracy_px": 170},
        ),
        (("3.5", "", "", ""), {"accuracy_deg": 3.5}),
        (("", "", "", ""), None),
    ],
)
@pytest.mark.parametrize(("deg", "px"), [("[°]", "[px]"), ("(degrees)", "(pixels)")])
def test_pro_lab(tmp_path, cells, expected, deg, px):
    names = [f"calibration accuracy {deg}", f"validation accuracy {deg}"]
    names += [f"validation precision RMS {deg}", f"validation accuracy {px}"]
    header, *rows = exports.pro_lab().splitlines()
    lines = ["\t".join([header, *(f"Average {name}" for name in names)])]
    lines += ["\t".join([row, *cells]) for row in rows]
    assert figures(tmp_path, "\n".join(lines), **LAYOUTS["Pro Lab"][2])[0] == expected


def test_pygaze_reports_above_and_between_the_samples(tmp_path):
    def report(x, y):
        accuracy = f"accuracy (in pixels): LX={x}, LY={y}, RX={2 * x}, RY={2 * y}\n"
        return accuracy + "precision (RMS noise in pixels): X=0.6, Y=0.8\n"

    folder = CASES / "message-before-restart"
    content = report(6, 8) + (folder / "pygaze.tsv").read_text("utf-8")
    content = content.replace("0.0\tshow c", report(120, 160) + "0.0\tshow c")
    flags = {"between": ("show", "hide"), "stimuli": (folder / "stimuli.csv").read_text("utf-8")}
    found, trials = figures(tmp_path, content, subject="p", **flags)
    assert found == {"accuracy_px": 15, "precision_px": 1}
    assert trials.accuracy_px.tolist() == [15, 15, 300]


def test_gazepoint_where_the_log_has_its_summary(tmp_path):
    summary = '<ACK ID="CALIBRATE_RESULT_SUMMARY" AVE_ERROR="19.43" VALID_POINTS="5" />\n'
    found = figures(tmp_path, summary + exports.gazepoint(), **LAYOUTS["Open Gaze"][2])[0]
    assert found == {"accuracy_px": 19.43}


@pytest.mark.parametrize("given", [0.5, "0.50 deg", [[3.1], [0.5]]])
def test_bids(tmp_path, given):
    second = exports.bids(tmp_path / "bids")
    for eye, error in (("eye1", 0.3), ("eye2", given)):
        sidecar = second.with_name(f"sub-P1_task-look_recording-{eye}_physio.json")
        sidecar.write_text(json.dumps({"AverageCalibrationError": error}), encoding="utf-8")
    (session,) = imported(tmp_path / "s", second, stimuli=STIMULI)[1].values()
    assert session.info.calibration.accuracy_deg == 0.4


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("eyelink/bino*", {"accuracy_deg": (0.35 + 0.30) / 2}),
        ("eyelink/mono500*", {"accuracy_deg": 0.31}),
        (
            "*/*normal*",
            {"accuracy_deg": 0.32, "accuracy_px": 12, "precision_deg": 0.05, "precision_px": 2},
        ),
    ],
)
def test_real_exports(pattern, expected):
    (path,) = shared("tracker-exports").glob(pattern)
    assert read_gaze_file(path, Hints()).recordings[0].validations[-1].figures == pytest.approx(
        expected
    )
