"""Small sessions, written to disk and read as a run reads them."""

import numpy as np
import pandas as pd

from gaze_platform.gaze.filtering import filter_session
from gaze_platform.gaze.quantize import quantize
from gaze_platform.gaze.signal import measure
from gaze_platform.gaze.trials import choose_trials
from gaze_platform.gaze.unusable import unusable_trials
from gaze_platform.recordings.files import SessionFiles
from gaze_platform.recordings.info import SessionInfo
from gaze_platform.recordings.sessions import Session, read_session
from gaze_platform.settings.checks import Checks
from gaze_platform.settings.method import Method
from gaze_platform.stimuli.regions import Regions
from tests.support.scanpaths import SCREEN

NAN = np.nan
#: A picture that fills the screen.
FULL_SCREEN = {
    "subject": "p01",
    "question_id": "q",
    "image_left_px": 0,
    "image_top_px": 0,
    "image_width_px": 1920,
    "image_height_px": 1080,
    "screen_width_px": 1920,
    "screen_height_px": 1080,
}
HALVES = Regions(1920, 1080, np.array([[0, 0, 960, 1080], [960, 0, 1920, 1080]], float))


def trial(start_s, end_s, **changes):
    """A row of a trials file; a column that is changed to None is left out."""
    row = FULL_SCREEN | {"start_s": start_s, "end_s": end_s} | changes
    return {name: value for name, value in row.items() if value is not None}


def sampled(points, rate_hz=100, start_s=0):
    """Rows of a gaze file, with stamps in whole microseconds."""
    return [(round(start_s + n / rate_hz, 6), x, y) for n, (x, y) in enumerate(points)]


def read(folder, rows, trials):
    """Rows of three values are gaze samples, and rows of four are fixations."""
    kind = "fixations" if len(rows) and len(rows[0]) == 4 else "gaze"
    times = ["start_s", "end_s"] if kind == "fixations" else ["time_s"]
    paths = {name: folder / f"s.{name}.csv" for name in ("trials", kind)}
    pd.DataFrame(rows, columns=[*times, "x_px", "y_px"]).to_csv(paths[kind], index=False)
    pd.DataFrame(trials or None, columns=(trials or [trial(0, 0)])[0]).to_csv(
        paths["trials"], index=False
    )
    return read_session(SessionFiles("s", **{name: (path,) for name, path in paths.items()}))


def filtered(folder, rows, trials, kind="none"):
    return filter_session(read(folder, rows, trials), Method(filter=kind), SCREEN)


def fates(result):
    """Per trial: lost, off the image, saccade and kept."""
    return result.trials[["lost", "off_image", "saccade", "kept"]].to_numpy().tolist()


def dwell_ms(result, regions=HALVES, rule="smallest"):
    """Time by trial and region, where every trial shows the same regions."""
    table = quantize(result.kept, [regions] * len(result.trials), rule)
    return table.groupby(["trial", "region"]).dwell_ms.sum().to_dict()


def signal_figures(result):
    """Of a filtered gaze session."""
    session = Session(result.trials, result.samples, False, SessionInfo())
    return measure(session, result.samples, 1000)[1]


def chosen_trials(trials, known, min_gaze_ms, excluded=None, faults=None):
    """Rule 4, for trials whose signal is whole."""
    whole = {"session": "s", "judged_ms": 1.0, "lost_ms": 0.0, "frozen_ms": 0.0}
    trials = trials.assign(**{name: value for name, value in whole.items() if name not in trials})
    infos = {key: SessionInfo().model_dump() for key in trials.session}
    questions = dict.fromkeys(known, "") | (faults or {})
    reasons = unusable_trials(trials, infos, excluded or {}, {}, questions, Checks())
    return choose_trials(trials.assign(unusable_because=reasons), min_gaze_ms)
