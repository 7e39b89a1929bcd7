"""One made-up recording, written as each program would write it.

It lasts 2 s at 50 Hz on a 1000 x 800 screen. A picture of 400 x 300 at (100, 50) is up from 0.5 s
to 1.48 s. The eyes are 10 px apart around (200 + n, 100) in sample n; sample 30 has lost its left
eye, and samples 40 and 41 both.
"""

import gzip
import json

import numpy as np
import pandas as pd

from gaze_platform.recordings.files import find_sessions
from gaze_platform.recordings.formats.export import Hints
from gaze_platform.recordings.importing import import_files
from gaze_platform.recordings.importing.exports import Request
from gaze_platform.recordings.sessions import read_session

N = np.arange(100)
MS = N * 20
SHOWN = (N >= 25) & (N < 75)
LEFT_OK, RIGHT_OK = ~np.isin(N, [30, 40, 41]), ~np.isin(N, [40, 41])
#: What a session of it holds.
X = np.where(RIGHT_OK, 200.0 + N + 5 * (N == 30), np.nan)
Y = np.where(RIGHT_OK, 100.0, np.nan)
PLACE = "image_left_px,image_top_px,image_width_px,image_height_px"
STIMULI = f"stimulus,question_id,{PLACE}\ncat.jpg,q1,100,50,400,300\n"


def imported(root, *paths, stimuli=None, trials=None, hints=None, **flags):
    """Import with tables given as text; the outcome, and the sessions as a run reads them."""
    for name, text in {"stimuli": stimuli, "trials": trials}.items():
        if text:
            flags[name] = root.parent / f"{name}-table.csv"
            flags[name].write_text(text, encoding="utf-8")
    outcome = import_files(root, paths, Request(Hints(**hints or {}), **flags))
    return outcome, {key: read_session(files) for key, files in find_sessions(root)[0].items()}


def eyes(pattern, lost, codes, sides=("Left", "Right"), scale=(1, 1)):
    """Both eyes' columns. ``pattern`` names x, y and the validity, with {} for the eye."""
    columns = {}
    for side, ok, shift in zip(sides, (LEFT_OK, RIGHT_OK), (-5, 5), strict=True):
        x, y, valid = (name.format(side) for name in pattern)
        columns[x] = np.where(ok, (200 + N + shift) / scale[0], lost[0])
        columns[y] = np.where(ok, 100 / scale[1], lost[1])
        columns[valid] = np.where(ok, *codes)
    return columns


def media(names, nothing=("", None, None, None, None)):
    shown = ("cat.jpg", "100", "50", "400", "300")
    return {n: np.where(SHOWN, a, b) for n, a, b in zip(names, shown, nothing, strict=True)}


def with_events(columns, clock, events, **constant):
    """Event rows go before the samples of their time."""
    rows = pd.concat([pd.DataFrame(events), pd.DataFrame(columns).astype(object)])
    return rows.sort_values(clock, kind="stable")[[clock, *rows.columns.drop(clock)]].assign(
        **constant
    )


def text(table, **options):
    return pd.DataFrame(table).to_csv(**{"sep": "\t", "index": False, **options})


def pro_lab(clock="Recording timestamp [ms]", per_ms=1, px=" [DACS px]", subject="P1", name="R1"):
    names = (f"Gaze point {{}} X{px}", f"Gaze point {{}} Y{px}", "Validity {}")
    place = (f"position X{px}", f"position Y{px}", "width", "height")
    columns = {
        clock: MS * per_ms,
        "Sensor": "Eye Tracker",
        "Eyetracker timestamp": 7_000_000_000 + MS * 1000,
        "Gaze point left X [DACS mm]": 1.5,
        **eyes(names, (np.nan, np.nan), ("Valid", "Invalid"), ("left", "right")),
        **media([f"Presented Media {part}" for part in ("name", *place)]),
    }
    events = {
        clock: np.array([0, 500, 700, 1480]) * per_ms,
        "Sensor": ["", "", "Mouse", ""],
        "Event": ["RecordingStart", "ImageStimulusStart", "", "ImageStimulusEnd"],
        "Event value": ["", "cat", "", "cat"],
    }
    metadata = {"Participant name": subject, "Recording name": name}
    metadata |= {"Recording resolution width": 1000, "Recording resolution height": 800}
    return text(with_events(columns, clock, events, **metadata)).replace(".5\t", ",5\t")


def studio_2():
    names = ("GazePointX{}", "GazePointY{}", "Validity{}")
    parts = ["StimuliName", "MediaPosX", "MediaPosY", "MediaWidth", "MediaHeight"]
    columns = {"Timestamp": MS, **eyes(names, (-1000, -800), (0, 4))}
    columns |= media(parts, ("No media", "0", "0", "1000", "800"))
    events = {"Timestamp": [500, 900, 1480], "Event": ["ImageStart", "KeyPress", "ImageEnd"]}
    title = "Data properties:\n\nRecording resolution:\t1000 x 800\nParticipant:\tP1\n\n"
    return title + text(with_events(columns, "Timestamp", events)).replace("\n", "\t\r\n")


