"""The golden network, and a study in which a tiny MCAN can learn something in a second."""

import json

import numpy as np
import pandas as pd

from gaze_platform.models.base import load_model
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.mcan import McanSettings
from gaze_platform.settings.stimuli import Stimuli
from gaze_platform.stimuli.questions import read_questions
from gaze_platform.stimuli.regions import StimulusFiles
from tests.support import DATA

GOLDEN = DATA / "mcan-golden"
COLOURS = ["red", "green", "blue"]


def golden_json(name):
    return json.loads((GOLDEN / name).read_text(encoding="utf-8"))


def golden_questions():
    return read_questions(GOLDEN / "questions.json", GOLDEN / "annotations.json")


def golden_model(cache, regions=GOLDEN / "features", compute=None, **changes):
    files = {
        "checkpoint": GOLDEN / "checkpoint.pkl",
        "vocabulary": GOLDEN / "token_vocab.json",
        "answers": GOLDEN / "answer_dict.json",
        "heads": 8,
    }
    stimuli = Stimuli(questions=GOLDEN / "questions.json", regions=regions)
    return load_model(
        McanSettings(kind="mcan", **(files | changes)),
        StimulusFiles(stimuli, cache),
        compute or Compute(device="cpu"),
    )


def predicted(model, questions=None):
    """The predictions by question id."""
    found = list(model.predict(golden_questions() if questions is None else questions))
    assert len({prediction.question_id for prediction in found}) == len(found)
    return {prediction.question_id: prediction for prediction in found}


def assert_golden(predictions, tolerance=1e-5):
    expected = golden_json("expected.json")
    assert predictions.keys() == expected.keys()
    for key, want in expected.items():
        assert predictions[key].answer == want["answer"]
        assert abs(predictions[key].confidence - want["confidence"]) < tolerance
        np.testing.assert_allclose(predictions[key].weights, want["attention"], 0, tolerance)


def save_image(folder, image_id, features):
    """A feature file in the official layout, from a row per region."""
    folder.mkdir(parents=True, exist_ok=True)
    boxes = [[number, 0, number + 10, 10] for number in range(len(features))]
    x = np.asarray(features, np.float32).T
    np.savez(folder / f"{image_id}.npz", x=x, bbox=boxes, image_w=640, image_h=480)


def colour_study(root, device="cpu", **recipe):
    """Each image has one colour. Images 0 to 47 are for training, and 48 to 59 held out."""
    rng = np.random.default_rng(0)
    rows = []
    for image in range(60):
        colour = COLOURS[image % 3]
        features = np.eye(8)[image % 3] * 3 + rng.normal(0, 0.2, (rng.integers(2, 6), 8))
        save_image(root / "regions", image, features)
        rows.append((f"{image}0", image, "What color is it?", "other", colour))
        rows.append((f"{image}1", image, "Is it red?", "yes/no", "no" if image % 3 else "yes"))
    table = pd.DataFrame(
        rows, columns=["question_id", "image_id", "question", "answer_type", "answer"]
    )
    table[:96].to_csv(root / "train.csv", index=False)
    table[96:].to_csv(root / "questions.csv", index=False)
    defaults = {"questions": "train.csv", "layers": 1, "width": 16, "batch_size": 16, "epochs": 2}
    lines = [
        'stimuli = {questions = "questions.csv", regions = "regions"}',
        f'compute.device = "{device}"',
        '[models.mcan]\nkind = "mcan"\ncheckpoint = "mcan/checkpoint.pkl"\nheads = 2',
        "[models.mcan.train]",
        *(f"{key} = {json.dumps(value)}" for key, value in (defaults | recipe).items()),
    ]
    (root / "study.toml").write_text("\n".join(lines), encoding="utf-8")
    return root
