"""``gaze doctor``, on machines that lack one thing or another."""

import platform
import sys
import sysconfig
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from gaze_platform.cli import diagnosis, main
from gaze_platform.recorder.screens import Display
from tests.support.recording_study import make_study


@pytest.fixture(autouse=True)
def recording_pc(monkeypatch):
    """It has a monitor, and neither torch nor the Tobii SDK."""
    monkeypatch.setattr(diagnosis, "list_monitors", lambda: [Display((8, 6), (8, 6), 1, "Dell")])
    for module in ("torch", "tobii_research"):
        monkeypatch.setitem(sys.modules, module, None)


def finding(task):
    return next(one for one in diagnosis.of_machine() if one.task == task)


def test_a_machine_is_described_and_what_it_lacks_is_no_failure():
    done = CliRunner().invoke(main, ["doctor"])
    said = " ".join(done.output.split())
    assert done.exit_code == 0 and "yes Open the recorder monitor 1 (Dell, 8 x 6)" in said
    assert "no Record with a Tobii" in said and "It needs Python 3.10" in said
    assert "no Run networks" in said and "pip install -c constraints.txt torch" in said


def test_an_intel_mac_is_not_told_to_install_torch(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    assert "no build for Intel Macs" in finding("Run networks").detail


@pytest.mark.parametrize(("length", "is_too_long"), [(91, False), (92, True)])
def test_torchs_longest_path_must_stay_under_260(monkeypatch, length, is_too_long):
    monkeypatch.setattr(diagnosis, "_has_long_paths", lambda: False)
    monkeypatch.setattr(sysconfig, "get_path", lambda name: "x" * length)
    assert ("LongPathsEnabled" in finding("Run networks").detail) == is_too_long


@pytest.mark.parametrize(
    ("has_driver", "cuda", "advice"),
    [(False, "13.0", "No NVIDIA driver"), (True, None, "without CUDA"), (True, "13.0", "Update")],
)
def test_why_there_is_no_gpu(monkeypatch, has_driver, cuda, advice):
    torch = SimpleNamespace(__version__="2.13.0", version=SimpleNamespace(cuda=cuda))
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setattr(diagnosis, "choose_device", lambda setting: "cpu")
    monkeypatch.setattr(diagnosis.shutil, "which", lambda name: has_driver)
    found = finding("Use a GPU")
    assert not found.can and advice in found.detail


def test_each_model_of_a_study_is_judged_and_none_of_its_code_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZE_CONFIG_DIR", str(tmp_path / "config"))
    models = {"mine": ("table", "regions.csv"), "gone": ("maps", "maps"), "own": ("python", "m.py")}
    tables = "".join(f'[models.{n}]\nkind = "{k}"\npath = "{p}"\n' for n, (k, p) in models.items())
    root = make_study(tmp_path / "study", 3, f'{tables}[models.blip]\nkind = "hub"\nname = "a/b"')
    (root / "m.py").write_bytes(b"raise SystemExit(99)")
    before = sorted(root.rglob("*"))
    found = {one.task: (one.can, one.detail) for one in diagnosis.of_study(root)}
    assert [task for task, (can, _) in found.items() if not can] == [
        "Run gone",
        "Run own",
        "Run blip",
    ]
    assert "gaze trust" in found["Run own"][1] and "PyTorch cannot" in found["Run blip"][1]
    assert found["Record this study"][1].startswith("3 questions")
    assert CliRunner().invoke(main, ["doctor", str(root)]).exit_code == 1
    assert sorted(root.rglob("*")) == before


def test_a_study_that_can_be_scored_passes_and_a_folder_that_is_none_does_not(tmp_path):
    assert CliRunner().invoke(main, ["doctor", str(tmp_path)]).exit_code == 1
    assert CliRunner().invoke(main, ["doctor", str(make_study(tmp_path))]).exit_code == 0
