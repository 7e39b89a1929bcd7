from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from gaze_platform.analyses.gain.leave_one_out import expected_iou, vote_arrays_from_looks
from gaze_platform.analyses.gain.scoring import RankingScorer, each_ranking, summarise
from gaze_platform.metrics.blind import Blind, BlindReader, cell_times
from gaze_platform.metrics.intervals import bootstrap
from gaze_platform.metrics.region_index import RegionIndex
from gaze_platform.models.attention import MapReader
from gaze_platform.progress import silent
from gaze_platform.settings.stimuli import Grid
from gaze_platform.stimuli.regions import Regions, grid_cells
from tests.support.judged_study import (
    PlainVerdict,
    assert_same_verdict,
    evaluate,
    overall,
    random_study,
)


@pytest.fixture(scope="module")
def study():
    return random_study(0)


@pytest.fixture(scope="module")
def tables(study):
    return evaluate(study)


def test_the_verdict_equals_plain_loops_in_every_group(study, tables):
    plain, verdict = PlainVerdict(study), tables["verdict"]
    assert_same_verdict(overall(verdict), plain.rows())
    said = study["models"]["boxes"].drop_duplicates("question_id").set_index("question_id").answer
    judged = study["questions"].set_index("question_id").loc[plain.per_question().index]
    judged["answers"] = said.map({"yes": "correct", "no": "wrong"})
    rows = verdict.set_index(["answers", "answer_type", "model"]).sort_index()
    for (answers, kind), group in judged.groupby(["answers", "answer_type"]):
        assert_same_verdict(rows.loc[answers, kind], plain.rows(list(group.index)).loc[["boxes"]])
    for kind, group in judged.groupby("answer_type"):
        assert_same_verdict(rows.loc["all", kind], plain.rows(list(group.index)))


@pytest.mark.parametrize(
    ("subjects", "images", "method"),
    [(7, 3, {"quantize": "all", "min_dwell_ms": 0}), (5, 4, {"min_votes": 4}), (4, 1, {})],
    ids=["all-boxes", "min-votes", "no-other-image"],
)
def test_other_studies_equal_plain_loops(subjects, images, method):
    study = random_study(subjects, subjects, images)
    found = overall(evaluate(study, method=method)["verdict"])
    assert_same_verdict(found, PlainVerdict(study, **method).rows())


def test_the_range_is_that_of_the_study_without_each_subject(study, tables):
    fixations = study["fixations"]
    judged = [q for q, sets in PlainVerdict(study).looked.items() if len(sets) >= 3]
    gains = pd.DataFrame(
        PlainVerdict(study | {"fixations": fixations[fixations.subject != gone]}).rows(judged).gain
        for gone in fixations.subject.unique()
    )
    found = overall(tables["verdict"]).loc[gains.columns]
    np.testing.assert_allclose(found.gain_left_out_min, gains.min(), atol=1e-9)
    np.testing.assert_allclose(found.gain_left_out_max, gains.max(), atol=1e-9)


def test_comparisons_are_paired_on_common_questions(study, tables):
    scores = PlainVerdict(study).per_question()
    assert scores.boxes.isna().any()
    rows = tables["comparisons"]
    assert len(rows) == 1 + 2 * 4
    for row in rows.itertuples():
        apart = (scores[row.model] - scores[row.other]).dropna()
        assert (row.questions, row.difference) == (len(apart), pytest.approx(apart.mean()))
        alone = bootstrap(apart.to_numpy(), pd.factorize(apart.index.str[:2], sort=True)[0])
        assert row.difference_low < alone[1] < alone[2] < row.difference_high
        named = {row.model: row.difference_low > 0, row.other: row.difference_high < 0, "": True}
        assert row.better == next(name for name, better in named.items() if better)


def test_temperature_changes_no_gain(study):
    table = study["models"]["boxes"]
    models = {f"t{t}": table.assign(weight=np.exp(table.weight / t)) for t in (0.1, 1, 1000)}
    tables = evaluate(study, models=models)
    rows = tables["verdict"].query("kind == 'model'").drop(columns="model")
    assert len(rows.drop_duplicates()) * 3 == len(rows) > 0
    assert tables["question_scores"].groupby("model").iou.mean().nunique() > 1
    assert set(tables["comparisons"].query("other_kind == 'model'").better) == {""}


