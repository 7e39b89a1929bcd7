"""A pickle of attention gives numbers, and never runs code."""

import os
import pickle
from collections import OrderedDict, defaultdict

import numpy as np
import pytest

from gaze_platform.errors import GazeError
from gaze_platform.models.attention import region_weights
from gaze_platform.models.attention_pickle import read_attention_pickle
from gaze_platform.models.base import load_model
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.models import TableSettings
from gaze_platform.settings.stimuli import Stimuli
from gaze_platform.stimuli.regions import StimulusFiles
from tests.support.mcan import GOLDEN, golden_questions, predicted

WEIGHTS = np.array([0.5, 0.25, 0.25])
GLIMPSES = np.array([[1, 0], [0, 0.5], [0, 0.5]])


def read(folder, content):
    path = folder / "attention.pkl"
    path.write_bytes(content if isinstance(content, bytes) else pickle.dumps(content))
    return {key: weights.tolist() for key, weights in read_attention_pickle(path).items()}


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_way_to_hold_the_weights(tmp_path, protocol):
    forms = [
        *(WEIGHTS.astype(kind) for kind in ("f2", "f4", "f8", ">f4")),
        WEIGHTS.tolist(),
        tuple(WEIGHTS.astype("f4")),
        WEIGHTS[None, :, None],
        np.repeat(WEIGHTS, 2)[::2],
        *(GLIMPSES, GLIMPSES.T, np.asfortranarray(GLIMPSES), GLIMPSES.tolist(), list(GLIMPSES)),
    ]
    found = read(tmp_path, pickle.dumps(dict(enumerate(forms)), protocol))
    assert found == {str(number): WEIGHTS.tolist() for number in range(len(forms))}


@pytest.mark.parametrize("container", [dict, OrderedDict, lambda items: defaultdict(list, items)])
def test_every_way_to_name_the_question(tmp_path, container):
    content = container({key: [1] for key in (1, "007", np.int64(2), np.str_("NA"), 3.0)})
    assert list(read(tmp_path, content)) == ["1", "007", "2", "NA", "3"]


def test_pickles_appended_batch_by_batch_are_all_read(tmp_path):
    assert read(tmp_path, pickle.dumps({1: [1]}) + pickle.dumps({2: [2]})) == {"1": [1], "2": [2]}


def test_code_is_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for content in (Trap(), {1: Trap()}, {1: np.array([Trap()])}):
        with pytest.raises(GazeError, match="never loaded: it could run code"):
            read(tmp_path, content)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([[0.5, 0.5]], "does not hold a dict"),
        ({(1, 2): [1]}, "has a tuple for a question id"),
        ({1: [1], "1": [1]}, "holds question 1 twice"),
        ({7: "high"}, "question 7: its weights are not an array of numbers"),
        ({7: [[1], [1, 2]]}, "question 7: its weights are not an array of numbers"),
        ({7: [[[1.0] * 1000] * 1000] * 1000}, "question 7: its weights are not an array"),
        ({7: np.ones((14, 14))}, r"question 7: the shape \(14, 14\) is not regions by glimpses"),
        ({7: [[2, -1], [1, 1], [1, 1]]}, "question 7: a weight is negative"),
        (pickle.dumps({7: WEIGHTS})[:-20], "not a whole pickle"),
        (b"", "not a whole pickle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_else_is_refused(tmp_path, content, message):
    with pytest.raises(GazeError, match=message):
        read(tmp_path, content)


def test_as_a_table_model_padding_is_trimmed_and_nonsense_refused(tmp_path):
    def weights_on_ten_boxes(stored):
        read(tmp_path, {42000: stored})
        stimuli = StimulusFiles(Stimuli(questions="q", regions=GOLDEN / "features"), tmp_path)
        settings = TableSettings(kind="table", path=tmp_path / "attention.pkl")
        found = predicted(load_model(settings, stimuli, Compute()), golden_questions())
        assert found["42001"].weights is None
        return region_weights(found["42000"], stimuli.regions("42"), "smallest")

    assert weights_on_ten_boxes(np.repeat([2, 0], [10, 90])).tolist() == [0.1] * 10
    for stored, problem in (
        (np.ones(100), "weight on region 99"),
        ([1, -1] * 5, "a negative weight"),
        ([1, np.nan] * 5, "a weight that is NaN"),
    ):
        with pytest.raises(GazeError, match=f"question 42000 has {problem}"):
            weights_on_ten_boxes(stored)
