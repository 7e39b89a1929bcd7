"""Gaze in the files that researchers have: each is read as meant, or its true fault is named."""

import gzip
import json
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from gaze_platform.errors import GazeError
from gaze_platform.settings import load_settings
from gaze_platform.stimuli.questions import read_questions
from tests.importing.test_cases import CASES, places, spans
from tests.support.exports import imported
from tests.support.small_study import gaze_here

SCREEN = {"screen": (800, 600)}
PLACES = "stimulus,question_id,image_left_px,image_top_px,image_width_px,image_height_px\n"


@pytest.fixture
def case(tmp_path, monkeypatch):
    def case(name):
        monkeypatch.chdir(shutil.copytree(CASES / name, tmp_path / name))
        return tmp_path / name

    return case


def load(folder, name, **flags):
    if (folder / "stimuli.csv").exists():
        flags.setdefault("stimuli", (folder / "stimuli.csv").read_text("utf-8"))
    return imported(folder / "study", folder / name, **flags)


def centres(session):
    return np.array([np.nanmean(own, axis=0) for own in places(session)])


PUPIL = {"time": "start_timestamp", "duration": "duration", "x": "norm_pos_x", "y": "norm_pos_y"}


@pytest.mark.parametrize("table", [True, False])
def test_a_fixation_that_is_listed_for_each_video_frame_counts_once(case, table):
    folder = case("fixation-repeated-per-frame")
    hints = {"columns": PUPIL, "time_unit": "s", "position_unit": "fraction"}
    flags = {"trials": (folder / "trials.csv").read_text("utf-8"), "subject": "p1", **SCREEN}
    outcome, sessions = (
        load(folder, "table.csv", hints={"time_unit": "ms"})
        if table
        else load(folder, "on_surface.csv", hints=hints | {"origin": "bottom-left"}, **flags)
    )
    (session,) = sessions.values()
    across = session.samples.x_px / session.trials.image_width_px[0]
    assert session.samples.duration_ms.groupby(across > 0.5).agg(list).tolist() == [
        [100] * 3,
        [300],
    ]
    assert any("joined 14 rows" in note for note in outcome.notes)


def test_rows_that_share_only_a_number_stay_apart_and_unnumbered_repeats_are_refused(case):
    folder = case("fixation-repeated-per-frame")
    rows = pd.read_csv(folder / "table.csv").rename(columns={"duration": "duration_ms"})
    rows.drop(columns=["fixation_id", "start_timestamp"]).loc[rows.index.repeat(2)].assign(
        duration_ms=lambda table: table.duration_ms + rows.fixation_id
    ).to_csv(folder / "bare.csv", index=False)
    with pytest.raises(GazeError, match=r"repeats a fixation above.*fixation_id"):
        load(folder, "bare.csv")
    spread = np.random.default_rng(0).random((len(rows), 2))
    rows.assign(x=spread[:, 0], y=spread[:, 1]).to_csv(folder / "apart.csv", index=False)
    assert len(load(folder, "apart.csv")[1]["p1/import1"].samples) == 18


@pytest.mark.parametrize(
    ("extra", "role"),
    [
        ("x_px,y_px\n,9,9\n,8,8", "x"),
        ("duration_s\n,0.2\n,0.9", "duration"),
        ("participant\n,a\n,b", "subject"),
    ],
)
def test_an_import_asks_which_of_two_columns_is_meant(case, extra, role):
    folder = case("fixation-repeated-per-frame")
    lines = ["subject,question_id,x,y,duration_ms,", "p,q1,100,50,200", "p,q1,300,70,400"]

    def write(extra):
        rows = map("".join, zip(lines, extra.split("\n"), strict=True))
        (folder / "two.csv").write_text("\n".join(rows), encoding="utf-8")

    write(extra)
    with pytest.raises(GazeError, match=f"they differ. Say which is meant with --column {role}="):
        load(folder, "two.csv")
    named = {"x": "x", "y": "y", "duration": "duration_ms", "subject": "subject"}
    (session,) = load(folder, "two.csv", hints={"columns": named})[1].values()
    assert session.samples.x_px.tolist() == [100, 300]
    write("x_px,duration_s,participant\n,100.2,0.2,a\n,300,0.4,a")  # which agree
    assert len(load(folder, "two.csv", replace=True)[1]["p/import1"].samples) == 2


def test_samples_with_two_positions_are_asked_about(case):
    folder = case("webcam-one-slow-subject")
    pd.read_csv("webcam.csv").assign(gaze_x=0.9).to_csv("two.csv", index=False)
    with pytest.raises(GazeError, match="x and gaze_x could each be x"):
        load(folder, "two.csv", hints={"position_unit": "fraction"}, **SCREEN)


SMI = {f"{e}_{a}": f"{e[0].upper()} POR {a.upper()} [px]" for e in ("left", "right") for a in "xy"}


