"""The report's gallery and scanpaths, used as a co-author would."""

import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import visit
from tests.support.page_study import (
    BOXES,
    HEIGHT,
    ODD_MODEL,
    ODD_SUBJECT,
    PAPER_MODEL,
    WIDTH,
    spot,
    targets,
)
from tests.support.small_study import read_result

PIXEL = """(canvas, [x, y]) =>
    [...canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data]"""


def shown(page):
    """The gallery's questions, and its count of cards."""
    blocks = page.locator("#gallery .block").evaluate_all("all => all.map(b => b.dataset.question)")
    return blocks, page.text_content("#gallery output")


def test_the_gallery_filters_sorts_and_pages(report, awkward):
    gallery = report.locator("#gallery")
    assert shown(report) == ([f"q{n}" for n in range(6)], "1–3 of 12")
    first, second = (
        gallery.locator(f"[data-question=q{n}] .panels").bounding_box() for n in (0, 1)
    )
    assert first["y"] == second["y"] and first["x"] < second["x"]

    gallery.locator("[name=answers]").select_option("wrong")
    assert shown(report) == (["q0", "q4", "q8"], "1–3 of 6")
    gallery.locator("[name=forward]").click()
    assert shown(report) == (["q12", "q16", "q20"], "4–6 of 6")
    assert gallery.locator("[name=forward]").is_disabled()
    gallery.locator("[name=type]").select_option(label="yes/no")
    assert shown(report) == (["q0", "q12"], "1–2 of 2")
    gallery.locator("[name=model]").select_option(label="fixed")
    assert "Nothing matches" in gallery.text_content()
    gallery.locator("[name=answers]").select_option("correct")
    # Of the yes/no questions, 0, 3, 9, 12, 18 and 21 have one target in {0, 1}: an IoU of 1/3.
    gallery.locator("[name=order]").select_option("low-iou")
    gallery.locator("[name=view]").select_option("regions")
    assert shown(report) == (["q6", "q15", "q0"], "1–3 of 8")
    assert gallery.locator(".rank").all_text_contents() == [
        f"{n}. fixed: IoU {iou}" for n, iou in enumerate(["0.00", "0.00", "0.33"], 1)
    ]


def test_the_gallery_orders_questions_by_the_figure_on_their_cards(report, awkward):
    bits = read_result(awkward.root, "question_bits")
    bits = bits.query("model == @ODD_MODEL and beyond == 'regions'").set_index("question_id").bits
    correct = bits.drop([f"q{n}" for n in range(0, 24, 4)]).sort_values()
    for name, value in {"model": "", "answers": "correct", "order": "low"}.items():
        report.select_option(f"#gallery [name={name}]", value)
    assert f"The order is that of {ODD_MODEL}." in report.inner_text("#whose")
    found, ranks = [], []
    for _ in range(6):
        found += shown(report)[0]
        ranks += report.locator("#gallery .rank").all_text_contents()
        report.locator("#gallery [name=forward]").click(force=True)
    assert sorted(found) == sorted(correct.index)
    assert bits[found].tolist() == pytest.approx(correct.tolist(), abs=1e-4)
    for n, (rank, value) in enumerate(zip(ranks, bits[found], strict=True), 1):
        figure = rank.removeprefix(f"{n}. {ODD_MODEL}: ").removesuffix(" bits beyond the boxes")
        assert float(figure) == pytest.approx(value, abs=0.0051)

    card = report.locator("#gallery article").last
    assert card.locator("dt").all_text_contents() == [ODD_MODEL, "fixed", "Reference", "Subjects"]
    card.get_by_role("link", name=f"Question {found[-1]}").click()
    assert shown(report) == (found[-1:], "1–1 of 1")


def test_answers_are_chosen_by_a_model_that_has_some(report):
    report.evaluate("data.models[0].outputs.forEach((output) => (output.correct = null))")
    report.select_option("#gallery [name=answers]", "correct")
    assert report.text_content("#whose") == f"{ODD_MODEL} gives no answers."
    report.select_option("#gallery [name=model]", "")
    assert report.text_content("#whose") == "The correct answers are those of fixed."
    assert shown(report)[1] == "1–3 of 12"


def test_a_search_finds_an_id_whole_and_words_anywhere(report):
    for typed, expected in {
        "q1": ["q1"],  # and not q10 to q19
        " Question  Q21": ["q21"],
        "picture i1": ["q2", "q3"],
        "question i1": [],
        "23? THING": ["q23"],
    }.items():
        report.fill("#gallery [name=search]", typed)
        assert shown(report)[0] == expected, typed


