"""Running a user's Python file, with errors that name its line and imports that stay private."""

import importlib
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from gaze_platform.errors import GazeError
from gaze_platform.models.custom_files import FilesRead, is_users

_NAME = "gaze_user_model"
#: ``sys.modules`` is the whole process's, and a Dask worker runs jobs in several threads.
_ONE_AT_A_TIME = threading.RLock()


class UserCode:
    """A Python file, which may import the user's other modules, such as those beside it.

    Those are in ``sys.modules`` only while it runs. Otherwise a second model with a
    ``network.py`` of its own would silently get the first one's, and so would a later run.
    """

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self.module = ModuleType(_NAME)
        self.module.__file__ = str(self._path)
        self.read = FilesRead()
        self._own = {_NAME: self.module}
        self._search_path = [str(self._path.parent), *sys.path]
        importlib.invalidate_caches()
        with self.running("on import"):
            # Compiled from the source: a cached copy can miss an edit made within one second.
            code = compile(self._path.read_bytes(), self._path, "exec", dont_inherit=True)
            exec(code, self.module.__dict__)

    @contextmanager
    def running(self, when: str) -> Iterator[None]:
        """Call the user's code in here. Whatever it raises becomes a ``GazeError``."""
        try:
            with _ONE_AT_A_TIME, self._own_imports(), self.read.watching():
                yield
        except (Exception, SystemExit) as error:
            fault = error.msg if isinstance(error, SyntaxError) else str(error)
            raise GazeError(
                f"{self._place(error)}: {type(error).__name__}: {fault.rstrip('.')} ({when}). "
                "Fix the code, and run again."
            ) from error

    @contextmanager
    def _own_imports(self) -> Iterator[None]:
        known, search_path, no_bytecode = set(sys.modules), sys.path[:], sys.dont_write_bytecode
        sys.path[:] = self._search_path
        sys.modules.update(self._own)
        sys.dont_write_bytecode = True  # a new __pycache__ would count as a change of the model
        try:
            yield
        finally:
            own = [n for n in sys.modules.keys() - known if n == _NAME or _is_own(sys.modules[n])]
            self._own |= {name: sys.modules.pop(name) for name in own}
            sys.dont_write_bytecode = no_bytecode
            self._search_path, sys.path[:] = sys.path[:], search_path

    def _place(self, error: BaseException) -> str:
        """The file and line of the last frame of the traceback that is in the user's code."""
        lines = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError) and error.filename:
            lines.append((error.filename, error.lineno))
        own = [
            f"{file}, line {line}"
            for file, line in lines
            if Path(file).is_relative_to(self._path.parent) and is_users(file)
        ]
        return own[-1] if own else str(self._path)


def _is_own(module: object) -> bool:
    """Whether it is the user's own Python. Compiled modules are not: they import only once."""
    spec = getattr(module, "__dict__", {}).get("__spec__")
    if spec is None:
        return False
    if spec.origin:
        return spec.origin.endswith(".py") and is_users(spec.origin)
    return any(map(is_users, spec.submodule_search_locations or ()))
