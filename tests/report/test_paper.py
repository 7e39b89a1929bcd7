"""``gaze export --paper``."""

import json
import random
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomlkit

from gaze_platform import GazeError, read_results
from gaze_platform.export.paper import paper_files, study_names, write_paper
from gaze_platform.progress import silent
from gaze_platform.report.latex import escaped
from tests.support import program, shared
from tests.support.page_study import PAPER_MODEL
from tests.support.small_study import contents, gaze_here, read_result, run_steps

AS_LATEX = r"my\_net 5\% \& \textbackslash{}input\textbraceleft{}x\textbraceright{}"


@pytest.fixture(scope="module")
def paper(free, tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    done = gaze_here("export", free.root, "--paper", folder, "--question", "p3", "--question", "p1")
    assert done.exit_code == 0, done.output
    return folder


def run(*command, **options):
    done = subprocess.run([program(command[0]), *command[1:]], capture_output=True, **options)
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-2000:]
    return done.stdout.decode(errors="replace")


def cells(text, name):
    """The numbers in a table's row."""
    row = next(line for line in text.splitlines() if line.startswith(f"{name} &"))
    row = row.removeprefix(name).replace(r"\ensuremath{-}", "-")
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", row)]


def test_the_paper_carries_the_caveats(paper):
    assert r"\paragraph{Only 6 images.}" in (paper / "caveats.tex").read_text("utf-8")
    assert r"\input{caveats}" in (paper / "example.tex").read_text("utf-8")


def test_the_tables_have_the_results_numbers(free, paper):
    bits = read_result(free.root, "bits").query("group == 'all'").set_index("model")
    row = bits[bits.beyond == "position"].loc[PAPER_MODEL]
    expected = [row.bits, row.bits_low, row.bits_high]
    found = cells((paper / "tables/bits.tex").read_text("utf-8"), AS_LATEX)
    assert found[:3] == pytest.approx(expected, abs=0.005)
    assert found[6:] == pytest.approx(
        row[["share_of_people", "share_low", "share_high"]].to_numpy(float) * 100, abs=1
    )
    # The file has flat less the best model, and the paper the best model less flat.
    pair = read_result(free.root, "bits_differences").query("group == 'all'").iloc[0]
    assert (pair.model, pair.other) == ("flat", PAPER_MODEL)
    found = cells((paper / "tables/differences.tex").read_text("utf-8"), "flat")
    turned = [-pair.difference, -pair.difference_high, -pair.difference_low]
    assert found == pytest.approx(turned, abs=0.005)
    assert cells((paper / "tables/pixel-scores.tex").read_text("utf-8"), "flat")[:3] == [
        0,
        0.5,
        0.5,
    ]


def test_a_paper_has_what_its_study_has(awkward, paper):
    files = paper_files({"awkward": awkward.results}, None, None, silent)
    others = {name[7:-4]: text.decode() for name, text in files.items() if "tables/" in name}
    assert {"cpig", "by-answers", "by-answer-type"} <= others.keys()
    assert all(r"\caption{Simulated gaze." in text for text in others.values())
    text = "".join(path.read_text("utf-8") for path in paper.rglob("*.tex"))
    assert not re.search("(?i)question|cpig|simulated", text)
    keys = re.findall(r"^@\w+\{([\w-]+),", (paper / "references.bib").read_text("utf-8"), re.M)
    assert (
        set(keys)
        == set(re.findall(r"\\citep\{([\w-]+)\}", text))
        >= {"free-viewing-data", "bylinskii2019"}
    )


def test_figures_are_vectors_at_a_journals_widths(paper):
    for name, inches in {"bits": 3.3, "bits-wide": 6.9, "heat-maps": 6.9}.items():
        content = (paper / f"figures/{name}.pdf").read_bytes()
        width = re.search(rb"MediaBox \[ 0 0 ([\d.]+)", content)[1]
        assert float(width) == pytest.approx(inches * 72) and b"/Type3" not in content
        text = run("pdftotext", "-", "-", input=content)
        assert "my_net" in text and (b"/Subtype /Image" in content) == (name == "heat-maps")
    assert re.findall(r"Picture (p\d)", text) == ["p3", "p1"]


