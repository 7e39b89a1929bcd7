"""Groups, differences and plans, from bits that are planted on simulated trials."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from gaze_platform.analyses.bits.estimates import difference, estimate, joint_alpha
from gaze_platform.analyses.bits.planning import planner
from gaze_platform.analyses.bits.tables import Explained, _add_standing, _share, bits_tables
from gaze_platform.metrics.lattice import TrialMaps
from tests.support.bits_study import plain_interval


def crossed(images, subjects):
    """Every subject on one question of every image. Even subjects are experts."""
    image, subject = np.divmod(np.arange(images * subjects), subjects)
    rows = pd.DataFrame({"image_id": image, "question_id": image, "subject": subject}).astype(str)
    rows = rows.assign(
        answer_type=np.where(image < 6, "number", np.where(image < 9, "rare", "")),
        skill=np.where(subject % 2, "novice", "expert"),
        alone=np.where(subject, "many", "one"),
        own=rows.subject,
    )
    return TrialMaps(rows, sparse.csr_array((len(rows), 1024)))


def drawn(rng, views, of_images=0.3, of_subjects=0.2, noise=0.4):
    effects = ((of_images, views.image), (of_subjects, views.subject), (noise, views.rows.index))
    return sum(rng.normal(0, spread, len(views))[codes] for spread, codes in effects)


VIEWS = crossed(12, 8)
ROWS = VIEWS.rows


@pytest.fixture(scope="module")
def planted():
    """Bits rise by 1 with each third. Model ``maps`` lacks the last image."""
    rng = np.random.default_rng(0)

    def comparison(mean, rows=ROWS.index):
        thirds = [drawn(rng, VIEWS) + mean + step for step in (-1, 0, 1)]
        return pd.DataFrame(np.transpose([np.mean(thirds, axis=0), *thirds])).loc[rows]

    some = ROWS.index[VIEWS.image < 11]
    correct = pd.Series([True, False] * 5 + [None], map(str, range(11)), "boolean")
    models = [
        Explained(
            "boxes",
            "model",
            {"position": comparison(3), "regions": comparison(0)},
            "regions",
            correct,
        ),
        Explained(
            "maps",
            "model",
            {"position": comparison(2, some), "regions": comparison(1, some)},
            "position",
        ),
        Explained(
            "twin", "model", {"position": comparison(2), "regions": comparison(1)}, "position"
        ),
    ]
    references = {
        "position": {"uniform": comparison(1)},
        "people": {"position": comparison(4), "regions": comparison(0)},
    }
    tables = bits_tables(
        VIEWS, references, iter(models), ["skill", "alone", "own"], ["early", "middle", "late"]
    )
    return {model.name: model.bits for model in models} | references, tables


def test_a_groups_row_averages_the_same_bits_over_its_trials(planted):
    bits, tables = planted
    rows = tables["bits"].query("model == 'boxes' and beyond == 'position'")
    rows, thirds = rows.set_index(["group", "value"]), bits["boxes"]["position"]
    trials = ROWS.assign(bits=thirds[0])
    for key, expected in {
        ("all", "all"): trials,
        ("time", "late"): ROWS.assign(bits=thirds[3]),
        ("answer_type", "number"): trials[VIEWS.image < 6],
        ("answers", "wrong"): trials[trials.question_id.isin(list("13579"))],
        ("skill", "expert"): trials[VIEWS.subject % 2 == 0],
    }.items():
        found = rows.loc[key, ["bits", "bits_low", "bits_high"]].tolist()
        assert found == pytest.approx(plain_interval(expected))
    assert rows.loc["answer_type"].index.tolist() == ["number"]  # "rare" has three images
    assert tables["bits"].query("kind == 'baseline'").group.tolist() == ["all"]
    per_question = tables["question_bits"].query("model == 'boxes' and beyond == 'position'")
    expected = trials.groupby("question_id").bits.mean().to_dict()
    assert per_question.set_index("question_id").bits.to_dict() == pytest.approx(expected)


def test_the_share_is_of_peoples_bits_on_the_same_questions_if_those_are_shown(planted):
    bits, tables = planted
    rows = tables["bits"].query("model == 'maps' and group == 'all'").set_index("beyond")
    own, people = bits["maps"]["position"], bits["people"]["position"]
    expected = own.to_numpy().mean() / people.loc[own.index].to_numpy().mean()
    assert rows.share_of_people.tolist() == pytest.approx([expected, np.nan], nan_ok=True)
    assert rows.deciding.tolist() == [True, False]


def test_all_models_meet_in_the_comparison_that_is_fair_to_all(planted):
    bits, tables = planted
    rows = tables["bits_differences"].query("group == 'all'")
    assert rows[["model", "other", "beyond", "images", "better"]].to_numpy().tolist() == [
        ["boxes", "maps", "regions", 11, "maps"],
        ["boxes", "twin", "regions", 12, "twin"],
        ["maps", "twin", "regions", 11, ""],
    ]
    apart = (bits["maps"]["regions"] - bits["twin"]["regions"])[0]
    mean, _, high = plain_interval(ROWS.assign(bits=apart).dropna())
    assert rows.difference.iloc[2] == pytest.approx(mean)
    assert 1.1 < (rows.difference_high.iloc[2] - mean) / (high - mean) < 1.4
    ranks = tables["bits"].dropna(subset="rank")
    assert set(ranks.beyond) == {"regions"} and ranks.set_index("model")["rank"]["boxes"] == 3


def test_values_are_compared_in_pairs_and_one_person_stands_for_no_group(planted):
    rows = planted[1]["bits_differences"].query("model == other == 'boxes'")
    assert rows[["value", "other_value", "better"]].to_numpy().tolist() == [
        ["early", "middle", "middle"],
        ["early", "late", "late"],
        ["middle", "late", "late"],
        ["expert", "novice", ""],
        ["correct", "wrong", ""],
    ]
    assert set(rows.beyond) == {"regions"}


def as_model(name, bits, **others):
    return Explained(
        name,
        "model",
        {"position": pd.DataFrame(dict.fromkeys(range(3), bits))},
        "position",
        **others,
    )


def test_a_model_does_not_rank_first_for_having_only_the_easy_questions():
    ease = pd.Series(np.where(VIEWS.image < 6, 3.0, 0) + drawn(np.random.default_rng(0), VIEWS))
    bits = bits_tables(VIEWS, {}, [as_model("some", ease[:48] - 0.5), as_model("all", ease)], [])
    rows = bits["bits"].query("group == 'all'")
    assert rows.bits.is_monotonic_decreasing and rows["rank"].tolist() == [2, 1]


@pytest.mark.slow
def test_among_ten_models_that_know_nothing_seldom_one_is_shown():
    rng, views, found = np.random.default_rng(0), crossed(12, 3), []
    for _ in range(100):
        models = [as_model(str(n), drawn(rng, views, 1, 0)) for n in range(10)]
        rows = [{"model": own.name, "beyond": "position", "group": "all"} for own in models]
        _add_standing(
            views, rows, {m.name: {"position": m.bits["position"][0]} for m in models}, "", []
        )
        found.append(any(row["shown_jointly"] for row in rows))
    assert np.mean(found) <= 0.05


def test_the_shares_interval_holds_the_true_share():
    rng, views, held = np.random.default_rng(0), crossed(12, 4), []
    for _ in range(300):
        people = 1 + drawn(rng, views)
        row = _share(
            views, pd.Series(0.4 + 0.2 * (people - 1) + drawn(rng, views) / 3), pd.Series(people)
        )
        held += [row["share_low"] <= 0.4 <= row["share_high"]] if row else []
    assert 0.93 <= np.mean(held) <= 0.985 and row["other_people"] == pytest.approx(3)


def test_a_groups_difference_is_tested_against_peoples(planted):
    """Everybody's bits rise by 2 from early to late, so no model's rise more than people's."""
    rows = planted[1]["bits_differences"].query("value == 'early' and other_value == 'late'")
    own = rows[rows.model != "people"]
    assert (own.difference_high < -1).all() and (own.excess_low * own.excess_high < 0).all()
    theirs = rows.difference[rows.model == "people"].item()
    twin = own[own.model == "twin"]
    assert twin.excess.item() == pytest.approx(twin.difference.item() - theirs)


