"""How often a model is said to miss a label, in simulated studies where the truth is known.

python -m benchmarks.missed_labels
"""

import numpy as np
import pandas as pd

from gaze_platform.analyses.areas.shares import Covers
from gaze_platform.analyses.bits.comparisons import Fits, model_bits
from gaze_platform.metrics.lattice import as_trial_maps, part_shares, weight_cells
from gaze_platform.stimuli.areas import area_masks
from gaze_platform.stimuli.regions import Regions

LABELS = np.array(["text", "face", "hand", "food", "tool", "animal"])
#: Half the side of each label's boxes: from one cell of the lattice to eight.
_HALVES = np.array([0.04, 0.02, 0.015, 0.06, 0.03, 0.12])
_FIXATIONS = 10


def named(seed: int, images: int, subjects: int) -> dict[str, set[str]]:
    """The labels that each model is said to miss. ``blind`` knows all but ``text``.

    Each picture has four of the labels, in boxes that lie apart. A fixation goes to one of them by
    its appeal and by the subject's taste, or else to somewhere near the centre.
    """
    rng = np.random.default_rng(seed)
    taste, focus = rng.gamma(8, size=(subjects, len(LABELS))), rng.beta(6, 3, subjects)
    spots = np.array([(x, y) for x in (0.2, 0.5, 0.8) for y in (0.2, 0.5, 0.8)])
    trials, points, shapes, maps = [], [], [], {"whole": {}, "blind": {}}
    for image in map(str, range(images)):
        kinds, appeal = rng.permutation(len(LABELS))[:4], rng.gamma(6, size=4)
        centres = rng.permutation(spots)[:4] + rng.uniform(-0.05, 0.05, (4, 2))
        half = _HALVES[kinds, None] * rng.uniform(0.8, 1.2, (4, 2))
        own = Regions(1, 1, np.hstack([centres - half, centres + half]))
        shapes += [(image, LABELS[k], *box) for k, box in zip(kinds, own.boxes, strict=True)]
        maps["whole"][image] = weight_cells(appeal, own)
        maps["blind"][image] = weight_cells(appeal * (kinds > 0), own)
        for subject in range(subjects):
            pull = appeal * taste[subject, kinds]
            box = rng.choice(4, _FIXATIONS, p=pull / pull.sum())
            on_box = centres[box] + half[box] * rng.uniform(-1, 1, (_FIXATIONS, 2))
            central = rng.normal(0.5, 0.2, (_FIXATIONS, 2)) % 1
            points.append(np.where(rng.random((_FIXATIONS, 1)) < focus[subject], on_box, central))
            trials.append((image, image, f"s{subject}"))
    kept = pd.DataFrame(np.concatenate(points), columns=["x_rel", "y_rel"])
    kept = kept.assign(trial=np.arange(len(trials)).repeat(_FIXATIONS) + 1, duration_ms=250.0)
    rows = pd.DataFrame(trials, columns=["image_id", "question_id", "subject"])
    gaze = as_trial_maps(rows, part_shares(kept, len(rows), ()))
    table = pd.DataFrame(shapes, columns=["image_id", "label", "x1", "y1", "x2", "y2"])
    regions = dict.fromkeys(maps["whole"], own)
    masks = area_masks(table, {key: key for key in regions}, regions, 256)[0]
    covers = Covers(gaze, pd.DataFrame(masks, columns=["image_id", "question_id", "label", "mask"]))
    found = {}
    for name, own_maps in maps.items():
        fits: Fits = {}
        model_bits(gaze, own_maps, {}, ["position"], fits)
        found[name] = {
            row["label"] for row in covers.shares(own_maps, fits) if row["shown_jointly"]
        }
    return found


if __name__ == "__main__":
    print("images x subjects: the whole model is accused; the blind one for text; for another")
    for size in ((10, 3), (24, 10), (60, 15)):
        each = [named(seed, *size) for seed in range(200)]
        events = [
            (bool(n["whole"]), "text" in n["blind"], bool(n["blind"] - {"text"})) for n in each
        ]
        print(*size, *(f"{share:.1%}" for share in np.mean(events, axis=0)))
