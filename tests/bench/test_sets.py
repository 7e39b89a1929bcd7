"""Getting a frozen set by its name: from a local server, or from a copy."""

import re
from pathlib import Path

import pytest

from gaze_platform.bench import sets
from tests.support import shared
from tests.support.frozen import NAME, PHOTOS, SUBJECTS, serving
from tests.support.small_study import gaze_here


def cached():
    return sorted(path.name for path in Path("cache").rglob("*") if path.is_file())


def test_a_set_is_downloaded_once_with_its_terms(repository, monkeypatch):
    with serving(repository, monkeypatch) as asked:
        for _ in range(2):  # the second time, a folder has the set's name: the study itself
            done = gaze_here("import", NAME, NAME)
            assert done.exit_code == 0, done.output
    assert "MIT licence" in done.output and "Cite Xu et al." in done.output
    assert f"{PHOTOS * SUBJECTS} trials" in done.output
    assert len(asked) == PHOTOS + 1 and set(asked.values()) == {1}


@pytest.mark.parametrize(("fault", "cause"), [("cut", "Connection broken"), ("wrong", "its hash")])
def test_a_bad_download_is_not_kept_and_the_next_goes_on(repository, monkeypatch, fault, cause):
    monkeypatch.setattr(sets, "_RETRIES", 0)
    with serving(repository, monkeypatch, **{fault: ["1009.png"]}):
        done = gaze_here("import", "study", NAME)
    assert done.exit_code == 2 and not Path("study").exists()
    assert re.search(f"1009.png cannot be downloaded: .*{cause}.* --data {NAME}=", done.output)
    before = cached()
    assert "1001.png" in before and "1009.png" not in before
    with serving(repository, monkeypatch) as asked:
        assert gaze_here("import", "study", NAME).exit_code == 0
    assert sorted([*asked, *before]) == cached() and len(cached()) == PHOTOS + 1


def test_a_cut_connection_is_tried_again_and_a_damaged_cache_is_mended(repository, monkeypatch):
    assert gaze_here("import", "first", NAME, "--data", f"{NAME}={repository}").exit_code == 0
    next(Path("cache").rglob("1003.png")).write_bytes(b"damaged")
    cut = ["1003.png"]
    monkeypatch.setattr("pooch.core.time.sleep", lambda _: cut.clear())
    with serving(repository, monkeypatch, cut) as asked:
        assert gaze_here("import", "study", NAME).exit_code == 0
    assert asked == {"1003.png": 2}


def test_a_copy_must_have_the_frozen_files_although_the_cache_has(repository):
    (repository / "data/stimuli/more.png").write_bytes(b"not of the set")
    assert gaze_here("import", "a", NAME, "--data", f"{NAME}={repository}/data").exit_code == 0
    assert len(cached()) == PHOTOS + 1
    (repository / "data/stimuli/1002.png").write_bytes(b"other")
    (repository / "data/stimuli/1005.png").unlink()
    done = gaze_here("import", "b", NAME, "--data", f"{NAME}={repository}")
    assert done.exit_code == 2
    assert "stimuli/1002.png differs, stimuli/1005.png is missing" in done.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["osie-101"], "does not exist"),
        ([NAME, "--data", "osie=repository"], "Names: osie-100, taskvis, winograd"),
        ([NAME, "--data", f"{NAME}=nowhere"], "nowhere is no folder"),
        (["repository/data", "--data", f"{NAME}=repository"], "which is not named"),
    ],
)
def test_a_slip_is_named(repository, arguments, message):
    done = gaze_here("import", "study", *arguments)
    assert done.exit_code == 2 and message in done.output


@pytest.mark.real_data
def test_the_pinned_hashes_are_those_of_the_published_photos():
    photos = shared("osie")
    hashes = sets.SETS["osie-100"].hashes
    assert len(hashes) == 101 and sets._unlike(photos, hashes) == ["eye/fixations.mat"]