def test_each_state_has_an_address_that_survives_back(report):
    def visited():
        return report.url, shown(report), report.input_value("#gallery [name=search]")

    states = [visited()]
    for act in (
        lambda: report.select_option("#gallery [name=model]", "fixed"),
        lambda: report.locator("#gallery [name=search]").press_sequentially("thing 1"),
        lambda: report.click("#gallery [name=forward]"),
        lambda: report.click("nav >> text=Methods"),
        lambda: report.click("#gallery article >> text=Picture i7"),
    ):
        act()
        states.append(visited())
    assert len({url for url, _, _ in states}) == len(states)
    assert states[4][1:] == states[3][1:]  # going to a section changes no filter
    assert states[5][1:] == ((["q14", "q15"], "1–1 of 1"), "")

    report.click("#gallery article >> text=Scanpaths")
    expect(report.locator("#scanpaths h2")).to_be_in_viewport()
    asked = report.locator("#scanpaths .card a").all_text_contents()
    assert asked == ["What is thing 14?"] * 3 + ["What is thing 15?"] * 3
    for state in reversed(states):
        report.go_back()
        assert visited() == state

    report.goto("about:blank")
    report.goto(states[3][0])
    assert visited() == states[3]
    expect(report.locator("#gallery h2")).to_be_in_viewport()


def marked(canvas, places):
    """The places at which a panel differs from its corner, where there is nothing."""
    expect(canvas).to_have_attribute("data-drawn", "picture")
    corner, *found = (canvas.evaluate(PIXEL, list(at)) for at in [(0.005, 0.005), *places])
    return set(np.flatnonzero(np.abs(np.subtract(found, corner)).max(axis=1) > 30))


def test_panels_and_scanpaths_are_drawn_where_the_subjects_looked(report):
    centres = [((x1 + x2) / 2 / WIDTH, (y1 + y2) / 2 / HEIGHT) for x1, y1, x2, y2 in BOXES]

    def panels(section):
        return [marked(panel, centres) for panel in report.locator(f"#{section} canvas").all()]

    assert targets(7) == [5, 0]  # no flip or turn leaves these in place
    report.select_option("#gallery [name=model]", "fixed")
    report.fill("#gallery [name=search]", "thing 7 q7")
    assert panels("gallery") == [set(), {0, 5}, {0, 1}]
    report.select_option("#gallery [name=view]", "regions")
    assert panels("gallery") == [set(), {0, 1}, {0, 5}, {0, 5}]
    report.fill("#scanpaths [name=words]", "q7")
    report.locator("#scanpaths [name=subject]").select_option(label=ODD_SUBJECT)
    assert panels("scanpaths") == [{0, 5}]
    assert "40 of 60 samples kept, 15 off image" in report.text_content("#scanpaths figcaption")


def test_a_corrupt_or_missing_picture_gives_boxes_on_a_blank(report):
    for question in ("q3", "q5"):
        report.fill("#gallery [name=search]", question)
        expect(report.locator('#gallery canvas[data-drawn="blank"]')).to_have_count(3)
    note = report.text_content("#gallery-bounds")
    assert "no picture for image i2" in note and "image i1 is damaged" in note


def test_free_viewing_opens_on_the_best_models_own_maps_and_saves_a_card(browser, free):
    with visit(browser, free.path("report.html")) as tab:
        page = tab.page
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        words = page.inner_text("main").replace("Question Answering", "")  # a cited title
        assert not re.findall(r"(?i).*(?:question|answer|CPIG).*", words)
        assert page.inner_text(".eyebrow") == "free <viewing> newest recording 2026-03-03"
        assert "Doe & Roe, 50% of a_b." in page.inner_text(".stats + .note")

        assert page.input_value("[name=model]") == PAPER_MODEL
        bits = read_result(free.root, "question_bits")
        bits = bits.query("model == @PAPER_MODEL and beyond == 'position'")
        for order in ("high", "low"):
            page.select_option("[name=order]", order)
            expected = bits.sort_values("bits", ascending=order == "low").question_id
            assert shown(page)[0] == expected.tolist()[:3]

        page.select_option("[name=model]", "")
        page.fill("[name=search]", "p1")
        x, y = spot(1)
        places = [(x, y), (1 - x, y), (x, 1 - y), (y, x)]
        panels = page.locator("#gallery canvas").all()
        assert [marked(panel, places) for panel in panels] == [set(), {0}, {0}, set()]

        with page.expect_download() as saved:
            page.click("text=Save as PNG")
        picture = np.asarray(Image.open(saved.value.path()).convert("RGB"))
        assert saved.value.suggested_filename == "p1.png"
        assert (
            picture[88 + int(y * 540), 760 + int(x * 720)].tolist()
            == (panels[1].evaluate(PIXEL, [x, y])[:3])
        )
        assert tab.errors == []