def mean(views, bits, chosen=slice(None)):
    return estimate(views, pd.Series(bits)[chosen])


def test_the_joint_level_follows_the_rows_correlation():
    rng, views = np.random.default_rng(0), crossed(400, 1)
    values = rng.normal(size=(8, 400))
    assert joint_alpha([mean(views, values[0])] * 20) == pytest.approx(0.05, abs=0.004)
    sidak = 1 - 0.95 ** (1 / 8)
    assert joint_alpha(mean(views, row) for row in values) == pytest.approx(sidak, rel=0.1)
    pairs = [mean(views, values[a] - values[b]) for a in range(8) for b in range(a)]
    tukey = 4.286 / np.sqrt(2)  # the studentized range of eight, from its table
    assert stats.norm.isf(joint_alpha(pairs) / 2) == pytest.approx(tukey, abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(("images", "subjects"), [(5, 3), (20, 8)])
def test_all_differences_hold_together(images, subjects):
    rng, views, held = np.random.default_rng(0), crossed(images, subjects), []
    for _ in range(200):
        models = [drawn(rng, views) for _ in range(5)]
        pairs = [mean(views, models[a] - models[b]) for a in range(5) for b in range(a)]
        alpha = joint_alpha(pairs)
        held.append(all(abs(pair.bits) <= pair.margin(alpha) for pair in pairs))
    assert np.mean(held) >= 0.93


@pytest.mark.parametrize("side", ["subject", "image"])
def test_a_difference_between_other_people_or_images_holds_the_truth(side):
    rng, views, held = np.random.default_rng(0), crossed(24, 8), []
    first = getattr(views, side) % 2 == 0
    for _ in range(300):
        bits = drawn(rng, views)
        found = difference(mean(views, bits, first), mean(views, bits, ~first))
        held.append(abs(found.bits) <= found.margin())
    assert 0.93 <= np.mean(held) <= 0.99


@pytest.mark.parametrize(("of_subjects", "buy"), [(0.05, "images"), (0.5, "subjects")])
def test_the_plan_equals_the_arithmetic_of_the_planted_variances(of_subjects, buy):
    views = crossed(200, 60)
    bits = drawn(np.random.default_rng(1), views, 0.5, of_subjects, noise=2)
    now = mean(views, bits)
    rows = pd.DataFrame(planner(views, pd.Series(bits), now).rows())
    variance = 0.25 / rows.images + of_subjects**2 / rows.subjects + 4 / rows.images / rows.subjects
    near = ~rows.goal.isin(
        ["quarter", "observed"]
    )  # so far out, the error of a small variance counts for much
    np.testing.assert_allclose(rows.margin_bits[near], 1.96 * np.sqrt(variance[near]), rtol=0.15)
    np.testing.assert_allclose(rows.smallest_bits, rows.margin_bits * 2.8 / 1.96, rtol=0.01)
    assert rows.margin_bits[0] == pytest.approx(now.margin())
    assert set(rows.better_buy) == {buy}
    smallest = rows.set_index("goal").smallest_bits
    assert 0.98 < smallest["half"] / (smallest["now"] / 2) <= 1


def test_a_plan_is_for_a_model_that_has_the_effect_and_not_for_what_is_shown():
    views, rng = crossed(100, 1), np.random.default_rng(0)
    noise = stats.zscore(rng.normal(size=100), ddof=1)
    people = {"people": as_model("", 1 + noise).bits}
    models = [as_model("blind", noise / 100), as_model("weak", 0.021 + noise / 100)]
    plans = bits_tables(views, people, models, [])["planning"]
    # With a variance of 1 per bit and image, e = 0.01 + (1.984 + 0.845) × √(e / 100).
    now = plans.query("goal == 'now' and other == ''").smallest_bits
    assert now.tolist() == pytest.approx([0.099] * 3, abs=0.001)
    assert "observed" not in set(plans.goal)