@pytest.mark.parametrize("form", ["named", "as it comes", "without the stimulus", "from Excel"])
def test_smis_rows_of_messages(case, form):
    folder, flags = case("smi-message-rows"), {"subject": "p1"}
    lines = (folder / "samples.txt").read_text("utf-8").splitlines()
    if form == "named":
        flags |= {"hints": {"columns": {"time": "Time", **SMI}, "time_unit": "us"}, **SCREEN}
    elif form == "without the stimulus":
        lines = ["## Subject:\tp1", *("\t".join(line.split("\t")[:8]) for line in lines)]
        flags = {}
    elif form == "from Excel":
        lines = [line.replace("\t", ";") + ";" * (8 - line.count("\t")) for line in lines]
    (folder / "samples.txt").write_text("\r\n".join([*lines, ""]), encoding="utf-8")
    session = load(folder, "samples.txt", **flags)[1]["p1/import1"]
    assert spans(session) == [["q1", 5000, 5000.48], ["q2", 5000.5, 5000.98]]
    assert (len(session.samples), session.samples.x_px.isna().sum()) == (50, 4)
    assert centres(session) == pytest.approx(np.array([[200, 150], [600, 450]]), abs=2)


@pytest.mark.parametrize("form", ["csv", "json", "html"])
def test_jspsychs_gaze_in_a_cell(case, form):
    folder, flags = case("jspsych-gaze-in-a-cell"), {"subject": "p1", **SCREEN}
    rows = pd.read_csv("p1.csv")
    if form == "json":
        trials = rows.assign(
            **{name: rows[name].map(json.loads) for name in rows.filter(like="web")}
        )
        first = {"trial_type": "webgazer-calibrate"}
        (folder / "p1.csv").write_text(json.dumps([first, *trials.to_dict("records")]), "utf-8")
    elif form == "html":  # and the picture's place comes from the file
        rows.assign(stimulus='<p>Look</p>\n<img src="' + rows.stimulus + '">').to_csv("p1.csv")
        flags["stimuli"] = "stimulus,question_id\none.png,q1\ntwo.png,q2\n"
    session = load(folder, "p1.csv", **flags)[1]["p1/import1"]
    assert spans(session) == [["q1", 0, 0.962], ["q2", 2, 2.96]]
    assert (len(session.samples), session.samples.duration_ms[0]) == (50, 40)
    assert centres(session) == pytest.approx(np.array([[200, 300], [600, 300]]), abs=5)
    assert session.trials.image_width_px.tolist() == [800, 800]


@pytest.mark.parametrize("files", ["one", "a file each"])
@pytest.mark.parametrize(("fault", "cause"), [("slow", "8 to 5,000 Hz"), ("no gaze", "lost")])
def test_one_subjects_fault_stops_nobody_else(case, files, fault, cause):
    case("webcam-one-slow-subject")
    rows = pd.read_csv("webcam.csv")
    if fault == "no gaze":
        own = rows.query("subject == 'p1'").assign(subject="p3", x=np.nan, y=np.nan)
        again = own.assign(time_ms=own.time_ms + 9000)
        rows = pd.concat([rows.query("subject != 'p3'"), own, again])
    parts = dict(list(rows.groupby("subject"))) if files != "one" else {"all": rows}
    for name, own in parts.items():
        own.to_csv(f"{name}.csv", index=False)
    flags = ["--stimuli", "stimuli.csv", "--screen", "800x600", "--position-unit", "fraction"]
    done = gaze_here("import", "study", *(f"{name}.csv" for name in parts), *flags)
    assert done.exit_code == 0
    assert "p1/import1: 2 trials, 70 samples" in done.output
    assert "p2/import1: 2 trials, 56 samples" in done.output
    if (files, fault) == ("one", "no gaze"):  # a run counts its trials as lost
        assert "p3/import1: 4 trials, 140 samples, median length 1.36 s, no gaze" in done.output
    else:
        (line,) = (line for line in done.output.splitlines() if line.startswith("Left out a rec"))
        assert "subject p3" in line and cause in line


