"""Each way of giving an area puts it on the same points, and a wrong one is named."""

import base64
import json

import numpy as np
import pytest
from matplotlib.path import Path as Outline
from PIL import Image

from gaze_platform.errors import GazeError
from gaze_platform.io.notes import collected_notes
from gaze_platform.settings.stimuli import Grid
from gaze_platform.stimuli.areas import area_masks, read_areas
from gaze_platform.stimuli.masks import inside, read_mask
from gaze_platform.stimuli.regions import grid_cells

IMAGE_OF = {"q1": "7", "q2": "7", "q3": "8"}
REGIONS = dict.fromkeys("78", grid_cells(64, 48, Grid(2, 2)))
#: Three squares of 16 x 12 pixels, in the shape of an L.
SHAPE = np.array([[0, 0, 0, 0], [0, 1, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]], bool)
PIXELS = np.kron(SHAPE, np.ones((12, 16))).astype(np.uint8)
CORNERS = [[16, 12], [48, 12], [48, 24], [32, 24], [32, 36], [16, 36]]
#: As pycocotools encodes it.
RUNS = "\\h0h0h0000000000000000000000000000000D<00000000000000000000000000000dg0"


def laid(path, image_of=IMAGE_OF):
    rows, faults = area_masks(read_areas(path), image_of, REGIONS, 256)
    return {row[:3]: read_mask(row[3]) for row in rows}, faults


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(path)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return path


def coco(segmentation):
    shape = {"image_id": 7, "category_id": 1, "bbox": [16, 12, 32, 24]}
    labels = [{"id": 1, "name": "text"}]
    return {"categories": labels, "annotations": [shape | {"segmentation": segmentation}]}


def labelme(**shape):
    return {"shapes": [{"label": "text", **shape}]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "image_id,label,x1,y1,x2,y2\n7,text,16,12,48,24\n7.jpg,Text,16,12,32,36\n"),
        ("a.csv", f'image_id,label,polygon\n7,text,"{CORNERS}"\n'),
        ("a.csv", "Label;Image ID;polygon\ntext;7;16,12 48,12 48,24 32,24 32,36 16,36\n"),
        ("a.json", coco([np.ravel(CORNERS).tolist()])),
        ("a.json", coco({"size": [48, 64], "counts": RUNS})),
        ("a.json", coco({"size": [12, 16], "counts": [51, *[6] * 8, *[3, 9] * 3, 3, 54]})),
        ("a/7.json", labelme(points=CORNERS)),
        ("a/7/text.png", PIXELS),
        ("a/7/text.png", np.kron(PIXELS, np.full((2, 2), 255, np.uint8))),
        ("a/7/text.png", np.dstack([0 * PIXELS] * 3 + [255 * PIXELS])),
        ("a/7/text.jpg", 255 * PIXELS),
    ],
)
def test_every_form_gives_the_same_points(tmp_path, name, content):
    write(tmp_path / name, content)
    found, faults = laid(tmp_path / name.partition("/")[0])
    assert not faults and list(found) == [("7", "", "text")]
    assert (found["7", "", "text"] == np.kron(SHAPE, np.ones((64, 64)))).all()


def test_labelmes_mask_covers_its_box(tmp_path):
    png = write(tmp_path / "crop.png", SHAPE[1:3, 1:3]).read_bytes()
    shape = labelme(
        points=[[16, 12], [48, 36]], shape_type="mask", mask=base64.b64encode(png).decode()
    )
    found, _ = laid(write(tmp_path / "7.json", shape))
    assert (found["7", "", "text"][::64, ::64] == SHAPE).all()


def test_a_polygon_holds_the_points_that_matplotlib_finds():
    rng, axis = np.random.default_rng(0), np.arange(40) + 0.5
    points = np.dstack(np.meshgrid(axis, axis)).reshape(-1, 2)
    for corners in rng.uniform(-5, 45, (30, 7, 2)):
        found = inside([corners.ravel().tolist()], None, axis, axis)
        assert (found.ravel() == Outline(corners).contains_points(points)).all()


def test_an_area_may_be_for_one_question_and_unknown_ids_are_named(tmp_path):
    rows = "7,q1,a,1,1,9,9\n,q3,a,1,1,9,9\n8,q2,a,1,1,9,9\n9,,a,1,1,9,9\n,q9,a,1,1,9,9\n"
    table = write(tmp_path / "a.csv", "image_id,question_id,label,x1,y1,x2,y2\n" + rows)
    with collected_notes() as notes:
        assert list(laid(table)[0]) == [("7", "q1", "a"), ("8", "q3", "a")]
    assert notes == ["Areas whose ids are not the study's are not used: 8 q2, 9, q9."]
    write(tmp_path / "masks/q2/a.png", PIXELS)
    write(tmp_path / "masks/8/a.png", PIXELS)
    assert list(laid(tmp_path / "masks")[0]) == [("7", "q2", "a"), ("8", "", "a")]
    with pytest.raises(GazeError, match="masks in 8 could be a question's or an image's"):
        laid(tmp_path / "masks", IMAGE_OF | {"8": "7"})


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("7,a,30,30,10,10,,", "ends before it starts"),
        ("7,a,.1,.1,.5,.5,,", "from 0 to 1"),
        ("7,a,,,,,100 100 200 100 200 200,", "outside the 64 × 48 image"),
        ("7,a,,,,,,AAAA", "no polygon or mask"),
    ],
)
def test_a_wrong_shape_costs_only_its_own_image(tmp_path, row, message):
    text = f"image_id,label,x1,y1,x2,y2,polygon,mask\n{row}\n8,a,1,1,9,9,,\n"
    found, (fault,) = laid(write(tmp_path / "a.csv", text))
    assert list(found) == [("8", "", "a")] and message in fault and "'a' of image 7" in fault


def test_masks_of_another_shape_and_rows_without_one_are_refused(tmp_path):
    write(tmp_path / "a/7/text.png", PIXELS.T.copy())
    assert "for a picture of 48 × 64" in laid(tmp_path / "a")[1][0]
    with pytest.raises(GazeError, match=r"<label>\.png"):
        laid(tmp_path / "a/7")
    with pytest.raises(GazeError, match="row 2: an area needs"):
        laid(write(tmp_path / "a.csv", "image_id,label,polygon\n7,a,1 2 3 4\n"))
