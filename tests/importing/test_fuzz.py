"""Damaged files give a result or a clear error: no traceback, warning or half an import."""

import base64
import gzip
import json
import os
import pickle
import random
import re
import shutil
import sys
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from gaze_platform.errors import GazeError
from gaze_platform.io.tables import read_table
from gaze_platform.models.attention_pickle import read_attention_pickle
from gaze_platform.models.maps import MapsModel
from gaze_platform.recordings.files import find_sessions
from gaze_platform.recordings.formats import read_gaze_file
from gaze_platform.recordings.formats.export import Hints
from gaze_platform.recordings.inspection import summarise
from gaze_platform.recordings.sessions import read_session
from gaze_platform.schemas.input_tables import EXCLUSIONS, PREDICTIONS, SELECTION, WEIGHTS
from gaze_platform.settings import load_settings
from gaze_platform.settings.models import MapsSettings
from gaze_platform.settings.stimuli import Stimuli
from gaze_platform.stimuli.questions import read_questions
from gaze_platform.stimuli.regions import StimulusFiles
from tests.support import DATA, exports
from tests.support.exports import LAYOUTS, MS, PLACE, STIMULI, X, Y, imported, text

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::RuntimeWarning")]

#: Set FUZZ_ROUNDS for a longer run.
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "5"))
CELLS = [
    *(
        b"",
        b"-1",
        b"0",
        b"1e308",
        b"-1e308",
        b"1e-320",
        b"9" * 30,
        b"nan",
        b"inf",
        b"1,5",
        b"1.234",
    ),
    *(
        b"NA",
        b".",
        b"-",
        b'"',
        b"\0",
        b"\xff\xfe",
        b"\xed\xa0\x80",
        b"\r",
        b"\n",
        b"\t",
        b",",
        b";",
    ),
    *(b"[]", b"{}", b"null", b"true", b"(", b"\\ud800", b"x" * 200_000, "٣²".encode()),
]