def studio_3():
    names = ("GazePoint{}X (ADCSpx)", "GazePoint{}Y (ADCSpx)", "Validity{}")
    parts = ["MediaName", "MediaPosX (ADCSpx)", "MediaPosY (ADCSpx)", "MediaWidth", "MediaHeight"]
    columns = {"RecordingTimestamp": MS, "GazePointX (MCSpx)": 3, **media(parts)}
    columns |= eyes(names, (np.nan, np.nan), (0, 4))
    events = {"RecordingTimestamp": [500, 1480], "StudioEvent": ["ImageStart", "ImageEnd"]}
    metadata = {"ParticipantName": "P1", "RecordingResolution": "1000 x 800"}
    return "\ufeff" + text(with_events(columns, "RecordingTimestamp", events, **metadata))


def titta():
    names = [
        f"{{}}_gaze_point_{end}" for end in ("on_display_area_x", "on_display_area_y", "valid")
    ]
    points = eyes(names, (np.nan, np.nan), (True, False), ("left", "right"), (1000, 800))
    clocks = {"device_time_stamp": MS * 1000, "system_time_stamp": MS * 1000 + 9 * 10**9}
    return text(clocks | points, index=True)


def pro_sdk(sep=";"):
    names = ("{}x", "{}y", "{}_gaze_point_validity")
    columns = eyes(names, (np.nan, np.nan), (1, 0), ("left", "right"), (1000, 800))
    for eye in ("left", "right"):
        pairs = zip(columns.pop(f"{eye}x"), columns.pop(f"{eye}y"), strict=True)
        columns[f"{eye}_gaze_point_on_display_area"] = [f"({x}, {y})" for x, y in pairs]
    return text(columns | {"device_time_stamp": MS * 1000}, sep=sep, lineterminator="\r\r\n")


def analytics_sdk():
    names = ("{}GazePos2dx", "{}GazePos2dy", "{}Validity")
    return text({"Time": MS * 1000, **eyes(names, (-1, -1), (0, 4), "LR", (1000, 800))})


def pygaze():
    names = ("GazePointX{}", "GazePointY{}", "Validity{}")
    columns = {
        "TimeStamp": MS,
        "Event": "",
        **eyes(names, (-1, -1), (1, 0)),
        "PupilValidityLeft": 1,
    }
    lines = text(columns).splitlines()
    lines[76:76] = ["1480.0000\tstop_trial", "pygaze calibration report start", "samplerate: 50 Hz"]
    lines[26:26] = ["500.0000\tstart_trial", '500.0000\tvar picture "C:\\pictures\\cat.jpg"']
    return "pygaze initiation report start\ndisplay resolution: 1000x800\n" + "\n".join(
        [*lines, ""]
    )


def eprime(
    names=("XGazePos{}Eye", "YGazePos{}Eye", "Validity{}Eye"), codes=(0, 4), clock="TETTime"
):
    points = eyes(names, (-1, -1), codes, scale=(1000, 800))
    labels = {"TrialId": 1, "Stimulus": np.where(SHOWN, "cat.jpg", "Fixation")}
    return text({"Subject": "P1", "Session": 1, clock: MS, **points, **labels})


def eprime_3():
    names = [
        f"GazePoint{part}{{}}Eye" for part in ("PositionDisplayX", "PositionDisplayY", "Validity")
    ]
    return eprime(names, (1, 0), "RTTime")


def gazepoint():
    # A lost eye keeps a stale position: only its flag tells.
    points = eyes(("{}POGX", "{}POGY", "{}POGV"), (0.9, 0.9), (1, 0), "LR", (1000, 800))
    user = np.select([np.isin(N, [25, 26]), N >= 74], ["START=cat.jpg", "STOP"], "0")
    return text({"CNT": N, "TIME": MS / 1000, **points, "USER": user})


def gazepoint_analysis():
    best = {"BPOGX": np.nan_to_num(X, nan=9) / 1000, "BPOGY": 0.125, "BPOGV": RIGHT_OK * 1}
    columns = {
        "MEDIA_NAME": np.where(SHOWN, "cat.jpg", ""),
        "TIME(2024/05/06 09:21:09.801)": MS / 1000,
    }
    return text(columns | best, sep=",").replace("\n", ",\n")


