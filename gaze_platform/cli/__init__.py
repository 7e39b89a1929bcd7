"""The ``gaze`` command. Each subcommand imports what it needs when it runs, so help is quick."""

import errno
import io
import os
import pkgutil
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import NamedTemporaryFile
from typing import Any

import click

from gaze_platform.errors import GazeError, printable
from gaze_platform.io.notes import collected_notes

_COMMANDS = {
    "demo": "preparing:demo",
    "look": "look:look",
    "bench": "bench:bench",
    "init": "preparing:init",
    "run": "run:run",
    "ui": "ui:ui",
    "record": "preparing:record",
    "inspect": "importing:inspect",
    "import": "importing:import_",
    "train": "preparing:train",
    "select": "preparing:select",
    "probe": "probe:probe",
    "export": "export:export",
    "verify": "export:verify",
    "doctor": "preparing:doctor",
    "trust": "trust:trust",
}


class _Failure(click.ClickException):
    exit_code = 2


class _Gaze(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        target = _COMMANDS.get(cmd_name)
        return pkgutil.resolve_name(f"{__name__}.{target}") if target else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _stopping_as_by_ctrl_c(), _showing_notes():
                return super().invoke(ctx)
        except GazeError as error:
            raise _Failure(str(error)) from error
        except (KeyboardInterrupt, click.Abort):
            click.echo("\nStopped.", err=True)
            raise click.exceptions.Exit(130) from None  # click's own 1 would mean "rejected"
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:  # Python's own status would be 1 too
            raise _Failure(_explained(error)) from error


@contextmanager
def _showing_notes() -> Iterator[None]:
    """Print the notes that the command has not, also before an error: they may explain it."""
    with collected_notes() as notes:
        try:
            yield
        finally:
            for note in notes:
                click.echo(f"Note: {printable(note)}", err=True)


@contextmanager
def _stopping_as_by_ctrl_c() -> Iterator[None]:
    """So that ``kill`` and a closed terminal leave no temporary file and no process behind."""
    stops = [signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)]
    # nohup ignores SIGHUP, and only the main thread may set a handler.
    unhandled = {stop for stop in stops if signal.getsignal(stop) == signal.SIG_DFL}
    unhandled = unhandled if threading.current_thread() is threading.main_thread() else set()
    for stop in unhandled:
        signal.signal(stop, signal.default_int_handler)
    try:
        yield
    finally:
        for stop in unhandled:
            signal.signal(stop, signal.SIG_DFL)


def _explained(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return f"{error.filename or 'A file'} cannot be written, because its disk is full."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Check the path, its permissions and the disk."
    message = (
        f"Gaze Platform failed unexpectedly ({type(error).__name__}: {error}). If the disk and the "
        "memory have room, please report this."
    )
    with suppress(OSError), NamedTemporaryFile(prefix="gaze-", suffix=".log", delete=False) as log:
        log.write("".join(traceback.format_exception(error)).encode(errors="backslashreplace"))
        log.flush()
        message += f" The details are in {log.name}"
    return message


@click.group(cls=_Gaze, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gaze-platform")
def main() -> None:
    """Does this vision model look where people look?"""
    # Our matrices are small, and a run uses the other cores through processes. With one thread,
    # NumPy's sums also do not depend on the number of cores. PyTorch is not affected.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps what it has freed, where NumPy cannot use it.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows pipe cannot encode every name
            stream.reconfigure(errors="backslashreplace")
