"""The report's verdict and tables, and how both pages look on any screen."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support.browser import rows, visit
from tests.support.page_study import (
    ODD_MODEL,
    ODD_SUBJECT,
    SCRIPT,
)
from tests.support.small_study import read_result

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