def eyelink():
    lines = ["** CONVERTED FROM x.edf", "MSG\t0 DISPLAY_COORDS 0 0 999 799", "MSG\t0 TRIALID 1"]
    lines += ["START\t0 \tLEFT\tRIGHT\tSAMPLES\tEVENTS", "SAMPLES\tGAZE\tLEFT\tRIGHT\tRATE\t50.00"]
    for n in N:
        left = f"  {195 + n}.0\t  100.0\t 900.0" if LEFT_OK[n] else "   .\t   .\t    0.0"
        right = f"  {205 + n}.0\t  100.0\t 900.0" if RIGHT_OK[n] else "   .\t   .\t    0.0"
        lines.append(f"{MS[n]}\t{left}\t{right}\t.....")
        if n == 24:
            lines.append("MSG\t488 -12 !V IMGLOAD CENTER ../my pictures/cat.jpg 300 200 400 300")
        if n == 74:
            lines += [
                "MSG\t1480 !V CLEAR 128 128 128",
                "EFIX L   500\t1480\t1000\t 250.0\t 100.0\t 900",
            ]
    return "\n".join([*lines, "END\t1981 \tSAMPLES\tEVENTS", "MSG\t1990 TRIAL_RESULT 0", ""])


def bids(root, origin=("top", "left")):
    """Writes a data set whose sidecars are at its top, and gives the second eye's file."""
    folder = root / "sub-P1" / "beh"
    folder.mkdir(parents=True)
    physio = {"SamplingFrequency": 50, "StartTime": 0, "timestamp": {"Units": "ms"}}
    physio |= {"Columns": ["timestamp", "x_coordinate", "y_coordinate"]}
    screen = {"ScreenResolution": [1000, 800], "ScreenSize": [0.5, 0.4], "ScreenDistance": 0.6}
    sidecars = {
        "dataset_description": {},
        "task-look_physio": physio | {"x_coordinate": {"Units": "pixel"}},
        "task-other_physio": {"StartTime": 77},
        "task-look_events": {"StimulusPresentation": screen | {"ScreenOrigin": origin}},
    }
    for name, content in sidecars.items():
        (root / f"{name}.json").write_text(json.dumps(content), encoding="utf-8")
    events = "onset\tduration\tstim_file\n0.5\t0.98\tpictures/cat.jpg\n1.6\tn/a\tn/a\n"
    (folder / "sub-P1_task-look_events.tsv").write_text(events, encoding="utf-8")
    points = eyes(("x{}", "y{}", "v{}"), (np.nan, np.nan), (1, 0), "12")
    for eye in "12":
        rows = {"t": MS + 555_000, "x": points[f"x{eye}"], "y": points[f"y{eye}"]}
        path = folder / f"sub-P1_task-look_recording-eye{eye}_physio.tsv.gz"
        path.write_bytes(gzip.compress(text(rows, header=False, na_rep="n/a").encode()))
    return path


def coco_search18(**changes):
    """Two people on a 400 x 300 picture, which fills the screen's height at a scale of 3.5."""
    trial = {"name": "000000000042.jpg", "task": "potted plant", "condition": "present"}
    trial |= {"X": [840, 315, 175], "Y": [525, 350, 35], "T": [900, 250, 100]}
    return json.dumps([trial | {"subject": n, "correct": 2 - n} | changes for n in (1, 2)])


_BY_NAME = {"stimuli": "stimulus,question_id\ncat.jpg,q1\n"}
_ASKED = {"subject": "P1", "screen": (1000, 800)}
_BY_TIME = {"trials": f"question_id,start_s,end_s,{PLACE}\nq1,0.5,1.48,100,50,400,300\n", **_ASKED}
_BY_MESSAGE = {"stimuli": STIMULI, "between": ("start", "stop"), "subject": "P1"}
#: For each layout: its format, its text, and the flags that it needs.
LAYOUTS = {
    "Pro Lab": ("tobii-pro-lab", pro_lab, _BY_NAME),
    "Pro Lab, no units": (
        "tobii-pro-lab",
        lambda: pro_lab("Recording timestamp", 1000, ""),
        _BY_NAME,
    ),
    "Studio 2": ("tobii-studio", studio_2, _BY_NAME),
    "Studio 3": ("tobii-studio", studio_3, _BY_NAME),
    "Pro SDK": ("tobii-pro-sdk", pro_sdk, _BY_TIME),
    "Pro SDK, unquoted": ("tobii-pro-sdk", lambda: pro_sdk(",").replace('"', ""), _BY_TIME),
    "Titta": ("tobii-pro-sdk", titta, _BY_TIME),
    "Analytics SDK": ("tobii-analytics-sdk", analytics_sdk, _BY_TIME),
    "PyGaze": ("pygaze", pygaze, _BY_MESSAGE),
    "E-Prime 2": ("e-prime", eprime, {"stimuli": STIMULI, "screen": (1000, 800)}),
    "E-Prime 3": ("e-prime", eprime_3, {"stimuli": STIMULI, "screen": (1000, 800)}),
    "Open Gaze": ("gazepoint", gazepoint, _BY_MESSAGE | _ASKED),
    "Gazepoint Analysis": ("gazepoint", gazepoint_analysis, {"stimuli": STIMULI, **_ASKED}),
    "EyeLink": ("eyelink-asc", eyelink, {**_BY_NAME, "subject": "P1"}),
    "a table": ("table", lambda: text({"time_ms": MS, "x_px": X, "y_px": Y}), _BY_TIME),
}
