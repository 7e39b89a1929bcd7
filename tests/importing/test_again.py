"""A pseudonym hides the file's name, and a recording is known again without it."""

import json
import shutil

import pytest

from gaze_platform.errors import GazeError
from tests.support import exports
from tests.support.exports import LAYOUTS, PLACE, STIMULI, imported

BY_NAME = "stimulus,question_id\ncat.jpg,q1\n"


@pytest.fixture
def study(tmp_path):
    return tmp_path / "study"


def saved(tmp_path, content, name="Anna Meier.tsv"):
    (tmp_path / name).write_bytes(content.encode())
    return tmp_path / name


def everything(study):
    """Each file's path and content."""
    files = (path for path in study.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(study).as_posix(): path.read_text("utf-8") for path in files}


def as_first_release(study, key, name):
    """Turn the one session into what the first release made of the same file."""
    for path in study.glob("recordings/*/import1.*"):
        path.rename(study / "recordings" / path.name.replace("import1", key))
    metadata = {"format": 1, "source": "tobii-pro-lab", "imported_from": name}
    (study / "recordings" / f"{key}.session.json").write_text(
        json.dumps(metadata), encoding="utf-8"
    )


@pytest.mark.parametrize("own", ["Anna", "p01"])
def test_no_name_reaches_the_study(study, tmp_path, own):
    parts = [exports.pro_lab(subject=own, name=f"Anna {n}") for n in (1, 2)]
    path = saved(tmp_path, parts[0] + parts[1].partition("\n")[2])
    sessions = imported(study, path, stimuli=BY_NAME, subject="p01" if own == "Anna" else None)[1]
    assert list(sessions) == ["p01/import1", "p01/import2"]
    assert "anna" not in str(everything(study)).lower()


def test_a_trials_file_keeps_its_columns_but_for_one_with_the_name(study, tmp_path):
    trials = (
        f"question_id,start_s,end_s,{PLACE},level,log\nq1,.5,1,100,50,400,300,007,c:/anna.tsv\n"
    )
    path = saved(tmp_path, exports.titta(), "Anna.tsv")
    outcome = imported(study, path, **LAYOUTS["Titta"][2] | {"trials": trials})[0]
    assert everything(study)["recordings/P1/import1.trials.csv"].endswith(",007\n")
    assert "anna" not in str(everything(study)).lower()
    assert "Left out the column log" in outcome.notes[-1]


def test_bids_keeps_its_names_unless_a_pseudonym_is_given(tmp_path):
    path = exports.bids(tmp_path / "bids")
    assert list(imported(tmp_path / "a", path, stimuli=STIMULI)[1]) == ["P1/sub-P1_task-look"]
    imported(tmp_path / "b", path, stimuli=STIMULI, subject="x")
    assert "P1" not in str(everything(tmp_path / "b"))


def test_files_are_numbered_in_their_natural_order_and_a_copy_counts_once(study, tmp_path):
    def block(n):
        return exports.eyelink().replace("  100.0", f"  1{n:02}.0")

    paths = [saved(tmp_path, block(n), f"anna{n}.asc") for n in (10, 2)]
    paths.append(saved(tmp_path, block(2), "copy.asc"))
    outcome = imported(study, *paths, stimuli=BY_NAME, subject="p")[0]
    assert "copy.asc: it is a copy of" in outcome.notes[-1]
    sessions = imported(study, saved(tmp_path, block(11)), stimuli=BY_NAME, subject="p")[1]
    found = {key: session.samples.y_px[0] for key, session in sessions.items()}
    assert found == {"p/import1": 102, "p/import2": 110, "p/import3": 111}


def test_a_recording_is_known_under_another_name_and_when_exported_again(study, tmp_path):
    imported(study, saved(tmp_path, exports.pro_lab()), stimuli=BY_NAME, subject="p")
    before = everything(study)
    for content in (exports.pro_lab(), exports.pro_lab(name="again")):
        outcome = imported(study, saved(tmp_path, content, "b.tsv"), stimuli=BY_NAME, subject="p")[
            0
        ]
        assert [(s.key, s.new) for s in outcome.sessions] == [("p/import1", False)]
    with pytest.raises(GazeError, match=r"is in the study as p/import1.*--replace"):
        imported(study, saved(tmp_path, exports.pro_lab()), stimuli=BY_NAME, subject="q")
    assert everything(study) == before


def test_an_import_of_the_first_release_is_known_and_can_lose_its_name(study, tmp_path):
    path = saved(tmp_path, exports.pro_lab())
    imported(study, path, stimuli=BY_NAME, subject="p")
    fresh = everything(study)
    as_first_release(study, "p/Anna-Meier", path.name)
    before = everything(study)
    outcome = imported(study, path, stimuli=BY_NAME, subject="p")[0]
    assert [(s.key, s.new) for s in outcome.sessions] == [("p/Anna-Meier", False)]
    assert everything(study) == before
    outcome = imported(study, path, stimuli=BY_NAME, subject="p", replace=True)[0]
    assert "p/Anna-Meier is now p/import1. Change it in exclusions.csv." in outcome.notes
    assert everything(study) == fresh | {f"replaced/1/{k}": text for k, text in before.items()}


@pytest.mark.parametrize(
    ("change", "key", "question"),
    [
        ({"stimuli": BY_NAME.replace("q1", "q2")}, "p/import1", "q2"),
        ({"subject": "q"}, "q/import1", "q1"),
    ],
)
def test_replacing_keeps_the_old_files_aside(study, tmp_path, change, key, question):
    path, flags = saved(tmp_path, exports.pro_lab()), {"stimuli": BY_NAME, "subject": "p"}
    imported(study, path, **flags)
    before = everything(study)
    for _ in range(2):
        sessions = imported(study, path, replace=True, **flags | change)[1]
    assert {k: s.trials.question_id[0] for k, s in sessions.items()} == {key: question}
    aside = {k: text for k, text in everything(study).items() if k.startswith("replaced")}
    assert aside == {f"replaced/1/{k}": text for k, text in before.items()}


def test_a_replacement_that_fails_puts_the_old_files_back(study, tmp_path, monkeypatch):
    path = saved(tmp_path, exports.pro_lab())
    imported(study, path, stimuli=BY_NAME)
    before, move = everything(study), shutil.move

    def failing(source, target):
        if source.name == "trials.csv":
            raise OSError(28, "No space left on device")
        move(source, target)

    monkeypatch.setattr(shutil, "move", failing)
    with pytest.raises(GazeError, match="No space left"):
        imported(study, path, stimuli=BY_NAME.replace("q1", "q2"), replace=True)
    assert everything(study) == before


def test_an_import_of_the_first_release_that_hides_a_bad_validation_is_not_let_be(study, tmp_path):
    bad = "MSG\t100 !CAL VALIDATION HV9 L LEFT POOR ERROR 4.2 avg. 9.9 max\nSTART"
    path = saved(tmp_path, exports.eyelink().replace("START", bad))
    outcome = imported(study, path, stimuli=BY_NAME, subject="p")[0]
    assert "leave out the trials for which the calibration was 4.2° off" in outcome.notes[1]
    as_first_release(study, "p/Anna-Meier", path.name)
    with pytest.raises(GazeError, match=r"as p/Anna-Meier, which lacks .* 4\.2° off.*--replace"):
        imported(study, path, stimuli=BY_NAME, subject="p")
