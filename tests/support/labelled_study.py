"""Simulated fixations on pictures that each have a face and some text, as tables or as a study."""

import numpy as np
import pandas as pd
from PIL import Image

import gaze_platform as gp
from tests.support.small_study import gaze_here

WIDTH, HEIGHT = 320, 160


def tables(seed=0, images=12, subjects=6):
    """Fixations, areas, and the maps of a model that knows only the faces.

    Everyone looks at the face twice for 200 ms, then at the text for 400 ms, and then anywhere.
    """
    rng, fixations, areas, maps = np.random.default_rng(seed), [], [], {}
    for image in (f"p{number}" for number in range(images)):
        face, text = (np.array([n % 8, n // 8]) * 40 for n in rng.permutation(32)[:2])
        areas += [(image, "face", *face, *face + 40), (image, "text", *text, *text + 40)]
        maps[image] = np.zeros((4, 8))
        maps[image][face[1] // 40, face[0] // 40] = 1
        for subject in range(subjects):
            places = [corner + rng.uniform(1, 39, 2) for corner in (face, face, text)]
            looks = zip([*places, rng.uniform(1, [WIDTH, HEIGHT])], (200, 200, 400, 200))  # noqa: B905
            fixations += [(f"s{subject}", image, *place, ms) for place, ms in looks]
    return (
        pd.DataFrame(fixations, columns=["subject", "image_id", "x_px", "y_px", "duration_ms"]),
        pd.DataFrame(areas, columns=["image_id", "label", "x1", "y1", "x2", "y2"]),
        maps,
    )


def grid(fixations):
    return gp.grid_regions(fixations.assign(image_width=WIDTH, image_height=HEIGHT), 8, 4)


def write_study(root, fixations, areas, maps, more=""):
    for folder in ("images", "maps"):
        (root / folder).mkdir(parents=True)
    for image, cells in maps.items():
        Image.new("RGB", (WIDTH, HEIGHT), "grey").save(root / "images" / f"{image}.png")
        np.save(root / "maps" / f"{image}.npy", cells)
    areas.to_csv(root / "areas.csv", index=False)
    settings = 'format = 1\n[stimuli]\nimages = "images"\nareas = "areas.csv"\n'
    settings += f'[models.faces]\nkind = "maps"\npath = "maps"\n{more}'
    (root / "study.toml").write_text(settings, encoding="utf-8")
    if fixations is not None:
        fixations.to_csv(root / "simulated.csv", index=False)
        done = gaze_here("import", root, root / "simulated.csv")
        assert done.exit_code == 0, done.output
    return root
