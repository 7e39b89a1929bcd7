"""The shipped table. If one of these fails: ``python -m benchmarks.known_models FOLDER``."""

import pytest

from benchmarks.known_models import MODELS, PAGE, REFERENCES, TOLERANCE, markdown, seeded_bits
from gaze_platform.bench import known
from gaze_platform.bench.sets import SETS
from gaze_platform.io.text import read_toml
from gaze_platform.settings.hub import HubSettings, is_commit
from tests.support import shared
from tests.support.small_study import gaze_here, read_result, run_steps


def test_it_was_made_with_todays_method():
    assert seeded_bits() == pytest.approx(known.record()["seeded"], abs=TOLERANCE)
    assert known.record()["networks"] == HubSettings.version


@pytest.mark.parametrize("name", SETS)
def test_it_is_full_and_its_settings_mean_what_they_did(name):
    table, models = known.shipped(name), read_toml(MODELS)["models"]
    assert len(models) >= 10 and table.bits.notna().all(axis=None)
    assert set(table.bits.columns.get_level_values(0)) == {*models, *REFERENCES}
    for model, given in models.items():
        about = table.about[model]
        assert is_commit(about["revision"]) and about["revision"] == given["revision"]
        assert about["settings"].items() <= dict(HubSettings(**given)).items()
    if name != "osie-100":
        assert sum(table.bits[model, "other-questions"].any() for model in models) >= 3


def test_the_manual_has_its_figures():
    assert markdown() in PAGE.read_text("utf-8")


def test_it_has_the_known_answers_on_osie():
    means = known.shipped("osie-100").bits.mean()
    assert means["people", "position"] == pytest.approx(2.308, abs=0.005)
    assert means["edges", "position"] == pytest.approx(0.592, abs=0.005)
    assert means["facebook/dinov2-small:raw", "position"] == pytest.approx(1.038, abs=0.02)


@pytest.mark.real_data
@pytest.mark.download
@pytest.mark.torch
def test_a_known_model_gives_its_row_again(tmp_path):
    name = "facebook/dinov2-small"
    table = known.shipped("osie-100")
    assert gaze_here("import", tmp_path, shared("osie")).exit_code == 0
    with (tmp_path / "study.toml").open("a", encoding="utf-8") as file:
        revision = table.about[name]["revision"]
        file.write(f'\n[models.dino]\nkind = "hub"\nname = "{name}"\nrevision = "{revision}"\n')
    run_steps(tmp_path, "bits")
    bits = read_result(tmp_path, "bits").query("model == 'dino' and group == 'all'")
    expected = table.bits[name].mean().to_dict()
    assert bits.set_index("beyond").bits.to_dict() == pytest.approx(expected, abs=0.01)
