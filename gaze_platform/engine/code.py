"""The version of some code: a hash of a module, of all that it imports, and of its libraries.

Imports are read from the text, so that asking loads nothing. No one has to raise a number.
"""

import hashlib
import re
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from gaze_platform.engine.fingerprints import fingerprint

_ROOT = Path(__file__).parents[2]
_PACKAGES = ("gaze_platform", "expectations")
_ONLY_FOR_TYPES = re.compile(r"^if TYPE_CHECKING:\n(?:    .*\n|\n)+", re.M)
_IMPORT = re.compile(r"^ *(?:import ([\w.]+)|from ([\w.]+) import (\([^)]*|.*))", re.M)
#: The libraries whose versions can change a result, by the name that imports them.
_BY_IMPORT = {"PIL": "pillow", "great_expectations": "great-expectations"} | {
    name: name
    for name in ("matplotlib", "numpy", "pandas", "pyarrow", "scipy", "torch", "transformers")
}
#: Those that the provenance lists.
LIBRARIES = ("gaze-platform", "dagster", *sorted(_BY_IMPORT.values()))


@cache
def versions(*libraries: str) -> dict[str, str]:
    """The version of each library that is installed."""
    found = {}
    for library in libraries:
        with suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    return found


def modules_like(*patterns: str) -> list[str]:
    """The names of our modules whose paths under ``gaze_platform/`` match."""
    paths = (path for one in patterns for path in sorted(_ROOT.glob(f"gaze_platform/{one}")))
    return [".".join(path.relative_to(_ROOT).with_suffix("").parts) for path in paths]


@cache
def _file(module: str) -> Path | None:
    stem = _ROOT.joinpath(*module.split("."))
    return next((p for p in (stem.with_suffix(".py"), stem / "__init__.py") if p.is_file()), None)


@cache
def _read(module: str) -> tuple[object, set[str]]:
    """A digest of the module itself, and the modules and libraries that it imports."""
    if module in _BY_IMPORT:
        return versions(_BY_IMPORT[module]), set()
    path = _file(module)
    assert path, module
    text, imported = path.read_text("utf-8"), set()
    for plain, package, names in _IMPORT.findall(_ONLY_FOR_TYPES.sub("", text)):
        top = (plain or package).partition(".")[0]
        if top in _BY_IMPORT:
            imported.add(top)
        elif top in _PACKAGES:
            each = [f"{package}.{name}" for name in re.findall(r"(\w+)(?: as \w+)?", names)]
            imported.update([name if _file(name) else package for name in each] or [plain])
    templates = sorted(path.parent.glob("templates/*")) if '"templates"' in text else []
    templates += sorted(path.parent.glob("*.html")) if path.stem == "section" else []
    content = b"".join([text.encode(), *(template.read_bytes() for template in templates)])
    return hashlib.sha256(content).hexdigest(), imported


@cache
def imported_by(*modules: str) -> list[str]:
    """These modules, with every module and library that they lead to."""
    found, waiting = set(), set(modules)
    while waiting:
        found.add(module := waiting.pop())
        waiting |= _read(module)[1] - found
    return sorted(found)


@cache
def code_version(*modules: str) -> str:
    return fingerprint([_read(module)[0] for module in imported_by(*modules)])


@cache
def package_version() -> str:
    """Changes with any source file of ours."""
    paths = sorted(path for name in _PACKAGES for path in (_ROOT / name).rglob("*.*"))
    sources = (path for path in paths if path.suffix in (".py", ".html", ".css", ".js"))
    return fingerprint([hashlib.sha256(path.read_bytes()).hexdigest() for path in sources])


def software() -> dict[str, str]:
    """What must be the same in a run's own process and in its workers.

    A build's suffix is left out, so that PyTorch for the CPU equals that for a card.
    """
    libraries = versions(*(name for name in _BY_IMPORT.values() if name != "great-expectations"))
    releases = {name: version.partition("+")[0] for name, version in libraries.items()}
    return {"Gaze Platform": package_version(), **releases}


def other_software(expected: dict[str, str]) -> list[str]:
    """What this process has in another version. A library that one side lacks is not compared."""
    return [name for name, version in software().items() if expected.get(name, version) != version]
