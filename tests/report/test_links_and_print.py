"""What differs most between browsers, in each of the three engines."""

import io
import re
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from tests.support import program
from tests.support.browser import chromium, visit
from tests.support.desktop import until
from tests.support.webdriver import firefox, webkit

QUESTIONS = "[...document.querySelectorAll('#gallery .block')].map((b) => b.dataset.question)"


@contextmanager
def chromium_window(_):
    def click(selector):
        if (found := page.locator(selector).first).evaluate("e => e.matches('option')"):
            found.locator("..").select_option(found.get_attribute("value"))
        else:
            found.click()

    with chromium() as browser, visit(browser, "about:blank") as tab:
        page = tab.page
        yield SimpleNamespace(
            open=lambda address: (page.goto("about:blank"), page.goto(address)),
            value=page.evaluate,
            click=click,
            back=page.go_back,
            pdf=lambda: page.pdf(format="Letter"),  # the others print on A4
        )


def is_at(window, name):
    """Whether this part starts just under the top bar."""
    top = window.value(f"document.getElementById('{name}').getBoundingClientRect().top")
    return window.value("document.querySelector('.top').offsetHeight") <= top < 200


def follow_links(window, report):
    window.open(report.as_uri())
    window.click("#gallery [name=answers] [value=wrong]")
    assert window.value(QUESTIONS) == ["q0", "q4", "q8"]
    for name in ("methods", "methods", "gallery"):  # also a link to the present address
        window.value("scrollTo(0, 0)")
        window.click(f"nav a[href^='#{name}']")
        assert is_at(window, name) and window.value("document.activeElement.id") == name
    assert window.value(QUESTIONS) == ["q0", "q4", "q8"]

    window.click("[data-question=q0] .asked a")
    assert window.value(QUESTIONS) == ["q0"]
    address = window.value("location.href")
    window.back()
    until(lambda: window.value(QUESTIONS) == ["q0", "q4", "q8"], "the state before", 20)
    window.open(address)
    assert window.value(QUESTIONS) == ["q0"] and is_at(window, "gallery")


def poppler(name, pdf, *options):
    return subprocess.run([program(name), *options], input=pdf, capture_output=True, check=True)


def print_report(window, report):
    window.open(f"{report.as_uri()}#gallery?answers=wrong")
    undrawn = "document.querySelectorAll('canvas:not([data-drawn])').length"
    until(lambda: window.value(undrawn) == 0, "the panels")
    pdf = window.pdf()
    text = poppler("pdftotext", pdf, "-layout", "-", "-").stdout.decode()
    assert "Model’s answer: wrong" in text and "Cards 1–3 of 6" in text
    assert "Save as" not in text
    assert re.search(r"fixed +12 +12 +1.00", text)  # a row of a folded table
    pages = text.split("\f")
    cards = [len(re.findall(r"Picture i\d+", page)) for page in pages]
    assert sum(cards) == 3
    assert cards == [len(re.findall(r"The picture +Simulated gaze", page)) for page in pages]

    number = str(next(n for n, page in enumerate(pages, 1) if "Picture i0" in page))
    image = poppler("pdftoppm", pdf, "-gray", "-r", "30", "-f", number, "-l", number).stdout
    grey = np.asarray(Image.open(io.BytesIO(image)), int)
    assert (abs(grey - 200) < 3).mean() > 0.02  # the picture's own grey
    assert (grey < 10).mean() < 0.01
    return text


@pytest.mark.parametrize(
    "engine",
    [chromium_window, *(pytest.param(own, marks=pytest.mark.slow) for own in (firefox, webkit))],
)
def test_links_keep_the_filters_and_print_has_whole_cards_and_tables(engine, awkward, tmp_path):
    with engine(tmp_path) as window:
        follow_links(window, awkward.path("report.html"))
        text = print_report(window, awkward.path("report.html"))
        if engine is chromium_window:  # which prints a figure's words as text
            assert re.search(r"Does it know this picture\? +Does it add to the boxes\?", text)

        window.open(awkward.path("quality.html").as_uri())
        window.click("nav a[href='#coverage']")
        assert is_at(window, "coverage")
        text = poppler("pdftotext", window.pdf(), "-layout", "-", "-").stdout.decode()
        assert "lost the eyes for 48% of the time" in text and "Precision" in text
