"""Large studies and large pictures give pages of a bounded size, which say what they leave out."""

import base64
import io
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from gaze_platform.progress import silent
from gaze_platform.report.coverage import coverage
from gaze_platform.report.gallery import gallery
from gaze_platform.report.heat import trace
from gaze_platform.report.pictures import embed
from gaze_platform.report.report import report_files
from gaze_platform.stimuli.regions import Regions


def cells(path):
    return {n for a, b in re.findall(r"M(\d+) 0H(\d+)", path) for n in range(int(a), int(b))}


def large(results, questions, subjects):
    """An image per question with 100 boxes, and a session per subject that has every question."""
    rng, ids = np.random.default_rng(0), [f"q{n}" for n in range(questions)]
    corners = rng.uniform(0, 400, (100, 2))
    regions = Regions(1000, 1000, np.hstack([corners, corners + 300]))
    names = [f"s{n}" for n in range(subjects)]
    trials = results["trials"].iloc[[0] * (questions * subjects)].reset_index(drop=True)
    trials = trials.assign(
        question_id=ids * subjects,
        trial=[*range(1, questions + 1)] * subjects,
        **dict.fromkeys(("session", "subject"), np.repeat(names, questions)),
    )
    each = pd.DataFrame({"question_id": np.repeat(ids, 100), "region": [*range(100)] * questions})
    tables = {
        "trials": trials,
        "sessions": results["sessions"].iloc[[0] * subjects].reset_index().assign(session=names),
        "ground_truth": each.assign(relevance=0.01),
        **{name: results[name].iloc[:0] for name in ("verdict", "bits", "bits_differences")},
        "step_distances": results["step_distances"].iloc[:0],
    }
    asked = results.questions.iloc[[1] * questions].assign(question_id=ids, image_id=ids)
    x, y = rng.random((2, questions * 200))
    kept = pd.DataFrame({"trial": np.arange(len(x)) // 200 + 1, "x_rel": x, "y_rel": y})
    return replace(
        results,
        tables={**results.tables, **tables},
        questions=asked,
        regions=dict.fromkeys(ids, regions),
        kept=lambda session: kept.assign(duration_ms=50.0),
        attention=lambda name: each.assign(weight=0.01).iloc[: None if name == "fixed" else 0],
    )


@pytest.mark.slow
def test_the_report_is_under_15_mb_with_pictures_of_pure_noise(awkward, tmp_path):
    noise = np.random.default_rng(0).integers(0, 2, (320, 320, 3), np.uint8) * 255
    Image.fromarray(noise).save(tmp_path / "noise.bmp")
    results = large(awkward.results, questions=600, subjects=6)
    results = replace(results, picture=lambda image: tmp_path / "noise.bmp")
    page = report_files(results, silent, "x" * 5_000_000)["report.html"]
    assert len(page) < 15_000_000
    text = page.decode()
    assert text.count("data:image/jpeg") == 300
    assert "holds 300 of the 600 recorded questions: evenly spaced" in text
    assert "1,500 of the 3,600 trials" in text
    data = json.loads(re.search('id="data">(.*?)</script>', text)[1])
    assert [data["questions"][end]["id"] for end in (0, -1)] == ["q0", "q599"]
    paths = pd.DataFrame(data["scanpaths"]).groupby("subject").trial
    assert paths.agg(["size", "min", "max"]).to_numpy().tolist() == [[250, 1, 600]] * 6


def test_a_gallery_with_little_room_keeps_each_pictures_questions_together(awkward):
    whole = gallery(awkward.results, 10**9, silent)
    part = gallery(awkward.results, len(whole.json) // 2, silent)
    assert len(part.json) <= len(whole.json) // 2
    assert 0 < part.shown == 2 * len(part.images) < whole.shown == 24


@pytest.mark.parametrize("label", ["Gaze", "Attention", "Pictures", "Figures"])
def test_each_long_loop_can_be_stopped(awkward, label):
    def track(items, name, total):
        if name.startswith(label):
            raise InterruptedError
        return [] if name == "Figures" else items

    with pytest.raises(InterruptedError):
        report_files(awkward.results, track)


def test_a_large_photo_is_embedded_small_upright_and_without_its_metadata(tmp_path):
    photo = Image.new("RGB", (3000, 2000), "white")
    photo.paste("red", (0, 0, 600, 600))
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "a private name"})  # to be turned clockwise; the artist
    photo.save(tmp_path / "photo.jpg", exif=exif, comment="a private note")
    pictures = embed(["upright"], lambda image: tmp_path / "photo.jpg", 1_000_000, silent)
    content = base64.b64decode(pictures.uris["upright"].partition(",")[2])
    small = Image.open(io.BytesIO(content))
    assert small.width < small.height < 1000
    assert small.getpixel((small.width - 5, 5)) == pytest.approx((255, 0, 0), abs=5)
    assert b"private" not in content


def test_a_scanpath_keeps_the_time_and_each_subject_weighs_the_same():
    trials = pd.DataFrame({"session": "s", "trial": [1, 2, 3], "question_id": "q", "traced": True})
    places = np.repeat([(1, 0.1, 0.9), (2, 0.6, 0.2), (3, 0.5, 0.5)], [5000, 30, 30], axis=0)
    kept = pd.DataFrame(places, columns=["trial", "x_rel", "y_rel"]).assign(duration_ms=2.0)
    traces = trace(trials.assign(used=[True, True, False]), lambda session: kept, silent)
    path = np.reshape(traces.paths[0], (-1, 3))
    assert len(path) == 80 and path[:, 2].sum() == 10_000 and (path[:, :2] == (100, 900)).all()
    heat = traces.heat["q"]
    assert [heat[57, 6], heat[12, 38], heat.sum()] == pytest.approx([1, 1, 2])


@pytest.mark.parametrize(("subjects", "questions"), [(3, 12), (70, 1000)])
def test_the_coverage_map_agrees_with_the_trials(subjects, questions):
    rng = np.random.default_rng(subjects)
    state = rng.choice(
        ["", "used", "unused", "retried"], (subjects, questions), p=[0.2, 0.6, 0.1, 0.1]
    )
    uses = {"": [], "used": [True], "unused": [False], "retried": [False, True]}
    rows = [(f"p{s}", f"q{q}", used) for (s, q), v in np.ndenumerate(state) for used in uses[v]]
    trials = pd.DataFrame(rows, columns=["subject", "question_id", "used"]).assign(reason="why")
    found = coverage(trials, [f"q{q}" for q in range(questions)], min_subjects=3)

    step = 1 if questions <= 400 else 3
    good = np.isin(state, ["used", "retried"])
    assert (found.per_column, len(found.subjects)) == (step, min(subjects, 60))
    assert found.enough.count == (good.sum(axis=0) >= 3).sum()
    drawn = [int(strip.name[1:]) for strip in found.subjects]
    for row, strip in zip(drawn, found.subjects, strict=True):
        columns = range(found.columns)
        assert cells(strip.paths["used"]) == {
            c for c in columns if good[row, c * step :][:step].all()
        }
        lead = np.bincount(np.arange(questions) // step, (state[row] == "unused") * 1 - good[row])
        assert cells(strip.paths["unused"]) == set(np.flatnonzero(lead > 0))
    unused = np.isin(state, ["unused", "retried"]).sum(axis=1)
    assert unused[drawn].min() >= np.delete(unused, drawn).max(initial=0)
