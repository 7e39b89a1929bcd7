"""Finding out which files a user's code reads, so that the model runs again if one changes.

Python's audit hook reports the files that Python opens. It misses readers that are written in C
or Rust, such as safetensors, h5py and pyarrow. So a file also counts once the user's code names
it: in a call, in a variable, or as one of its folders joined with one of its string constants.
"""

import os
import sys
import sysconfig
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path, PurePath
from types import FrameType
from typing import Any, NamedTuple

from gaze_platform.io.files import Stamp, stamp

_NOT_THE_USERS = tuple(
    os.path.join(folder, "")  # noqa: PTH118 (adds the separator)
    for folder in (Path(__file__).parents[1], sysconfig.get_path("stdlib"), "/proc", "/sys")
)
_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
#: Libraries build the paths inside a folder that they were given with these.
_JOIN, _SLASH = os.path.join.__code__, PurePath.__truediv__.__code__
#: Longer lists and longer strings are taken to be data, and are not searched for paths.
_MOST_ITEMS, _LONGEST_PATH = 64, 1024

_watching: list["FilesRead"] = []
#: The libraries that any model has imported. This is shared, because Python imports each just once.
_libraries: set[str] = set()


class Search(NamedTuple):
    """A folder that the code listed, and a pattern for the kind of file that it then read."""

    folder: Path
    pattern: str


@lru_cache(maxsize=1 << 16)
def is_users(file: str) -> bool:
    """Whether a file is no part of Python, of an installed library or of Gaze Platform."""
    installed = {"site-packages", "dist-packages", "__pycache__"}.intersection(file.split(os.sep))  # noqa: PTH206
    return not (installed or file.startswith((*_NOT_THE_USERS, "<")))


