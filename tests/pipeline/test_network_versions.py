"""Networks' stored outputs follow a declared version, so a change to their code needs a decision.

If the change alters what a network gives, raise ``version`` in its settings. Either way, renew the
hashes: ``python -m tests.pipeline.test_network_versions``.
"""

import ast
import hashlib
import json

import pytest

from gaze_platform.settings.base import Network
from gaze_platform.settings.hub import Detector, Features, HubSettings, PythonSettings
from gaze_platform.settings.mcan import McanSettings
from tests.support import DATA, REPOSITORY

PINNED = DATA / "network-versions.json"
EVERY = ["networks/cache.py", "models/device.py"]
PICTURES = [*EVERY, "stimuli/images.py"]
PRETRAINED = [*PICTURES, "models/downloads.py", "models/hub/source.py"]
MAPS = ["networks/predictions.py", "models/map_geometry.py", "models/occlusion.py"]
MCAN = [f"models/mcan/{name}.py" for name in ("checkpoint", "int8", "model", "network", "voc*")]
CODE = {
    HubSettings: [*PRETRAINED, *MAPS, "models/hub/*.py", "settings/attribution.py"],
    PythonSettings: [*PICTURES, *MAPS, "models/custom*.py"],
    McanSettings: [*EVERY, *MCAN, "networks/predictions.py", "stimuli/features.py"],
    Detector: [*PRETRAINED, "models/detector.py"],
    Features: [*PRETRAINED, "models/backbone.py"],
}


def statements(text):
    """The lines of code, without docstrings and lines of comment."""
    prose = {
        number
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        for number in range(node.lineno, node.end_lineno + 1)
    }
    lines = (line for number, line in enumerate(text.splitlines(), 1) if number not in prose)
    return [line for line in lines if line.strip() and not line.strip().startswith("#")]


def today(kind):
    found = [list((REPOSITORY / "gaze_platform").glob(pattern)) for pattern in CODE[kind]]
    assert all(found), "A file has moved. Correct CODE."
    paths = sorted({path for paths in found for path in paths}, key=lambda path: path.as_posix())
    code = [statements(path.read_text(encoding="utf-8")) for path in paths]
    return {"version": kind.version, "code": hashlib.sha256(ascii(code).encode()).hexdigest()[:16]}


@pytest.mark.parametrize("kind", CODE)
def test_someone_has_decided_whether_the_code_changes_the_outputs(kind):
    assert today(kind) == json.loads(PINNED.read_bytes())[kind.__name__], __doc__


def test_every_kind_of_network_is_pinned():
    def kinds(parent):
        children = [own for own in parent.__subclasses__() if own.__module__.startswith("gaze_")]
        return {kind for child in children for kind in kinds(child)} or {parent}

    assert {kind for kind in kinds(Network) if getattr(kind, "network", True)} == set(CODE)


def test_prose_asks_for_no_decision_and_code_does():
    plain = statements("def f():\n    return 1\n")
    assert statements('def f():\n    """One."""\n    # Why.\n\n    return 1\n') == plain
    assert statements("def f():\n    return 2\n") != plain


if __name__ == "__main__":
    pins = {kind.__name__: today(kind) for kind in CODE}
    PINNED.write_text(json.dumps(pins, indent=2) + "\n", encoding="utf-8")
