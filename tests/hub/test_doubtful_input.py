"""Maps, weights and pictures that contradict the study, or that could be read in two ways."""

import pickle

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from gaze_platform.errors import GazeError
from gaze_platform.models.base import load_model
from gaze_platform.models.maps import check_map_ids
from gaze_platform.notebook.attention import read_models
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.models import MapsSettings, TableSettings
from gaze_platform.stimuli.regions import Regions
from tests.support.asking import ask, save_picture, stimuli

SQUARE = Regions(10, 10, np.array([[0.0, 0, 10, 10]]))
SWAPPED = {"0": "1", "1": "0"}


def from_folder(folder, image_of, maps, by):
    for key, cells in maps.items():
        np.save(folder / f"{key}.npy", cells)
    settings = MapsSettings(kind="maps", path=folder, by=by, frame="stretch")
    check_map_ids(settings, table(image_of), image_of)
    return load_model(settings, stimuli(folder), Compute()).predict(table(image_of))


def from_dict(_, image_of, maps, by):
    regions = dict.fromkeys(image_of, SQUARE)
    return read_models({"m": maps}, {}, table(image_of), regions, by)["m"].values()


def table(image_of):
    return pd.DataFrame(image_of.items(), columns=["question_id", "image_id"])


@pytest.mark.parametrize("read", [from_folder, from_dict])
@pytest.mark.parametrize(
    ("image_of", "values", "by", "expected"),
    [
        (SWAPPED, {"0": 5, "1": 6}, None, "refused"),
        (SWAPPED, {"0": 5, "1": 6}, "question", [5, 6]),
        (SWAPPED, {"0": 5, "1": 6}, "image", [6, 5]),
        (SWAPPED, {"0": 5, "1": 5}, None, [5, 5]),
        (SWAPPED, {"0": 5}, "question", [5, None]),
        ({"0": "0", "1": "0", "2": "1"}, {"0": 5, "1": 6}, None, "refused"),
        ({"0": "0", "1": "1"}, {"0": 5, "1": 6}, None, [5, 6]),
        # As in VQA v2: one id is shared, but only the reading by question fits.
        ({"42000": "42", "7": "42000"}, {"42000": 5, "7": 6}, None, [5, 6]),
        ({"a": "x", "b": "x"}, {"a": 5, "x": 6}, None, [5, 6]),
    ],
)
def test_maps_by_question_or_by_image(tmp_path, read, image_of, values, by, expected):
    maps = {key: np.full((2, 2), value) for key, value in values.items()}
    if expected == "refused":
        with pytest.raises(GazeError, match='by = "question" or by = "image"'):
            read(tmp_path, image_of, maps, by)
    else:
        found = read(tmp_path, image_of, maps, by)
        assert [None if p.map is None else p.map[0, 0] for p in found] == expected


def test_a_pickle_with_fewer_weights_than_regions_is_of_other_regions(tmp_path):
    save_picture(tmp_path / "wide.png", (0, 0, 1, 1))
    (tmp_path / "a.pkl").write_bytes(pickle.dumps({"q0": [1] * 100}))
    settings = TableSettings(kind="table", path=tmp_path / "a.pkl")
    assert ask(load_model(settings, stimuli(tmp_path, "grid:11x10"), Compute()), "")[
        0
    ].weights.any()
    (tmp_path / "a.pkl").write_bytes(pickle.dumps({"q0": [1] * 7}))
    with pytest.raises(GazeError, match="there are 7 weights, but its image has 8 regions"):
        ask(load_model(settings, stimuli(tmp_path), Compute()), "")


def regions_of(folder, source, picture, size, box):
    if picture:
        Image.new("1", picture).save(folder / "a.png")
    if source == "npz":
        np.savez(folder / "a.npz", bbox=[box], image_w=size[0], image_h=size[1])
        return stimuli(folder, folder).regions("a")
    row = ",".join(map(str, ["a", *box, *size]))
    header = "image_id,x1,y1,x2,y2,image_width,image_height"
    (folder / "boxes.csv").write_text(f"{header}\n{row}\n", encoding="utf-8")
    return stimuli(folder, folder / "boxes.csv").regions("a")


@pytest.mark.parametrize("source", ["table", "npz"])
@pytest.mark.parametrize(
    ("picture", "box", "refusal"),
    [
        (None, (0, 0, 600, 400), ""),
        ((640, 480), (-9, 0, 700, 400), ""),
        ((213, 160), (0, 0, 600, 400), ""),
        ((1280, 960), (0, 0, 600, 400), ""),
        ((480, 640), (0, 0, 600, 400), r"640 × 480, but a\.png is 480 × 640, so they would lie"),
        ((640, 450), (0, 0, 600, 400), "would lie on other things"),
        ((320, 240), (0, 0, 300, 200), "every box fits both"),
        ((1280, 960), (0, 0, 1200, 800), "runs far past the edge of the 640 × 480 image"),
    ],
)
def test_a_picture_is_its_regions_image_or_a_scaled_copy(tmp_path, source, picture, box, refusal):
    if refusal:
        with pytest.raises(GazeError, match=refusal):
            regions_of(tmp_path, source, picture, (640, 480), box)
    else:
        found = regions_of(tmp_path, source, picture, (640, 480), box)
        assert (found.width, found.height, found.boxes.tolist()) == (640, 480, [list(box)])


def test_a_scaled_picture_cannot_give_the_size_of_its_boxes_image(tmp_path):
    assert regions_of(tmp_path, "table", (640, 480), ("", ""), (0, 0, 650, 400)).width == 640
    with pytest.raises(GazeError, match="region 0 runs far past the edge of the 560 × 420"):
        regions_of(tmp_path, "table", (560, 420), ("", ""), (0, 0, 640, 400))
