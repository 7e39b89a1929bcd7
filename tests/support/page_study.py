"""A small simulated study whose pages can be predicted, and a run of it without Dagster.

Every picture has nine boxes in three rows. Question ``n`` is about image ``n // 2``, and its
subjects look at the two boxes in ``targets(n)``. Per trial they give 60 samples: 40 on those boxes,
5 lost and 15 beside the picture. Three more follow each trial.
"""

import json
import zlib
from unittest import mock

import numpy as np
import pandas as pd
from PIL import Image

from gaze_platform.report import report
from tests.support.small_study import run_steps

WIDTH, HEIGHT = 600, 450
BOXES = [(x + 20, y + 15, x + 180, y + 135) for y in (0, 150, 300) for x in (0, 200, 400)]
#: Off centre, so that a flipped axis shows.
LAYOUT = {"image_left_px": 100, "image_top_px": 50, "image_width_px": 1200, "image_height_px": 900}
LAYOUT |= {"screen_width_px": 1920, "screen_height_px": 1080}

SCRIPT = "</script><script>alert(1)</script><!-- <img src=//example.invalid/a onerror=alert(2)>"
ODD_MODEL = '_$x^2$ <b>&"視覚'
PAPER_MODEL = r"my_net 5% & \input{x}"
ODD_SUBJECT = '"><i>=c'


def targets(question):
    return [question * 2 % 9, (question * 2 + 4) % 9]


