"""Results are of one run or say that they are not, and they can be shared."""

import json
import os
import shutil
import sys

import numpy as np
import pytest

from gaze_platform import GazeError, read_results
from gaze_platform.engine import code
from gaze_platform.engine.runner import ResultsInUse
from gaze_platform.engine.step import with_upstream
from gaze_platform.settings.trust import grant
from gaze_platform.steps import STEPS
from tests.support.small_study import LOOKS, SmallStudy, contents

KEY = "sk-0123456789abcdef"


def test_provenance_goes_before_the_first_result_changes_and_comes_last(scored):
    path = scored.root / "results" / "provenance.json"
    assert set(read_results(scored.root)["ground_truth"].subjects) == {3}
    scored.record("d")
    scored.run("quantized_gaze")
    assert path.exists()
    scored.run("session_quality")
    with pytest.raises(GazeError, match=r"has no provenance\.json"):
        read_results(scored.root)
    scored.run(*STEPS.keys() - {"provenance"})
    assert not path.exists()
    scored.run()
    assert set(read_results(scored.root)["ground_truth"].subjects) == {4}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda s: s.write("exclusions.csv", [("a",)], "session"), "exclusions.csv"),
        (lambda s: s.delete("a"), "recordings/a.gaze.csv"),
        (lambda s: s.record("d"), "recordings/d.trials.csv"),
        (lambda s: s.record("a", seed=99), "recordings/a.gaze.csv"),
        (lambda s: s.plant(LOOKS, 2), "planted.csv"),
        (lambda s: s.configure("[method]\nmin_dwell_ms = 1"), "study.toml"),
    ],
)
def test_results_are_refused_after_an_input_changes_but_their_copy_opens(scored, change, named):
    change(scored)
    with pytest.raises(GazeError, match=f"out of date.*{named}"):
        read_results(scored.root)
    shutil.copytree(scored.root / "results", scored.root.parent / "copy" / "results")
    assert len(read_results(scored.root.parent / "copy")["trials"]) == 18


def test_results_follow_a_file_outside_the_study_and_need_no_stored_outputs(small, tmp_path):
    far = shutil.copy(small.root / "planted.csv", tmp_path / "far.csv")
    small.configure(f"[models.far]\nkind = 'table'\npath = '{far}'")
    small.run()
    shutil.rmtree(small.root / "derived")  # as after an upgrade, when none of them is current
    assert len(read_results(small.root)["models"]) == 2
    far.write_bytes(far.read_bytes().replace(b"yes", b"no"))
    with pytest.raises(GazeError, match=r"far\.csv has changed"):
        read_results(small.root)
    far.unlink()
    assert len(read_results(small.root)["models"]) == 2


def test_results_are_refused_once_a_question_has_a_map_of_its_own(small):
    small.configure('[models.maps]\nkind = "maps"\npath = "maps"\nframe = "stretch"')
    (maps := small.root / "maps").mkdir()
    for image_id in ("i0", "i1", "i2"):
        np.save(maps / f"{image_id}.npy", np.eye(4))
    small.run()
    np.save(maps / "never-shown.npy", np.ones((4, 4)))
    assert "maps" in set(read_results(small.root)["attention"].model)
    np.save(maps / "q0.npy", np.ones((4, 4)))
    with pytest.raises(GazeError, match=r"out of date.*maps/q0\.npy"):
        read_results(small.root)


def test_only_what_we_wrote_is_deleted_from_the_results(scored):
    folder = scored.root / "results"
    own = ["thesis/notes.txt", "data_docs/mine.html", "figures/probe.svg", ".download.part"]
    for name in (*own, "thesis/table-4.2.csv"):
        (folder / name).write_text("mine", encoding="utf-8")
    shutil.rmtree(scored.root / "derived")
    scored.write("exclusions.csv", [("a",), ("b",), ("c",)], "session")
    scored.run()
    assert {(folder / name).read_text(encoding="utf-8") for name in own} == {"mine"}
    assert {path.name for path in (folder / "thesis").iterdir()} == {"notes.txt", "table-4.2.csv"}


def test_read_results_invents_no_column(scored):
    scored.result("agreement").drop(columns="kappa").to_csv(
        scored.root / "results" / "agreement.csv", index=False
    )
    assert list(read_results(scored.root)["agreement"]) == ["subject", "questions", "agreement"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [("study.toml", "[method\n", "line 1"), ("exclusions.csv", "session\n<b>\n", "line 2")],
)
def test_a_typo_is_on_both_pages_until_it_is_mended(scored, name, text, cause):
    folder, path = scored.root / "results", scored.root / name
    before, good = contents(folder), path.read_bytes() if path.exists() else None
    path.write_text(text, encoding="utf-8")
    for _ in range(2):
        with pytest.raises(GazeError, match=cause):
            scored.run()
    for page in ("quality.html", "report.html"):
        shown = (folder / page).read_text(encoding="utf-8")
        assert shown.count("Scoring has stopped") == 1 and f"{name}" in shown
        assert "'<b>'" not in shown and str(scored.root) not in shown
    with pytest.raises(GazeError, match="scoring has stopped"):
        read_results(scored.root)
    path.write_bytes(good) if good else path.unlink()
    scored.run()
    assert contents(folder) == before


