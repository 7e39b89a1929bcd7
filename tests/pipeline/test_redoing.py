"""Only what is out of date is redone, and what is reused is what a run from nothing gives."""

import os
import shutil

import numpy as np
import pytest

from gaze_platform.engine import fingerprints
from gaze_platform.errors import GazeError
from gaze_platform.steps import STEPS
from tests.support.small_study import LOOKS, QUESTIONS, contents, run_steps

PER_SESSION = {"raw_sessions", "filtered_gaze", "quantized_gaze"}
JOINING = ("alignment", "metric_tables")


def steps_of(run):
    return {step for step, _ in run.built}


def test_a_second_run_has_nothing_to_do(scored):
    assert not scored.plan()
    os.utime(scored.path("a"))
    moved = shutil.move(scored.root, scored.root.with_name("moved"))
    assert steps_of(run_steps(moved)) == {"report", "provenance"}  # the report has the new name


def test_a_new_session_redoes_no_other_session_and_no_model(scored):
    scored.record("d")
    assert scored.plan().sessions == ["d"]
    run = scored.run("metric_tables")
    study_wide = {(step, "") for step in ("session_quality", "ground_truth", *JOINING)}
    assert run.built == {(s, "d") for s in PER_SESSION} | study_wide | {("model_scores", "planted")}
    assert set(scored.result("ground_truth").subjects) == {4}


@pytest.mark.parametrize(
    ("setting", "first"),
    [
        ('attended = "top:1"', set()),
        ("min_dwell_ms = 10", {"ground_truth"}),
        ("min_gaze_ms = 10", {"session_quality", "ground_truth"}),
        ('quantize = "all"', {"quantized_gaze", "session_quality", "ground_truth", "attention"}),
        ('filter = "ivt"', {"filtered_gaze", "quantized_gaze", "session_quality", "ground_truth"}),
    ],
)
def test_a_setting_redoes_only_what_reads_it(scored, setting, first):
    scored.configure(f"[method]\n{setting}")
    after_trials = {"alignment"} if "session_quality" in first else set()
    assert steps_of(scored.run("metric_tables")) == {
        *first,
        *after_trials,
        "model_scores",
        "metric_tables",
    }


def test_the_sweep_filters_only_the_new_session(scored):
    scored.record("d")
    scored.configure('[method]\nattended = "top:1"')
    assert {key for step, key in scored.run("variant_gaze").built if step == "variant_gaze"} == {
        "d"
    }


@pytest.mark.torch
def test_a_network_runs_once_per_question(example):
    def computed():
        return run_steps(example, "metric_tables").store.metadata("attention", "mcan")["computed"]

    aside = shutil.move(example / "recordings", example / "aside")
    (example / "recordings").mkdir()
    (example / "exclusions.csv").unlink()
    (example / "selection.csv").write_text("question_id\n42000\n139000\n", encoding="utf-8")
    assert computed() == 2
    shutil.copytree(aside, example / "recordings", dirs_exist_ok=True)
    assert computed() == 12 - 2
    with (example / "study.toml").open("a", encoding="utf-8") as settings:
        settings.write('[method]\nquantize = "all"\n')
    assert computed() == 0

    path = next((example / "regions").glob("*0042.jpg.npz"))
    arrays = dict(np.load(path))
    np.savez(path, **arrays | {"x": arrays["x"] * 2})
    assert computed() == 2  # the questions on that image


