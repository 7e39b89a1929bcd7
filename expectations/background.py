"""Great Expectations in a process of its own, so that its slow import runs beside other work."""

import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from gaze_platform.engine.pool import Pool
from gaze_platform.errors import GazeError

if TYPE_CHECKING:
    from gaze_platform.steps.checks import Validate


@contextmanager
def validator() -> Iterator["Validate"]:
    """Gives ``validation.validate``, and starts to import what it needs."""
    if "great_expectations" in sys.modules:
        yield _validate
        return
    with closing(Pool(1, _import)) as pool:

        def ask(*question: Any, **named: Any) -> Any:
            try:
                return pool.run(partial(_validate, *question, **named))
            except Exception as error:
                raise GazeError(
                    f"Great Expectations could not run the checks ({error}). Run again; if that "
                    "fails too, install Gaze Platform anew."
                ) from None

        yield ask


def _import() -> None:
    from tqdm import tqdm

    from expectations.validation import great_expectations

    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which an ended worker would leak
    great_expectations()


def _validate(*question: Any, **named: Any) -> Any:
    from expectations.validation import validate

    return validate(*question, **named)
