"""Keeping our top-level packages and a lab's own ``assets.py`` or ``resources/`` apart."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).parents[1]
_SHARED_NAMES = ("assets", "expectations", "resources", "sensors")


@contextmanager
def imports_from(folder: Path) -> Iterator[None]:
    """Make imports look in ``folder`` first.

    If the folder has a module with one of the shared names, another module of that name that is
    already imported is hidden. After imports from a lab's folder, ours is put back.
    """
    own = {
        n for n in _SHARED_NAMES if (folder / f"{n}.py").exists() or any((folder / n).glob("*.py"))
    }
    hidden = {
        name: sys.modules.pop(name)
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] in own and not Path(module.__file__ or "").is_relative_to(folder)
    }
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        if folder != HERE:
            sys.path.append(str(folder))  # for what its functions import later
            sys.modules.update(hidden)
