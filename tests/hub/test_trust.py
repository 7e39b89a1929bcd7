"""Who decides that a study's own code may run, and for how long that holds."""

import os
import shutil
import time

import pytest
from click.testing import CliRunner

from gaze_platform.cli import main
from gaze_platform.cli import trust as command
from gaze_platform.errors import GazeError
from gaze_platform.settings.trust import is_trusted, require_trust, require_trusted_scheduler

SETTINGS = """\
stimuli = {questions = "questions.csv", regions = "grid:2x2"}
models.mine = {kind = "python", path = "mine.py"}
"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZE_CONFIG_DIR", str(tmp_path / "user"))
    (root := tmp_path / "study").mkdir()
    (root / "study.toml").write_text(SETTINGS, encoding="utf-8")
    (root / "mine.py").write_text("", encoding="utf-8")
    return root


def trust(root, *options):
    done = CliRunner().invoke(main, ["trust", str(root), *options], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def edit(path, more="\n"):
    path.write_text(path.read_text(encoding="utf-8") + more, encoding="utf-8")
    os.utime(path, ns=(0, path.stat().st_mtime_ns + 10**9))  # whatever the clock's tick


def test_trust_is_given_to_one_file_of_one_study_and_kept_outside_it(study, tmp_path):
    with pytest.raises(GazeError, match=r'mine\.py is Python code.*"gaze trust"'):
        require_trust(study, study / "mine.py")
    assert "mine.py" in trust(study)
    require_trust(study, study / "mine.py")
    assert sorted(path.name for path in study.iterdir()) == ["mine.py", "study.toml"]
    assert not is_trusted(study, shutil.copy2(study / "mine.py", study / "other.py"))
    copy = shutil.copytree(study, tmp_path / "copy")
    assert not is_trusted(copy, copy / "mine.py")
    trust(study, "--revoke")
    assert not is_trusted(study, study / "mine.py")


def test_its_author_edits_the_model_or_the_settings_and_is_not_asked_again(study):
    trust(study)
    for name in ("mine.py", "study.toml", "study.toml", "mine.py", "mine.py"):
        edit(study / name)
        require_trust(study, study / "mine.py")


@pytest.mark.parametrize("cleared", [True, False])
def test_another_study_in_its_place_inherits_nothing(study, tmp_path, cleared):
    trust(study)
    other = shutil.copytree(study, tmp_path / "other")  # the same content, and the same dates
    time.sleep(0.02)
    if cleared:
        shutil.rmtree(study)
    shutil.copytree(other, study, dirs_exist_ok=True)
    with pytest.raises(GazeError, match=r"since study\.toml and it both changed"):
        require_trust(study, study / "mine.py")


@pytest.mark.parametrize(
    ("terminal", "typed", "trusted"), [(True, "y", True), (True, "", False), (False, "y", False)]
)
def test_only_a_yes_at_a_terminal_counts(study, monkeypatch, terminal, typed, trusted):
    monkeypatch.setattr(command, "_at_a_terminal", lambda: terminal)
    with CliRunner().isolation(input=f"{typed}\n"):
        command.ask_for_trust(study, "another model")
        command.ask_for_trust(study)
        if trusted:
            command.ask_for_trust(study)  # a second question would find no input, and abort
    assert is_trusted(study, study / "mine.py") == trusted


def test_a_scheduler_elsewhere_needs_trust(study):
    require_trusted_scheduler(study, "tcp://127.0.0.1:8786")
    address = "tcp://127.0.0.1.cluster.invalid:8786"
    edit(study / "study.toml", f'compute.scheduler = "{address}"')
    with pytest.raises(GazeError, match="can send code to this machine"):
        require_trusted_scheduler(study, address)
    trust(study)
    require_trusted_scheduler(study, address)
