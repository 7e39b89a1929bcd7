"""Known answers on real fixations, as a separate program found them."""

import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from benchmarks.planner import width_ratios
from tests.support import REPOSITORY, shared
from tests.support.judged_study import overall
from tests.support.small_study import gaze_here, run_steps, tables_so_far


def write_scenes(root, subjects):
    data, script = shared("relational-scenes"), REPOSITORY / "examples/relational_scenes.py"
    subprocess.run([sys.executable, script, data, root, "--subjects", str(subjects)], check=True)
    return data


def assert_bits(root, expected):
    """Each expected row is its bits, and maybe the ends of their interval."""
    store = run_steps(root, "bits").store
    assert store.metadata("alignment")["misalignments"] == 0
    rows = store.tables("bits")["bits"].query("group == 'all'")
    found = rows.set_index(["model", "beyond"])[["bits", "bits_low", "bits_high"]]
    for key, figures in expected.items():
        assert found.loc[key].tolist()[: len(figures)] == pytest.approx(figures, abs=0.005), key
    return found


@pytest.mark.real_data
def test_the_bits_of_relational_scenes(tmp_path):
    write_scenes(tmp_path, 18)
    assert_bits(
        tmp_path,
        {
            ("position", "uniform"): [0.784],
            ("regions", "position"): [0.391, 0.214, 0.568],
            ("meaning", "position"): [0.416, 0.243, 0.589],
            ("meaning", "regions"): [0.151, 0.068, 0.235],
            ("meaning", "other-questions"): [0, 0, 0],
            ("saliency", "position"): [0.262, 0.108, 0.417],
            ("saliency", "regions"): [0.055, 0.010, 0.099],
            ("people", "position"): [1.094, 0.759, 1.429],
            ("people", "regions"): [0.710, 0.445, 0.975],
            ("people", "other-questions"): [0.004, -0.018, 0.026],
        },
    )


@pytest.mark.real_data
@pytest.mark.slow
def test_the_bits_of_people_who_view_freely(tmp_path):
    assert gaze_here("import", tmp_path / "s", shared("osie")).exit_code == 0
    expected = {
        ("edges", "position"): [0.592, 0.467, 0.718],
        ("people", "position"): [2.308, 2.105, 2.512],
        ("people", "edges"): [1.729, 1.552, 1.907],
    }
    assert len(assert_bits(tmp_path / "s", expected)) == 4  # a grid has no rung of regions
    assert width_ratios(tmp_path / "s", 2) == pytest.approx([1, 1], abs=0.3)


@pytest.mark.real_data
@pytest.mark.slow
def test_the_bits_of_people_who_knew_the_question(tmp_path):
    """The model ``answer`` is the polygons that one must look at, and ``any`` all three."""
    data, root = shared("taskvis"), tmp_path / "s"
    assert gaze_here("import", root, data).exit_code == 0
    with (root / "study.toml").open("a", encoding="utf-8") as file:
        for name in ("answer", "any"):
            (root / name).mkdir()
            file.write(f'\n[models.{name}]\nkind = "maps"\npath = "{name}"\n')
    for image, name in pd.read_csv(data / "images.txt", sep="\t").to_numpy():
        labels = next(data.glob(f"labels/{name.rpartition('.')[0]}*"))
        vertices = pd.read_csv(labels, names=["number", "kind", "x", "y"], skipinitialspace=True)
        with Image.open(next(root.glob(f"images/{image}.*"))) as chart:
            maps = {task: Image.new("L", chart.size) for task in "ABC"}
        for (_, kind), polygon in vertices.groupby(["number", "kind"]):
            corners = polygon[["x", "y"]].to_numpy().ravel().tolist()
            ImageDraw.Draw(maps[kind[0].upper()]).polygon(corners, fill=1)
        for task, cells in maps.items():
            np.save(root / "answer" / f"{image}-{task}.npy", cells)
        np.save(root / "any" / f"{image}.npy", sum(map(np.asarray, maps.values())))
    assert_bits(
        root,
        {
            ("position", "uniform"): [0.141],
            ("answer", "position"): [0.593, 0.472, 0.714],
            ("edges", "position"): [0.279, 0.166, 0.393],
            ("answer", "edges"): [0.439, 0.330, 0.547],
            ("any", "edges"): [0.294, 0.207, 0.381],
            ("people", "edges"): [1.044, 0.890, 1.199],
            ("answer", "other-questions"): [0.443, 0.346, 0.541],
            ("any", "position"): [0.441, 0.340, 0.543],
            ("any", "other-questions"): [0, 0, 0],
            ("people", "position"): [1.312, 1.140, 1.485],
            ("people", "other-questions"): [0.789, 0.638, 0.940],
        },
    )
    assert width_ratios(root, 2) == pytest.approx([1, 1], abs=0.3)


