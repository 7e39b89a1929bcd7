"""Great Expectations in a process of its own, so that its slow import runs beside other work."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gaze_platform.errors import GazeError

if TYPE_CHECKING:
    from gaze_platform.steps.checks import Validate


@contextmanager
def judge() -> Iterator["Validate"]:
    """``validation.validate``, which is getting ready from now on."""
    if "great_expectations" in sys.modules:
        from expectations.validation import validate

        yield validate
        return
    process = subprocess.Popen(
        [sys.executable, "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=Path(__file__).parents[1],  # where no file of the user's can shadow this package
    )
    questions, answers = process.stdin, process.stdout
    assert questions and answers

    def ask(group: str, figures: object, limits: object) -> Any:
        try:
            pickle.dump((group, figures, limits), questions)
            questions.flush()
            answer = pickle.load(answers)
        except (OSError, EOFError, pickle.UnpicklingError):
            answer = "its process ended"
        if isinstance(answer, str):
            raise GazeError(
                f"Great Expectations could not run the checks: {answer}. Run again; if that "
                "fails too, install Gaze Platform anew."
            )
        return answer

    try:
        yield ask
    finally:
        process.kill()
        with suppress(OSError), process:  # closes the pipes
            pass


def _serve() -> None:
    """Answer until the input closes, which it does however the run ends."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # nothing that a library prints may get among the answers
    with suppress(Exception):  # the first question brings it up again
        from expectations.validation import great_expectations

        great_expectations()
    while True:
        question = pickle.load(sys.stdin.buffer)
        answer: object
        try:
            from expectations.validation import validate

            answer = validate(*question)
        except Exception as error:
            answer = f"{type(error).__name__}: {error}"
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    with suppress(EOFError):
        _serve()