def test_any_text_leaves_only_our_own_commands():
    rng, signs = random.Random(0), "\\{}$&#^_~%[]*<>|\"'`-\n\0 aé視−"
    ours = r"text(backslash|brace(left|right)|ascii(tilde|circum)|less|greater|bar)|ttfamily|char"
    ours += "|ensuremath|ifdefined|Umathcode|else|fi"
    for _ in range(500):
        text = escaped("".join(rng.choices(signs, k=12)) + r"\input{x}")
        assert not re.search(r"[\\#$%&_^~\n]", re.sub(rf"\\({ours}|[#$%&_'`])", "", text))
        assert text.count("{") == text.count("}") and "--" not in text and text[0] not in "[*"


def test_an_export_loses_nothing_of_the_users_and_leaves_no_old_table(tmp_path):
    (tmp_path / "main.tex").write_bytes(b"mine")
    write_paper(
        tmp_path,
        {"methods.tex": b"1", "tables/a.tex": b"1", "tables/b.tex": b"1"},
        [tmp_path],
        False,
    )
    write_paper(tmp_path, {"methods.tex": b"2", "tables/a.tex": b"2"}, [tmp_path], False)
    assert not (tmp_path / "tables/b.tex").exists()
    (tmp_path / "methods.tex").write_bytes(b"edited")
    (tmp_path / "references.bib").write_bytes(b"mine")
    before, files = contents(tmp_path), {"methods.tex": b"3", "references.bib": b"3"}
    with pytest.raises(GazeError, match=r"methods.tex, .*references.bib would be lost"):
        write_paper(tmp_path, files, [tmp_path], False)
    assert contents(tmp_path) == before
    write_paper(tmp_path, files, [tmp_path], True)
    assert contents(tmp_path).items() >= (files | {"main.tex": b"mine"}).items()


def test_what_cannot_be_exported_is_refused_with_the_advice(free, small, tmp_path):
    for study, more, message in (
        (free.root, ["--question", "p9"], "No used trial is of the picture p9. Name some"),
        (free.root, ["--model", "nobody"], "no maps of a model nobody"),
        (small.root, [], 'Use "gaze run" first'),
    ):
        done = gaze_here("export", study, "--paper", tmp_path / "paper", *more)
        assert done.exit_code == 2 and message in done.output
    assert not (tmp_path / "paper").exists()


@pytest.fixture(scope="module")
def relabelled(free, tmp_path_factory):
    """The same study in a folder of the same name, with a label for each model."""
    root = shutil.copytree(free.root, tmp_path_factory.mktemp("other") / free.root.name)
    settings = tomlkit.parse((root / "study.toml").read_text("utf-8"))
    settings["models"][PAPER_MODEL]["label"], settings["models"]["flat"]["label"] = "Ours", "Even"
    (root / "study.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")
    assert not {"attention", "model_bits"} & {step for step, _ in run_steps(root).built}
    return root


def test_a_label_is_shown_and_the_tables_keep_the_name(relabelled, paper, tmp_path):
    arguments = "--paper", tmp_path, "--model", "flat", "--bundle", tmp_path / "b.zip"
    done = gaze_here("export", relabelled, *arguments)
    assert done.exit_code == 0, done.output
    table, before = ((own / "tables/bits.tex").read_text("utf-8") for own in (tmp_path, paper))
    assert cells(table, "Ours") == cells(before, AS_LATEX)
    shown = [*tmp_path.rglob("*.tex"), relabelled / "results/report.html"]
    assert not [path for path in shown if re.search(r"my\\?_net", path.read_text("utf-8"))]
    findings = read_results(relabelled)["findings"].query("topic == 'model'").iloc[0]
    assert findings.model == PAPER_MODEL and findings.sentence.startswith("Ours explains")


def test_several_studies_get_one_table_and_share_no_label(free, relabelled, paper, tmp_path):
    assert gaze_here("export", free.root, relabelled, "--paper", tmp_path).exit_code == 0
    table = (tmp_path / "tables/studies.tex").read_text("utf-8")
    own = cells((paper / "tables/bits.tex").read_text("utf-8"), AS_LATEX)[:3]
    assert cells(table, "Ours") == cells(table, AS_LATEX) == own
    assert len(cells(table, "other people")) == 6
    text = "".join(path.read_text("utf-8") for path in tmp_path.rglob("*.tex"))
    labels, drawn = re.findall(r"\\label\{(.*)\}", text), re.findall(r"\{(figures/.*pdf)\}", text)
    assert len(set(labels)) == len(labels) == text.count(" Data: ") > 10
    assert len(set(drawn)) == len(drawn) and all((tmp_path / path).exists() for path in drawn)
    done = gaze_here("export", free.root, "--paper", tmp_path)
    assert done.exit_code == 2 and "would be lost" in done.output


