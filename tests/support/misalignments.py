"""A study of the demo's scenes with simulated gaze, and misalignments to plant in any study."""

import io

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image
from scipy.ndimage import gaussian_filter

from gaze_platform.demo.build import questions_on
from gaze_platform.demo.painting import paint
from gaze_platform.demo.subjects import SUBJECTS, simulate_session

SETTINGS = """\
[stimuli]
questions = "questions.csv"
images = "images"
regions = "regions.csv"
[models.maps]
kind = "maps"
path = "maps"
frame = "stretch"
[models.table]
kind = "table"
path = "table.csv"
"""


def write_scene_study(root, scenes=16):
    """Two questions a scene. Both models attend to the objects that a question is about."""
    rng = np.random.default_rng(0)
    for folder in ("images", "maps", "recordings"):
        (root / folder).mkdir(parents=True)
    asked = [
        question
        for number in range(1, scenes + 1)
        for question in [q for q in questions_on(range(number, number + 1)) if q.targets][::3][:2]
    ]
    boxes, weights = [], []
    for scene in dict.fromkeys(question.scene for question in asked):
        paint(scene, rng).save(root / "images" / f"{scene.image_id}.jpg")
        boxes += [(scene.image_id, *thing.box) for thing in scene.things]
    for question in asked:
        cells = np.zeros((48, 64))
        for thing in question.targets:
            x1, y1, x2, y2 = np.array(thing.box) // 10
            cells[y1:y2, x1:x2] = 1
            weights.append((question.question_id, question.scene.things.index(thing), 1.0))
        cells = gaussian_filter(cells + 0.05 * rng.random(cells.shape), 1.5)
        np.save(root / "maps" / f"{question.question_id}.npy", cells / cells.sum())
    tables = {
        "questions": (
            [(q.question_id, q.scene.image_id, q.text) for q in asked],
            "question_id image_id question",
        ),
        "regions": (boxes, "image_id x1 y1 x2 y2"),
        "table": (weights, "question_id region weight"),
    }
    for name, (rows, header) in tables.items():
        pd.DataFrame(rows, columns=header.split()).to_csv(root / f"{name}.csv", index=False)
    for subject in SUBJECTS:
        for block, rows in enumerate(np.array_split(rng.permutation(len(asked)), 2), 1):
            files = simulate_session(subject, [asked[row] for row in rows], rng)
            for kind, table in zip(("trials", "gaze"), files, strict=True):
                table.to_csv(
                    root / "recordings" / f"{subject.name}-{block}.{kind}.csv", index=False
                )
    (root / "study.toml").write_text(SETTINGS, encoding="utf-8")
    return root


def edit(path, change):
    change(pd.read_csv(path, dtype={"question_id": str})).to_csv(path, index=False)


def in_gaze(change, sessions=""):
    """``change`` gets the samples and the first trial of each session whose key starts so."""

    def plant(root):
        for trials in (root / "recordings").rglob("*.trials.csv"):
            if trials.relative_to(root / "recordings").as_posix().startswith(sessions):
                first, stem = pd.read_csv(trials).iloc[0], trials.name.removesuffix("trials.csv")
                (path,) = trials.parent.glob(f"{stem}[gf]*.csv")
                edit(path, lambda gaze, first=first: change(gaze, first))

    return plant


def flip(gaze, trial):
    return gaze.assign(y_px=trial.screen_height_px - gaze.y_px)


def mirror(gaze, trial):
    return gaze.assign(x_px=trial.screen_width_px - gaze.x_px)


def scale(gaze, trial):
    return gaze.assign(x_px=gaze.x_px / 1.25, y_px=gaze.y_px / 1.25)


def shift_trials(sessions):
    def plant(root):
        for path in (root / "recordings").glob(f"{sessions}*.trials.csv"):
            edit(path, lambda rows: rows.assign(question_id=np.roll(rows.question_id, 1)))

    return plant


def sort_ids(sessions):
    """As when one column of a spreadsheet is sorted alone."""

    def plant(root):
        for path in (root / "recordings").glob(f"{sessions}*.trials.csv"):
            edit(path, lambda rows: rows.assign(question_id=sorted(rows.question_id)))

    return plant


def in_maps(change, folder="maps"):
    def plant(root):
        for path in (root / folder).iterdir():
            cells = np.load(path) if path.suffix == ".npy" else np.asarray(Image.open(path))
            path.unlink()
            np.save(path.with_suffix(".npy"), change(cells.astype(float)))

    return plant


def minus_log(cells):
    return -np.log((cells + 1e-6) / (cells + 1e-6).sum())


def as_figure(cells):
    """As ``plt.savefig`` leaves it, with white margins and ticks."""
    figure, file = Figure(dpi=40), io.BytesIO()
    figure.subplots().imshow(cells, cmap="gray")
    figure.savefig(file)
    return np.asarray(Image.open(file).convert("L"))


def shift_maps(folder="maps"):
    def plant(root):
        paths = sorted((root / folder).iterdir(), key=lambda path: int(path.stem))
        for path, content in zip(paths[1:], [path.read_bytes() for path in paths], strict=False):
            path.write_bytes(content)

    return plant


def number_from_one(root):
    """The last region is dropped, since a number that no region has is refused at once."""
    counts = pd.read_csv(root / "regions.csv").image_id.value_counts()
    images = pd.read_csv(root / "questions.csv", dtype={"question_id": str})
    limit = images.set_index("question_id").image_id.map(counts)
    edit(root / "table.csv", lambda rows: rows.assign(region=rows.region + 1))
    edit(root / "table.csv", lambda rows: rows[rows.region < rows.question_id.map(limit)])


def enlarge_pictures(root):
    for path in (root / "images").iterdir():
        with Image.open(path) as picture:
            larger = picture.resize((round(picture.width * 1.1), round(picture.height * 1.1)))
        larger.save(path)


def flip_boxes(root):
    height = {p.stem: Image.open(p).height for p in (root / "images").iterdir()}

    def flipped(rows):
        heights = rows.image_id.astype(str).map(height)
        return rows.assign(y1=heights - rows.y2, y2=heights - rows.y1)

    edit(root / "regions.csv", flipped)


def transpose(cells):
    """As a square, since a map that has its picture's shape on its side is refused at once."""
    return np.asarray(Image.fromarray(cells).resize((64, 64))).clip(0).T
