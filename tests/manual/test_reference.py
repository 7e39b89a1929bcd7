"""The reference pages say what the code does today."""

import pytest

pytest.importorskip("torch")

from docs.reference import generate


def test_the_reference_is_current():
    pages = generate.pages()
    stale = [path.name for path, text in pages.items() if path.read_text("utf-8") != text]
    assert not stale, f"docs/reference/ is out of date. Renew it with: {generate.COMMAND}"
    assert set(generate.FOLDER.glob("*.md")) == set(pages)


def test_every_setting_is_described():
    bare = [
        f"{key}.{name}"
        for key, section, fields in generate.sections()
        for name in fields
        if not generate.comment_on(section, name)
    ]
    assert not bare, "Give each of these a #: comment."
