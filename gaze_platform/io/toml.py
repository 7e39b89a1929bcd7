"""Reading TOML as people type it."""

import re
import sys
from pathlib import Path
from typing import Any

from gaze_platform.errors import GazeError
from gaze_platform.io.limits import MAX_SETTINGS_BYTES, MAX_SETTINGS_DEPTH
from gaze_platform.io.text import read_text

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

#: The parser's time and memory grow with the square of a key's parts.
_KEY_OF_MANY_PARTS = re.compile(r"""(?:\.[ \t]*(?:[\w-]+|"[^"\n]*"|'[^'\n]*')[ \t]*){200}""")
_LONG_TEXT_OR_BARE_START = re.compile(r"(\"{3}|'{3}).*?\1|^[^\"'\n]+", re.M | re.S)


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
