"""Which files a user's own code is found to read."""

import sys
import threading

import numpy as np
import pandas as pd
import pytest

from gaze_platform.models.custom_code import UserCode
from gaze_platform.models.custom_files import Search

START = """\
import os, sys, numpy as np, pyarrow as pa, pyarrow.parquet as pq
from pathlib import Path
HERE = Path(__file__).parent
FAR = HERE.parent / "far"
"""


@pytest.fixture
def run(tmp_path):
    """Runs code in study/mine.py. Weights lie beside it, and in the folder far."""
    for folder in (tmp_path / "study", tmp_path / "far"):
        folder.mkdir()
        np.save(folder / "w.npy", [1])
        pd.DataFrame({"a": [1]}).to_parquet(folder / "w.parquet")

    def running(text):
        (tmp_path / "study" / "mine.py").write_text(START + text, encoding="utf-8")
        return UserCode(tmp_path / "study" / "mine.py")

    return running


def followed(code, root):
    inside = (path for path in code.read.stamps if path.is_relative_to(root))
    return {path.relative_to(root).as_posix() for path in inside} - {"study/mine.py"}


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("", ""),
        ("np.load(HERE / ('w' + os.extsep + 'npy'), mmap_mode='r+')", "study/w.npy"),
        ("pq.read_table(str(FAR) + os.sep + 'w.parq' + 'uet'.lower())", "far/w.parquet"),
        ("pa.OSFile(os.path.join(FAR, 'W.PARQUET'.lower()))", "far/w.parquet"),
        ("d = str(HERE); pa.OSFile(f'{d}/../far/w.parquet')", "far/w.parquet"),
        ("(HERE / 'tuned.pt'.lower()).exists()", "study/tuned.pt"),
        ("(HERE / 'log.txt').write_text('a'); (HERE / 'log.txt').read_text()", ""),
        ("pq.write_table(pa.table({'b': [2, 3]}), FAR / 'W.PARQUET'.lower())", ""),
        (
            "from concurrent.futures import ThreadPoolExecutor as Pool\n"
            "list(Pool(1).map(np.load, map(str(FAR).__add__, ['/W.NPY'.lower()])))",
            "far/w.npy",
        ),
    ],
)
def test_what_is_read_is_followed_and_what_is_written_is_not(run, tmp_path, text, files):
    assert followed(run(text), tmp_path) == set(files.split())


def test_safetensors_are_followed(run, tmp_path):
    pytest.importorskip("safetensors.numpy").save_file({"a": np.ones(1)}, tmp_path / "far/w.st")
    code = run("from safetensors import safe_open\nsafe_open(f'{FAR}/w.st', 'np')")
    assert followed(code, tmp_path) == {"far/w.st"}


def test_a_file_that_is_first_opened_later(run, tmp_path):
    code = run("def predict(name):\n    return np.load(FAR / name)")
    assert followed(code, tmp_path) == set()
    with code.running("later"):
        code.module.predict("w.npy")
    assert followed(code, tmp_path) == {"far/w.npy"}


def test_modules_anywhere_are_followed_and_imported_anew_for_each_model(run, tmp_path):
    (tmp_path / "far" / "network").mkdir()
    search_path = list(sys.path)
    for value in (1, 22):
        (tmp_path / "far" / "network" / "sizes.py").write_text(f"N = {value}", encoding="utf-8")
        code = run("sys.path.append(str(FAR))\nfrom network.sizes import N")
        assert (code.module.N, followed(code, tmp_path)) == (value, {"far/network/sizes.py"})
    assert sys.path == search_path


def test_an_installed_library_is_followed_by_its_record(run, tmp_path, monkeypatch):
    packages = tmp_path / "site-packages"
    files = {
        "gaze_test_library.py": "",
        "a_library-1.dist-info/METADATA": "Name: a_library\nVersion: 1",
        "a_library-1.dist-info/top_level.txt": "gaze_test_library",
        "a_library-1.dist-info/RECORD": "a_library-1.dist-info/RECORD,,",
    }
    (packages / "a_library-1.dist-info").mkdir(parents=True)
    for name, text in files.items():
        (packages / name).write_text(text, encoding="utf-8")
    monkeypatch.syspath_prepend(packages)
    for _ in ("the model that imports it", "the next, which finds it imported"):
        code = run("import gaze_test_library")
        assert followed(code, tmp_path) == {"site-packages/a_library-1.dist-info/RECORD"}


def test_a_folder_in_which_it_looks_for_the_latest_checkpoint(run, tmp_path):
    code = run("np.load(max(FAR.glob('*.npy'))); import json.tool")
    assert code.read.searches() == {Search(tmp_path / "far", "*.npy")}


def test_what_another_thread_reads_meanwhile_is_not_the_models(run, tmp_path):
    code, started = run(""), threading.Event()
    path = tmp_path / "far" / "w.npy"
    other = threading.Thread(target=lambda: started.wait() and path.read_bytes())
    other.start()
    with code.running("meanwhile"):
        started.set()
        other.join()
    assert followed(code, tmp_path) == set()