@pytest.fixture
def bids(tmp_path):
    """Two seconds at (100, 50) from the origin, on a clock that starts at 1,648.407 s."""

    def bids(onset=0.5, events="sub-01/beh/sub-01_task-a_run-1", hints=None, **shown):
        root = tmp_path / "data"
        (root / "sub-01" / "beh").mkdir(parents=True, exist_ok=True)
        physio = {"Columns": ["timestamp", "x_coordinate", "y_coordinate"], "StartTime": 0}
        physio |= {"SamplingFrequency": 50, "x_coordinate": {"Units": "pixel"}}
        screen = {"ScreenResolution": [800, 600], "ScreenSize": [0.4, 0.3], "ScreenDistance": 0.6}
        screen |= {"ScreenOrigin": ["top", "left"], **shown}
        for name, content in {
            "task-a_physio.json": json.dumps(physio),
            "task-a_events.json": json.dumps({"StimulusPresentation": screen}),
            "task-b_events.tsv": "onset\tduration\tstim_file\n0\t2\tdog.png\n",
            f"{events}_events.tsv": f"onset\tduration\tstim_file\n{onset}\t1\tcat.png\n",
        }.items():
            (root / name).write_text(content, encoding="utf-8")
        path = root / "sub-01/beh/sub-01_task-a_run-1_recording-eye1_physio.tsv.gz"
        rows = "".join(f"{1648407 + 20 * n}\t100\t50\n" for n in range(100))
        path.write_bytes(gzip.compress(rows.encode()))
        flags = {"stimuli": PLACES + "cat.png,q,0,0,800,600\n", "hints": hints, "replace": True}
        return next(iter(imported(tmp_path / "study", path, **flags)[1].values()))

    return bids


def test_bids_with_the_origin_at_the_centre_and_a_distance_in_three_numbers(bids):
    session = bids(ScreenOrigin=["center", "center"], ScreenDistance=[0, 0.11, 0.6])
    assert (places(session), session.info.screen.distance_cm) == ([[[500, 250]]], 61)
    assert places(bids(hints={"origin": "center-y-down"})) == [[[500, 350]]]
    assert places(bids(ScreenOrigin=["left", "bottom"])) == [[[100, 550]]]


@pytest.mark.parametrize("events", ["task-a", "sub-01/sub-01_task-a"])
def test_bids_inherits_its_events(bids, events):
    assert spans(bids(events=events)) == [["q", 0.5, 1.5]]
    assert spans(bids(onset=0.25)) == [["q", 0.25, 1.25]]  # the run's own come first


def test_bids_with_its_events_on_another_clock(bids):
    with pytest.raises(GazeError, match=r"another clock.*time=timestamp.*--clock-offset"):
        bids(onset=1728)
    session = bids(onset=1728, hints={"columns": {"time": "timestamp"}, "clock_offset": 79.1})
    assert (spans(session), session.samples.time_s[0]) == ([["q", 1728, 1729]], 1727.507)
    assert bids(onset=1728, hints={"clock_offset": 1727.5}).samples.time_s[0] == 1727.5


def pysaliency(folder, datasets):
    """The layout of pysaliency's files, with one picture of 168 x 105."""
    folder.mkdir()
    Image.new("RGB", (168, 105)).save(folder / "000000000042.jpg")
    stimuli = {"filenames": [b"000000000042.jpg"], "shapes": [[105, 168, 3]]}
    for name, content in {"stimuli": stimuli, "fixations": datasets}.items():
        with h5py.File(folder / f"{name}.hdf5", "w") as file:
            file.update(content)
    return imported(folder.parent / "study", folder)


def test_coco_search18_through_pysaliency_has_its_targets(tmp_path):
    own = {
        "subject": [0, 1],
        "task": [13, 12],
        "target_present": [1, 0],
        "correct_response": [0, 1],
    }
    datasets = {"xs": [[84, 10, 20], [84, 30, np.nan]], "ys": [[52, 5, 6], [52, 7, np.nan]]}
    datasets |= {
        "n": [0, 0],
        "fixation_attributes/durations": [[0.3, 0.2, 0.1], [0.3, 0.4, np.nan]],
    }
    datasets |= {f"scanpath_attributes/{name}": values for name, values in own.items()}
    sessions = pysaliency(tmp_path / "mine", {f"scanpaths/{k}": v for k, v in datasets.items()})[1]
    assert read_questions(tmp_path / "study" / "questions.csv").to_numpy().tolist() == [
        ["42-potted-plant", "42", "Is there a potted plant?", "yes/no", ["yes"]],
        ["42-oven", "42", "Is there an oven?", "yes/no", ["no"]],
    ]
    assert [s.samples.x_px.tolist() for s in sessions.values()] == [[10, 20], [30]]
    assert [s.trials.answer[0] for s in sessions.values()] == ["no", "no"]


def test_torontos_pooled_fixations_pass_neither_for_a_person_nor_for_a_scanpath(tmp_path):
    zeros, rows = np.zeros(100), np.arange(100) + 1.0
    datasets = {"x": zeros + 50, "y": rows, "t": zeros, "n": zeros, "subject": zeros}
    outcome, sessions = pysaliency(tmp_path / "toronto", datasets)
    down = sessions["pooled/toronto"].samples.y_px
    assert sorted(down) == rows.tolist() and abs(np.corrcoef(down, rows)[0, 1]) < 0.3
    assert any("pools all people's fixations" in note for note in outcome.notes)
    assert "pools all people's" in load_settings(tmp_path / "study").stimuli.citation