def damaged(content, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        lines, at = content.splitlines(keepends=True) or [b""], rng.randrange(len(content) + 1)
        words = list(re.finditer(rb"[\w.-]+", content))
        word = rng.choice(words).group() if words else b"x"
        row, cell = rng.randrange(len(lines)), rng.choice(CELLS)
        content = rng.choice(
            [
                content[:at],
                content[at:],
                content[:at] + cell + content[at:],
                content[:at] + rng.randbytes(3) + content[at + 3 :],
                content[:at] + content[at:].replace(word, cell, 1),
                content[:at] + content[at:].replace(word, cell[:40], 1),
                content.replace(word, cell[:40]),
                b"".join(lines[:row] + lines[row + 1 :]),
                b"".join(lines[:row] + lines),
                b"".join(lines[: rng.randrange(5)]),
                b"".join(lines[:1] + rng.sample(lines[1:], len(lines) - 1)),
                content[: rng.choice([0, at])] + rng.randbytes(rng.randrange(2000)),
                content[:at] + cell[:2] * rng.choice([30_000, 2_000_000]) + content[at:],
            ]
        )
    return content


@contextmanager
def within_caps():
    """Far above what any of these small files needs, so that only a reader that blows up fails."""
    resource = pytest.importorskip("resource", reason="the peak of memory is read as POSIX has it")
    before = resource.getrusage(resource.RUSAGE_SELF)
    try:
        yield
    finally:
        after = resource.getrusage(resource.RUSAGE_SELF)
        assert after.ru_utime - before.ru_utime < 20
        assert (after.ru_maxrss - before.ru_maxrss) * (
            1 if sys.platform == "darwin" else 1024
        ) < 500e6


def fuzz(paths, read):
    """Damage one of the files at a time. ``read`` gets a folder of its own."""
    assert read(paths[0].parent / "clean") is not None
    for path in paths:
        clean = path.read_bytes()
        packed = path.suffix == ".gz"
        for seed in range(ROUNDS):
            rng = random.Random(f"{seed} {path.name} {len(clean)}")
            path.write_bytes(damaged(gzip.decompress(clean) if packed and seed % 4 else clean, rng))
            scratch = paths[0].parent / f"{path.name}-{seed}"
            try:
                with within_caps():
                    read(scratch)
            except GazeError as error:
                assert len(str(error)) < 5000
                assert not scratch.exists()
        path.write_bytes(clean)


def inspect_and_import(path, study, **flags):
    with suppress(GazeError):
        json.dumps(summarise(read_gaze_file(path, Hints())), allow_nan=False)
    return imported(study, path, **flags)


def written(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content.encode())
    return [folder / name for name in files]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_exports(tmp_path, layout):
    _, write, flags = LAYOUTS[layout]
    paths = written(tmp_path, {"export.txt": write()})
    fuzz(paths, lambda study: inspect_and_import(paths[0], study, **flags))


@pytest.mark.parametrize(
    "name",
    [
        "message-before-restart/pygaze.tsv",
        "psychopy-centre-origin/events-after-samples.tsv",
        "tobii-fixation-rows/prolab.tsv",
        "gazepoint-fixation-rows/fixations.csv",
        "asc-screen-changes/two-screens.asc",
    ],
)
def test_unusual_exports(tmp_path, name):
    case = DATA / "cases" / name
    flags = {"subject": "s", "stimuli": case.with_name("stimuli.csv").read_text("utf-8")}
    flags |= {"between": ("show", "hide")} if "show" in case.read_text("utf-8") else {}
    flags |= {"screen": (1280, 1024)} if "gazepoint" in name else {}
    paths = written(tmp_path, {"export.txt": case.read_text("utf-8")})
    fuzz(paths, lambda study: inspect_and_import(paths[0], study, **flags))


def test_bids(tmp_path):
    path = exports.bids(tmp_path)
    paths = sorted(file for file in tmp_path.rglob("*task-look*"))
    fuzz(paths, lambda study: inspect_and_import(path, study, stimuli=STIMULI))


@pytest.mark.parametrize("table", ["stimuli", "trials"])
def test_the_tables_of_an_import(tmp_path, table):
    content = {"stimuli": STIMULI, "trials": LAYOUTS["Titta"][2]["trials"]}[table]
    export, path = written(tmp_path, {"export.txt": exports.studio_3(), "table.csv": content})
    request = exports.Request(**{table: path})
    fuzz([path], lambda study: exports.import_files(study, [export], request))


@pytest.mark.parametrize("name", ["coco.json", "fixations.csv"])
def test_data_sets(tmp_path, name):
    Image.new("RGB", (400, 300)).save(tmp_path / "42.png")
    rows = "subject,question_id,x,y,duration_ms\n" + "a,42,10.5,20,250\nb,42,300,20,100\n" * 3
    paths = written(tmp_path, {name: exports.coco_search18() if "coco" in name else rows})
    fuzz(paths, lambda study: inspect_and_import(paths[0], study, images=tmp_path))


def test_a_studys_own_files(tmp_path):
    trial = f"subject,question_id,start_s,end_s,{PLACE},screen_width_px,screen_height_px\n"
    trial += "p,q1,0.5,1,100,50,400,300,1000,800\np,q2,1,1.5,100,50,400,300,1000,800\n"
    question = {"question_id": 1, "image_id": 42, "question": "Who?"}
    files = {
        "study.toml": '[stimuli]\nquestions = "q.csv"\nregions = "r.csv"\n[method]\nmin_votes=2',
        "q.csv": 'question_id,image_id,question,answer\nq1,42,"Who, then?",me\nq2,42,Why?,\n',
        "q.json": json.dumps({"questions": [question]}, indent=1),
        "r.csv": "image_id,x1,y1,x2,y2,image_width,image_height\n" + "42,0,0.5,9,9,40,30\n" * 3,
        "all.csv": "session,question_id,trial,region,weight,answer\n" + "a,q1,1,0,0.5,no\n" * 3,
        "recordings/a.trials.csv": trial,
        "recordings/a.gaze.csv": text({"time_s": MS / 1000, "x_px": X, "y_px": Y}, sep=","),
        "recordings/a.session.json": '{"format": 1, "source": "tobii"}',
        "recordings/b.trials.csv": trial,
        "recordings/b.fixations.csv": "start_s;end_s;x_px;y_px\n0,5;0,7;200;90\n1;1,2;210;95\n",
    }
    readers = {
        "study.toml": lambda: load_settings(tmp_path),
        "q.csv": lambda: read_questions(tmp_path / "q.csv"),
        "q.json": lambda: read_questions(tmp_path / "q.json"),
        "r.csv": lambda: StimulusFiles(load_settings(tmp_path).stimuli, tmp_path).regions("42"),
        "all.csv": lambda: [
            read_table(tmp_path / "all.csv", schema)
            for schema in (WEIGHTS, EXCLUSIONS, SELECTION, PREDICTIONS)
        ],
    }

    def sessions():
        return [read_session(pair) for pair in find_sessions(tmp_path)[0].values()]

    for name, path in zip(files, written(tmp_path, files), strict=True):
        fuzz([path], lambda _, name=name: readers.get(name, sessions)())


def test_the_files_of_regions_and_models(tmp_path):
    boxes, features = np.float32([[0, 0, 9, 9], [5, 5, 20, 20]]), np.ones((2, 4), "f4")
    np.savez(tmp_path / "42.npz", x=features.T, bbox=boxes, image_w=40, image_h=30)
    coded = (base64.b64encode(array.tobytes()).decode() for array in (boxes, features))
    (tmp_path / "r.tsv").write_text("\t".join(["42", "40", "30", "2", *coded]) + "\n", "utf-8")
    np.save(tmp_path / "q.npy", np.eye(3))
    Image.new("L", (4, 3), 9).save(tmp_path / "p.png")
    (tmp_path / "w.pkl").write_bytes(pickle.dumps({1: np.ones(100, "f4")}))
    asked = pd.DataFrame({"question_id": ["q", "p"], "image_id": "42"})

    def regions(source):
        stimuli = Stimuli.model_construct(regions=source, images=None)
        return StimulusFiles(stimuli, tmp_path / "cache").regions("42")

    def maps():
        settings = MapsSettings.model_construct(kind="maps", path=tmp_path, frame="stretch")
        return list(MapsModel(settings, None, None).predict(asked))

    readers = {
        "42.npz": lambda: regions(tmp_path),
        "r.tsv": lambda: regions(tmp_path / "r.tsv"),
        "q.npy": maps,
        "p.png": maps,
        "w.pkl": lambda: read_attention_pickle(tmp_path / "w.pkl"),
    }
    for name, read in readers.items():
        fuzz([tmp_path / name], lambda _, read=read: read())


@pytest.mark.parametrize("name", ["smi-message-rows/samples.txt", "jspsych-gaze-in-a-cell/p1.csv"])
def test_gaze_with_messages_or_in_a_cell(tmp_path, name):
    case = shutil.copytree((DATA / "cases" / name).parent, tmp_path / "case")
    flags = {"stimuli": (case / "stimuli.csv").read_text("utf-8"), "screen": (800, 600)}
    path = case / name.partition("/")[2]
    fuzz([path], lambda study: inspect_and_import(path, study, subject="p", **flags))


@pytest.mark.parametrize("name", ["coco.json", "xmin.csv", "labelme/hall.json", "lines.jsonl"])
def test_annotations_and_lines_of_questions(tmp_path, name):
    for case in ("annotation-files", "questions-as-json"):
        shutil.copytree(DATA / "cases" / case, tmp_path, dirs_exist_ok=True)
    stimuli = Stimuli.model_construct(regions=tmp_path / name.partition("/")[0], images=None)

    def read(_):
        if name.endswith("l"):
            return read_questions(tmp_path / name)
        return StimulusFiles(stimuli, tmp_path / "cache").regions("hall")

    fuzz([tmp_path / name], read)
