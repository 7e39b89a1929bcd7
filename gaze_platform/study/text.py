"""Users' files as text and as JSON, and users' text kept as text in a spreadsheet."""

import codecs
import gzip
import json
import re
import zlib
from pathlib import Path
from typing import Any

from gaze_platform.errors import GazeError

#: How a cell that a spreadsheet would run as a formula starts. A plain signed number is harmless.
_FORMULA = re.compile(r"'*(?![+-][0-9]*\.?[0-9]+\Z)[=+\-@\t\r]")


def read_text(path: Path) -> str:
    """The text of a file, gzipped or not, in UTF-8, UTF-16 or Windows-1252."""
    try:
        content = path.read_bytes()
        if content.startswith(b"\x1f\x8b"):
            content = gzip.decompress(content)
    except (OSError, EOFError, zlib.error) as error:
        raise GazeError(f"{path} cannot be read: {error}. Check the path and the file.") from error
    utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return content.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")


def read_json(path: Path) -> Any:
    """The content of a JSON file."""
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise GazeError(
            f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
            "Mend it there, or fetch the file again if it was cut short."
        ) from error


def as_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. ``from_cell`` undoes it."""
    return "'" + text if _FORMULA.match(text) else text


def from_cell(cell: str) -> str:
    """The text that ``as_cell`` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
