"""Users' files as text, JSON and TOML, and users' text kept as text in a spreadsheet."""

import codecs
import gzip
import io
import json
import re
import sys
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from gaze_platform.errors import GazeError
from gaze_platform.io.limits import MAX_SETTINGS_BYTES, MAX_SETTINGS_DEPTH, check_bytes
from gaze_platform.io.notes import note

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

#: How a cell that a spreadsheet would run as a formula starts. A plain signed number is harmless.
_FORMULA = re.compile(r"'*(?![+-][0-9]*\.?[0-9]+\Z)[=+\-@\t\r]")
_HELD_BYTES = 1 << 28
_ACCENTED = re.compile(r"[A-Za-z]{0,20}[^\x00-\x7f]\w{0,20}")
_NOT_SPACE = re.compile(r"\S")

#: The parser's time and memory grow with the square of a key's parts.
_KEY_OF_MANY_PARTS = re.compile(r"""(?:\.[ \t]*(?:[\w-]+|"[^"\n]*"|'[^'\n]*')[ \t]*){200}""")
_LONG_TEXT_OR_BARE_START = re.compile(r"(\"{3}|'{3}).*?\1|^[^\"'\n]+", re.M | re.S)

T = TypeVar("T")


def read_bytes(path: Path) -> bytes:
    """The content of a file, unpacked if it is gzipped."""
    try:
        check_bytes(path, path.stat().st_size)
        content = path.read_bytes()
        return _unpacked(path, content) if content.startswith(b"\x1f\x8b") else content
    except (OSError, EOFError, ValueError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise GazeError(f"{path} cannot be read: {cause}. Check the path and the file.") from error
    except MemoryError as error:
        raise GazeError(f"{path} does not fit into this machine's memory. Split it.") from error


def _unpacked(path: Path, packed: bytes) -> bytes:
    """Unpack gzip. Large content is measured first, so that refusing it takes no memory."""
    with gzip.open(io.BytesIO(packed)) as file:
        blocks = []
        while block := file.read(1 << 20):
            check_bytes(path, file.tell())
            if file.tell() <= _HELD_BYTES:
                blocks.append(block)
        if (size := file.tell()) <= _HELD_BYTES:
            return b"".join(blocks)
        blocks.clear()
        file.seek(0)
        return file.read(size)


def as_utf8(path: Path, content: bytes) -> bytes:
    """A file's text in UTF-8. The code page of one that is not Unicode is a guess, and is told."""
    if content.isascii():
        return content
    import chardet

    found = chardet.detect(
        content,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(content),
        prefer_superset=True,
    )
    encoding = (found["encoding"] or "windows-1252").lower()
    if encoding.startswith("utf-8"):  # not copied: an export can be gigabytes
        return content.removeprefix(codecs.BOM_UTF8)
    text = content.decode(encoding, "replace")
    if not encoding.startswith("utf") and (word := _ACCENTED.search(text)):
        note(
            f"{path.name} is not Unicode, so its code page was guessed: {encoding}, which gives "
            f"{word[0]!r}. If that is misspelt, save the file as UTF-8 (in Excel: CSV UTF-8)."
        )
    return text.encode()


def read_text(path: Path) -> str:
    """The text of a file, gzipped or not, with Unix line ends and without a copied code fence."""
    text = as_utf8(path, read_bytes(path)).decode(errors="replace")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    fenced = re.fullmatch(r"```\w*(\n.*\n)```\s*", text, re.S)
    return fenced[1] if fenced else text


def read_json(path: Path, hook: Callable[[dict[str, Any]], object] | None = None) -> Any:
    """The content of a JSON file. ``hook`` may replace each object as soon as it is read."""
    text = read_text(path)
    with _json_errors(path):
        return json.loads(text, object_hook=hook)


def read_json_lines(path: Path) -> list[Any]:
    """The values of a JSON Lines file. An ordinary JSON file has one."""
    text, decoder, values, end = read_text(path), json.JSONDecoder(), [], 0
    with _json_errors(path):
        while following := _NOT_SPACE.search(text, end):
            value, end = decoder.raw_decode(text, following.start())
            values.append(value)
    return values


@contextmanager
def _json_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        raise GazeError(
            f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
            "Mend it there, or fetch the file again if it was cut short."
        ) from error
    except (RecursionError, ValueError) as error:
        raise GazeError(f"{path}: not usable JSON ({error}). Check that it is the file.") from error


def validated(kind: type[T], content: object, place: object, advice: str) -> T:
    """JSON's ``content`` as a type that pydantic checks. Entries of lists are counted from 1."""
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(kind).validate_python(content)
    except ValidationError as error:
        fault = error.errors()[0]
        steps = (f"entry {step + 1}" if isinstance(step, int) else step for step in fault["loc"])
        where = f"{place}, {' '.join(steps)}" if fault["loc"] else place
        raise GazeError(f"{where}: {fault['msg']}. {advice}") from error


def plain_text(text: str) -> str:
    """One spelling for text that looks the same. A Mac writes é as an e and an accent."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def as_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. ``from_cell`` undoes it."""
    return "'" + text if _FORMULA.match(text) else text


def from_cell(cell: str) -> str:
    """The text that ``as_cell`` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def read_toml(path: Path) -> dict[str, Any]:
    """The file's tables, or an error with its line and the advice."""
    if len(text := read_text(path)) > MAX_SETTINGS_BYTES:
        raise GazeError(
            f"{path} is larger than the limit of {MAX_SETTINGS_BYTES:,} bytes. Keep data in files "
            "of their own."
        )
    too_deep = GazeError(
        f"{path} nests tables or lists deeper than the limit of {MAX_SETTINGS_DEPTH} levels. "
        "Flatten them."
    )
    if _KEY_OF_MANY_PARTS.search(text):
        raise too_deep
    # Text copied from a web page has no-break spaces, which TOML allows only within quotes.
    text = _LONG_TEXT_OR_BARE_START.sub(lambda m: m[0] if m[1] else m[0].replace("\xa0", " "), text)
    try:
        content = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        advice = (
            "A table or a key may stand only once: change the one that is there above."
            if re.search("twice|overwrite", str(error))
            else "Mend that line: text needs straight quotes, numbers a decimal point, and a "
            "Windows path either forward slashes or 'single quotes'."
        )
        raise GazeError(f"{path}: {error}. {advice}") from error
    if _nests(content, MAX_SETTINGS_DEPTH):
        raise too_deep
    return content


def _nests(value: object, levels: int) -> bool:
    """Whether it has tables or lists more than so many levels deep."""
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels < 0 or any(_nests(item, levels - 1) for item in items)
