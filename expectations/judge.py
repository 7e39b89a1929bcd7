"""Great Expectations in a process of its own, so that its slow import runs beside other work."""

import pickle
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from gaze_platform.engine.worker import Worker
from gaze_platform.errors import GazeError

if TYPE_CHECKING:
    from gaze_platform.steps.checks import Validate


@contextmanager
def judge() -> Iterator["Validate"]:
    """Gives ``validation.validate``, and starts to import what it needs."""
    if "great_expectations" in sys.modules:
        yield _validate
        return
    with closing(Worker("expectations.preload")) as worker:

        def ask(*question: Any, **named: Any) -> Any:
            try:
                return worker.run(pickle.dumps(partial(_validate, *question, **named)))
            except Exception as error:
                raise GazeError(
                    f"Great Expectations could not run the checks ({error}). Run again; if that "
                    "fails too, install Gaze Platform anew."
                ) from None

        yield ask


def _validate(*question: Any, **named: Any) -> Any:
    from expectations.validation import validate

    return validate(*question, **named)
