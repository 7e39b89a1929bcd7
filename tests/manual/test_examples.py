"""The README and the tutorial work as they are printed.

Gaze is simulated, public data is one small set from a local server, and each pretrained model's
name is a folder with a tiny random network of its family.
"""

import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from benchmarks.known_models import scores_of, write_table
from gaze_platform.bench import known
from gaze_platform.bench.sets import SETS
from gaze_platform.io.text import read_toml
from gaze_platform.progress import silent
from tests.support import REPOSITORY, frozen, program, tiny_hub
from tests.support.small_study import gaze_here, read_result

pytestmark = [pytest.mark.slow, pytest.mark.torch]
#: The tutorial's tables, by their first column.
TABLES = {"question_id": "my-study/questions.csv", "stimulus": "stimuli.csv"}


def blocks(page):
    text = (REPOSITORY / page).read_text("utf-8")
    return re.findall(r"^```(\w*)\n(.*?)^```", text, re.M | re.S)


def run_lines(script):
    """``gaze`` runs in this process, which has the stand-ins. Any other line goes to a shell."""
    for line in script.replace("\\\n", "").splitlines():
        name, *words = shlex.split(line, comments=True)
        if name != "gaze":
            subprocess.run([program("sh"), "-c", line], check=True)
            continue
        done = gaze_here(*(p for w in words for p in (sorted(Path().glob(w)) if "*" in w else [w])))
        assert done.exit_code == 0, f"{line}\n{done.output}"


def test_the_readme(tmp_path, monkeypatch):
    (_, install), *others = blocks("README.md")
    # .ci/run installs for real, and runs the whole demo.
    extras = read_toml(REPOSITORY / "pyproject.toml")["project"]["optional-dependencies"]
    pins, extra = re.search(r'pip install -c (\S+) -e "\.\[(\w+)\]"', install).groups()
    assert (REPOSITORY / pins).exists() and extra in extras
    targets = re.findall(r"`make (\w+)`", (REPOSITORY / "README.md").read_text("utf-8"))
    subprocess.run([program("make"), "-n", *targets], cwd=REPOSITORY, check=True)

    monkeypatch.chdir(tmp_path)
    tiny_hub.save_smolvlm(Path("HuggingFaceTB/SmolVLM-256M-Instruct"))
    Image.linear_gradient("L").save("scene.png")
    for folder in (".", "osie"):
        tiny_hub.save_tower(Path(folder, "facebook/dinov2-small"), "Dinov2Model")
    repository = frozen.write_repository(tmp_path / "repository")
    frozen.freeze(repository, monkeypatch, tmp_path / "cache")
    monkeypatch.setattr("gaze_platform.cli.bench.SETS", {frozen.NAME: SETS[frozen.NAME]})
    monkeypatch.setattr(known, "FOLDER", tmp_path)
    with frozen.serving(repository, monkeypatch):
        SETS[frozen.NAME].make_study(tmp_path / "known", None, silent)
        write_table({frozen.NAME: scores_of(tmp_path / "known")}, {}, {})
        for language, script in others:
            assert language == "sh"
            run_lines(script)
    assert Image.open("look.jpg").format == "JPEG"
    assert {"dinov2-small", "people"} <= set(pd.read_csv("bench/leaderboard.csv").model)
    assert "dino" in set(read_result(Path("osie"), "bits").model)
    assert "dinov2-small" in Path("paper/methods.tex").read_text("utf-8")


def write_what_the_reader_has(names):
    """Pictures with two boxes each, and Pro Lab's exports of three subjects who look at them."""
    rng = np.random.default_rng(0)
    spots = rng.integers(60, [580, 420], (len(names), 2, 2))
    boxes = []
    for name, own in zip(names, spots, strict=True):
        picture = Image.new("L", (640, 480))
        for x, y in own.tolist():
            texture = Image.fromarray(rng.integers(0, 256, (80, 80), np.uint8))
            picture.paste(texture, box := (x - 40, y - 40, x + 40, y + 40))
            boxes.append((name, *box))
        picture.save(f"my-study/images/{name}.png")
    columns = ["image_id", "x1", "y1", "x2", "y2"]
    pd.DataFrame(boxes, columns=columns).to_csv("my-study/boxes.csv", index=False)
    Path("exports").mkdir()
    for subject in ("p01", "p02", "p03"):
        x, y = rng.normal(spots.reshape(-1, 2).repeat(50, axis=0) + np.array([640, 300]), 2).T
        export = {
            "Recording timestamp [ms]": np.arange(len(x)) * 10,
            "Participant name": subject,
            "Recording resolution width": 1920,
            "Recording resolution height": 1080,
            "Gaze point X [DACS px]": x,
            "Gaze point Y [DACS px]": y,
            "Presented Stimulus name": np.repeat(names, 100),
            "Presented Media position X [DACS px]": 640,
            "Presented Media position Y [DACS px]": 300,
            "Presented Media width": 640,
            "Presented Media height": 480,
        }
        pd.DataFrame(export).to_csv(f"exports/{subject}.tsv", sep="\t", index=False)


def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo, *others = blocks("docs/first-study.md")
    assert demo == ("sh", "gaze demo\n")  # which test_installed.py runs
    settings = Path("my-study/study.toml")
    for language, text in others:
        if language == "sh":
            run_lines(text)
        elif language == "toml":
            before = "" if "[stimuli]" in text else settings.read_text("utf-8")
            settings.write_text(before + text, encoding="utf-8")
        else:
            Path(name := TABLES[text.partition(",")[0]]).write_text(text, encoding="utf-8")
            if "questions" in name:
                write_what_the_reader_has(pd.read_csv(name).image_id.tolist())
                tiny_hub.save_blip(Path("my-study/Salesforce/blip-vqa-base"))
    assert read_result(settings.parent, "trials").used.tolist() == [True] * 15
    assert len(read_result(settings.parent, "fixations")) == 30
    assert "blip" in set(read_result(settings.parent, "bits").model)
    assert Path("paper/example.tex").exists()
