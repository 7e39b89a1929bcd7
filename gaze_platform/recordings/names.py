"""Pseudonyms, and the names under ``recordings/`` that any file system takes."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from gaze_platform.errors import GazeError, list_first

_LONGEST = 64
#: Windows keeps these for its devices.
_RESERVED = re.compile(r"con|prn|aux|nul|com[0-9]|lpt[0-9]", re.I)


def pseudonym(typed: str) -> str:
    """The text without its outer spaces, and with one spelling for each accented letter."""
    name = unicodedata.normalize("NFC", typed).strip()
    if not 0 < len(name) <= _LONGEST or not name.isprintable():
        raise GazeError(
            f"{typed!r} cannot be a pseudonym. Give 1 to {_LONGEST} visible characters, like p01."
        )
    return name


def subject_key(name: str) -> str:
    """What all spellings of one subject's pseudonym share: ``P01`` and ``p01`` are one person."""
    return unicodedata.normalize("NFC", name).casefold()


def folder_name(name: str) -> str:
    """A recorded subject's folder: the pseudonym if it is safe, else its safe letters and a hash.

    No two names share one, even on a disk that ignores case.
    """
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name) and not _RESERVED.fullmatch(name):
        return name
    letters = re.sub(r"[^A-Za-z0-9]", "", name)[:16] or "subject"
    return f"{letters}~{_hash(name)[:10]}"


def file_name(text: str) -> str:
    """An imported session's folder or name. It gets a hash if characters had to be dropped."""
    text = unicodedata.normalize("NFC", text)
    name = re.sub(r"[^\w-]+", "-", text).strip("-_")[:_LONGEST]
    if name == re.sub(r"[ .]", "-", text) and name and not _RESERVED.fullmatch(name):
        return name
    return f"{name}~{_hash(text)[:6]}"


def named_after_files(infos: Mapping[str, Mapping[str, Any]]) -> str:
    """What to do about the sessions, if any, that release 1 named after the files it imported.

    Such a name is often a person's. ``infos`` has each session's ``session.json`` by its key.
    """

    def letters(text: str) -> str:
        return re.sub(r"[\W_]", "", subject_key(text))

    named = []
    for key, info in infos.items():
        subject, _, name = (letters(part.partition("~")[0]) for part in key.rpartition("/"))
        file = letters(str(info.get("imported_from", "")).partition(".")[0])
        if file and name != subject and (name.startswith(file) or file.startswith(name)):
            named.append(key)
    if not named:
        return ""
    return (
        f"These sessions are named after the files that they were imported from, and so may name a "
        f"person: {list_first(named)}. In recordings/, rename all files of each, as from "
        f'"{named[0]}.trials.csv" to "{named[0].rpartition("/")[0]}/import1.trials.csv". Put the '
        'new names into exclusions.csv if it has the old ones, and use "gaze run".'
    )


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
