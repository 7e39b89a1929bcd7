"""Each program's file gives the recording that was written into it."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest

from gaze_platform.errors import GazeError
from gaze_platform.recordings.formats import read_gaze_file
from gaze_platform.recordings.formats.export import Hints
from gaze_platform.recordings.inspection import summarise
from tests.support import exports, shared
from tests.support.exports import LAYOUTS, MS, STIMULI, X, Y, imported, text


@pytest.fixture
def read(tmp_path):
    def read(content, **hints):
        path = tmp_path / "export.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_gaze_file(path, Hints(**hints))

    return read


def check_session(sessions, source):
    (session,) = sessions.values()
    assert session.info.source == source
    np.testing.assert_allclose(session.samples.time_s, MS / 1000, atol=1e-9)
    np.testing.assert_allclose(session.samples[["x_px", "y_px"]], np.column_stack([X, Y]))
    (trial,) = session.trials.to_dict("records")
    assert (trial["subject"], trial["question_id"]) == ("P1", "q1")
    assert (trial["start_s"], trial["end_s"]) == (0.5, 1.48)
    assert [trial[name] for name in exports.PLACE.split(",")] == [100, 50, 400, 300]
    assert (trial["screen_width_px"], trial["screen_height_px"]) == (1000, 800)
    return session


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_session(tmp_path, layout):
    source, write, flags = LAYOUTS[layout]
    path = tmp_path / "export.txt"
    path.write_bytes(write().encode())
    check_session(imported(tmp_path / "study", path, **flags)[1], source)


def test_bids_joins_the_eyes_and_inherits_its_sidecars(tmp_path):
    second = exports.bids(tmp_path / "bids")
    both = sorted(second.parent.glob("*physio*"))
    sessions = imported(tmp_path / "study", *both, stimuli=STIMULI)[1]
    screen = check_session(sessions, "bids").info.screen
    assert (screen.width_cm, screen.height_cm, screen.distance_cm) == (50, 40, 60)


def test_bids_with_its_origin_at_the_bottom_or_unclear(tmp_path):
    path = exports.bids(tmp_path / "a", ("bottom", "left"))
    lower = STIMULI.replace(",50,", ",450,")
    (session,) = imported(tmp_path / "study", path, stimuli=lower)[1].values()
    assert session.samples.y_px[0] == 700
    with pytest.raises(GazeError, match="--origin"):
        imported(tmp_path / "s", exports.bids(tmp_path / "b", ("center",) * 2), stimuli=STIMULI)


@pytest.mark.parametrize("layout", ["Pro Lab", "Studio 2", "PyGaze", "EyeLink"])
def test_an_export_in_utf_16_and_gzipped(read, layout):
    content = LAYOUTS[layout][1]()
    assert summarise(read(gzip.compress(content.encode("utf-16")))) == summarise(read(content))


def without(content, pattern):
    table = pd.read_csv(io.StringIO(content), sep="\t", dtype=str)
    return table.drop(columns=table.filter(regex=pattern).columns)


@pytest.mark.parametrize(
    "pattern", ["Sensor", "Sensor|Validity", "Validity|Eyetracker", "Event", "Presented"]
)
def test_pro_lab_with_fewer_columns(read, pattern):
    summary = summarise(read(text(without(exports.pro_lab(), pattern).iloc[:, ::-1])))
    assert (summary["samples"], summary["lost"], summary["other_rows"]) == (100, 2, 4)
    assert list(summary["stimuli"].values()) == [1]


def test_the_one_eye_that_was_exported_is_used(read):
    export = read(text(without(exports.studio_3(), "Right")))
    assert (export.eyes, export.recordings[0].samples.x.iloc[0]) == ("left", 195)


def test_positions_on_the_media_are_not_taken_for_the_screens(read):
    with pytest.raises(GazeError, match="lacks the time or the gaze on the screen"):
        read(exports.pro_lab(px=" [MCS px]"))


def test_a_picture_shown_twice_in_a_row_is_two_showings(read):
    table = without(exports.pro_lab(), "^$")
    again = table[table.Event == "ImageStimulusStart"].assign(**{table.columns[0]: "990"})
    table = pd.concat([table, again]).sort_values(
        table.columns[0], key=pd.to_numeric, kind="stable"
    )
    times = [(s.start_s, s.end_s) for s in read(text(table)).recordings[0].showings]
    np.testing.assert_allclose(times, [(0.5, 0.98), (0.99, 1.48)])


def test_old_pygaze_restarts_its_clock_and_repeats_its_header(read):
    names = ("GazePointX{}", "GazePointY{}", "Validity{}")
    columns = {"TimeStamp": MS, **exports.eyes(names, (-1, -1), (0, 4))}
    block = text(columns | {"GazePointX": 0.4, "GazePointY": 0.2, "Event": ""})
    summary = summarise(read("Recording resolution\t1000 x 800\n\n" + block * 3))
    assert (summary["format"], summary["screen_px"]) == ("pygaze", [1000, 800])
    assert [summary[k] for k in ("samples", "lost", "restarts", "duplicates")] == [300, 6, 2, 0]


@pytest.mark.parametrize("rate", [60, 120, 300, 600, 1200, 2000])
def test_stamps_in_whole_milliseconds_give_the_true_interval(read, rate):
    true_ms = np.delete(np.arange(3000), slice(1000, 1400)) * 1000 / rate
    rows = text({"time_ms": np.floor(true_ms + 1e-9), "x": 5, "y": 6})
    time_s = read(rows).recordings[0].samples.time_s
    assert np.median(np.diff(time_s)) == pytest.approx(1 / rate, rel=1e-3)
    assert np.diff(time_s).min() > 0
    np.testing.assert_allclose(time_s, true_ms / 1000, atol=1e-3)


def test_dropped_and_doubled_rows_are_not_smoothed_away(read):
    rng = np.random.default_rng(0)
    for stamps in (np.flatnonzero(rng.random(3000) > 0.1), np.repeat(np.arange(1000) * 2, 2)):
        samples = read(text({"time_ms": stamps, "x": 5, "y": 6})).recordings[0].samples
        np.testing.assert_allclose(samples.time_s, stamps / 1000)


@pytest.mark.parametrize(
    "order",
    [
        np.arange(100)[::-1],
        np.random.default_rng(0).permutation(100),
        np.roll(np.arange(100), 40),
        [*range(10), 80, *range(10, 80), *range(81, 100)],
        [*range(10), *range(11, 80), 10, *range(80, 100)],
    ],
)
def test_rows_out_of_order_are_sorted_and_no_restart(read, order):
    (recording,) = read(text(pd.DataFrame({"time_ms": MS, "x": X, "y": Y}).iloc[order])).recordings
    np.testing.assert_array_equal(recording.samples.x, X)
    assert recording.restarts == 0


def test_named_columns_with_two_eyes(read):
    columns = exports.eyes(("{}h", "{}v", "{}ok"), (7, 7), (1, 0), "LR")
    named = {"time": "t", "left_x": "Lh", "left_y": "lv", "left_valid": "LOK"}
    named |= {"right_x": "Rh", "right_y": "Rv", "right_valid": "Rok"}
    export = read(text({"t": MS * 1000, **columns}), columns=named, time_unit="us")
    np.testing.assert_array_equal(export.recordings[0].samples, np.column_stack([MS / 1000, X, Y]))


@pytest.mark.parametrize("marker", [(0, 0), (-1, -1), (-1920, -1080), (-32768, -32768), (1e8, 1e8)])
def test_a_marker_for_a_lost_eye_is_not_averaged_in(read, marker):
    names = ("GazePointX{}", "GazePointY{}", "Other{}")
    export = read(text({"Timestamp": MS, **exports.eyes(names, marker, (0, 0))}))
    np.testing.assert_array_equal(export.recordings[0].samples.x, X)


def test_eyelink_without_samples_gives_one_eyes_fixations(read):
    lines = [line for line in exports.eyelink().splitlines() if not line[0].isdigit()]
    other = ["EFIX L   1500\t1700\t202\t 300.0\t 150.0\t 900", "EFIX R 500 1480 1000 9.0 9.0 900"]
    (recording,) = read("\n".join(lines + other)).recordings
    assert recording.samples.to_numpy().tolist() == [[0.5, 1.48, 250, 100], [1.5, 1.7, 300, 150]]


def test_eyelink_with_a_centred_origin_and_no_trial_ids(read):
    content = exports.eyelink().replace("MSG\t0 TRIALID 1", "MSG\t0 GAZE_COORDS -500 400 499 -399")
    (recording,) = read(content).recordings
    assert recording.samples.iloc[0].tolist() == [0, 700, 300]
    assert recording.showings[0].names == ("cat.jpg", "START 1")


def test_eyelink_pictures_one_after_another(read):
    content = exports.eyelink().replace("!V CLEAR 128 128 128", "!V IMGLOAD FILL mask.png")
    showings = read(content).recordings[0].showings
    assert [(s.names[0], s.start_s, s.end_s, s.picture) for s in showings] == [
        ("TRIALID 1", 0, 1.98, None),
        ("cat.jpg", 0.5, 1.48, (100, 50, 400, 300)),
        ("mask.png", 1.48, 1.98, (0, 0, 1000, 800)),
    ]


@pytest.mark.parametrize(
    ("layout", "marker"), [("EyeLink", "1960\t  293.0\t  10"), ("Titta", "98\t1960000\t90")]
)
def test_a_cut_off_row_is_dropped_and_counted(read, layout, marker):
    content = LAYOUTS[layout][1]()
    summary = summarise(read(content[: content.index(marker) + len(marker)]))
    assert (summary["samples"], summary["cut_rows"]) == (98, 1)


REFUSED = {
    "--time-unit": (text({"time": MS, "x": X, "y": Y}), {}),
    "20 s apart.*--time-unit": (text({"time_s": MS, "x": X, "y": Y}), {}),
    "share a time stamp": (text({"time_s": MS // 1000, "x": X, "y": Y}), {}),
    "has: 'a', 'b'.*--column time=NAME": ("a,b\n1,2\n", {}),
    "no column 'c'.*Correct --column": ("a,b\n1,2\n", {"columns": {"time": "c"}}),
    "line 3: the time .* is empty": ("time_s,x,y\n0,1,1\n,2,2\n1,1,1\n", {}),
    "no samples": ("time_s,x,y\n", {}),
    "line 2: the validity 'yes'": (exports.titta().replace("True", "yes"), {}),
    "line 2: '.0.195.' is not a position": (exports.pro_sdk().replace("195, 0.125", "195"), {}),
    "line 8: '40.*is not a sample": (exports.eyelink().replace("197.0", "19x"), {}),
    "HREF": (exports.eyelink().replace("GAZE", "HREF"), {}),
    "edf2asc": ("SR_RESEARCH_1000FILE\n\0\0", {}),
    "entry 1 task": (exports.coco_search18(task=None), {}),
    "not text": (b"Made by some program" + b" " * 100 + b"\0\1\x9c\xed", {}),
    "a MATLAB file": (b"MATLAB 5.0 MAT-file, Platform: posix" + b" " * 80 + b"\0\1IM", {}),
}


@pytest.mark.parametrize("message", REFUSED)
def test_faults_are_named(read, message):
    content, hints = REFUSED[message]
    with pytest.raises(GazeError, match=f"export.txt.*{message}"):
        read(content, **hints)


#: Rates, lengths and losses as the files' own notes give them.
REAL = {
    "tobii-pro-lab/*normal*": (300, {"duration_s": 16.2, "screen_px": [1920, 1080]}),
    "tobii-pro-lab/*right*": (300, {"duration_s": 16.2, "stimuli": {"chimsky (1)": 1}}),
    "tobii-studio/*": (50, {"format": "tobii-studio"}),
    "tobii-pro-sdk/4C*": (90, {"samples": 453, "cut_rows": 1}),
    "tobii-pro-sdk/tobii*": (60, {"samples": 980}),
    "tobii-tx300*/*/*": (300, {"format": "tobii-analytics-sdk"}),
    "tobii-eprime/*": (60, {"samples": 12573, "lost": 0.6 * 12573}),
    "gazepoint/*": (60, {"duration_s": 5}),
    "eyelink/mono500*": (500, {"lost": 0, "screen_px": [1024, 768]}),
    "eyelink/bino*": (1000, {"lost": 0, "eyes": "both"}),
    "eyelink/monoRemote*": (250, {"lost": 0}),
    "bids/*physio.tsv.gz": (10, {"samples": 51, "screen_px": [800, 600]}),
}


@pytest.mark.real_data
@pytest.mark.parametrize("pattern", REAL)
def test_real_exports(pattern):
    rate_hz, facts = REAL[pattern]
    paths = list(shared("tracker-exports").glob(pattern))
    assert paths
    for path in paths:
        summary = summarise(read_gaze_file(path, Hints()))
        assert summary["rate_hz"] == pytest.approx(rate_hz, rel=0.02)
        for name, fact in facts.items():
            roughly = name in ("duration_s", "lost")
            assert summary[name] == (pytest.approx(fact, rel=0.03) if roughly else fact)


@pytest.mark.real_data
def test_pro_labs_own_positions_on_the_picture_are_reproduced(tmp_path):
    (path,) = shared("tracker-exports", "tobii-pro-lab").glob("*right*")
    sessions = imported(tmp_path / "s", path, stimuli="stimulus,question_id\nchimsky.png,q\n")[1]
    (session,) = sessions.values()
    trial = session.trials.iloc[0]
    shown = session.samples[session.samples.time_s >= trial.start_s]
    theirs = pd.read_csv(path, sep="\t", decimal=",").dropna(subset="Presented Media name")
    theirs = theirs[theirs.Sensor == "Eye Tracker"]["Gaze point Y [MCS norm]"].to_numpy()
    ours = ((shown.y_px - trial.image_top_px) / trial.image_height_px).to_numpy()
    on_picture = ~np.isnan(theirs)
    assert on_picture.sum() > 100
    np.testing.assert_allclose(ours[on_picture], theirs[on_picture], atol=0.002)
