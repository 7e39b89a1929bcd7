"""Both pages, opened and used as a co-author would."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.browser import visit
from tests.support.page_study import BOXES, HEIGHT, ODD_MODEL, ODD_SUBJECT, SCRIPT, WIDTH, targets

PIXEL = """(canvas, [x, y]) =>
    [...canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data]"""


@pytest.fixture
def report(browser, awkward):
    with visit(browser, awkward.path("report.html")) as tab:
        yield tab.page
        assert tab.errors == []


@pytest.fixture
def quality(browser, awkward):
    with visit(browser, awkward.path("quality.html")) as tab:
        yield tab.page


def rows(page, table):
    found = page.locator(f'[data-table="{table}"]').first.locator("tbody tr")
    return found.evaluate_all("rows => rows.map(r => [...r.cells].map(c => c.textContent.trim()))")


@pytest.mark.parametrize("name", ["report.html", "quality.html"])
def test_a_page_is_whole_labelled_and_inert_on_a_phone(browser, awkward, name):
    with visit(browser, awkward.path(name), width=360) as tab:
        page = tab.page
        page.locator("footer").scroll_into_view_if_needed()
        expect(page.locator(".not-gaze")).to_be_in_viewport()
        assert "simulated gaze" in page.text_content(".not-gaze").lower()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        links = page.locator('a[href^="#"]').evaluate_all("links => links.map(a => a.hash)")
        assert links and all(page.locator(link).count() == 1 for link in set(links))
        assert ODD_SUBJECT in page.text_content("main")
        assert not {"nan", "None", "<NA>", "undefined", "null"} & {*page.inner_text("main").split()}
        assert (tab.requests, tab.errors) == ([awkward.path(name).as_uri()], [])
        # Were a script ever to get in, the page's policy would not run it.
        page.evaluate(
            "document.body.append(Object.assign(document.createElement('script'), "
            "{text: 'window.ran = true'}))"
        )
        assert page.evaluate("window.ran") is None


def test_users_text_is_shown_as_typed(report):
    card = report.locator("#gallery article").first
    assert card.locator("h3").text_content() == SCRIPT
    assert card.locator(".answers dd b").first.text_content() == "=1+1"
    assert report.text_content("h1").startswith(f"{ODD_MODEL}, the highest of 2 models, explains")
    assert report.locator("[name=model] option").all_text_contents() == [ODD_MODEL, "fixed"]


def test_the_gallery_filters_sorts_and_pages(report):
    gallery = report.locator("#gallery")

    def shown():
        notes = gallery.locator("article .note").all_text_contents()
        return [note.split()[1] for note in notes], gallery.locator("output").text_content()

    gallery.locator("[name=answers]").select_option("wrong")
    assert shown() == (["q0", "q4", "q8"], "1–3 of 6")
    gallery.locator("[name=forward]").click()
    assert shown() == (["q12", "q16", "q20"], "4–6 of 6")
    assert gallery.locator("[name=forward]").is_disabled()
    gallery.locator("[name=type]").select_option(label="yes/no")
    assert shown() == (["q0", "q12"], "1–2 of 2")
    gallery.locator("[name=model]").select_option(label="fixed")
    assert "Nothing matches" in gallery.text_content()
    gallery.locator("[name=answers]").select_option("correct")
    # Of the yes/no questions, 0, 3, 9, 12, 18 and 21 have one target in {0, 1}: an IoU of 1/3.
    gallery.locator("[name=order]").select_option("low")
    assert shown() == (["q6", "q15", "q0"], "1–3 of 8")
    assert gallery.locator(".iou b").all_text_contents() == ["0.00", "0.00", "0.33"]
    gallery.locator("[name=order]").select_option("high")
    assert shown()[0] == ["q0", "q3", "q9"]


def test_panels_and_scanpaths_are_drawn_where_the_subjects_looked(report):
    def marked(canvas):
        """The boxes whose centres differ from the corner, which lies in no box."""
        expect(canvas).to_have_attribute("data-drawn", "picture")
        centres = [((x1 + x2) / 2 / WIDTH, (y1 + y2) / 2 / HEIGHT) for x1, y1, x2, y2 in BOXES]
        corner, *found = (canvas.evaluate(PIXEL, list(at)) for at in [(0.005, 0.005), *centres])
        return set(np.flatnonzero(np.abs(np.subtract(found, corner)).max(axis=1) > 30))

    assert targets(7) == [5, 0]  # no flip or turn leaves these in place
    report.locator("#gallery [name=model]").select_option(label="fixed")
    for section in ("gallery", "scanpaths"):
        report.fill(f"#{section} [name=search]", "thing 7 q7")
    panels = report.locator("#gallery canvas").all()
    assert [marked(panel) for panel in panels] == [{0, 1}, {0, 5}, {0, 5}]
    report.locator("#scanpaths [name=subject]").select_option(label=ODD_SUBJECT)
    assert marked(report.locator("#scanpaths canvas")) == {0, 5}
    assert "40 of 60 samples kept, 15 off image" in report.text_content("#scanpaths figcaption")


def test_a_corrupt_or_missing_picture_gives_boxes_on_a_blank(report):
    for question in ("q3", "q5"):
        report.fill("#gallery [name=search]", question)
        expect(report.locator('#gallery canvas[data-drawn="blank"]')).to_have_count(3)
    note = report.text_content("#gallery-bounds")
    assert "no picture for image i2" in note and "image i1 is damaged" in note


def test_the_tables_show_the_planted_scores(report):
    verdict = {row[0]: row for row in rows(report, "verdict")}
    assert verdict[ODD_MODEL][1:3] == ["24", "1.00"]
    assert (verdict[ODD_MODEL][-1], verdict["fixed"][-1]) == (
        "better than blind",
        "not shown to differ",
    )
    precision = [[*row[:3], row[3][:4]] for row in rows(report, "precision")]
    assert [ODD_MODEL, "wrong", "6", "1.00"] in precision
    assert ["fixed", "all", "24", "0.00"] in precision
    # Two of nine against two others of nine correlate by -2/7.
    assert rows(report, "checks") == [
        [ODD_MODEL, "12", "12", "−0.29", "varies with the question"],
        ["fixed", "12", "12", "1.00", "ignores the question"],
    ]


def test_each_session_has_its_verdict_and_its_reason(quality):
    sessions = {row[0]: row[1:] for row in rows(quality, "sessions")}
    assert {name: cells[0] for name, cells in sessions.items()} == {
        "a simulated": "passed",
        "b simulated": "passed",
        "c simulated": "passed",
        "pilot mouse": "excluded",
        "rejected": "rejected",
        "short simulated": "warning",
        "waiting": "waiting",
    }
    assert sessions["waiting"][1] == "It lacks waiting.trials.csv."
    assert "rejected.trials.csv" in sessions["rejected"][1]
    # The short session has 55 + 7 positions in 1.2 s at 100 Hz, and one thin trial of two.
    assert quality.locator('[data-table="sessions"] mark').all_text_contents() == ["48%", "50%"]
    flagged = quality.inner_text("#flagged")
    assert "Model broken is rejected" in flagged and "signal_lost 0.483" in flagged
    assert "Session waiting is waiting" in quality.inner_text("#warnings")
    assert quality.text_content("h1") == (
        "3 of 7 sessions pass; 1 is rejected, 1 fails a check, 1 is waiting and 1 is excluded."
    )


def test_every_row_read_has_one_fate(quality, awkward):
    whole = 3 * 24 + 2 + 1  # trials, of which the pilot's two are unused
    expected = {
        "duplicates": 1,
        "between_trials": 3 * whole,
        "lost": 5 * whole,
        "off_image": 15 * whole,
        "saccade": 0,
        "kept_unused": 40 * 2 + 7,
        "kept_used": 40 * (whole - 2),
    }
    found = {fate: quality.text_content(f'[data-fate="{fate}"] b') for fate in expected}
    assert found == {fate: f"{count:,}" for fate, count in expected.items()}
    paths = (awkward.root / f"recordings/{key}.gaze.csv" for key in [*"abc", "pilot", "short"])
    lines = sum(len(path.read_bytes().splitlines()) - 1 for path in paths)
    assert lines == sum(expected.values())
    assert f"Each of the {lines:,} rows" in quality.text_content("#samples")
