"""A small study of generated pictures, for the recorder to show."""

import csv
import errno
import json
import os
import stat

import pandas as pd
from PIL import Image, ImageDraw

from gaze_platform.recordings.files import find_sessions
from gaze_platform.recordings.sessions import read_session

SIZE = (400, 300)
GROUND = (200, 215, 190)
#: Regions 0 to 3 of every picture: one square in each corner, so a flipped axis picks another.
OBJECTS = {
    "red": ((40, 30, 100, 90), (220, 40, 40)),
    "blue": ((300, 30, 360, 90), (40, 70, 220)),
    "green": ((40, 210, 100, 270), (30, 150, 60)),
    "yellow": ((300, 210, 360, 270), (240, 200, 30)),
}


def make_study(root, questions=3, tables="", **recorder):
    """``questions`` is a count or their texts. Their ids are q1, q2 and so on."""
    if isinstance(questions, int):
        questions = ["Where is the red square?"] * questions
    (root / "images").mkdir(parents=True)
    picture = Image.new("RGB", SIZE, GROUND)
    for box, colour in OBJECTS.values():
        ImageDraw.Draw(picture).rectangle((*box[:2], box[2] - 1, box[3] - 1), colour)
    picture.save(root / "images" / "scene.png")
    asked = [(f"q{number}", "scene", text, "top left") for number, text in enumerate(questions, 1)]
    _write(root / "questions.csv", [("question_id", "image_id", "question", "answer"), *asked])
    boxes = [("scene", *box, label) for label, (box, _) in OBJECTS.items()]
    _write(root / "regions.csv", [("image_id", "x1", "y1", "x2", "y2", "label"), *boxes])
    settings = {"target_s": 0.2, **recorder}
    (root / "study.toml").write_text(
        '[stimuli]\nquestions = "questions.csv"\nimages = "images"\nregions = "regions.csv"\n'
        f"{tables}\n[recorder]\n"
        + "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()),
        encoding="utf-8",
    )
    return root


def interruptions(root, key="p01/block1"):
    return [event["reason"] for event in events_of(root, key) if event["event"] == "interrupted"]


def _write(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def trials_of(root, key):
    path = root / "recordings" / f"{key}.trials.csv"
    return pd.read_csv(path, dtype={"subject": str, "answer": str}, keep_default_na=False)


def gaze_of(root, key):
    return pd.read_csv(root / "recordings" / f"{key}.gaze.csv")


def info_of(root, key):
    return json.loads((root / "recordings" / f"{key}.session.json").read_bytes())


def session_of(root, key):
    """The session as a run reads it."""
    return read_session(find_sessions(root)[0][key])


def fill_disk(monkeypatch, room=0):
    """Let writes take ``room`` more bytes and then fail. Returns a function that makes room."""
    write, left = os.write, [room]

    def limited(descriptor, content):
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            return write(descriptor, content)
        if left[0] <= 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        written = write(descriptor, content[: left[0]])
        left[0] -= written
        return written

    monkeypatch.setattr(os, "write", limited)
    return lambda: monkeypatch.setattr(os, "write", write)


def events_of(root, key):
    lines = (root / "recordings" / f"{key}.events.jsonl").read_bytes().splitlines()
    return [json.loads(line) for line in lines]
