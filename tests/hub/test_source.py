"""Finding a model: by folder, in the cache, or on a stand-in for the hub on this machine."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from gaze_platform.errors import GazeError
from gaze_platform.io.files import write_text
from gaze_platform.models.downloads import pin_revisions
from gaze_platform.models.hub.source import Source
from gaze_platform.settings import load_settings
from gaze_platform.settings.hub import Pretrained

COMMIT = "a" * 40
# The hub's client reads its environment on import, so it gets a process of its own.
FETCH = """
import sys
from gaze_platform.errors import GazeError
from gaze_platform.models.hub.source import Source
from gaze_platform.settings.hub import Pretrained
for name in sys.argv[1:]:
    try:
        source = Source(Pretrained(name=name))
        print(source.folder().is_dir() and source.label)
    except GazeError as error:
        print(error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        status, code = {
            "unknown": (401, "RepoNotFound"),
            "gated": (403, "GatedRepo"),
            "forbidden": (403, ""),
            "no-config": (404, "EntryNotFound"),
            "revised": (404, "RevisionNotFound"),
        }.get(self.path.split("/")[2], (404, ""))
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.end_headers()

    do_GET = do_HEAD


@pytest.fixture
def fetch(tmp_path):
    pytest.importorskip("transformers")
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def run(*names, **variables):
            environment = {k: v for k, v in os.environ.items() if not k.startswith("HF_")}
            environment |= variables | {
                "HF_HOME": str(tmp_path),
                "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
                "NO_PROXY": "127.0.0.1",
            }
            command = [sys.executable, "-c", FETCH, *names]
            return subprocess.check_output(command, env=environment, encoding="utf-8").splitlines()

        yield run
        server.shutdown()


def test_what_the_hub_refuses_is_not_blamed_on_the_network(fetch):
    names = [f"lab/{name}" for name in ("unknown", "gated", "forbidden", "no-config", "revised")]
    *refused, revised = fetch(*names)
    for name, message in zip(names[:-1], refused, strict=True):
        assert message.startswith(f"{name} is neither a folder in the study nor")
    assert "has no such revision" in revised


def test_without_a_network_only_a_whole_cached_model_is_found(fetch, tmp_path):
    for name, files in (("whole", ["config.json", "model.safetensors"]), ("half", ["config.json"])):
        root = tmp_path / "hub" / f"models--lab--{name}"
        for path in [f"snapshots/{COMMIT}/{file}" for file in files] + ["refs/main"]:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(COMMIT if path == "refs/main" else "{}", encoding="utf-8")
    whole, half, absent = fetch("lab/whole", "lab/half", "lab/absent", HF_HUB_OFFLINE="1")
    assert whole == f"lab/whole at revision {COMMIT}"
    assert "has no weights on this machine" in half
    assert "Hugging Face cannot be reached" in absent


def test_a_study_keeps_the_commit_that_it_first_used(tmp_path, monkeypatch):
    constants = pytest.importorskip("huggingface_hub.constants")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def publish(branch, commit):
        root = tmp_path / "hub" / "models--lab--model"
        write_text(root / "snapshots" / commit / "config.json", "{}")
        write_text(root / "refs" / branch, commit)

    def pinned(lines):
        model_settings(tmp_path, lines)
        pin_revisions(tmp_path)
        return load_settings(tmp_path).models["m"].revision

    assert pinned('name = "lab/model"') is None  # it cannot be had yet
    publish("main", COMMIT)
    assert pinned('name = "lab/model"') == COMMIT
    publish("main", "b" * 40)
    publish("v2", "c" * 40)
    assert pinned('name = "lab/model"\nrevision = "v2"') == "c" * 40
    assert pinned(f'name = "lab/model"\nrevision = "{"b" * 40}"') == "b" * 40
    assert pinned('name = "lab/model"') == pinned('name = "lab/model"\nrevision = "main"') == COMMIT

    detector = 'stimuli = {questions = "q.csv", images = "i"}\ndetector.name = "lab/model"'
    write_text(tmp_path / "study.toml", detector)
    assert load_settings(tmp_path).detector.revision == COMMIT
    write_text(tmp_path / "revisions.toml", '["lab/model"]\nmain = "latest"')
    with pytest.raises(GazeError, match=r"revisions\.toml: lab/model has no commit"):
        load_settings(tmp_path)


def test_a_missing_extra_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(GazeError, match=r'pip install "gaze-platform\[hub\]"'):
        Source(Pretrained(name=tmp_path))


def model_settings(root, lines):
    (root / "study.toml").write_text(
        '[stimuli]\nquestions = "q.csv"\nregions = "grid:2x2"\n[models.m]\nkind = "hub"\n' + lines,
        encoding="utf-8",
    )
    return load_settings(root).models["m"]


def test_a_folder_in_the_study_comes_before_a_name_on_the_hub(tmp_path):
    assert model_settings(tmp_path, 'name = "lab/model"').files() == []
    assert model_settings(tmp_path, 'name = "./absent"').files() == [tmp_path / "absent"]
    (tmp_path / "lab" / "model").mkdir(parents=True)
    assert model_settings(tmp_path, 'name = "lab/model"').files() == [tmp_path / "lab" / "model"]


def test_a_prompt_may_have_several_lines(tmp_path):
    assert (
        model_settings(tmp_path, 'name = "a/b"\nprompt = "{question}\\nA:"').prompt[-3:] == "\nA:"
    )


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('name = ""', "models.m.name = '' should be a name"),
        ('name = "https://example.org/a/b"', "not its address"),
        ('name = "./here"\nrevision = "v1"', "models.m.revision = 'v1' should be left out"),
        ('name = "a/b"\nprompt = "Answer."', "should hold {question}"),
        ('name = "a/b"\nlayers = []', "models.m.layers"),
        ('name = "a/b"\nattention = "flow"', "'value-weighted', 'raw', 'rollout'"),
        ('name = "a/b"\nattention = "rollout"\nscan = true', "scan another method"),
        ('name = "a/b"\ntiles = 0', "models.m.tiles"),
    ],
)
def test_wrong_settings(tmp_path, lines, message):
    with pytest.raises(GazeError, match=message):
        model_settings(tmp_path, lines)