@pytest.mark.parametrize(("regions", "chosen", "reference"), [(6, 2, 3), (7, 6, 5), (4, 4, 1)])
def test_chance_is_the_mean_over_every_choice(regions, chosen, reference):
    truth = set(range(reference))
    ious = [len(truth & {*c}) / len(truth | {*c}) for c in combinations(range(regions), chosen)]
    found = expected_iou(regions, chosen, reference, 0, chosen + reference)
    assert found == pytest.approx(np.mean(ious))


def one_question_each(regions):
    ids = [f"{number:02}" for number in range(len(regions))]
    questions = pd.DataFrame({"question_id": ids, "image_id": ids})
    return RegionIndex(questions, dict(zip(ids, regions, strict=True)))


def random_gaze(rng, trials):
    kept = pd.DataFrame(rng.random((trials * 9, 2)), columns=["x_rel", "y_rel"])
    return kept.assign(trial=np.arange(trials).repeat(9) + 1, duration_ms=11.0)


@pytest.mark.parametrize("rule", ["smallest", "all"])
def test_the_blind_map_is_read_exactly_as_any_map(rule):
    rng = np.random.default_rng(1)
    corners = np.sort(rng.integers(-20, 350, (3, 90, 2, 2)), axis=2).reshape(3, 90, 4)
    corners[:, :3] = [[5, 5, 5, 50], [0, 0, 333, 257], [0, 0, 333, 257]]
    index = one_question_each([Regions(333, 257, boxes.astype(float)) for boxes in corners])
    kept = random_gaze(rng, 30)
    found = Blind(BlindReader(index, rule), cell_times(kept, 30), np.arange(30) % 3).weights
    for image, regions in enumerate(index.regions):
        others = kept[(kept.trial - 1) % 3 != image]
        counts = np.histogram2d(others.y_rel, others.x_rel, 64, [(0, 1), (0, 1)])[0]
        expected = MapReader(regions, rule).weights(counts * 11_000)
        assert found[index.slots_of(image)].tolist() == expected.tolist()


def random_views(rng, index, subjects):
    """Each view's question, regions and gaze. Subjects agree, at places that differ by image."""
    question = np.arange(len(index)).repeat(subjects)
    pull = rng.random((len(index), index.counts[0]))[question] ** 2
    cells = cell_times(random_gaze(rng, len(question)), len(question))
    return question, rng.random(pull.shape) < pull, cells


def jury_of(reader, question, looked, cells):
    panel = vote_arrays_from_looks(reader.index, question, *np.nonzero(looked))
    return RankingScorer(panel, Blind(reader, cells, question))


@pytest.mark.parametrize("subjects", [24, 25])
def test_merging_like_views_changes_no_score_of_a_large_panel(subjects):
    rng = np.random.default_rng(subjects)
    index = one_question_each([grid_cells(90, 90, Grid(3, 2))] * 8)
    views, reader = random_views(rng, index, subjects), BlindReader(index, "all")
    ranked, subject = (
        dict(each_ranking(index, [("m", rng.random(48))])),
        np.tile(range(subjects), 8),
    )
    each = jury_of(reader, *views).score_without_each(ranked, pd.Series(subject), silent)
    for gone, found in zip(range(subjects), each, strict=True):
        stays = np.flatnonzero(subject != gone)
        expected = jury_of(reader, *(part[stays] for part in views)).score(ranked.items())
        np.testing.assert_allclose(
            *([*s.iou.values(), s.chance, s.prior] for s in (found, expected))
        )


@pytest.mark.parametrize(("images", "power"), [(5, 0.2), (20, 0.95)])
def test_a_random_model_is_seldom_called_better_than_blind(images, power):
    """Nothing here is central, so the floor is as low as it gets. People show that it can pass."""
    index = one_question_each([grid_cells(90, 90, Grid(4, 3))] * images)
    reader, called = BlindReader(index, "all"), {"random": 0, "people": 0}
    for seed in range(200):
        rng = np.random.default_rng(seed)
        jury = jury_of(reader, *random_views(rng, index, 3))
        scores = jury.score(each_ranking(index, [("random", rng.random(images * 12))]))
        for name in called:
            row = summarise(scores, name, np.arange(images), index)
            called[name] += row["better_than_blind"]
    assert called["random"] <= 0.05 * 200
    assert called["people"] >= power * 200
