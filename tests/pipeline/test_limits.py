"""What is far too large is refused by its file and its limit, before it takes time or memory."""

import numpy as np
import pytest

from gaze_platform.errors import GazeError
from gaze_platform.io.limits import MAX_LINE_BYTES, check_lines
from gaze_platform.models.maps import as_map
from gaze_platform.settings import load_settings


@pytest.mark.parametrize(
    ("line", "limit"),
    [
        ("1," * 5_000_000, "line 2: it is longer than the limit"),
        ("1," * 400_000, "limit is 20,000"),
    ],
    ids=["bytes", "fields"],
)
def test_a_huge_line_rejects_its_session_alone(small, line, limit):
    small.path("a").write_text(f"time_s,x_px,y_px\n{line}\n", encoding="utf-8")
    small.run("ground_truth")
    sessions = small.result("sessions")
    assert sessions.status.tolist() == ["rejected", "ok", "ok"]
    assert "a.gaze.csv" in sessions.message[0] and limit in sessions.message[0]


@pytest.mark.parametrize("end", [b"\n", b"\r"])
def test_the_limit_on_a_line_is_exact_wherever_it_lies(tmp_path, end):
    for rows in (0, 1, 400_000):
        check_lines(tmp_path, (b"1,2" + end) * rows + b"x" * MAX_LINE_BYTES + end)
        with pytest.raises(GazeError, match=f"line {rows + 1}:"):
            check_lines(tmp_path, (b"1,2" + end) * rows + b"x" * (MAX_LINE_BYTES + 1) + end)


def test_a_huge_map_is_refused_unread():
    with pytest.raises(GazeError, match=r"q\.npy has 400,000,000 cells; the limit is 150,000,000"):
        as_map(np.broadcast_to(np.nan, (20_000, 20_000)), "q.npy")


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ('[stimuli]\nimages = "a"\nregions = "grid:2000x2000"', "4,096"),
        ("a = " + "[" * 5000 + "]" * 5000, "20 levels"),
        ("a = " + "{b = " * 30 + "1" + "}" * 30, "20 levels"),
        ("a." * 100_000 + "a = 1", "20 levels"),
        ("# " * 600_000, "1,048,576 bytes"),
    ],
    ids=["grid", "lists", "tables", "key", "size"],
)
def test_huge_settings_are_refused(tmp_path, text, limit):
    (tmp_path / "study.toml").write_text(text, encoding="utf-8")
    with pytest.raises(GazeError, match=rf"study\.toml.*{limit}"):
        load_settings(tmp_path)
