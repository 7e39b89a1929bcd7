"""An analysis that is added as one folder, to a copy of the source, shows up everywhere."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support import REPOSITORY
from tests.support.small_study import SmallStudy

USE = """
import gaze_platform
from gaze_platform.definitions import defs
from tests.support.judged_study import evaluate, random_study

assert gaze_platform.read_results("study")["truth_sizes"].regions.tolist() == [2] * 6
assert len(defs.load_asset_value("truth_sizes")["truth_sizes"]) == 6
assert len(gaze_platform.plot("study", "sizes")[0].patches) == 10
assert len(evaluate(random_study(0))["truth_sizes"])
"""


@pytest.mark.slow
def test_the_manuals_analysis_needs_no_line_outside_its_folder(tmp_path):
    source = tmp_path / "source"
    for name in (
        "gaze_platform",
        "assets",
        "resources",
        "sensors",
        "expectations",
        "tests/support",
    ):
        shutil.copytree(REPOSITORY / name, source / name)
    manual = (REPOSITORY / "docs/architecture.md").read_text("utf-8")
    files = re.findall(r"^```\w+\n(?:# |\{# )(sizes/[\w.]+).*?\n(.*?)^```", manual, re.M | re.S)
    for name, text in [("sizes/__init__.py", ""), *files]:
        (path := source / "gaze_platform/analyses" / name).parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
    root = SmallStudy.make(tmp_path / "study").root

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(source), "GAZE_STUDY": str(root)}
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
        assert done.returncode == 0, done.stderr.decode(errors="replace")[-2000:]

    python("-m", "gaze_platform", "run", "study")
    page = (root / "results/report.html").read_text("utf-8")
    for part in ('<a href="#sizes">Sizes</a>', 'id="figure-sizes"', "We counted"):
        assert part in page
    assert (root / "results/figures/sizes.svg").exists()
    python("-m", "gaze_platform", "export", "study", "--paper", "paper", "--bundle", "b.zip")
    for name in ("tables/sizes.tex", "figures/sizes.pdf"):
        assert (tmp_path / "paper" / name).exists()
    assert "We counted" in (tmp_path / "paper/methods.tex").read_text("utf-8")
    assert zipfile.Path(tmp_path / "b.zip", "expected/truth_sizes.csv").exists()
    python("-c", USE)

    path.write_text(text.replace("<h2>", "<h2>New: "), encoding="utf-8")
    python("-m", "gaze_platform", "run", "study")
    assert "<h2>New: " in (root / "results/report.html").read_text("utf-8")
