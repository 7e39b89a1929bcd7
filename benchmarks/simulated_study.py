"""A simulated study in the shape of the thesis's, at any size."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from PIL import Image

BOXES, TRIALS, RATE_HZ, FIXATIONS, FIXATION_SAMPLES = 36, 50, 90, 18, 25
_SIZE = np.array([640, 480])
_LAYOUT = {
    "image_left_px": 640,
    "image_top_px": 200,
    "image_width_px": 640,
    "image_height_px": 480,
    "screen_width_px": 1920,
    "screen_height_px": 1080,
}
_SETTINGS = """\
[stimuli]
questions = "questions.csv"
images = "images"
regions = "regions.csv"
[screen]
width_cm = 34.4
height_cm = 19.4
distance_cm = 60
"""
_TABLE_MODELS = """\
[models.informed]
kind = "table"
path = "informed.csv"
[models.random]
kind = "table"
path = "random.csv"
"""
_MAP_MODEL = '[models.{0}]\nkind = "maps"\npath = "{0}"\nby = "question"\n'
_PATCH_PX = 16


def make_study(root: Path, subjects: int = 3, questions: int = 300, map_models: int = 0) -> None:
    """Each subject answers every question, in sessions of 50 trials of 5 s at 90 Hz.

    It has two models that are tables of weights, or else so many ``map_models``.
    """
    rng = np.random.default_rng(0)
    (root / "images").mkdir(parents=True)
    names = [f"maps{number}" for number in range(map_models)]
    models = "".join(_MAP_MODEL.format(name) for name in names) or _TABLE_MODELS
    (root / "study.toml").write_text(_SETTINGS + models, encoding="utf-8")
    ids = np.arange(questions)
    kinds = rng.choice(["yes/no", "number", "other"], questions)
    asked = {"question": "What is it?", "answer_type": kinds, "answer": "a"}
    _write(root / "questions.csv", question_id=ids, image_id=ids, **asked)
    picture = Image.fromarray(rng.integers(0, 255, (12, 16, 3), np.uint8)).resize(tuple(_SIZE))
    picture.save(root / "images" / "0.jpg")
    for image_id in ids[1:]:
        (root / "images" / f"{image_id}.jpg").write_bytes((root / "images" / "0.jpg").read_bytes())

    sides = rng.uniform(0.08, 0.5, (questions, BOXES, 2)) * _SIZE
    corners = rng.uniform(0, 1, sides.shape) * (_SIZE - sides)
    boxes = np.concatenate([corners, corners + sides], axis=2).round(1)
    edges = dict(zip(("x1", "y1", "x2", "y2"), boxes.reshape(-1, 4).T, strict=True))
    sizes = {"image_width": _SIZE[0], "image_height": _SIZE[1]}
    _write(root / "regions.csv", image_id=ids.repeat(BOXES), **edges, **sizes)
    for name, on_targets in (("informed", 3), ("random", 0)):
        weights = rng.random((questions, BOXES)) + on_targets * (np.arange(BOXES) < 4)
        _write(
            root / f"{name}.csv",
            question_id=ids.repeat(BOXES),
            region=np.tile(np.arange(BOXES), questions),
            weight=weights.ravel().round(4),
            answer=rng.choice(["a", "b"], questions).repeat(BOXES),
        )
    for subject in range(1, subjects + 1):
        for block, shown in enumerate(rng.permutation(ids).reshape(-1, TRIALS), 1):
            centres = (corners + sides / 2)[shown]
            _write_session(
                root / "recordings" / f"p{subject}", f"block{block}", shown, centres, rng
            )
    for seed, name in enumerate(names):
        write_maps(root, name, seed)


def write_maps(root: Path, name: str, seed: int) -> None:
    """A value per patch, as a vision transformer gives: noise, and more where people look."""
    rng, boxes = np.random.default_rng(seed), pd.read_csv(root / "regions.csv")
    corners = boxes[["x1", "y1", "x2", "y2"]].to_numpy().reshape(-1, BOXES, 2, 2)
    x, y = (np.arange(_PATCH_PX / 2, side, _PATCH_PX) for side in _SIZE)
    (root / name).mkdir(exist_ok=True)
    for question, targets in enumerate(corners[:, :4].mean(axis=2)):
        bumps = sum(np.exp(-((x - a) ** 2 + (y[:, None] - b) ** 2) / 3200) for a, b in targets)
        cells = bumps * (1 + seed) / 10 + rng.random(bumps.shape)
        np.save(root / name / f"{question}.npy", cells.astype(np.float32))


def _write_session(
    folder: Path, name: str, shown: np.ndarray, centres: np.ndarray, rng: np.random.Generator
) -> None:
    shape = (TRIALS, FIXATIONS)
    looked = np.where(
        rng.random(shape) < 0.8, rng.integers(4, size=shape), rng.integers(BOXES, size=shape)
    )
    spots = np.take_along_axis(centres, looked[..., None], axis=1) + rng.normal(0, 5, (*shape, 2))
    gaze = spots.reshape(-1, 2).repeat(FIXATION_SAMPLES, axis=0)
    gaze += rng.normal((_LAYOUT["image_left_px"], _LAYOUT["image_top_px"]), 1.5, gaze.shape)
    gaze[rng.random(len(gaze) // 10).repeat(10) < 0.03] = np.nan
    time_s = (np.arange(len(gaze)) / RATE_HZ).round(5)
    folder.mkdir(parents=True, exist_ok=True)
    _write(
        folder / f"{name}.gaze.csv",
        time_s=time_s,
        x_px=gaze[:, 0].round(2),
        y_px=gaze[:, 1].round(2),
    )
    spans = time_s.reshape(TRIALS, -1)
    trials = {"question_id": shown, "answer": "a", "start_s": spans[:, 0], "end_s": spans[:, -1]}
    _write(folder / f"{name}.trials.csv", subject=folder.name, **trials, **_LAYOUT)
    (folder / f"{name}.session.json").write_text(
        json.dumps({"source": "simulated"}), encoding="utf-8"
    )


def _write(path: Path, **columns: object) -> None:
    table = pa.Table.from_pandas(pd.DataFrame(columns), preserve_index=False)
    options = pyarrow.csv.WriteOptions(quoting_style="none", include_header=False)
    with path.open("wb") as file:
        file.write(",".join(columns).encode() + b"\n")
        pyarrow.csv.write_csv(table, file, options)
