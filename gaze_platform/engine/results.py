"""Writing ``results/`` so that nothing in it looks current when it is not.

``provenance.json`` is removed before the first result changes, and written last. While scoring has
stopped, ``STOPPED.txt`` and a banner on each page say why.
"""

import hashlib
import html
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from gaze_platform.io.files import WriteError, files_under, replacing, write_text

PROVENANCE, STOPPED = "provenance.json", "STOPPED.txt"
_BANNER = (
    '<p id="stopped" role="alert" style="margin:0;padding:1rem 1.5rem;background:#a4161a;'
    'color:#fff;font:1.05rem/1.5 system-ui,sans-serif;white-space:pre-wrap"><strong>Scoring has '
    "stopped, so what this page shows is out of date.</strong>\n{}</p>"
)
_EMPTY_PAGE = '<!doctype html>\n<meta charset="utf-8">\n<title>Scoring has stopped</title>\n<body>'


def publish(folder: Path, files: Mapping[str, str | bytes], owned: Iterable[str]) -> dict[str, str]:
    """Write the files that differ, delete the other ``owned`` ones, and give each one's SHA-256.

    A file that another program holds open stays old, so that the rest can be written.
    """
    wanted = {folder / n: c.encode() if isinstance(c, str) else c for n, c in files.items()}
    changed = [path for path, content in wanted.items() if _content(path) != content]
    present = [path for name in owned for path in files_under(folder / name) if path.exists()]
    # A link may lead to a folder of the user's own.
    present = [path for path in present if path.parent.resolve().is_relative_to(folder.resolve())]
    if changed or not wanted.keys() >= set(present):
        for path in (folder / PROVENANCE, folder / STOPPED, *set(present).difference(wanted)):
            with suppress(OSError):
                path.unlink()
    for path in changed:
        try:
            with replacing(path) as scratch:
                scratch.write_bytes(wanted[path])
        except WriteError:
            if not is_in_use(path):
                raise
    return {name: hashlib.sha256(wanted[folder / name]).hexdigest() for name in files}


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


def report_stop(folder: Path, reason: str) -> None:
    """Say beside the results, and on both pages, that they no longer follow the study."""
    with suppress(WriteError):  # the cause may be this very disk
        if why_stopped(folder) != reason:
            write_text(folder / STOPPED, reason)
        for name, otherwise in (("quality.html", _EMPTY_PAGE), ("report.html", "")):
            page = (_content(folder / name) or b"").decode(errors="replace") or otherwise
            head, tag, body = page.partition("<body>")
            banner = _BANNER.format(html.escape(reason))
            if tag and not body.startswith(banner):
                body = re.sub(r'\A<p id="stopped".*?</p>', "", body, flags=re.S)
                write_text(folder / name, head + tag + banner + body)


def why_stopped(folder: Path) -> str:
    """Nothing, unless scoring has stopped."""
    return (_content(folder / STOPPED) or b"").decode(errors="replace")
