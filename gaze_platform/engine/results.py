"""Writing ``results/`` so that nothing in it looks current when it is not.

``provenance.json`` is removed before the first result changes, and written last. While scoring has
stopped, ``STOPPED.txt`` and a banner on each page say why.
"""

import hashlib
import html
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from gaze_platform.errors import GazeError, Transient
from gaze_platform.io.files import WriteError, replacing, write_text

PROVENANCE, STOPPED = "provenance.json", "STOPPED.txt"
#: The SHA-256 of each page and figure as it was written. No other file is ever deleted.
_WRITTEN = ".written.json"
_BANNER = (
    '<p id="stopped" role="alert" style="margin:0;padding:1rem 1.5rem;background:#a4161a;'
    'color:#fff;font:1.05rem/1.5 system-ui,sans-serif;white-space:pre-wrap"><strong>Scoring has '
    "stopped, so what this page shows is out of date.</strong>\n{}</p>"
)
EMPTY_PAGE = '<!doctype html>\n<meta charset="utf-8">\n<title>Scoring has stopped</title>\n<body>'


def publish(folder: Path, files: Mapping[str, str | bytes], owned: Iterable[str]) -> dict[str, str]:
    """Write the files that differ, and give each one's SHA-256.

    What we wrote earlier under the ``owned`` names, and do not write now, is deleted, unless the
    user has edited it. A file that another program holds open stays old, so that the rest can be
    written.
    """
    wanted = {folder / n: c.encode() if isinstance(c, str) else c for n, c in files.items()}
    digests = {name: _digest(wanted[folder / name]) for name in files}
    changed = [path for path, content in wanted.items() if _content(path) != content]
    prefixes, written = tuple(f"{name}/" for name in owned), _written(folder)
    before = {name: digest for name, digest in written.items() if f"{name}/".startswith(prefixes)}
    now = {name: digest for name, digest in digests.items() if f"{name}/".startswith(prefixes)}
    unwanted = [
        folder / name
        for name in before.keys() - now.keys()
        if ".." not in name and _digest(_content(folder / name) or b"") == before[name]
    ]
    for path in (folder / PROVENANCE, *unwanted) if changed or unwanted else ():
        with suppress(OSError):
            path.unlink()
    if now != before:
        others = {name: digest for name, digest in written.items() if name not in before}
        write_text(folder / _WRITTEN, json.dumps(others | now, indent=1, sort_keys=True))
    for path in changed:
        try:
            with replacing(path) as scratch:
                scratch.write_bytes(wanted[path])
        except WriteError:
            if not is_in_use(path):
                raise
    return digests


def _written(folder: Path) -> dict[str, str]:
    with suppress(ValueError, TypeError):
        return dict(json.loads(_content(folder / _WRITTEN) or b"{}"))
    return {}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _content(path: Path) -> bytes | None:
    with suppress(OSError):
        return path.read_bytes()
    return None


def is_in_use(path: Path) -> bool:
    """Whether a file cannot be written now, as on Windows while Excel has it open."""
    try:
        path.open("r+b").close()
        path.rename(path)  # which Windows refuses even if the other program lets us write
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


@contextmanager
def reporting_stops(root: Path, redact: Callable[[object], str], work: str) -> Iterator[None]:
    """Whatever stops the scoring goes through here, and is told beside the results."""
    try:
        yield
    except Transient:
        raise
    except Exception as error:
        reason = redact(error if isinstance(error, GazeError) else f"{work} failed: {error!r}")
        folder = root / "results"
        # A folder that has never been a study is left alone, and the cause may be this very disk.
        if (root / "study.toml").exists() or (root / ".locks").exists():
            with suppress(WriteError):
                _write_stop(folder, reason)
        raise


def _write_stop(folder: Path, reason: str) -> None:
    if why_stopped(folder) != reason:
        write_text(folder / STOPPED, reason)
    for name, otherwise in (("quality.html", EMPTY_PAGE), ("report.html", "")):
        page = (_content(folder / name) or b"").decode(errors="replace") or otherwise
        if (marked := with_banner(page, reason)) != page:
            write_text(folder / name, marked)


def with_banner(page: str, reason: str) -> str:
    """A page that says at its top why scoring has stopped."""
    head, tag, body = page.partition("<body>")
    body = re.sub(r'\A<p id="stopped".*?</p>', "", body, flags=re.S)
    return head + tag + _BANNER.format(html.escape(reason)) + body if tag else page


def why_stopped(folder: Path) -> str:
    """Nothing, unless scoring has stopped."""
    return (_content(folder / STOPPED) or b"").decode(errors="replace")