def write_stimuli(root, questions, texts=None):
    """``texts`` replaces the wording of some questions, by number."""
    (root / "images").mkdir(parents=True)
    (root / "recordings").mkdir()
    rows = [
        (f"q{n}", f"i{n // 2}", (texts or {}).get(n, f"What is thing {n}?"), kind, "yes")
        for n in range(questions)
        for kind in ["other" if n % 3 else "yes/no"]
    ]
    columns = ["question_id", "image_id", "question", "answer_type", "answer"]
    pd.DataFrame(rows, columns=columns).to_csv(root / "questions.csv", index=False)
    images = [f"i{n}" for n in range((questions + 1) // 2)]
    boxes = [(image, *box, WIDTH, HEIGHT) for image in images for box in BOXES]
    columns = ["image_id", "x1", "y1", "x2", "y2", "image_width", "image_height"]
    pd.DataFrame(boxes, columns=columns).to_csv(root / "regions.csv", index=False)
    (root / "study.toml").write_text(
        '[stimuli]\nquestions = "questions.csv"\nimages = "images"\nregions = "regions.csv"\n'
        '[method]\nfilter = "none"\nmin_dwell_ms = 70\n',
        encoding="utf-8",
    )
    for image in images:
        Image.new("RGB", (WIDTH, HEIGHT), (200, 200, 200)).save(root / "images" / f"{image}.jpg")


def write_session(root, key, subject, questions, source="simulated", answer="yes"):
    rng = np.random.default_rng(zlib.crc32(key.encode()))
    gaze, trials = [], []
    for number, question in enumerate(questions):
        centres = [
            np.sum([BOXES[box][:2], BOXES[box][2:], (100, 50)], axis=0) for box in targets(question)
        ]
        places = np.repeat([*centres, (np.nan, np.nan), (1700, 500)], [20, 20, 5, 18], axis=0)
        start = number * 0.63
        time = start + np.arange(63) / 100
        gaze.append(np.column_stack([time, places + rng.normal(0, 2, (63, 2))]))
        trials.append((subject, f"q{question}", answer, start - 0.001, start + 0.599))
    stem = root / "recordings" / key
    columns = ["subject", "question_id", "answer", "start_s", "end_s"]
    pd.DataFrame(trials, columns=columns).assign(**LAYOUT).to_csv(f"{stem}.trials.csv", index=False)
    samples = pd.DataFrame(np.concatenate(gaze).round(3), columns=["time_s", "x_px", "y_px"])
    samples.to_csv(f"{stem}.gaze.csv", index=False)
    (root / "recordings" / f"{key}.session.json").write_text(
        json.dumps({"source": source}), encoding="utf-8"
    )


def write_model(root, name, questions, regions_of, answer_of=lambda question: "yes"):
    """A model that spreads its attention evenly over ``regions_of(question)``."""
    rows = [(f"q{n}", box, 1, answer_of(n)) for n in questions for box in regions_of(n)]
    path = f"model{len(list(root.glob('model*.csv')))}.csv"
    columns = ["question_id", "region", "weight", "answer"]
    pd.DataFrame(rows, columns=columns).to_csv(root / path, index=False)
    with (root / "study.toml").open("a", encoding="utf-8") as file:
        file.write(f'[models.{json.dumps(name)}]\nkind = "table"\npath = "{path}"\n')


def write_awkward_study(root):
    """24 questions, text that looks like code, and one of each thing that can go wrong.

    ``ODD_MODEL`` attends to the targets and is wrong on every fourth question. ``fixed`` attends to
    boxes 0 and 1, and ``broken`` is rejected. Image 1's picture is corrupt and image 2's missing.
    """
    questions = range(24)
    write_stimuli(root, 24, {0: SCRIPT})
    write_model(root, ODD_MODEL, questions, targets, lambda n: "yes" if n % 4 else "=1+1")
    write_model(root, "fixed", questions, lambda n: [0, 1])
    write_model(root, "broken", questions, lambda n: [40])
    for key, subject in (("a", "a"), ("b", "b"), ("c", ODD_SUBJECT)):
        write_session(root, key, subject, questions)
    write_session(root, "pilot", "pilot", range(2), source="mouse")
    write_session(root, "short", "d", range(2))
    recordings = root / "recordings"
    lines = (recordings / "short.gaze.csv").read_text(encoding="utf-8").splitlines(keepends=True)
    for name, text in {
        "short.gaze.csv": "".join([*lines[:71], lines[70]]),  # a trial, 7 samples and a duplicate
        "rejected.gaze.csv": "<b>\n",
        "rejected.trials.csv": "<b>\n",
        "waiting.gaze.csv": lines[0],
        "../exclusions.csv": "session,question_id,reason\npilot,,<script>alert(3)</script>\n",
        "../images/i1.jpg": "no picture",
    }.items():
        (recordings / name).write_text(text, encoding="utf-8")
    (root / "images" / "i2.jpg").unlink()


def spot(picture):
    """Where the subjects of the free-viewing study look, as shares of the width and the height."""
    return 0.15 + picture % 4 * 0.2, 0.2 + picture * 3 % 5 * 0.15


def write_free_study(root):
    """Three subjects view six pictures freely, and look at one ``spot`` on each.

    ``PAPER_MODEL`` has maps that peak there, and ``flat`` knows nothing.
    """
    for folder in ("images", "recordings", "peaks", "flat"):
        (root / folder).mkdir(parents=True)
    rng, (y, x) = np.random.default_rng(0), (np.mgrid[:24, :32] + 0.5) / [[[24]], [[32]]]
    for n in range(6):
        Image.new("RGB", (200, 150), (200, 200, 200)).save(root / "images" / f"p{n}.jpg")
        apart = np.hypot(x - spot(n)[0], y - spot(n)[1])
        np.save(root / "peaks" / f"p{n}.npy", np.exp(-((apart / (0.06 + n / 50)) ** 2)))
        np.save(root / "flat" / f"p{n}.npy", np.ones((3, 4)))
    for day, subject in enumerate(("participant-2026-a", "participant-2026-b", "c"), 1):
        stem, starts = root / "recordings" / subject, np.arange(24) / 2
        places = np.repeat([spot(n) for n in range(6)], 4, axis=0) * (1200, 900) + (100, 50)
        x_px, y_px = rng.normal(places, 25).round(1).T
        fixations = {"start_s": starts, "end_s": starts + 0.3, "x_px": x_px, "y_px": y_px}
        pd.DataFrame(fixations).assign(pupil_mm=3.21).to_csv(f"{stem}.fixations.csv", index=False)
        trials = {"question_id": [f"p{n}" for n in range(6)], "start_s": starts[::4]}
        trials |= {"subject": subject, "end_s": starts[::4] + 1.9, "notes": "private remark"}
        pd.DataFrame(trials | LAYOUT).to_csv(f"{stem}.trials.csv", index=False)
        info = {"started_at": f"2026-03-0{day}T10:00:00+01:00", "operator": "private name"}
        stem.with_suffix(".session.json").write_text(json.dumps(info), encoding="utf-8")
    (root / "study.toml").write_text(
        '[stimuli]\nimages = "images"\nregions = "grid:4x3"\ncitation = "Doe & Roe, 50% of a_b."\n'
        '[models.flat]\nkind = "maps"\npath = "flat"\n'
        f'[models.{json.dumps(PAPER_MODEL)}]\nkind = "maps"\npath = "peaks"\n',
        encoding="utf-8",
    )


def run_pages(root, steps=("quality_report", "report")):
    """Bring both pages up to date, and give what the report was made of. No steps are all."""
    with mock.patch.object(report, "report_files", wraps=report.report_files) as made:
        run_steps(root, *steps)
    return made.call_args and made.call_args.args[0]
