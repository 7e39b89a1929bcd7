"""Both pages, opened and used as a co-author would."""

import re

import numpy as np
import pandas as pd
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
    SCRIPT,
    WIDTH,
    spot,
    targets,
)
from tests.support.small_study import read_result

PIXEL = """(canvas, [x, y]) =>
    [...canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data]"""
#: For each element with text, its colour and the one behind it.
COLOURS = """() => {
    const rgb = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const behind = (e) => {
        const own = rgb(getComputedStyle(e).backgroundColor);
        return own.length > 3 ? behind(e.parentElement) : own;
    };
    return [...document.body.querySelectorAll(":is(h1, p, a, th, td, mark, small, .pill, .tag)")]
        .map((e) => [rgb(getComputedStyle(e).color), behind(e)]);
}"""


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
        links = [link.partition("?")[0] for link in links]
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
    block = report.locator("#gallery .block").first
    assert block.locator("h3").text_content() == SCRIPT
    assert block.locator(".answers dd b").first.text_content() == "=1+1"
    assert f"; {ODD_MODEL} is the best and explains" in report.text_content("h1")
    assert report.locator("[name=model] option").all_text_contents()[:2] == [ODD_MODEL, "fixed"]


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


def saved(page, name):
    link = page.locator(f'a[download="{name}"]')
    link.evaluate("link => link.closest('details')?.setAttribute('open', '')")
    with page.expect_download() as download:
        link.click()
    return download.value.path()


def test_every_table_and_figure_can_be_saved_under_its_own_name(report, awkward):
    names = report.locator("a[download]").evaluate_all("all => all.map(a => a.download)")
    assert len(set(names)) == len(names) == report.locator("table, figure img").count()
    assert [name for name in names if "verdict" in name and "svg" in name] == ["verdict-bits.svg"]
    figure = saved(report, "verdict-bits.svg").read_bytes()
    assert figure == awkward.path("figures/bits.svg").read_bytes()

    table = pd.read_csv(saved(report, "verdict-bits.csv")).set_index(["Name", "Beyond"])
    bits = read_result(awkward.root, "bits").query("group == 'all' and beyond == 'position'")
    for model in (ODD_MODEL, "fixed"):
        row, own = table.loc[model, "position"], bits.set_index("model").loc[model]
        assert row[["Bits", "95% interval, low", "95% interval, high"]].tolist() == pytest.approx(
            [own.bits, own.bits_low, own.bits_high], abs=0.005
        )
        assert row.Finding == ("shown" if own.shown else "not shown")
    share = bits.set_index("model").loc[ODD_MODEL, ["share_of_people", "share_low", "share_high"]]
    found = table.loc[ODD_MODEL, "position"][["Share", "Share, low", "Share, high"]]
    assert found.tolist() == [f"{value:.0%}" for value in share]
    assert set(table.Source) == {"Simulated gaze"}

    name = "tables-agreement-among-subjects.csv"
    assert ODD_SUBJECT in pd.read_csv(saved(report, name)).Subject.tolist()
    cell = "Object.assign(document.createElement('td'), {textContent: '=1+1'})"
    assert report.evaluate(f"fields({cell}, 'Subject')") == [["Subject", "'=1+1"]]


def test_the_first_screen_has_the_verdict_and_its_figure_and_no_setting_is_named(report):
    assert "95% interval" in report.inner_text("h1")
    expect(report.locator("#figure-bits img")).to_be_in_viewport(ratio=1)
    words = report.text_content("main")
    assert not re.findall(r"\b(?:quantize|ivt|idt|min_dwell_ms|signal_lost)\b", words)
    assert "Without one subject" in report.locator("dfn").all_text_contents()


