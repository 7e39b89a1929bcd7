"""``read_maps`` and ``plot``."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure

from gaze_platform import GazeError, plot, read_maps
from tests.support.page_study import ODD_MODEL, PAPER_MODEL, spot
from tests.support.small_study import read_result


def test_the_maps_are_those_that_were_scored(free):
    maps = read_maps(free.root, size=128)
    assert list(maps) == ["people", PAPER_MODEL, "flat"]
    scores = read_result(free.root, "map_scores").set_index(["model", "question_id"])
    for n in range(6):
        people, model = (maps[name][f"p{n}"] for name in ("people", PAPER_MODEL))
        assert (people.shape, people.sum(), model.sum()) == ((128, 128), *[pytest.approx(1)] * 2)
        y, x = np.divmod(people.argmax(), 128)
        assert (x / 128, y / 128) == pytest.approx(spot(n), abs=0.04)
        correlation = np.corrcoef(people.ravel(), model.ravel())[0, 1]
        assert correlation == pytest.approx(scores.cc[PAPER_MODEL, f"p{n}"], abs=0.02)


def test_weights_lie_evenly_on_their_boxes(awkward):
    maps = read_maps(awkward.root, questions="q7", models="fixed")
    assert {name: list(own) for name, own in maps.items()} == {"people": ["q7"], "fixed": ["q7"]}
    cells = maps["fixed"]["q7"]  # half on each of the first two boxes in the top row
    assert [cells[:21, :21].sum(), cells[:21, 21:43].sum()] == pytest.approx([0.5, 0.5])
    with pytest.raises(GazeError, match="no maps of a model broken"):
        read_maps(awkward.root, models=["broken"])


def test_a_figure_is_drawn_on_the_axes_that_are_given(awkward):
    given = Figure().subplots(1, 4)
    assert plot(awkward.root, "bits", given) == list(given)
    bits = read_result(awkward.root, "bits").query("group == 'all' and beyond == 'position'")
    assert sorted(given[0].collections[1].get_offsets()[:, 0]) == pytest.approx(sorted(bits.bits))
    name = given[0].get_yticklabels()[1]
    assert (name.get_text(), name.get_parse_math()) == (ODD_MODEL, False)
    assert given[0].get_title("left").startswith("SIMULATED GAZE")
    with pytest.raises(GazeError, match="has 4 panels"):
        plot(awkward.root, "bits", given[:2])


def test_heat_maps_share_one_axes_and_a_missing_figure_is_named(free):
    figure = Figure()
    panels = plot(free.root, "heat-maps", figure.subplots(), questions=["p1"], models=["flat"])
    assert [axes.get_title() for axes in panels] == ["Picture p1", "People", "flat"]
    figure.savefig(io.BytesIO())
    with pytest.raises(GazeError, match=r"no figure 'groups'\. It has: bits, time, "):
        plot(free.root, "groups")