def test_an_edit_that_keeps_size_and_time_is_seen(small, monkeypatch):
    monkeypatch.setattr(fingerprints, "_CLOCK_TICK_S", -1)  # remember even the newest digests
    small.run("session_quality")
    path = small.path("a", "trials")
    before = path.stat()
    scratch = path.with_name(".new")
    scratch.write_bytes(path.read_bytes().replace(b"\na,", b"\nz,"))
    scratch.replace(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    small.run("session_quality")
    assert set(small.result("trials").subject) == {"z", "b", "c"}


def test_missing_or_edited_results_are_written_again(small):
    small.run("metric_tables")
    before = contents(small.root / "results")
    (small.root / "results" / "precision.csv").unlink()
    (small.root / "results" / "trials.csv").write_text("edited", encoding="utf-8")
    assert steps_of(small.run("metric_tables")) == {"session_quality", "metric_tables"}
    assert contents(small.root / "results") == before


def test_derived_files_of_other_code_are_rebuilt_and_removed(small, monkeypatch):
    first = small.run("metric_tables").built
    before = contents(small.root / "derived")
    for step in STEPS.values():
        monkeypatch.setitem(vars(step), "code_version", "another release")
    (small.root / "derived" / "predictions" / ("0a1b" * 8)).mkdir(parents=True)
    assert small.run("metric_tables").built == first
    left = before.keys() & contents(small.root / "derived").keys()
    assert not [name for name in left if "/" in name and not name.endswith("latest")]
    assert not (small.root / "derived" / "predictions").exists()


def test_damaged_derived_files_are_never_read(small):
    small.run("metric_tables")
    before = contents(small.root / "results")
    for path in (small.root / "derived").rglob("*.*"):
        path.write_bytes(path.read_bytes()[:20])
    small.run("metric_tables")
    assert contents(small.root / "results") == before

    path = next((small.root / "derived" / "quantized_gaze").glob("*.parquet"))
    path.write_bytes(bytes(path.stat().st_size))
    (small.root / "results" / "ground_truth.csv").unlink()
    with pytest.raises(GazeError, match="damaged"):
        small.run("metric_tables")
    small.run("metric_tables")
    assert contents(small.root / "results") == before


def _change(small, rng):
    """One of the things that happen to a study."""
    key = f"{rng.choice(list('abcd'))}/block{rng.choice([2, 10])}"
    looks = {str(q): rng.choice(4, 2, replace=False) for q in rng.permutation(QUESTIONS)[:4]}
    action = rng.integers(9)
    if action < 2:
        small.record(key, looks, seed=rng.integers(9, 999))
    elif action == 2:
        small.record(key, change=lambda gaze: gaze.assign(time_s=gaze.time_s + 1e6))
    elif action == 3 and (paths := sorted((small.root / "recordings").rglob("[!a]*.csv"))):
        paths[rng.integers(len(paths))].unlink()
    elif action == 4:
        small.write("exclusions.csv", [("a", next(iter(looks)))], "session question_id")
    elif action == 5:
        small.plant(LOOKS | looks, weight=rng.choice([1, 1, -1]))
    elif action == 6:
        regions = small.root / "regions.csv"
        text = regions.read_text(encoding="utf-8")
        edges = ("i1,0,0,100", "i1,0,0,20")[:: 1 if "i1,0,0,100" in text else -1]
        regions.write_text(text.replace(*edges), encoding="utf-8")
    else:
        choices = {
            "filter": ["mean-step", "ivt", "none"],
            "quantize": ["smallest", "all"],
            "attended": ["above-uniform", "top:1"],
        }
        lines = [f'{name} = "{rng.choice(values)}"' for name, values in choices.items()]
        lines += [f"min_dwell_ms = {rng.choice([60, 495])}", f"min_votes = {rng.choice([1, 2])}"]
        small.configure("\n".join(["[method]", *lines, "[checks]", f"min_subjects = {action - 5}"]))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_any_history_ends_as_a_run_from_nothing(scored, tmp_path, seed):
    small, rng = scored, np.random.default_rng(seed)
    for turn in range(5):
        _change(small, rng)
        small.run("quantized_gaze")
        _change(small, rng)
        # The last turn builds everything; the others stop where a killed run might.
        steps = [] if turn == 4 else ["metric_tables", rng.choice(["verdict", "quality_report"])]
        recordings = contents(small.root / "recordings")
        small.run(*steps)
        assert contents(small.root / "recordings") == recordings
        fresh = tmp_path / f"fresh{turn}" / small.root.name
        shutil.copytree(small.root, fresh, ignore=shutil.ignore_patterns("derived", "results"))
        run_steps(fresh, *steps)
        wanted, found = contents(fresh / "results"), contents(small.root / "results")
        # That list also has the files of earlier runs, whose steps this one may not have reached.
        assert {name for name in wanted if found[name] != wanted[name]} <= {".written.json"}
    assert found == wanted
    assert not small.plan()


def test_digests_are_remembered_by_one_who_did_not_need_them(small, monkeypatch):
    monkeypatch.setattr(fingerprints, "_CLOCK_TICK_S", -1)
    small.run("raw_sessions")
    small.run("question_bank")
    monkeypatch.setattr(fingerprints, "sha256", lambda path: pytest.fail(f"read {path} again"))
    assert small.run("raw_sessions").built == set()


@pytest.mark.torch
def test_a_networks_lost_outputs_are_computed_again(example):
    run_steps(example, "attention")
    shutil.rmtree(example / "derived" / "networks")
    with pytest.raises(GazeError, match="Run again"):
        run_steps(example, "alignment")
    assert ("attention", "mcan") in run_steps(example, "alignment").built