@pytest.mark.parametrize("name", ["report.html", "quality.html"])
def test_text_can_be_read_in_a_dark_theme_and_paper_stays_light(browser, awkward, name):
    with visit(browser, awkward.path(name), color_scheme="dark") as tab:
        pairs = np.array(tab.page.evaluate(COLOURS))
        assert pairs[:, 1].max() < 100
        linear = ((pairs / 255 + 0.055) / 1.055) ** 2.4
        text, ground = (linear @ [0.2126, 0.7152, 0.0722] + 0.05).T
        assert (text / ground).min() >= 4.5  # WCAG's least contrast
        tab.page.emulate_media(media="print")
        assert np.array(tab.page.evaluate(COLOURS))[:, 1].min() > 150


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


def test_a_report_that_is_mailed_alone_has_no_dead_link(report):
    links = report.locator("a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    assert {link[:5] for link in links if not link.startswith("#")} == {"data:"}
    targets = {link.partition("?")[0] for link in links if link.startswith("#")}
    assert all(report.locator(target).count() == 1 for target in targets)


def test_on_a_phone_no_heading_is_covered_and_subjects_can_be_told_apart(browser, awkward, free):
    with visit(browser, awkward.path("report.html"), width=400) as tab:
        page = tab.page
        page.evaluate("document.querySelector('.not-gaze strong').textContent += ' and'.repeat(9)")
        for section in ("gallery", "groups", "methods"):
            page.click(f"nav a[href='#{section}']")
            bar, heading = (page.locator(s).bounding_box() for s in (".top", f"#{section} h2"))
            assert bar["y"] + bar["height"] <= heading["y"] < 200
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        heights = page.locator("thead").evaluate_all("all => all.map(e => e.offsetHeight)")
        assert max(heights) < 90  # three lines
        page.goto(free.path("quality.html").as_uri())
        labels = page.locator(".strip > span:first-child", has_text="participant-2026")
        assert labels.evaluate_all("all => all.map(e => e.scrollWidth - e.clientWidth)") == [0, 0]
        first, last = (e.bounding_box() for e in page.locator(".dates span:visible").all()[:2])
        assert first["x"] + first["width"] + 10 < last["x"]


def test_the_tables_show_the_planted_scores(report):
    verdict = {row[0]: row for row in rows(report, "verdict")}
    assert verdict[ODD_MODEL][1:3] == ["24", "1.00"]
    assert verdict[ODD_MODEL][6].startswith("+") and verdict["fixed"][6].startswith("−")
    links = report.locator("nav a").all_text_contents()
    assert links[:3] == ["Verdict", "Gallery", "Groups"] and links[-2:] == ["Methods", "Caveats"]
    precision = [[*row[:3], row[3][:4]] for row in rows(report, "precision")]
    assert [ODD_MODEL, "wrong", "6", "1.00"] in precision
    assert ["fixed", "all", "24", "0.00"] in precision
    # Two of nine against two others of nine correlate by -2/7.
    assert rows(report, "checks") == [
        [ODD_MODEL, "12", "12", "−0.29", "varies with the question"],
        ["fixed", "12", "12", "1.00", "ignores the question"],
    ]


def test_each_session_has_its_outcome_and_its_reason(quality):
    sessions = {row[0]: row[1:] for row in rows(quality, "sessions")}
    assert [(name, cells[0]) for name, cells in sessions.items()] == [
        ("rejected", "look at"),
        ("short simulated", "look at"),
        ("waiting", "waiting"),
        ("pilot mouse", "left out"),
        *((f"{name} simulated", "keep") for name in "abc"),
    ]
    assert sessions["waiting"][1] == "It lacks waiting.trials.csv."
    assert "rejected.trials.csv" in sessions["rejected"][1]
    # The short session has 55 + 7 positions in 1.2 s at 100 Hz, and one thin trial of two.
    assert quality.locator('[data-table="sessions"] mark').all_text_contents() == ["48%", "50%"]
    flagged = quality.inner_text("#flagged")
    assert "Model broken is rejected" in flagged and "lost the eyes for 48% of the time" in flagged
    assert "It lacks waiting.trials.csv." in flagged
    assert quality.text_content("h1").endswith("so far, but look at 2 sessions.")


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