def test_a_file_that_is_held_open_stays_old_and_the_rest_is_written(scored, monkeypatch):
    held, replace = scored.root / "results" / "trials.csv", os.replace

    def refusing(source, target):
        if target == held:
            raise OSError(26, "in use")
        replace(source, target)

    scored.record("d")
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.replace", refusing)
        for module in ("results", "plan"):
            patch.setattr(f"gaze_platform.engine.{module}.is_in_use", lambda path: path == held)
        with pytest.raises(ResultsInUse, match=r"results/trials\.csv is old"):
            scored.run()
        assert set(scored.result("ground_truth").subjects) == {4}
        assert not scored.plan() and scored.plan().in_use == [held]
    assert scored.plan()
    scored.run()
    assert read_results(scored.root)["trials"].session.nunique() == 4


@pytest.mark.torch
def test_no_result_holds_a_key_a_folder_or_an_excluded_persons_gaze(tmp_path):
    study = SmallStudy.make(tmp_path / "study", subjects=("a", "b", "c", "left"))
    outside = tmp_path / "private-folder"
    outside.mkdir()
    shutil.copy(study.root / "planted.csv", outside)
    (study.root / "own.py").write_text(
        "class Model:\n  def __init__(self, _, key):\n    raise ValueError(f'{key} {__file__}')\n",
        encoding="utf-8",
    )
    study.configure(
        f"[models.far]\nkind = 'table'\npath = '{outside / 'planted.csv'}'\n"
        f"[models.gone]\nkind = 'table'\npath = '{outside / 'gone.csv'}'\n"
        f"[models.own]\nkind = 'python'\npath = 'own.py'\noptions.key = '{KEY}'"
    )
    grant(study.root, study.root / "own.py")
    study.write("exclusions.csv", [("left", "had a migraine")], "session reason")
    study.run()
    assert "ValueError" in study.result("models").set_index("model").message["own"]
    for name, content in contents(study.root / "results").items():
        for private in (KEY, "private-folder", tmp_path.name):
            assert private.encode() not in content, (name, private)
        assert name == "trials.csv" or b"migraine" not in content, name
    page = (study.root / "results" / "report.html").read_text(encoding="utf-8")
    assert '"c"' in page and '"left"' not in page
    settings = json.loads((study.root / "results" / "provenance.json").read_bytes())["settings"]
    assert list(settings["models"]["own"]["options"]) == ["key"]


def test_a_new_model_redoes_only_its_own_scores_and_the_comparisons(scored):
    scored.plant(LOOKS, name="second.csv")
    scored.configure('[models.second]\nkind = "table"\npath = "second.csv"')
    built = scored.run().built
    assert {part for _, part in built} == {"", "second"}
    again = {step for step, part in built if not part}
    assert {"metric_tables", "bits", "verdict", "sensitivity"} <= again
    assert again.isdisjoint(
        {
            "session_quality",
            "ground_truth",
            "trial_maps",
            "reference_bits",
            "variant_maps",
            "gaze_checks",
        }
    )


def test_code_that_draws_pages_or_runs_other_networks_is_in_no_early_fingerprint():
    def modules(step):
        return code.imported_by(STEPS[step].function.__module__)

    drawing = {step for step in STEPS if "gaze_platform.report.page" in modules(step)}
    assert {"report", "quality_report", "data_docs"} <= drawing
    early = {"raw_sessions", "filtered_gaze", "attention", "ground_truth", "model_bits", "bits"}
    assert drawing.isdisjoint(early)
    worded = {step for step in STEPS if "gaze_platform.analyses.bits.findings" in modules(step)}
    assert "bits" in worded and worded.isdisjoint({"reference_bits", "model_bits", "model_scan"})


def test_all_steps_come_before_the_provenance():
    assert set(with_upstream(["provenance"])) == STEPS.keys()


@pytest.mark.skipif(sys.platform == "win32", reason="making links needs a privilege")
def test_a_run_deletes_nothing_of_the_users_behind_a_link(small, tmp_path):
    own = [tmp_path / "disk" / name / "chapter.tex" for name in ("thesis", "letters", "figures")]
    for path in own:
        path.parent.mkdir(parents=True)
        path.write_text("years of work", encoding="utf-8")
    of_release_1 = tmp_path / "disk" / "predictions" / ("a" * 32) / f"{'b' * 32}.json"
    of_release_1.parent.mkdir(parents=True)
    of_release_1.touch()
    (small.root / "derived").symlink_to(tmp_path / "disk")
    (small.root / "results").mkdir()
    (small.root / "results" / "thesis").symlink_to(own[2].parent)
    small.run("thesis")
    assert all(path.read_text(encoding="utf-8") == "years of work" for path in own)
    assert not (tmp_path / "disk" / "predictions").exists()
