"""Keeping this machine's folders and a model's options out of all that may be shared."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

#: The folders of an absolute path that no setting names, such as one in a library's message.
_FOLDERS = re.compile(r"""(?<![^\s"'(\[=])(?:[A-Za-z]:[\\/]+|/|\\\\)(?:[^\s"'\\/]+[\\/]+)+""")
#: An option that is shorter than this is no key or password, and may be an everyday word.
_SHORTEST_SECRET = 8
HIDDEN_OPTION = "[an option]"


class Redactor:
    """Turns a path or a message into text that says nothing of where the study lies.

    A path in the study is given from its folder, and any other as ``…/name``.
    """

    def __init__(self, root: Path, settings: BaseModel | None = None) -> None:
        hidden = {os.path.join(Path.home(), ""): "~/", os.path.join(root, ""): ""}  # noqa: PTH118
        for path in outside_paths(root, settings):
            hidden.setdefault(f"{path.parent}{os.sep}", "…/")
        for value, is_option in _leaves(settings):
            if is_option and len(str(value)) >= _SHORTEST_SECRET:
                hidden[str(value)] = HIDDEN_OPTION
        hidden.pop(os.sep, None)
        self._hidden = sorted(hidden.items(), key=lambda pair: -len(pair[0]))

    def __call__(self, message: object) -> str:
        text = str(message).encode(errors="backslashreplace").decode()
        for private, shown in self._hidden:
            text = text.replace(private, shown)
        return _FOLDERS.sub("…/", text)


def outside_paths(root: Path, settings: BaseModel | None) -> list[Path]:
    """The files and folders that the settings name outside the study."""
    paths = [value for value, _ in _leaves(settings) if isinstance(value, Path)]
    return [path for path in paths if not path.is_relative_to(root) and path.parents[1:]]


def _leaves(value: object, is_option: bool = False) -> Iterator[tuple[object, bool]]:
    """Each single value of the settings, and whether it is among a model's ``options``."""
    if isinstance(value, BaseModel | dict):
        for key, item in dict(value).items():
            yield from _leaves(item, is_option or key == "options")
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _leaves(item, is_option)
    else:
        yield value, is_option
