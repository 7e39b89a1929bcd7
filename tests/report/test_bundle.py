"""``gaze export --bundle`` and ``gaze verify``."""

import errno
import gzip
import io
import json
import re
import shutil
import signal
import sys
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse

from gaze_platform import GazeError
from gaze_platform.export import archive
from gaze_platform.export.verify import differences
from gaze_platform.metrics.variants import STUDY, Variant, VariantGaze
from gaze_platform.models.base import Prediction
from gaze_platform.models.saved import SavedModel, save_outputs
from tests.support import gaze
from tests.support.page_study import write_free_study
from tests.support.small_study import contents, gaze_here, read_result, run_steps, session_tables

SAMPLES = "recordings/c.fixations.csv"


def members(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def exported(study, path, *more):
    done = gaze_here("export", study, "--bundle", path, *more)
    assert done.exit_code == 0, done.output
    return done.output


@pytest.fixture(scope="module")
def bundle(free, tmp_path_factory):
    path = tmp_path_factory.mktemp("bundle") / "free.zip"
    exported(free.root, path, "--no-pictures")
    return members(path)


def verified(files, folder):
    with zipfile.ZipFile(folder / "given.zip", "w") as file:
        for name, content in files.items():
            file.writestr(name, content)
    return gaze_here("verify", folder / "given.zip")


def test_a_bundle_has_the_studys_tables_and_verifies_without_its_pictures(free, bundle, tmp_path):
    for name in ("bits", "findings", "verdict", "map_scores", "trials", "sensitivity"):
        assert bundle[f"expected/{name}.csv"] == free.path(f"{name}.csv").read_bytes()
    assert not [name for name in bundle if name.endswith((".jpg", ".png"))]
    assert not [name for name, content in bundle.items() if b"private" in content]
    assert bundle[SAMPLES].startswith(b"start_s,end_s,x_px,y_px\n")
    done = verified(bundle, tmp_path)
    assert done.exit_code == 0 and "come out the same" in done.output


def test_one_changed_sample_is_named_with_the_numbers_that_it_changes(bundle, tmp_path):
    rows = pd.read_csv(io.BytesIO(bundle[SAMPLES]))
    rows.loc[0, "x_px"] += 500
    stale = {"derived/digests.json": "{}", "model.py": ""}
    done = verified(bundle | stale | {SAMPLES: rows.to_csv(index=False)}, tmp_path)
    assert done.exit_code == 1 and f"{SAMPLES} has been changed" in done.output
    assert re.search(r"\nbits.csv: \d+ cells differ.\n  line \d+ .model .* found", done.output)
    assert "not unpacked: derived/digests.json, model.py" in done.output


def test_a_bundle_has_nothing_of_whoever_is_excluded(awkward, tmp_path):
    said = exported(awkward.root, tmp_path / "a.zip")
    files = members(tmp_path / "a.zip")
    whole = b"".join(name.encode() + content for name, content in files.items())
    for secret in ("pilot", "alert(3)", "broken", str(awkward.root.parent), "gaze-bundle-"):
        assert secret.encode() not in whole, secret
    sessions = {name.split("/")[1].split(".")[0] for name in files if name.startswith("recordings")}
    assert sessions == {"a", "b", "c", "short"}
    assert "3 sessions: excluded" in said and "The subjects' answers" in said
    assert said.partition("Wrote")[0].partition("Personal data")[2] in files["README.txt"].decode()
    assert Image.open(io.BytesIO(files["images/i0.jpg"])).size == (600, 450)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ('[models.x]\nkind = "python"\npath = "x.txt"', "the model x of kind python"),
        ('[models.x]\nkind = "saved"\npath = "../elsewhere"', "a path outside it"),
        ('[compute]\nscheduler = "tcp://scheduler.invalid:1"', "a Dask scheduler"),
        ({"../outside.csv": ""}, "leads out of the bundle's folder"),
        ({"recordings\\..\\..\\outside.csv": ""}, "leads out of the bundle's folder"),
        ({"C:/outside.csv": ""}, "leads out of the bundle's folder"),
        ({SAMPLES: gzip.compress(b"0")}, "is packed a second time"),
        ({"bundle.json": '{"format": 2}'}, "of a newer format"),
        ({"README.txt": "0" * 2_000_000}, "The limits are 1,000,000 and"),
    ],
    ids=range(9),
)
def test_a_bundle_that_is_more_than_data_is_not_run(bundle, tmp_path, monkeypatch, change, message):
    monkeypatch.setattr(archive, "MAX_BUNDLE_BYTES", 1_000_000)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("gaze_platform.export.verify.rerun", pytest.fail)
    if isinstance(change, str):
        change = {"study.toml": f"{bundle['study.toml'].decode()}\n{change}\n"}
    done = verified(bundle | change, tmp_path)
    assert done.exit_code == 2 and message in done.output
    assert [path.name for path in tmp_path.iterdir()] == ["given.zip"]


