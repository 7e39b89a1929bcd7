"""MCAN trained on a pretrained backbone's view of the demo's pictures, against a blind guess.

python -m benchmarks.mcan_from_pictures [--scenes 600] [--size 224] [--study FOLDER]

The study has only painted pictures, their boxes, and questions. It downloads the default backbone,
trains, selects, simulates three subjects, and scores the attention against their simulated gaze.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from gaze_platform.cli.run import run_study
from gaze_platform.cli.terminal import track
from gaze_platform.demo.build import DemoSize, build_demo, claim, questions_on
from gaze_platform.demo.painting import paint
from gaze_platform.demo.questions import vqa_files
from gaze_platform.io.files import write_text

SETTINGS = """\
[stimuli]
questions = "questions.json"
annotations = "annotations.json"
images = "images"
regions = "boxes.csv"

[features]
size = {size}

[screen]
width_cm = 53.1
height_cm = 29.9
distance_cm = 60

[models.mcan]
kind = "mcan"
checkpoint = "mcan/checkpoint.pkl"

[models.mcan.train]
questions = "training/questions.json"
annotations = "training/annotations.json"
layers = 1
width = 128
learning_rate = 1e-3
"""
HELD_OUT_SCENES = 100


def write_stimuli(root: Path, scenes: int, size: int) -> None:
    first, rng, boxes = HELD_OUT_SCENES + 1, np.random.default_rng(0), []
    (root / "images").mkdir(exist_ok=True)
    for folder, numbers in (("", range(1, first)), ("training", range(first, first + scenes))):
        asked = questions_on(numbers)
        for name, content in zip(("questions", "annotations"), vqa_files(asked), strict=True):
            write_text(root / folder / f"{name}.json", json.dumps(content))
        for key, scene in {question.scene.image_id: question.scene for question in asked}.items():
            paint(scene, rng).save(root / "images" / f"{key}.jpg", quality=90)
            boxes += [(key, *thing.box, thing.kind) for thing in scene.things]
    columns = ["image_id", "x1", "y1", "x2", "y2", "label"]
    pd.DataFrame(boxes, columns=columns).to_csv(root / "boxes.csv", index=False)
    write_text(root / "study.toml", SETTINGS.format(size=size))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=600, help="scenes to train on")
    parser.add_argument("--size", type=int, default=224, help="features.size")
    parser.add_argument("--study", type=Path, help="keep the study here, or go on with it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.study or Path(scratch, "study")).resolve()
        claim(root)
        if not (root / "study.toml").exists():
            write_stimuli(root, options.scenes, options.size)
        build_demo(root, DemoSize(study_scenes=HELD_OUT_SCENES, sessions=1), track, print)
        if run_study(root):
            raise SystemExit("The run rejected something.")
        print(pd.read_csv(root / "results/thesis/table-4.4.csv").to_string(index=False))
    print(f"{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