def test_two_exports_never_show_each_others_plots(awkward, paper):
    other = paper_files({"awkward": awkward.results}, None, None, silent)
    text = (paper / "figures/bits.tex").read_text("utf-8")
    assert r"\label{fig:bits}" in text and r"\label{fig:free-viewing-bits}" in text
    (path,) = re.findall(r"\{(figures/.*pdf)\}", text)
    assert (paper / path).exists() and path not in other and "figures/bits.pdf" in other


def test_studies_are_told_apart_by_their_folders():
    assert study_names([Path("/a/視"), Path("/a/覚")]) == ["視", "覚"]
    assert study_names([Path("/a/x_1"), Path("/b/X-1")]) == ["a/x_1", "b/X-1"]


@pytest.mark.slow
def test_a_paper_of_two_studies_compiles(free, relabelled, tmp_path):
    assert "Each panel has its own scale" in compiled(free.root, tmp_path, relabelled)


def imported(name, folder, subjects):
    """A study of a real data set, with only its first subjects, which is quicker."""
    assert gaze_here("import", folder / name, shared(name)).exit_code == 0
    for subject in sorted((folder / name).glob("recordings/[!.]*"))[subjects:]:
        shutil.rmtree(subject)
    return folder / name


def compiled(study, folder, *others):
    """The text of the PDF that LaTeX makes of the export."""
    assert gaze_here("export", study, *others, "--paper", folder).exit_code == 0
    (folder / "x.tex").write_text("INCLUDED", encoding="utf-8")
    latex = ("pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape")
    for command in (latex, ("bibtex",), latex, latex):
        log = run(*command, "example", cwd=folder)
    assert "undefined" not in log and "multiply" not in log and "Float too large" not in log
    text = " ".join(
        run("pdftotext", "-raw", "example.pdf", "-", cwd=folder).replace("-\n", "").split()
    )
    assert "INCLUDED" not in text
    return text


@pytest.mark.real_data
@pytest.mark.slow
@pytest.mark.torch
def test_osie_with_two_networks_makes_a_paper(tmp_path):
    pytest.importorskip("transformers")
    from tests.support.tiny_hub import save_tower

    study = imported("osie", tmp_path, subjects=3)
    with (study / "study.toml").open("a", encoding="utf-8") as file:
        for name, family in ((PAPER_MODEL, "Dinov2Model"), ("[視覚]", "ViTModel")):
            save_tower(study / family, family)
            file.write(f'\n[models.{json.dumps(name)}]\nkind = "hub"\nname = "{family}"\n')
        file.write("scan = true\n")
    run_steps(study)
    text = compiled(study, tmp_path / "paper")
    assert r"net 5% & \input{x}" in text and "viewed 100 pictures freely" in text
    assert "Predicting human gaze beyond pixels" in text and "DINOv2: Learning" in text
    assert "each layer explains" in text and "CPIG" not in text


@pytest.mark.real_data
@pytest.mark.slow
def test_taskvis_makes_a_paper(tmp_path):
    study, group = imported("taskvis", tmp_path, subjects=12), r"a_b 5% & \input{x}"
    questions = pd.read_csv(study / "questions.csv", dtype=str)
    questions[group] = np.where(questions.task == "A", r"$1 & \input{x}%", "#_")
    questions.to_csv(study / "questions.csv", index=False)
    (study / "maps").mkdir()
    for number, key in enumerate(questions.question_id):
        np.save(study / "maps" / f"{key}.npy", np.random.default_rng(number).random((8, 8)))
    settings = (study / "study.toml").read_text("utf-8").replace('"task"', json.dumps(group))
    settings += f'\n[models.{json.dumps(PAPER_MODEL)}]\nkind = "maps"\npath = "maps"\n'
    (study / "study.toml").write_text(settings, encoding="utf-8")
    run_steps(study)
    text = compiled(study, tmp_path / "paper")
    assert r"b 5% & \input{x}, with 95% intervals" in text and r"1 & \input{x}%" in text
    assert "questions about 24 images" in text and "Polatsek" in text
