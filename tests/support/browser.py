"""The system's Chromium, driven by Playwright, with a record of all that a page asks for."""

from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import Page, sync_playwright

from tests.support import program

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def _is_outside(url):
    parts = urlsplit(url)
    return parts.scheme not in ("file", "data", "blob") and parts.hostname != "127.0.0.1"


@dataclass
class Tab:
    """An open page, and what it has done so far."""

    page: Page
    #: Every address that it asked for, itself included; not ``data:`` ones.
    requests: list[str] = field(default_factory=list)
    #: Uncaught exceptions, errors on the console (a blocked request is one), and dialogs.
    errors: list[str] = field(default_factory=list)

    @property
    def outside(self):
        """The requests that were meant for another machine. None of them was let through."""
        return [url for url in self.requests if _is_outside(url)]


@contextmanager
def chromium():
    """One browser. Starting it takes a second, so share it among tests."""
    path = program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_QUIET)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def visit(browser, address, width=1280, height=900, **options):
    """Open a file's ``Path`` or a URL on 127.0.0.1. ``options`` go to ``new_context``."""
    with browser.new_context(viewport={"width": width, "height": height}, **options) as context:
        tab = Tab(context.new_page())

        def on_request(request):
            if not request.url.startswith("data:"):
                tab.requests.append(request.url)

        def on_console(message):
            if message.type == "error":
                tab.errors.append(message.text)

        def on_dialog(dialog):
            tab.errors.append(f"dialog: {dialog.message}")
            dialog.dismiss()

        context.route(_is_outside, lambda route: route.abort())
        context.on("request", on_request)
        tab.page.on("console", on_console)
        tab.page.on("dialog", on_dialog)
        tab.page.on("pageerror", lambda error: tab.errors.append(str(error)))
        tab.page.goto(address.as_uri() if isinstance(address, Path) else address)
        yield tab


def rows(page, table):
    found = page.locator(f'[data-table="{table}"]').first.locator("tbody tr")
    return found.evaluate_all("rows => rows.map(r => [...r.cells].map(c => c.textContent.trim()))")
