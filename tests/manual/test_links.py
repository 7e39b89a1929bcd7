"""Every link of the manual, and every page that the code names, leads somewhere."""

import re

from tests.support import REPOSITORY

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md")])


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
            path, _, anchor = target.partition("#")
            yield f"{page.name}: {target}", (page.parent / path).resolve() if path else page, anchor


def test_links_lead_to_files_and_headings():
    broken = [
        where
        for where, path, anchor in links()
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_every_page_and_image_is_linked():
    files = {*REPOSITORY.glob("docs/**/*.md"), *REPOSITORY.glob("docs/images/*")}
    assert {file.resolve() for file in files} - {path for _, path, _ in links()} == set()


def test_the_pages_that_the_code_names_exist():
    files = [
        f for folder in ("gaze_platform", "benchmarks") for f in (REPOSITORY / folder).rglob("*")
    ]
    texts = (f.read_text("utf-8") for f in files if f.suffix in (".py", ".html", ".toml"))
    named = {name for text in texts for name in re.findall(r"\bdocs/[\w/-]+\.md", text)}
    assert named
    assert [name for name in named if not (REPOSITORY / name).exists()] == []