@pytest.mark.real_data
@pytest.mark.slow
def test_the_bits_of_four_tasks_on_photos(tmp_path):
    """The model is the box of the target in the search, and those of the persons otherwise."""
    data, root = shared("winograd"), tmp_path / "s"
    assert gaze_here("import", root, data).exit_code == 0
    (root / "target").mkdir()
    with (root / "study.toml").open("a", encoding="utf-8") as file:
        file.write('\n[models.target]\nkind = "maps"\npath = "target"\n')
    boxes = {}
    for line in (data / "JSONS/WinogradImagesJson.jsonl").read_text("utf-8").splitlines():
        pair = json.loads(line)
        for side, own in pair["Results"].items():
            boxes[re.search(r"\d+_\d(?=\.)", pair[side])[0]] = own["ObjectCategories"]
    for row in pd.read_csv(root / "questions.csv").itertuples():
        with Image.open(next(root.glob(f"images/{row.image_id}.*"))) as photo:
            y, x = np.indices(photo.size[::-1]) + 0.5
            x, y = x + max(640 - photo.width / 2, 0), y + 412 - 577 / 2
        cells, wanted = np.zeros(x.shape), "TargetObject" if row.task == "search" else "Person"
        for box, labels in boxes[row.image_id].items():
            left, top, width, height = map(float, box.split())
            cells += (
                (wanted in labels)
                * (abs(x - left - width / 2) < width / 2)
                * (abs(y - top - height / 2) < height / 2)
            )
        np.save(root / "target" / f"{row.question_id}.npy", cells.astype(np.uint8))
    assert_bits(
        root,
        {
            ("position", "uniform"): [0.444],
            ("edges", "position"): [0.380, 0.301, 0.459],
            ("people", "position"): [1.635, 1.496, 1.775],
            ("people", "edges"): [1.268, 1.135, 1.401],
            ("people", "other-questions"): [1.063, 0.947, 1.179],
            ("target", "position"): [0.397, 0.296, 0.499],
            ("target", "edges"): [0.285, 0.194, 0.375],
            ("target", "other-questions"): [0.322, 0.238, 0.405],
        },
    )


@pytest.mark.real_data
@pytest.mark.slow
def test_a_central_blob_gains_nothing_and_other_peoples_gaze_gains_much(tmp_path):
    data = write_scenes(tmp_path, 9)
    files = (f"Encode-Decode_Experiment-{n}-1_fixations_aoi.csv" for n in range(10, 19))
    others = pd.concat(pd.read_csv(data / "fixations" / name) for name in files)
    y, x = (np.indices((192, 256)) + 0.5) / [[[192]], [[256]]] - 0.5
    for image, rows in others.groupby("StimID"):
        time = np.histogram2d(
            rows.ImgY, rows.ImgX, (192, 256), [(0, 768), (0, 1024)], weights=rows.Duration_ms
        )[0]
        maps = {"blob": np.exp(-(x**2 + y**2) / (2 * 0.2**2)), "others": gaussian_filter(time, 6)}
        for name, cells in maps.items():
            (tmp_path / name).mkdir(exist_ok=True)
            np.save(tmp_path / name / f"{image}.npy", cells)
    settings = (
        (tmp_path / "study.toml").read_text(encoding="utf-8").partition("[models.saliency]")[0]
    )
    settings += "".join(f'[models.{name}]\nkind = "maps"\npath = "{name}"\n' for name in maps)
    (tmp_path / "study.toml").write_text(settings, encoding="utf-8")
    run_steps(tmp_path, "verdict")

    rows = overall(tables_so_far(tmp_path)["verdict"])
    assert set(rows.index[rows.better_than_blind]) == {"others", "people"}
    assert rows.gain["blob"] == pytest.approx(0, abs=0.02)
    assert rows.gain["others"] == pytest.approx(0.19, abs=0.015)
    # As a separate program found them, to two places.
    figures = rows.chance["people"], rows.iou["meaning"], rows.prior["people"], rows.iou["people"]
    assert figures == pytest.approx((0.24, 0.35, 0.43, 0.51), abs=0.006)
