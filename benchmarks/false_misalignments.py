"""How often a subject or a model that is merely bad is taken to be misaligned.

python -m benchmarks.false_misalignments [--studies 1000]

All gaze is simulated. Each study has 5 to 40 images, with boxes or a grid, and two to five good
subjects who look at some of a picture's objects. The bad ones know only a favourite place, the
boxes' sizes, or nothing.
"""

import argparse
from collections.abc import Iterable

import numpy as np
import pandas as pd

from gaze_platform.models.base import Prediction
from gaze_platform.quality.alignment.evidence import Gaze
from gaze_platform.quality.alignment.of_gaze import check_gaze
from gaze_platform.quality.alignment.of_models import check_models
from gaze_platform.settings.stimuli import Grid
from gaze_platform.stimuli.regions import Regions, grid_cells

PLACE = {"image_left_px": 200, "image_top_px": 50, "image_width_px": 800, "image_height_px": 600}
PLACE |= {"screen_width_px": 1280, "screen_height_px": 720}
BAD = ["subject", "noise", "blob", "weights", "by size"]


def one_study(rng: np.random.Generator) -> dict[str, bool]:
    """For each bad input, and for all the good ones together, whether it is withheld."""
    images, on_grid = [str(i) for i in range(rng.choice([5, 6, 8, 12, 20, 40]))], rng.random() < 0.4
    regions, looks = {}, {}
    for image in images:
        centres, half = rng.beta(2, 2, (8, 2)), rng.uniform(0.03, 0.2, (8, 2))
        boxes = np.hstack([centres - half, centres + half]).clip(0, 1) * [400, 300, 400, 300]
        regions[image] = grid_cells(400, 300, Grid(8, 6)) if on_grid else Regions(400, 300, boxes)
        looks[image] = centres[:3]
    favourite, subjects = rng.uniform(0.2, 0.8, 2), ["subject", *"abcde"[: rng.integers(2, 6)]]
    trials, points = [], {}
    for subject in subjects:
        order = rng.permutation(images).tolist()
        trials += [(subject, subject, n, image, image) for n, image in enumerate(order, 1)]
        at = [
            rng.normal(favourite, 0.2, (6, 2))
            if subject == "subject"
            else rng.normal(looks[image][rng.integers(3, size=6)], 0.04)
            for image in order
        ]
        x, y = np.concatenate(at).clip(0, 0.999).T
        trial, time_ms = np.repeat(np.arange(len(order)) + 1, 6), rng.gamma(2, 100, len(x))
        points[subject] = pd.DataFrame({"trial": trial, "x_rel": x, "y_rel": y, "time_ms": time_ms})
    columns = ["session", "subject", "trial", "question_id", "image_id"]
    gaze = Gaze.of(pd.DataFrame(trials, columns=columns).assign(**PLACE), points.items())
    no_pictures = pd.DataFrame(columns=["image_id", "contrast"])
    found, ruled_out, _ = check_gaze(gaze, regions, no_pictures, ())

    def blob() -> np.ndarray:
        x, y = (
            np.exp(-(((np.arange(16) / 16 - c) / 0.15) ** 2)) for c in rng.normal(favourite, 0.15)
        )
        return np.outer(y, x)

    models = {
        "noise": [Prediction(i, map=rng.random((12, 16)) ** 4) for i in images],
        "blob": [Prediction(i, map=blob()) for i in images],
        "weights": [Prediction(i, rng.dirichlet(np.ones(len(regions[i])))) for i in images],
        "by size": [Prediction(i, regions[i].areas) for i in images],
    }
    found += check_models(gaze, regions, models.items(), (), ruled_out, ())
    withheld = {row["target"] for row in found if not row["scored"]}
    return {name: name in withheld for name in BAD} | {"any good input": bool(withheld - {*BAD})}


def false_misalignments(seeds: Iterable[int]) -> pd.DataFrame:
    return pd.DataFrame([one_study(np.random.default_rng(seed)) for seed in seeds])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    withheld = false_misalignments(range(parser.parse_args().studies))
    for name, count in withheld.sum().items():
        print(f"{name}: withheld in {count} of {len(withheld):,} simulated studies")
    if (withheld.mean() > 0.01).any():
        raise SystemExit("That is more than 1%.")


if __name__ == "__main__":
    main()
