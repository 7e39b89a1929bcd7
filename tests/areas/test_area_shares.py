"""What a model misses, on simulated gaze whose shares are known."""

import numpy as np
import pandas as pd
import pytest

import gaze_platform as gp
from benchmarks.missed_labels import named
from gaze_platform.analyses.areas.shares import Covers
from gaze_platform.analyses.bits.comparisons import model_bits
from gaze_platform.stimuli.masks import as_text
from tests.support.bits_study import plain_design, plain_fit, plain_interval, simulate
from tests.support.labelled_study import grid, tables

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_the_shares_equal_those_of_plain_loops():
    """Label ``left`` is on five of six pictures, and one question has more of it than the other."""
    trials, models, _ = simulate(0, 6, 2)
    maps, fits, rows = models["question"], {}, trials.rows
    model_bits(trials, maps, {}, ["position"], fits)
    strip = {width: as_text(np.indices((256, 256))[1] < width) for width in (60, 100)}
    masks = [(f"i{n}", "", "left", strip[60]) for n in range(5)]
    masks += [("i0", "i0q1", "left", strip[100]), ("i5", "", "rare", strip[60])]
    masks = pd.DataFrame(masks, columns=["image_id", "question_id", "label", "mask"])
    (found,) = Covers(trials, masks).shares(maps, fits)

    gaze, designs = trials.whole.toarray(), [plain_design(maps[q]) for q in rows.question_id]
    expected = []
    for image in range(5):
        rest = np.flatnonzero(trials.image % 5 != image)
        score = plain_fit([designs[n] for n in rest], gaze[rest], np.full(len(rest), 0.5))
        for n in np.flatnonzero(trials.image == image):
            key = rows.question_id[n]
            cover = np.tile(np.clip((100 if key == "i0q1" else 60) / 8 - np.arange(32), 0, 1), 32)
            layers = np.ones(1024), gaze[n], maps[key], 2 ** score(designs[n], np.eye(1024))
            expected.append([cover @ layer / layer.sum() for layer in layers])
    names = ["area_share", "gaze_share", "attention_share", "expected_share"]
    assert [found[name] for name in names] == pytest.approx(np.mean(expected, axis=0), abs=1e-4)
    missed = rows[trials.image < 5].assign(bits=np.array(expected) @ [0, 1, 0, -1])
    ends = [found[name] for name in ("missed", "missed_low", "missed_high")]
    assert ends == pytest.approx(plain_interval(missed), abs=1e-4)
    assert (found["label"], found["questions"], found["images"]) == ("left", 10, 5)


def test_evaluate_names_the_label_that_a_model_is_blind_to_however_the_areas_come():
    fixations, areas, maps = tables()
    found = gp.evaluate(fixations, grid(fixations), {"faces": maps}, areas=areas)
    shares = found["area_shares"].set_index("label")
    assert shares.shown_jointly.to_dict() == {"text": True, "face": False}
    assert shares.area_share.tolist() == pytest.approx([1 / 32] * 2)
    assert shares.attention_share.tolist() == pytest.approx([0, 1])
    assert shares.gaze_share.tolist() == pytest.approx([0.4, 0.4], abs=0.02)
    assert found["area_findings"].sentence[0].startswith("Of 2 labels, faces misses “text” (4")

    masks, polygons = {}, []
    for image, label, x1, y1, x2, y2 in areas.to_numpy():
        masks.setdefault(image, {})[label] = own = np.zeros((160, 320))
        own[y1:y2, x1:x2] = 1
        polygons.append([(x1, y1), (x2, y1), (x2, y2), (x1, y2)])
    for regions, given in (
        (grid(fixations), masks),
        (grid(fixations), areas[["image_id", "label"]].assign(polygon=polygons)),
        (areas.assign(image_width=320, image_height=160), None),
    ):
        again = gp.evaluate(fixations, regions, {"faces": maps}, areas=given)
        pd.testing.assert_frame_equal(again["area_shares"], found["area_shares"])


@pytest.mark.slow
def test_a_blind_model_is_named_for_its_label_and_a_whole_one_seldom_for_any():
    each = [named(seed, 24, 10) for seed in range(40)]
    assert np.mean([bool(own["whole"]) for own in each]) <= 0.05
    assert np.mean([own["blind"] == {"text"} for own in each]) >= 0.95
