"""One random scanpath gives the same trials in every format, wherever its messages stand."""

import gzip
import json
import os
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from tests.support.exports import PLACE, imported, text

#: Set FUZZ_SEED for other scanpaths.
SEED = int(os.environ.get("FUZZ_SEED", "0"))
WIDTH, HEIGHT = 1000, 800
STIMULI = f"stimulus,question_id,{PLACE}\n" + "".join(
    f"{n}.png,q{n},0,0,1000,800\n" for n in range(3)
)
MESSAGES = {"between": ("show", "hide")}


class Trial(NamedTuple):
    """``rows`` has ``ms``, ``x``, ``y`` and ``shown``; the picture is up from ``on`` to ``off``."""

    name: str
    rows: pd.DataFrame
    on: int
    off: int


def scanpath(rng, restart):
    """Three trials. A picture may come before the first sample, and go after the last."""
    trials = []
    for n in range(3):
        count, zero = rng.integers(20, 30), 10 if restart else 10 + 3000 * n
        ms = zero + 20 * np.arange(count)
        on, off = ms[rng.choice([0, 3])] - 4, ms[rng.choice([-1, -4])] + 4
        x, y = (rng.integers(70, side - 70, count) for side in (WIDTH, HEIGHT))
        rows = pd.DataFrame({"ms": ms, "x": x, "y": y, "shown": (ms >= on) & (ms <= off)})
        trials.append(Trial(f"{n}.png", rows, on, off))
    return trials


def arranged(trial, samples, messages, where):
    """A trial's lines. ``messages`` has pairs of a time and a line."""
    lines = [line for _, line in messages]
    if where != "between":
        return [*lines, *samples] if where == "before" else [*samples, *lines]
    timed = [*zip(trial.rows.ms, samples, strict=True), *messages]
    return [line for _, line in sorted(timed, key=lambda pair: pair[0])]


def log(header, sample, message, title="", above_each=""):
    """A writer of tab-separated logs with a row for each message."""

    def write(trials, where):
        lines = [title] + [header] * (not above_each)
        for t in trials:
            samples = [sample(row) for row in t.rows.itertuples()]
            messages = [
                (t.on, message(t.on, "show", t.name)),
                (t.off, message(t.off, "hide", t.name)),
            ]
            lines += [above_each + header] * bool(above_each) + arranged(
                t, samples, messages, where
            )
        return "\n".join([*lines, ""])

    return write


def labelled(columns):
    """A writer of tables in which each sample names its picture."""

    def write(trials, _):
        rows = pd.concat(t.rows.assign(name=np.where(t.rows.shown, t.name, "")) for t in trials)
        return text(columns(rows.assign(fx=rows.x / WIDTH, fy=rows.y / HEIGHT)))

    return write


def eyelink(trials, where):
    lines = ["** CONVERTED FROM x.edf", "MSG\t0 DISPLAY_COORDS 0 0 999 799"]
    for t in trials:
        first, last = t.rows.ms.iloc[[0, -1]]
        sent = {"before": first - 8, "between": t.off - 50, "after": last + 8}[where]
        texts = [(first - 9, "TRIALID"), (t.on, "SYNCTIME"), (t.off, "!V CLEAR 0 0 0")]
        texts += [(sent, f"!V IMGLOAD FILL {t.name}"), (last + 9, "TRIAL_RESULT 0")]
        messages = [(ms, f"MSG\t{ms} {words}") for ms, words in texts]
        messages += [(first - 1, f"START\t{first} \tLEFT"), (last + 1, f"END\t{last}")]
        samples = [f"{r.ms}\t{r.x}\t{r.y}\t900" for r in t.rows.itertuples()]
        lines += arranged(t, samples, messages, "between")
    return "\n".join([*lines, ""])


def bids(folder, trials):
    rows = pd.concat(t.rows for t in trials)
    physio = {"SamplingFrequency": 50, "StartTime": 0.01, "x_coordinate": {"Units": "pixel"}}
    physio["Columns"] = ["timestamp", "x_coordinate", "y_coordinate"]
    (folder / "a_physio.json").write_text(json.dumps(physio), encoding="utf-8")
    events = [(t.on / 1000, (t.off - t.on) / 1000, t.name) for t in trials]
    events = pd.DataFrame(events, columns=["onset", "duration", "stim_file"])
    (folder / "a_events.tsv").write_text(text(events), encoding="utf-8")
    path = folder / "a_physio.tsv.gz"
    path.write_bytes(gzip.compress(text(rows[["ms", "x", "y"]], header=False).encode()))
    return path


