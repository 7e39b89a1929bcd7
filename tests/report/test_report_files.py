"""The files that the two steps leave in ``results/``."""

import base64
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pandas as pd
import pytest

from gaze_platform.analyses.bits.section import PLOTS as BITS_PLOTS
from gaze_platform.analyses.gain.section import PLOTS
from gaze_platform.report.drawing import NARROW, drawn
from gaze_platform.steps import STEPS
from tests.support import misalignments
from tests.support.page_study import (
    ODD_MODEL,
    run_pages,
    targets,
    write_model,
    write_session,
    write_stimuli,
)
from tests.support.small_study import read_result

FILES = {"report.html", "quality.html"}
FILES |= {f"figures/{name}.svg" for name in (*BITS_PLOTS, *PLOTS)}


def texts(svg):
    return [e.text for e in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def headline(root, page):
    return re.search("<h1>(.*)</h1>", (root / "results" / page).read_text(encoding="utf-8"))[1]


def test_the_steps_declare_all_that_they_write(awkward):
    results = awkward.root / "results"
    found = [p for p in results.rglob("*") if p.suffix in (".html", ".svg")]
    found = [p for p in found if p.parent.name not in STEPS["thesis"].files]
    found = {path.relative_to(results).as_posix() for path in found}
    assert {name for name in found if not name.startswith(("data_docs", "thesis"))} == set(FILES)


@pytest.mark.parametrize("name", ["bits", "groups", "time", "verdict", "sensitivity"])
def test_an_exported_figure_says_simulated_and_keeps_names_as_text(awkward, name):
    found = texts(awkward.path(f"figures/{name}.svg").read_bytes())
    assert ODD_MODEL in found
    assert any(text.startswith("SIMULATED GAZE") for text in found)


def test_long_names_stay_apart_and_control_characters_break_no_figure(awkward):
    names = {ODD_MODEL: f"{'a' * 70}7b\x00{'z' * 70}", "fixed": f"{'a' * 70}9b\x0b{'z' * 70}"}
    tables = {n: awkward.results[n].replace({"model": names}) for n in ("verdict", "sensitivity")}
    results = replace(awkward.results, tables={**awkward.results.tables, **tables})
    found = "".join(texts(drawn(PLOTS["verdict"](results), results.sources, NARROW, "svg")))
    assert "7b" in found and "9b" in found


def test_a_formula_stays_text_in_a_spreadsheet(awkward):
    answers = pd.read_csv(awkward.path("question_scores.csv")).answer
    assert set(answers) == {"yes", "'=1+1"}


@pytest.mark.slow
def test_another_folder_gives_the_same_bytes_and_old_figures_go(free, tmp_path):
    root = tmp_path / free.root.name
    shutil.copytree(free.root, root, ignore=shutil.ignore_patterns("derived", "results"))
    run_pages(root)
    for name in FILES - {"figures/groups.svg"}:
        assert (root / "results" / name).read_bytes() == free.path(name).read_bytes(), name

    shutil.rmtree(root / "recordings")
    run_pages(root)
    assert not list(root.glob("results/figures/*"))


@pytest.mark.slow
def test_a_study_reads_well_from_its_first_day(tmp_path):
    write_stimuli(tmp_path, 4)
    run_pages(tmp_path)
    assert headline(tmp_path, "report.html") == "No verdict yet: there are no sessions."
    assert headline(tmp_path, "quality.html") == "No sessions yet."

    (tmp_path / "recordings" / "a.gaze.csv").touch()
    run_pages(tmp_path)
    assert headline(tmp_path, "quality.html") == "Nobody has to be recorded again."

    for subject in "abc":
        write_session(tmp_path, subject, subject, range(4), source="")
    run_pages(tmp_path)
    assert headline(tmp_path, "report.html") == "No verdict yet: the study has no models."
    assert headline(tmp_path, "quality.html") == "Nobody has to be recorded again."

    write_model(tmp_path, "m", range(4), targets)
    run_pages(tmp_path)
    assert headline(tmp_path, "report.html") == (
        "No verdict yet: it needs gaze on 5 images, and there is gaze on 2."
    )
    for name in ("report.html", "quality.html", "figures/verdict.svg"):
        assert b"simulated" not in (tmp_path / "results" / name).read_bytes().lower()


@pytest.mark.slow
def test_the_report_holds_no_key_of_a_session(tmp_path):
    root = misalignments.write_scene_study(tmp_path / "study", scenes=12)
    misalignments.sort_ids("simulated2-1")(root)
    folder = (root / "recordings").rename(root / "surname")
    for path in list(folder.glob("simulated1-1.*")):
        shutil.copy(path, path.with_name(f"copied-{path.name}"))
    for ending in ("gaze", "trials"):
        (folder / f"rejected.{ending}.csv").write_text("nothing\n", encoding="utf-8")
    (root / "recordings").mkdir()
    folder.rename(root / "recordings/surname")
    run_pages(root)

    kinds = read_result(root, "trials").reason.dropna().str.partition(":")[0]
    assert set(kinds) == {"copy", "misaligned"}
    assert b"surname" in (root / "results/quality.html").read_bytes()
    page = (root / "results/report.html").read_text(encoding="utf-8")
    assert "The gaze of session simulated2 no. " in page and "The files of 1 session" in page
    embedded = re.findall(r"data:image/svg\+xml;base64,([\w+/=]+)", page)
    assert embedded and not any(b"surname" in base64.b64decode(svg) for svg in embedded)
    assert "surname" not in page


def test_the_quality_step_does_not_import_matplotlib():
    code = "import sys, gaze_platform.report.quality; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
