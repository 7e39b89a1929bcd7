"""``results/thesis/``, and the report's sections on the thesis and on the regions."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from tests.pipeline.test_real_data import convert
from tests.support import page_study
from tests.support.page_study import BOXES, ODD_MODEL, SCRIPT, WIDTH, targets
from tests.support.small_study import read_result, run_steps

SVG = "{http://www.w3.org/2000/svg}"


def test_the_nine_tables_and_three_figures(tmp_path):
    # Questions 0 and 1 get a wrong answer, and only 4 and 5 get attention on their targets.
    page_study.write_stimuli(tmp_path, 6, {0: SCRIPT + "\x0b"})
    page_study.write_model(
        tmp_path,
        ODD_MODEL,
        range(6),
        lambda n: targets(n) if n > 3 else [(targets(n)[0] + 1) % 9],
        lambda n: "yes" if n > 1 else "no",
    )
    for seed, subject in enumerate("abc"):
        page_study.write_session(tmp_path, subject, subject, np.roll(range(6), seed))
    run_steps(tmp_path, "report")

    def table(number):
        return read_result(tmp_path, f"table-{number}", "results/thesis")

    steps = []
    for subject in "abc":
        gaze = pd.read_csv(tmp_path / "recordings" / f"{subject}.gaze.csv")
        on_picture = gaze[["x_px", "y_px"]].to_numpy().reshape(6, 63, 2)[:, :40]
        steps += np.linalg.norm(np.diff(on_picture, axis=1), axis=2).ravel().tolist()
    assert table("4.1").iloc[0].tolist() == pytest.approx(pd.Series(steps).describe().tolist())
    assert table("4.3").iloc[0].tolist() == ["samples", 18, 40, 0, 40, 40, 40, 40, 40]
    counts = [table(n)[["hits", "questions"]].iloc[0].tolist() for n in ("4.4", "4.5", "4.6")]
    assert counts == [[2, 6], [2, 4], [0, 2]]
    assert table("4.7").cpig.tolist() == [0.5] * 3
    assert table("4.8").agreement.tolist() == table("4.9").kappa.tolist() == [1] * 3

    for number, question in (("4.1", 0), ("4.2", 2), ("4.3", 4)):
        figure = ElementTree.parse(tmp_path / "results" / "thesis" / f"figure-{number}.svg")
        words = " ".join(figure.getroot().itertext())
        assert f"question q{question}, the median of 2" in words
        assert "SIMULATED GAZE" in words and ODD_MODEL in words
        truth = [r for r in figure.iter(f"{SVG}rect") if r.get("stroke") == "#d55e00"]
        lefts = sorted(BOXES[n][0] * 320 / WIDTH for n in targets(question))
        assert sorted(float(r.get("x")) for r in truth) == pytest.approx(lefts, abs=0.06)
    page = (tmp_path / "results" / "report.html").read_text(encoding="utf-8")
    section = page.partition('<section id="thesis"')[2].partition("</section>")[0]
    assert re.findall(r"<h3[^>]*>Table (4\.\d)", section) == [f"4.{n}" for n in range(1, 10)]
    assert "<b>&" not in section


def test_with_no_sessions_the_report_shows_the_pictures_with_their_boxes(tmp_path):
    page_study.write_stimuli(tmp_path, 6, {2: SCRIPT})
    boxes = pd.read_csv(tmp_path / "regions.csv").assign(label="<cup>")
    boxes.loc[9, "x2"] = boxes.x1[9] + 40  # the first box of image i1
    boxes.to_csv(tmp_path / "regions.csv", index=False)

    def shown():
        run_steps(tmp_path, "report")
        page = (tmp_path / "results" / "report.html").read_text(encoding="utf-8")
        return page.partition('<section id="regions"')[2].partition("</section>")[0]

    assert shown().count("<image ") == 3
    (tmp_path / "selection.csv").write_text("question_id\nq2\n", encoding="utf-8")
    section = shown()
    assert [section.count(part) for part in ("<image ", "<rect ", 'class="small"')] == [1, 9, 1]
    assert "0 &lt;cup&gt;" in section and "&lt;script&gt;alert(1)" in section
    assert "What is thing 3?" not in section
    assert not (tmp_path / "results" / "thesis").exists()


@pytest.mark.slow
@pytest.mark.real_data
def test_on_real_gaze_equal_weights_tie_a_published_map(monkeypatch, tmp_path):
    convert(monkeypatch, "relational_scenes.py", "relational-scenes", tmp_path)
    for path in (tmp_path / "recordings").iterdir():
        if path.name[:3] not in ("p01", "p02", "p03"):  # three subjects, as in the thesis
            path.unlink()
    run_steps(tmp_path, "thesis")
    rows = read_result(tmp_path, "table-4.4", "results/thesis").query("iou_threshold == 0.5")
    assert rows[["equal_weights_hits", "questions"]].to_numpy().tolist() == [[11, 48]] * 2
    assert rows.set_index("model").hits["meaning"] == 11
