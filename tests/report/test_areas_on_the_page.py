"""Labelled areas in the gallery and in a paper."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import visit
from tests.support.labelled_study import HEIGHT, WIDTH, tables, write_study
from tests.support.small_study import gaze_here, run_steps

pytestmark = pytest.mark.slow
#: For each canvas, whether it is white at a place.
WHITE = """(all, [x, y]) => all.map((c) =>
    c.getContext("2d").getImageData(x * c.width, y * c.height, 1, 1).data.every((v) => v > 250))"""


def test_a_missed_label_is_named_outlined_and_in_the_papers_table(browser, tmp_path):
    fixations, areas, maps = tables()
    root = write_study(tmp_path / "s", fixations, areas, maps, 'label = "Face finder"\n')
    run_steps(root)
    with visit(browser, root / "results" / "report.html") as tab:
        expect(tab.page.locator("#areas")).to_contain_text("Face finder misses “text” (4")

        def outlined(label):
            """Whether the bottom edge is drawn on the first picture, its gaze and its model."""
            box = areas.set_index(["image_id", "label"]).loc["p0", label]
            panels = tab.page.locator("#gallery article").first.locator("canvas[data-drawn]")
            expect(panels).to_have_count(3)
            return panels.evaluate_all(WHITE, [(box.x1 + 20) / WIDTH, (box.y2 - 0.2) / HEIGHT])

        assert outlined("text") == outlined("face") == [True, False, False]
        tab.page.select_option("#gallery [name=area]", "text")
        assert outlined("text") == [True] * 3 and outlined("face") == [False] * 3
        assert tab.errors == []
    assert gaze_here("export", root, "--paper", tmp_path / "paper").exit_code == 0
    written = "".join(path.read_text("utf-8") for path in (tmp_path / "paper").rglob("*.tex"))
    assert "What Face finder misses" in written
