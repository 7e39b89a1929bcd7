"""Running a user's Python file: its faults told by line, and its imports kept to itself."""

import importlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from gaze_platform.errors import GazeError

_NAME = "gaze_user_model"


class UserCode:
    """A Python file, which may import the modules and packages beside it.

    Those are in ``sys.modules`` only while it runs. Otherwise a second model with a
    ``network.py`` of its own would silently get the first one's.
    """

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self.module = ModuleType(_NAME)
        self.module.__file__ = str(self._path)
        self._own = {_NAME: self.module}
        importlib.invalidate_caches()
        with self.running("on import"):
            # Compiled from the source: a cached copy can miss an edit made within one second.
            code = compile(self._path.read_bytes(), self._path, "exec", dont_inherit=True)
            exec(code, self.module.__dict__)

    def files(self) -> list[Path]:
        """This file, and those beside it that it has imported so far."""
        names = [vars(module).get("__file__") for module in self._own.values()]
        return sorted(Path(name) for name in names if name)

    @contextmanager
    def running(self, when: str) -> Iterator[None]:
        """Call the user's code in here. Whatever it raises becomes a ``GazeError``."""
        folder, known, no_bytecode = (
            str(self._path.parent),
            set(sys.modules),
            sys.dont_write_bytecode,
        )
        sys.path.insert(0, folder)
        sys.modules.update(self._own)
        sys.dont_write_bytecode = True  # a new __pycache__ would count as a change of the model
        try:
            yield
        except (Exception, SystemExit) as error:
            fault = error.msg if isinstance(error, SyntaxError) else str(error)
            raise GazeError(
                f"{self._place(error)}: {type(error).__name__}: {fault.rstrip('.')} ({when}). "
                "Mend the code, and run again."
            ) from error
        finally:
            sys.dont_write_bytecode = no_bytecode
            if folder in sys.path:
                sys.path.remove(folder)
            for name in sys.modules.keys() - known:
                if name == _NAME or self._is_beside(name, sys.modules[name]):
                    self._own[name] = sys.modules.pop(name)

    def _is_beside(self, name: str, module: object) -> bool:
        """Whether it was found through this file's folder; a library in a .venv there was not."""
        spec = getattr(module, "__dict__", {}).get("__spec__")
        places = [spec.origin, *(spec.submodule_search_locations or [])] if spec else []
        top = self._path.parent / name.partition(".")[0]
        return any(
            Path(place).is_relative_to(top) or Path(place) == top.with_suffix(".py")
            for place in places
            if place
        )

    def _place(self, error: BaseException) -> str:
        """The deepest line that is the user's own."""
        lines = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError) and error.filename:
            lines.append((error.filename, error.lineno))
        own = [
            f"{file}, line {line}"
            for file, line in lines
            if Path(file).is_relative_to(self._path.parent)
            and "site-packages" not in Path(file).parts
            and file != __file__
        ]
        return own[-1] if own else str(self._path)