EYES = (
    "GazePointXLeft\tGazePointYLeft\tValidityLeft\tGazePointXRight\tGazePointYRight\tValidityRight"
)
EVENT = {"show": "Start", "hide": "End"}
#: Each format's writer, its flags, and whether its clock can begin again with each trial.
FORMATS = {
    "pygaze": (
        log(
            f"TimeStamp\tEvent\t{EYES}",
            lambda r: f"{r.ms}\t" + f"\t{r.x}\t{r.y}\t1" * 2,
            lambda ms, word, name: f"{ms}\t{word} {name}",
            "pygaze initiation report start",
        ),
        MESSAGES,
        True,
    ),
    "psychopy": (
        log(
            f"TimeStamp\t{EYES}",
            lambda r: f"{r.ms}" + f"\t{r.x - WIDTH / 2}\t{HEIGHT / 2 - r.y}\t1" * 2,
            lambda ms, word, name: f"{ms}\t{word} {name}",
            above_each="Session Start\n",
        ),
        MESSAGES,
        True,
    ),
    "tobii-pro-sdk": (
        log(
            "device_time_stamp\tleft_gaze_point_on_display_area\tleft_gaze_point_validity\tmsg",
            lambda r: f"{r.ms * 1000}\t({r.x / WIDTH}, {r.y / HEIGHT})\t1\t",
            lambda ms, word, name: f"{ms * 1000}\t\t\t{word} {name}",
        ),
        MESSAGES,
        True,
    ),
    "tobii-pro-lab": (
        log(
            "Recording timestamp\tGaze point X\tGaze point Y\tEvent\tEvent value",
            lambda r: f"{r.ms}\t{r.x}\t{r.y}\t\t",
            lambda ms, word, name: f"{ms}\t\t\tImageStimulus{EVENT[word]}\t{name}",
        ),
        {},
        True,
    ),
    "tobii-studio": (
        log(
            f"Timestamp\t{EYES}\tEvent\tDescriptor",
            lambda r: f"{r.ms}" + f"\t{r.x}\t{r.y}\t0" * 2 + "\t\t",
            lambda ms, word, name: f"{ms}" + "\t" * 7 + f"Image{EVENT[word]}\t{name}",
        ),
        {},
        True,
    ),
    "eyelink-asc": (eyelink, {}, False),
    "bids": (None, {"hints": {"origin": "top-left"}}, False),
    "tobii-analytics-sdk": (
        labelled(
            lambda r: {"Time": r.ms * 1000, "LGazePos2dx": r.fx, "LGazePos2dy": r.fy, "s": r.name}
        ),
        {"hints": {"columns": {"stimulus": "s"}}},
        True,
    ),
    "e-prime": (
        labelled(
            lambda r: {
                "TETTime": r.ms,
                "XGazePosLeftEye": r.fx,
                "YGazePosLeftEye": r.fy,
                "Stimulus": r.name,
            }
        ),
        {},
        True,
    ),
    "gazepoint": (
        labelled(
            lambda r: {"TIME": r.ms / 1000, "BPOGX": r.fx, "BPOGY": r.fy, "MEDIA_NAME": r.name}
        ),
        {},
        True,
    ),
    "table": (
        labelled(lambda r: {"time_ms": r.ms, "x_px": r.x, "y_px": r.y, "stimulus": r.name}),
        {},
        True,
    ),
}


@pytest.mark.parametrize("where", ["before", "between", "after"])
@pytest.mark.parametrize("source", FORMATS)
def test_the_same_trials_come_back(tmp_path, source, where):
    write, flags, may_restart = FORMATS[source]
    rng = np.random.default_rng([*f"{source} {where}".encode(), SEED])
    trials = scanpath(rng, restart=may_restart and rng.random() < 0.75)
    path = tmp_path / "export" if write else bids(tmp_path, trials)
    if write:
        path.write_text(write(trials, where), encoding="utf-8")
    flags = {"subject": "p", "screen": (WIDTH, HEIGHT), "stimuli": STIMULI, **flags}
    (session,) = imported(tmp_path / "study", path, **flags)[1].values()
    assert session.info.source == source
    assert session.trials.question_id.tolist() == ["q0", "q1", "q2"]
    for trial, found in zip(trials, session.trials.itertuples(), strict=True):
        own = session.samples[session.samples.time_s.between(found.start_s, found.end_s)]
        expected = trial.rows[trial.rows.shown]
        np.testing.assert_allclose(own[["x_px", "y_px"]], expected[["x", "y"]])
        np.testing.assert_allclose(np.diff(own.time_s), 0.02, atol=1e-9)
