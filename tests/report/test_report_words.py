"""What the report claims, given the tables and the settings."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gaze_platform.analyses.bits.section import reversals
from gaze_platform.analyses.probe.steps import PROBE
from gaze_platform.analyses.scan.steps import LAYER_BITS
from gaze_platform.progress import silent
from gaze_platform.recordings.formats import public_sets
from gaze_platform.report import wording
from gaze_platform.report.caveats import caveats
from gaze_platform.report.methods import methods as paragraphs
from gaze_platform.report.references import after_name, cited, data_sets
from gaze_platform.report.report import report_files
from gaze_platform.report.sources import sources_of
from gaze_platform.schemas.dataframes import as_table
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.hub import Features, HubSettings
from gaze_platform.settings.mcan import McanSettings
from gaze_platform.settings.method import Method
from gaze_platform.settings.stimuli import Grid
from gaze_platform.stimuli.regions import grid_cells
from tests.support.page_study import PAPER_MODEL


def methods(results):
    return " ".join(paragraphs(results).values())


def changed(results, **tables):
    return replace(results, tables={**results.tables, **tables})


def with_settings(results, **sections):
    return replace(results, settings=results.settings.model_copy(update=sections))


@pytest.fixture
def real(awkward):
    """The same tables, as if a tracker had recorded them."""
    return changed(awkward.results, sessions=awkward.results["sessions"].assign(source="tobii"))


def test_the_report_has_one_verdict(awkward):
    page = awkward.path("report.html").read_text("utf-8")
    assert 'data-table="verdict"' in page and "than blind" not in page


def test_a_section_or_a_fold_with_nothing_in_it_is_absent(real):
    empty = {name: real[name].iloc[:0] for name in ("gaze_counts", "mean_scores", "precision")}
    before, after = (report_files(r, silent)["report.html"] for r in (real, changed(real, **empty)))
    for part in (b"<summary>By subject", b'id="scores"', b"<h3>Precision"):
        assert part in before and part not in after
    assert not re.search(rb"<tbody>\s*</tbody>", after)


def test_a_choice_that_changes_a_claim_on_the_bits_is_named(real):
    sweep = real["bits_sensitivity"].assign(shown=True)
    assert not any(reversals(changed(real, bits_sensitivity=sweep)))
    sweep.loc[(sweep.value == "grid:4x3") & sweep.deciding & (sweep.model == "fixed"), "shown"] = (
        False
    )
    found = dict(caveats(changed(real, bits_sensitivity=sweep)))[
        "The verdict depends on the method"
    ]
    assert found == "With “a grid of 4 × 3 as the regions”, fixed is not shown to explain gaze."


def test_the_methods_state_the_settings(awkward):
    text = methods(awkward.results)
    assert text.startswith(
        "We analysed simulated gaze of 4 subjects on 24 questions about 12 images (4 sessions, "
        "sampled at 100 Hz)."
    )
    for part in (
        "saccades were not removed",
        "73 of 76 trials, after leaving out 2 by exclusion",
        "least 70 ms",
    ):
        assert part in text
    assert "broken" not in text

    method = Method(
        filter="ivt",
        ivt={"velocity_deg_per_s": 35},
        quantize="all",
        min_gaze_ms=333,
        min_votes=4,
        attended="top:7",
    )
    grids = dict.fromkeys(awkward.results.regions, grid_cells(600, 450, Grid(8, 6)))
    other = methods(replace(with_settings(awkward.results, method=method), regions=grids))
    for part in ("at 35°/s", "every region", "333 ms", "at least 4 of", "top 7", "8 × 6"):
        assert part in other and part not in text


def test_the_methods_name_the_backbone_of_mcans_features(real):
    models = real.settings.models | {"fixed": McanSettings(kind="mcan", checkpoint="m.pkl")}
    text = methods(with_settings(real, models=models))
    assert "For “fixed” we scored the pooling attention of MCAN (Yu et al., 2019)" in text
    features = Features(name="a/backbone", revision="v1")
    text = methods(with_settings(real, models=models, features=features))
    assert "on features of a/backbone at revision v1" in text


def with_network(results, name, settings, **described):
    metadata = {
        **results.model_metadata,
        name: {**results.model_metadata[name], "described": described},
    }
    models = results.settings.models | {name: settings}
    return replace(with_settings(results, models=models), model_metadata=metadata)


def test_the_methods_say_which_models_ran_in_reduced_precision(real):
    hub = HubSettings(kind="hub", name="a/network")
    assert "computed in float16" in methods(with_network(real, "fixed", hub, precision="float16"))
    assert "float32" not in methods(with_network(real, "fixed", hub, precision="float32"))
    network = McanSettings(kind="mcan", checkpoint="m.pkl")
    models, bf16 = real.settings.models | {"fixed": network}, Compute(precision="bf16")
    assert methods(with_settings(real, models=models, compute=bf16)).count("bfloat16") == 1
    assert "bfloat16" not in methods(with_settings(real, models=models))


def test_the_methods_and_their_references_are_those_of_this_study(awkward, free):
    def keys(results):
        return {work.key for work in cited(methods(results), results.settings.stimuli.citation)}

    text = methods(free.results)
    assert "3 subjects who viewed 6 pictures freely" in text and "σ = 3% of the longer side" in text
    assert "question" not in text and "CPIG" not in text
    assert "CPIG" in methods(awkward.results) and "NSS" not in methods(awkward.results)
    always = {"gazeplatform", "kummerer2015", "salim2020"}
    assert keys(awkward.results) == always
    assert keys(free.results) == always | {"gazedata", "bylinskii2019", "das2016"}

    hub = HubSettings(kind="hub", name="facebook/dinov2-small", revision="a" * 40, layers=[9])
    other = with_network(free.results, "flat", hub, precision="float32")
    assert f"dinov2-small (Oquab et al., 2023) at revision {'a' * 40}, in layer 9" in methods(other)
    assert keys(other) - keys(free.results) == {"oquab2023", "kobayashi2020"}


@pytest.mark.parametrize(
    ("citation", "key"),
    [
        (public_sets.OSIE_CITATION, "xu2014"),
        (public_sets.TASKVIS_CITATION, "polatsek2018"),
        (public_sets.COCO_SEARCH18_CITATION, "chen2021"),
    ],
)
def test_an_imported_data_set_is_cited_by_its_paper(citation, key):
    assert [work.key for work in data_sets(citation)] == [key]
    assert data_sets(f"{citation} Ours.")[1].label == "Ours"


@pytest.mark.parametrize(
    ("name", "author"),
    [
        ("facebook/dinov2-with-registers-small", "Darcet"),
        ("openai/clip-vit-base-patch16", "Radford"),
        ("google/vit-base-patch16-224", "Dosovitskiy"),
        ("Salesforce/blip-vqa-base", "Li"),
        ("Qwen/Qwen2.5-VL-3B-Instruct", "Bai"),
        ("somebody/their-own", ""),
    ],
)
def test_a_network_is_cited_by_its_familys_paper(name, author):
    assert after_name(name).lstrip(" (").partition(" ")[0] == author


def test_a_scan_and_a_probe_get_a_section_a_figure_and_their_methods(free):
    layers = [(PAPER_MODEL, n, "position", n, n - 0.1, n + 0.1, n > 0, n / 3) for n in range(3)]
    falls = [("flat", "gaze", less, 6, 6, 0.7, 0.5, 0.9) for less in ("", "other-pictures")]
    tables = {"layer_bits": as_table(layers, LAYER_BITS), "probe": as_table(falls, PROBE)}
    results = changed(free.results, **tables)
    files = report_files(results, silent)
    assert b"attention sink" in files["figures/layers.svg"]
    assert b">0.70<" in files["figures/probe.svg"]
    page = files["report.html"].decode()
    assert "the gaze less other pictures’ gaze" in page and '<section id="layers"' in page
    assert "For “flat”, a fifth of each picture" in page and "“best-heads” is" in page
    assert "a fifth" not in methods(free.results) and "heads" not in methods(free.results)


def test_only_the_caveats_that_apply_are_given(awkward, real):
    def titles(results):
        return {title for title, _ in caveats(results)}

    common = {
        "Rejected sessions",
        "Trials that are left out",
        "broken is rejected",
        "Attention that ignores the question",
        "Failed quality checks",
        "Only 4 subjects",
        "Only 12 images",
        "2 models were tested",
        "What the scores do not show",
    }
    assert titles(awkward.results) == common | {
        "Simulated gaze",
        "Unused sessions that are not gaze",
    }
    assert titles(real) == common | {"The tracker’s accuracy is unknown"}

    selection = pd.DataFrame({"question_id": ["q1"], "model": "m", "stratum": "wrong"})
    other = replace(real, selection=selection, signals=real.signals.assign(accuracy_deg=0.5))
    assert "The answers of m chose 1 of the study’s 24 questions" in methods(other)
    assert titles(with_settings(other, method=Method(quantize="all"))) == common | {
        "The questions are not a random sample",
        "Every box under the gaze counts",
    }


def test_what_is_left_out_is_counted_and_no_reason_or_error_is_quoted(real):
    trials = real["trials"].copy()
    reasons = ["unusable: x", "unusable: y", "copy: of a", "tryout: mouse", "excluded: drunk"]
    trials["reason"] = ""
    trials.loc[:4, "reason"] = reasons
    models = real["models"].assign(status="rejected", message="/home/me/m.py: key sk-123")
    results = changed(real, trials=trials, models=models)
    text = methods(results) + str(caveats(results))
    for part in (
        "2 for lost or frozen signal or a bad calibration, 1 from tryouts",
        "Of the trials, we left out 2 for lost",
    ):
        assert part in text
    assert not any(secret in text for secret in ("drunk", "/home", "sk-123"))


@pytest.mark.parametrize(
    ("sources", "title", "warning"),
    [
        (["tobii", ""], "", ""),
        (["mouse"], "Mouse movements", "No session here is a person’s gaze."),
        (
            ["tobii", "simulated"],
            "Partly simulated gaze",
            "1 of 2 sessions is not a person’s gaze.",
        ),
    ],
)
def test_what_is_not_gaze_is_named(sources, title, warning):
    found = sources_of(pd.DataFrame({"source": sources}))
    assert (found.title, found.warning) == (title, warning)
    assert ("person" in found.person) == (not title)


def test_rounding_hides_neither_a_sign_nor_a_loss():
    assert [wording.signed(v) for v in (0.003, -0.256, 0, np.nan)] == [
        "+0.003",
        "−0.26",
        "0.00",
        "–",
    ]
    assert [wording.percent(v) for v in (0, 0.001, 0.999, 1)] == ["0%", "<1%", ">99%", "100%"]
    assert [wording.figure(v) for v in (-0.001, -0.5, None)] == ["0.00", "−0.50", "–"]