class FilesRead:
    """The files that a user's code has read so far, or has looked for and not found."""

    def __init__(self) -> None:
        #: Each file's stamp when it was first read.
        self.stamps: dict[Path, Stamp] = {}
        #: Whether an existing file changed while the code ran, though Python never opened it for
        #: writing. Such a file is taken to be the code's own output.
        self.changed = False
        self._outputs: set[Path] = set()
        self._touched: set[Path] = set()
        self._listed: set[Path] = set()
        self._folders: set[Path] = set()
        self._constants: set[str] = set()
        self._joined: set[tuple[Path, str]] = set()
        self._paths: dict[str, Path | None] = {}
        self._own_threads: set[threading.Thread] = set()
        self._other_threads: set[threading.Thread] = set()

    def searches(self) -> set[Search]:
        """Where a new file, such as a later checkpoint, could be read in place of an old one."""
        return {
            Search(folder, "*/" * depth + f"*{path.suffix}")
            for path, seen in self.stamps.items()
            for depth, folder in enumerate(path.parents)
            if seen and folder in self._listed and path.suffix != ".py"
        }

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Run the user's code in here, in one thread at a time. It may start threads of its own."""
        _add_audit_hook()
        self._own_threads.add(threading.current_thread())
        self._other_threads = set(threading.enumerate()) - self._own_threads
        modules, tracer = set(sys.modules), sys.gettrace()
        _watching.append(self)
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(tracer)
            _watching.remove(self)
            self._own_threads |= set(threading.enumerate()) - self._other_threads
            self._note_imports(sys.modules.keys() - modules)
            self._note_joined_names()
            self._drop_outputs()

    def _read(self, path: Path) -> None:
        if path not in self._outputs:
            self._touched.add(path)
            if path not in self.stamps:
                self.stamps[path] = stamp(path)

    def _on_audit(self, event: str, name: object, flags: int, caller: FrameType | None) -> None:
        if threading.current_thread() in self._other_threads:
            return
        path = _users_path(name)
        if path is None:
            return
        if event != "open":
            if _called_by_user(caller):
                self._listed.add(path)
        elif flags & _WRITING:
            self._outputs.add(path)
        elif os.path.isfile(path):  # noqa: PTH113 (never raises)
            if not self.stamps.get(path):  # it may have been downloaded since it was looked for
                self.stamps.pop(path, None)
            self._read(path)

    def _on_call(self, frame: FrameType, event: str, _: object) -> Any:
        """The trace function. It runs on every call, so it returns early inside libraries."""
        code, caller = frame.f_code, frame.f_back
        if caller is not None and is_users(caller.f_code.co_filename):
            self._note_values(frame.f_locals.values(), depth=2)
        elif not (code is _JOIN or code is _SLASH or is_users(code.co_filename)):
            return None
        frame.f_trace_lines = False
        return self._on_return

    def _on_return(self, frame: FrameType, event: str, result: object) -> Any:
        code, caller = frame.f_code, frame.f_back
        if event == "return":
            by_user = caller is not None and is_users(caller.f_code.co_filename)
            self._note_values([result], depth=1, by_user=by_user)
            if is_users(code.co_filename):
                self._note_values(frame.f_locals.values(), depth=2)
                texts = [text for text in code.co_consts if type(text) is str and "." in text]
                self._note_values(texts, depth=0)
                self._constants.update(texts)
        return self._on_return

    def _note_values(self, values: Iterable[Any], depth: int, by_user: bool = True) -> None:
        for value in list(values):
            kind = type(value)  # unlike isinstance, this runs none of the object's own code
            if kind is str or issubclass(kind, Path):
                self._note_name(str(value), by_user)
            elif depth and kind in (list, tuple, dict) and len(value) <= _MOST_ITEMS:
                self._note_values(value.values() if kind is dict else value, depth - 1, by_user)

    def _note_name(self, name: str, by_user: bool) -> None:
        if name not in self._paths:
            path = _users_path(name) if len(name) < _LONGEST_PATH else None
            if path is None:
                return
            if os.path.isfile(path):  # noqa: PTH113 (never raises)
                self._paths[name] = path
            elif not by_user:
                return
            elif os.path.isdir(path):  # noqa: PTH112
                self._folders.add(path)
            elif path.suffix and Path(name).is_absolute():
                self._paths[name] = path  # missing now, but the code may read it once it exists
        if known := self._paths.setdefault(name, None):
            self._read(known)

    def _note_joined_names(self) -> None:
        """For a path that is put together on the spot, as ``f"{folder}/weights.safetensors"``."""
        pairs = {(folder, name) for folder in self._folders for name in self._constants}
        for folder, name in pairs - self._joined:
            path = _users_path(folder / name.lstrip("/\\"))
            if path and os.path.isfile(path):  # noqa: PTH113 (never raises)
                self._read(path)
        self._joined = pairs

    def _note_imports(self, names: Iterable[str]) -> None:
        for name in names:
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
            if path := _users_path(file):
                self._read(path)
            elif file and "." not in name and name not in sys.stdlib_module_names:
                _libraries.add(name)
        for library in _libraries:
            for record in _records_of(library):
                self._read(record)

    def _drop_outputs(self) -> None:
        changed = {path for path in self._touched if stamp(path) != self.stamps.get(path)}
        self.changed |= any(self.stamps.get(path) for path in changed - self._outputs)
        self._outputs |= changed
        for path in self._outputs:
            self.stamps.pop(path, None)
        self._touched = set()


def _users_path(name: Any) -> Path | None:
    if not isinstance(name, str | bytes | PurePath) or not name:
        return None
    file = os.path.abspath(os.fsdecode(name))  # noqa: PTH100 (a link must stay a link)
    return Path(file) if is_users(file) and not _is_incidental(file) else None


def _is_incidental(file: str) -> bool:
    """Whether it is a hidden file or a Hugging Face token. Those do not affect results."""
    name = file.rpartition(os.sep)[2]
    return name.startswith(".") or name in ("token", "stored_tokens") or "\0" in file


def _called_by_user(frame: FrameType | None) -> bool:
    """Whether the user's code listed a folder itself, as opposed to an import or a library."""
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in (
        "glob",
        "pathlib",
        "os",
    ):
        frame = frame.f_back
    return frame is not None and is_users(frame.f_code.co_filename)


@cache
def _records_of(library: str) -> list[Path]:
    """A library's RECORD files. They list its checksums, so they change when it does."""
    return [
        Path(str(file.locate()))
        for name in _distributions().get(library, ())
        for file in metadata.files(name) or ()
        if file.parts[1:] == ("RECORD",)
    ]


_distributions = cache(metadata.packages_distributions)


@cache
def _add_audit_hook() -> None:
    """Install the hook only once, because Python cannot remove an audit hook."""

    def hook(event: str, given: tuple[Any, ...]) -> None:
        if _watching and event in ("open", "os.listdir", "os.scandir"):
            flags = given[2] if event == "open" else 0
            _watching[-1]._on_audit(event, given[0], flags, sys._getframe().f_back)

    sys.addaudithook(hook)
