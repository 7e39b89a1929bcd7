"""The readers of bottom-up features."""

import base64
import codecs
import csv
import zipfile

import numpy as np
import pytest

from gaze_platform.errors import GazeError
from gaze_platform.stimuli import features as readers
from gaze_platform.stimuli.features import is_bottom_up, open_features
from tests.support import shared
from tests.support.mcan import GOLDEN

BOXES = np.array([[0, 0, 10, 20], [5, 5, 30, 40], [1, 2, 3, 4]], np.float32)
ROWS = np.arange(15, dtype=np.float32).reshape(3, 5)


def npz(folder, name="7.npz", **changes):
    arrays = {"x": ROWS.T, "bbox": BOXES, "image_w": 64, "image_h": 48} | changes
    np.savez(folder / name, **{key: value for key, value in arrays.items() if value is not None})
    return open_features(folder, folder)


def line(image_id=7, rows=ROWS, count=3, wrap="{}"):
    packed = (wrap.format(base64.b64encode(array.tobytes()).decode()) for array in (BOXES, rows))
    return "\t".join([str(image_id), "64", "48", str(count), *packed]) + "\n"


def tsv(folder, content):
    path = folder / "features.tsv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return open_features(path, folder / "cache")


def assert_image_7(files):
    width, height, boxes = files.boxes("7")
    assert (width, height, boxes.tolist()) == (64, 48, BOXES.tolist())
    assert files.features("7").tolist() == ROWS.tolist()
    assert "7" in files
    assert "70" not in files


@pytest.mark.parametrize(
    "layout",
    [
        {"name": "COCO_val2014_000000000007.jpg.npz"},
        {"name": "COCO_val2014_000000000007.npz", "x": ROWS, "info": np.array({"pickled": 1})},
        {"x": ROWS.T.astype(np.float16), "image_w": [64], "image_h": np.float32(48)},
    ],
    ids=["official", "later extractor", "other types"],
)
def test_npz_layouts(tmp_path, layout):
    assert_image_7(npz(tmp_path, **layout))


def test_a_square_x_is_read_by_its_extractor(tmp_path):
    square = ROWS[:, :3]
    assert npz(tmp_path, x=square.T).features("7").tolist() == square.tolist()
    assert npz(tmp_path, x=square, info=0).features("7").tolist() == square.tolist()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": None}, "has no array x, only bbox"),
        ({"x": np.ones((4, 5))}, r"shape \(4, 5\), but there are 3 boxes"),
        ({"x": ROWS * np.nan}, "NaN or infinite"),
        ({"x": np.array([{}], object)}, "cannot be read as arrays of numbers"),
        ({"bbox": BOXES.T}, r"bbox has the shape \(4, 3\)"),
    ],
)
def test_bad_npz_files(tmp_path, changes, message):
    with pytest.raises(GazeError, match=f"7.npz.*{message}"):
        npz(tmp_path, **changes).features("7")


@pytest.mark.parametrize("compressed", [np.savez, np.savez_compressed])
def test_a_damaged_npz_is_an_error_or_still_right(tmp_path, compressed):
    path, rng = tmp_path / "7.npz", np.random.default_rng(0)
    compressed(path, x=ROWS.T, bbox=BOXES)
    whole, files, refused = path.read_bytes(), open_features(tmp_path, tmp_path), 0
    for place in range(len(whole)):
        changed = bytes([whole[place] ^ rng.integers(1, 256)])
        path.write_bytes(whole[:place] + changed + whole[place + 1 :] * (place % 9 > 0))
        try:
            assert files.features("7").tolist() == ROWS.tolist()
        except GazeError:
            refused += 1
    assert refused > len(whole) / 2


@pytest.mark.parametrize(
    "content",
    [
        line(6, -ROWS) + line() + line(8, -ROWS),
        line().replace("\n", "\r\r\n"),
        line().rstrip(),
        "\n" + line() + "\n\n",
        codecs.BOM_UTF8 + line().encode(),
        "image_id\timage_w\timage_h\tnum_boxes\tboxes\tfeatures\n" + line(),
        line(wrap="b'{}'"),
        '"' + line().strip().replace("\t", '"\t"') + '"',
        line() + line(),
    ],
    ids=[
        "several",
        "windows",
        "unended",
        "blank",
        "bom",
        "header",
        "python3",
        "quoted",
        "repeated",
    ],
)
def test_tsv_layouts(tmp_path, content):
    assert_image_7(tsv(tmp_path, content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (line(6), "has no line for image 7"),
        (line(6) + line()[:60], "line 2 is not a whole line"),
        (line(6) + line()[:-9], "line 2 is not a whole line"),
        (line(count=5), "line 1 is not a whole line"),
        (line() + line(rows=-ROWS), "line 1, 2: image 7 is there more than once"),
        (line(rows=ROWS + np.inf), "line 1: some features are NaN"),
    ],
    ids=["absent", "cut-in-boxes", "cut-in-features", "miscounted", "contradictory", "infinite"],
)
def test_bad_tsv_lines(tmp_path, content, message):
    with pytest.raises(GazeError, match=message):
        tsv(tmp_path, content).features("7")


def test_a_tsv_is_scanned_once_and_again_when_it_changes(tmp_path, monkeypatch):
    tsv(tmp_path, line())
    with monkeypatch.context() as patch:
        patch.delattr(readers._Tsv, "_scan")
        assert_image_7(open_features(tmp_path / "features.tsv", tmp_path / "cache"))
    assert_image_7(tsv(tmp_path, line(6, -ROWS) + line()))


def test_what_is_not_a_folder_or_a_tsv(tmp_path):
    for name, message in (
        ("val2014.tar.gz", "Unpack it"),
        ("7.npz", "Name the folder"),
        ("boxes.tsv", "holds no bottom-up features"),
    ):
        (tmp_path / name).write_bytes(b"image_id\tx1\ty1\tx2\ty2\n7\t0\t0\t10\t20\n")
        with pytest.raises(GazeError, match=message):
            open_features(tmp_path / name, tmp_path)
    assert not is_bottom_up(tmp_path / "boxes.tsv")
    with pytest.raises(GazeError, match="absent does not exist"):
        open_features(tmp_path / "absent", tmp_path)


def test_both_golden_layouts_agree(tmp_path):
    folder, table = (open_features(GOLDEN / n, tmp_path) for n in ("features", "features.tsv"))
    for image_id, count in (("42", 10), ("581929", 104)):
        assert folder.features(image_id).shape == (count, 64)
        np.testing.assert_array_equal(folder.features(image_id), table.features(image_id))
        np.testing.assert_equal(folder.boxes(image_id), table.boxes(image_id))


@pytest.mark.real_data
def test_the_real_release_reads_as_its_authors_read_it(tmp_path):
    with zipfile.ZipFile(shared("bottom-up-features", "trainval_36.zip")) as archive:
        archive.extractall(tmp_path)
    path = tmp_path / "trainval_36" / "trainval_resnet101_faster_rcnn_genome_36.tsv"
    files, limit = open_features(path, tmp_path), csv.field_size_limit(1 << 24)
    rows = list(csv.reader(path.read_text(encoding="ascii").splitlines(), delimiter="\t"))
    csv.field_size_limit(limit)
    assert len(rows) == 10
    for image_id, width, height, _, *packed in rows:
        boxes, features = (np.frombuffer(base64.b64decode(text), "<f4") for text in packed)
        expected = (int(width), int(height), boxes.reshape(36, 4))
        np.testing.assert_equal(files.boxes(image_id), expected)
        np.testing.assert_array_equal(files.features(image_id), features.reshape(36, 2048))
