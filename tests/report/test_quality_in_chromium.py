"""What the quality page tells a lab manager."""

import pytest

from tests.support.browser import rows, visit


@pytest.fixture
def quality(browser, awkward):
    with visit(browser, awkward.path("quality.html")) as tab:
        yield tab.page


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
