"""What wakes the sensor of ``gaze ui``, and what lets it sleep."""

import os
import time
from types import SimpleNamespace

import pytest

from gaze_platform.cli import daemon


def write(path, text, age_s):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    os.utime(path, (time.time() - age_s,) * 2)


@pytest.fixture
def pace(tmp_path, monkeypatch):
    monkeypatch.setattr(daemon, "QUIET_S", 100)
    monkeypatch.setattr(daemon, "_FILES_PER_S", float("inf"))
    write(tmp_path / "study.toml", "", 500)
    pace = daemon._SensorPace(tmp_path)
    assert pace.has_news() and not pace.has_news()
    return pace


def test_a_file_is_news_once_it_is_whole_or_gone(tmp_path, pace):
    session = tmp_path / "recordings" / "p01" / "a.gaze.csv"
    for growing in ("1", "12"):
        write(session, growing, 0)
        write(tmp_path / "derived" / "any", growing, 500)
        assert not pace.has_news()
    for change in (
        lambda: write(session, "123", 200),
        lambda: write(tmp_path / "exclusions.csv", "a", 200),
        session.unlink,
    ):
        change()
        assert pace.has_news() and not pace.has_news()


def test_an_idle_sensor_ticks_rarely_unless_there_is_news(tmp_path, pace, monkeypatch):
    def is_due(since_s, cursor=None, name="study_changes"):
        monkeypatch.setattr("dagster._daemon.sensor.get_elapsed", lambda _: since_s)
        last = SimpleNamespace(cursor=cursor, last_tick_start_timestamp=time.time() - since_s)
        sensor = SimpleNamespace(name=name, min_interval_seconds=5)
        return not pace.is_too_soon(SimpleNamespace(instigator_data=last), sensor)

    pace._changed_at = 0
    assert not is_due(20) and is_due(31)
    assert is_due(1, cursor="waiting")
    assert is_due(6, name="a_labs_own") and not is_due(1, "its cursor", "a_labs_own")
    (tmp_path / "study.toml").unlink()
    assert pace.has_news() and is_due(1) and is_due(1)  # Dagster asks twice for each tick
