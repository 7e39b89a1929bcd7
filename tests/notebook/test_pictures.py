"""``evaluate`` with pictures, and with a model that saw only a part of each. Gaze is simulated."""

import numpy as np
import pytest
from PIL import Image

from gaze_platform import GazeError
from tests.support.judged_study import HEIGHT, WIDTH, evaluate, random_study


@pytest.fixture(scope="module")
def study():
    """Each picture is white, with a dark dot wherever anybody looks."""
    given = random_study(0, subjects=2, images=12)
    looks = given["fixations"].merge(given["questions"][["question_id", "image_id"]])
    pictures = {}
    for key, own in looks.groupby("image_id"):
        pictures[key] = np.full((HEIGHT, WIDTH, 3), 255, np.uint8)
        for x, y in own[["x_px", "y_px"]].to_numpy(int).clip(2):
            pictures[key][y - 2 : y + 2, x - 2 : x + 2] = 0
    return given | {"models": {}}, pictures


def test_an_edge_detector_explains_gaze_and_adds_nothing_to_edges(study, tmp_path):
    given, pictures = study
    edges, central = {}, {}
    for key, cells in pictures.items():
        Image.fromarray(cells).save(tmp_path / f"{key}.png")
        small = Image.fromarray(cells).resize((256, 256), Image.Resampling.BOX)
        edges[key] = np.hypot(*np.gradient(np.mean(small, axis=2)))
        central[key] = np.pad(255.0 - cells[:, 40:160, 0], ((0, 0), (40, 40)))
        edges[key] = edges[key].repeat(2, axis=1)  # a square map would need its frame
    found = evaluate(given, True, models={"edges": edges, "part": central}, images=tmp_path)
    rows = found["bits"].query("group == 'all'").set_index(["kind", "model", "beyond"]).bits
    assert rows["model", "edges", "position"] == pytest.approx(
        rows["baseline", "edges", "position"]
    )
    said = found["findings"].query("topic == 'model'").set_index("model").sentence
    assert said["edges"].startswith("edges explains") and "not shown to add to an" in said["edges"]
    assert "covers only the central square" in said["part"]

    mixed = {key: cells / 255 for key, cells in pictures.items()}
    mixed |= {"i0": Image.fromarray(pictures["i0"]), "i1": tmp_path / "i1.png"}
    again = evaluate(given, True, images=mixed)["bits"].query("model == 'edges'")
    assert again.bits.item() == pytest.approx(rows["baseline", "edges", "position"])


@pytest.mark.parametrize(
    ("images", "message"),
    [
        ("nowhere", "images is no folder"),
        ({"other": np.zeros((HEIGHT, WIDTH))}, "images has none of i0"),
        ({"i0": np.zeros((WIDTH, HEIGHT))}, "is 120 × 200, but its regions are for 200 × 120"),
        ({"i0": np.zeros((3, HEIGHT, WIDTH))}, "is no picture"),
        ({"i0": "nowhere.png"}, "cannot be read as a picture"),
    ],
)
def test_pictures_that_cannot_be_the_right_ones_are_refused(study, images, message):
    with pytest.raises(GazeError, match=message):
        evaluate(study[0], images=images)