def test_another_file_is_neither_verified_nor_overwritten(free, tmp_path):
    (path := tmp_path / "notes.zip").write_bytes(b"mine")
    assert "cannot be unpacked as a bundle" in gaze_here("verify", path).output
    assert "is no bundle" in gaze_here("export", free.root, "--bundle", path).output
    assert path.read_bytes() == b"mine"


@pytest.mark.parametrize("kind", ["gaze", "fixations"])
def test_a_bundle_has_no_gaze_and_no_answer_of_an_excluded_trial(small, tmp_path, kind):
    """The excluded trial's wild steps raise the saccade filter's threshold for all the others."""
    trials, gaze = session_tables("a")
    inside = gaze.time_s.between(*trials.loc[2, ["start_s", "end_s"]])
    gaze.loc[inside, "x_px"] = np.resize([123.45, 876.54], inside.sum())
    trials.loc[2, "answer"] = "my secret"
    trials[::-1].to_csv(small.path("a", "trials"), index=False)
    small.path("a").unlink()
    if kind == "fixations":
        gaze = gaze[::11].rename(columns={"time_s": "start_s"}).eval("end_s = start_s + 0.1")
    gaze.to_csv(small.path("a", kind), index=False)
    small.write("exclusions.csv", [("a", "q2", "withdrew consent")], "session question_id reason")
    small.run()
    exported(small.root, tmp_path / "a.zip")
    files = members(tmp_path / "a.zip")
    for secret in (b"123.45", b"876.54", b"my secret", b"withdrew"):
        assert not [name for name, content in files.items() if secret in content], secret
    for name in ("ground_truth.csv", "gaze_counts.csv"):
        assert files[f"expected/{name}"] == (small.root / "results" / name).read_bytes()
    assert verified(files, tmp_path).exit_code == 0


