"""Planted truths on real fixations: subjects 1 to 9 of relational-scenes."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter

from tests.support import REPOSITORY, shared
from tests.support.judged_study import overall
from tests.support.small_study import run_steps, tables_so_far


def test_a_central_blob_gains_nothing_and_other_peoples_gaze_gains_much(tmp_path):
    data, script = shared("data", "relational-scenes"), REPOSITORY / "examples/relational_scenes.py"
    subprocess.run([sys.executable, script, data, tmp_path, "--subjects", "9"], check=True)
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