def test_a_session_that_is_named_after_a_persons_file_stops_the_export(small, tmp_path):
    info = {"format": 1, "source": "table", "imported_from": "Jane Doe.tsv"}
    small.record("d/Jane-Doe")
    (small.root / "recordings/d/Jane-Doe.session.json").write_text(json.dumps(info), "utf-8")
    assert "may name a person" in small.run().store.metadata("session_quality")["warnings"][0]
    done = gaze_here("export", small.root, "--bundle", tmp_path / "a.zip")
    assert done.exit_code == 2 and '"d/import1.trials.csv"' in done.output
    for path in list((small.root / "recordings/d").iterdir()):
        path.rename(path.with_name(path.name.replace("Jane-Doe", "import1")))
    small.run()
    exported(small.root, tmp_path / "a.zip")
    assert not [n for n, c in members(tmp_path / "a.zip").items() if b"Jane" in n.encode() + c]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_sigterm_leaves_no_recording_in_the_temporary_folder(bundle, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(
        "gaze_platform.export.verify.rerun", lambda *_: signal.raise_signal(signal.SIGTERM)
    )
    assert verified(bundle, tmp_path).exit_code == 130
    assert [path.name for path in tmp_path.iterdir()] == ["given.zip"]


def test_a_bundle_that_lost_bytes_anywhere_is_called_damaged(bundle, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in bundle.items():
            file.writestr(name, content)
    whole = path.read_bytes()
    for at in np.linspace(0, len(whole) - 60, 12).astype(int):
        path.write_bytes(whole[:at] + whole[at + 50 :])
        assert archive.study_of(path) in (None, json.loads(bundle["bundle.json"])["study"])
        with pytest.raises(GazeError, match="Fetch it again"):
            archive.unpack(path, tmp_path / "unpacked")


def test_a_full_temporary_folder_is_named(free, bundle, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("gaze_platform.export.contents.write_numbers", full)
    monkeypatch.setattr(zipfile.ZipFile, "extract", full)
    for done in (
        gaze_here("export", free.root, "--bundle", tmp_path / "a.zip"),
        verified(bundle, tmp_path),
    ):
        assert done.exit_code == 2 and "TMPDIR" in done.output


def test_an_export_replaces_no_other_studys_without_being_told(scored, tmp_path):
    for flag, place in (("--paper", tmp_path / "paper"), ("--bundle", tmp_path / "a.zip")):
        other = shutil.copytree(scored.root, tmp_path / flag[2:4] / "other")
        run_steps(other)
        assert gaze_here("export", scored.root, flag, place).exit_code == 0
        done = gaze_here("export", other, flag, place)
        assert done.exit_code == 2 and "--replace" in done.output


def test_pictures_whose_ids_are_paths_go_into_the_bundle_and_nowhere_else(scored, tmp_path):
    pictures = scored.root / "images"
    ids = {"i0": "cats/i0", "i1": f"{pictures.as_posix()}/i1.png", "i2": "../images/i2"}
    for name in ("cats/i0.png", "i1.png", "i2.png"):
        (pictures / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (400, 300), "grey").save(pictures / name)
    for table in (scored.root / "questions.csv", scored.root / "regions.csv"):
        pd.read_csv(table).replace({"image_id": ids}).to_csv(table, index=False)
    settings = scored.root / "study.toml"
    text = settings.read_text("utf-8").replace("[screen]", 'images = "images"\n[screen]')
    settings.write_text(text, "utf-8")
    scored.run()
    before = contents(pictures)
    exported(scored.root, tmp_path / "a.zip")
    shown = [name for name in members(tmp_path / "a.zip") if name.startswith("images/")]
    assert len(shown) == 3 and contents(pictures) == before


def test_no_bundle_is_written_that_gives_other_numbers(free, tmp_path, monkeypatch):
    def rerun(folder, *_):
        shutil.copytree(free.root / "results", folder / "results")
        table = read_result(folder, "bits")
        table.assign(bits=table.bits + 0.01).to_csv(folder / "results" / "bits.csv", index=False)

    monkeypatch.setattr("gaze_platform.export.bundle.rerun", rerun)
    done = gaze_here("export", free.root, "--bundle", tmp_path / "a.zip")
    assert done.exit_code == 2 and "bits.csv: " in done.output and not list(tmp_path.iterdir())


def test_only_rounding_is_forgiven():
    def found(**after):
        before = pd.DataFrame({"subject": ["007"], "bits": "0.5", "shown": "True"})
        return list(differences({"t": before}, {"t": before.assign(**after)}))[1:]

    assert found(bits="0.50001", new="x") == []
    assert found(bits="0.501") == ["  line 2 (subject 007), bits: 0.5 expected, 0.501 found"]
    assert all([found(bits=""), found(shown="False"), found(subject="7")])


def test_saved_outputs_keep_every_digit(tmp_path):
    rng = np.random.default_rng(0)
    maps = [rng.random((3, 5)), rng.random((4, 4), np.float32), np.eye(3) * 255, np.eye(2) * 1e300]
    given = [Prediction(f"../{n}", map=cells, given_shape=(9, 7)) for n, cells in enumerate(maps)]
    given += [Prediction("w", rng.random(6), answer="=1", confidence=0.1, trained_on=True)]
    given += [Prediction("h", map=maps[0], heads=rng.random((2, 2, 3, 5))), Prediction("none")]
    save_outputs(tmp_path / "m", given, device="cuda:0", held_out=[0.5, 9])
    model = SavedModel(tmp_path / "m")
    found = model.predictions([p.question_id for p in given], heads=True)
    np.testing.assert_equal([vars(p) for p in found], [vars(p) for p in given])
    assert model.metadata == {"device": "cuda:0", "notes": [], "held_out": [0.5, 9]}
    (tmp_path / "m" / "outputs.json").write_text(
        '{"questions": {"q": {"map": "../a.npy"}}}', "utf-8"
    )
    with pytest.raises(GazeError, match=r"questions\.q\.map"):
        SavedModel(tmp_path / "m")


def test_an_excluded_session_without_a_screen_stops_no_other_filter():
    """Else a bundle, which lacks that session, would have more rows than its study."""
    ivt, one = Variant("filter", "ivt"), sparse.csr_array(np.ones((1, 1)))
    tally = SimpleNamespace(kept_ms=np.array([500.0]), dwell_ms=one, cells=one)
    trials = pd.DataFrame({"session": ["in", "out"], "unusable_because": ["", "excluded: why"]})
    sessions = {"in": {STUDY: tally, ivt: tally}, "out": {STUDY: tally, ivt: None}}
    varied = VariantGaze(trials.assign(subject="s", question_id="q"), None, sessions, 200)
    assert varied.under(ivt)[0].tolist() == [0]


OWN_MODEL = """
import numpy as np

class Model:
    def __init__(self, device, **options):
        pass

    def predict(self, image, question, boxes):
        return {"weights": np.arange(len(boxes)) % 5}
"""


@pytest.mark.slow
@pytest.mark.torch
def test_a_bundle_of_networks_gives_the_same_tables_once_the_study_is_gone(tmp_path):
    pytest.importorskip("transformers")
    from tests.support.tiny_hub import save_tower

    study, elsewhere = tmp_path / "study", tmp_path / "reviewer"
    write_free_study(study)
    save_tower(tmp_path / "network", "Dinov2Model")
    shutil.move(study / "images", tmp_path / "pictures")
    (study / "own.py").write_text(OWN_MODEL, encoding="utf-8")
    settings = (study / "study.toml").read_text("utf-8").replace('"images"', '"../pictures"')
    settings += f'[models.net]\nkind = "hub"\nname = {json.dumps(str(tmp_path / "network"))}\n'
    settings += 'scan = true\n[models.own]\nkind = "python"\npath = "own.py"\n'
    (study / "study.toml").write_text(settings + 'options.key = "private key"\n', encoding="utf-8")
    (study / "exclusions.csv").write_text("session,question_id,reason\nc,p2,private\n", "utf-8")
    gaze_here("trust", study)
    run_steps(study)
    assert set(read_result(study, "models").status) == {"ok"}
    assert "1 excluded trial" in exported(study, tmp_path / "a.zip")
    before = contents(study / "results")
    for name in ("study", "pictures", "network"):
        shutil.rmtree(tmp_path / name)

    shutil.unpack_archive(tmp_path / "a.zip", elsewhere)
    whole = b"".join(contents(elsewhere).values())
    assert b"private" not in whole and str(tmp_path).encode() not in whole
    assert gaze("run", elsewhere).returncode == 0
    after = contents(elsewhere / "results")
    differing = [name for name in before if name.endswith(".csv") and before[name] != after[name]]
    assert differing == ["sessions.csv", "trials.csv"]  # which count the excluded trial's samples
    assert b"net/best-heads" in after["bits.csv"]
