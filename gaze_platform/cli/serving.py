"""Dagster's web server, daemons and definitions for one study, all in this process.

``dagster dev`` has five processes for them, which are never idle because they poll each other.
"""

import gc
import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import click
from filelock import FileLock
from tenacity import retry, stop_after_delay, wait_fixed

from gaze_platform.engine.results import why_stopped
from gaze_platform.errors import GazeError, printable
from gaze_platform.io.locks import lock_or_raise
from gaze_platform.settings import load_settings

HOST = "127.0.0.1"
_MODULE = "gaze_platform.definitions"
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def serve(root: Path, port: int, definitions: Path | None) -> None:
    """Serve until interrupted."""
    load_settings(root)
    # A shell's background job starts with SIGINT ignored, so both are set here.
    for stop in _STOP_SIGNALS:
        signal.signal(stop, signal.default_int_handler)
    running = GazeError(f"gaze ui is running for {root} already. Use it, or stop it.")
    with (
        suppress(KeyboardInterrupt),
        lock_or_raise(FileLock(root / ".locks" / "ui.lock"), running),
        _listening(port) as listener,
        _dagster(root, listener, definitions) as is_alive,
    ):
        address = f"http://{HOST}:{port}"
        click.echo(f"Open {address}\nThe pages: {address}/results/quality.html and report.html")
        click.echo(f"Watching {root}. Ctrl-C stops.")
        said = ""
        while is_alive():
            if (reason := printable(why_stopped(root / "results"))) != said:
                click.echo(
                    f"Scoring has stopped. {reason}" if reason else "Scoring goes on.", err=True
                )
                said = reason
            time.sleep(1)
        raise GazeError(f"Dagster stopped by itself. {_log(root)} says why. Start gaze ui again.")
    click.echo("Stopped.")


def _log(root: Path) -> Path:
    return root / ".dagster" / "ui.log"


# It waits a little, for the UI that was stopped a moment ago.
@retry(stop=stop_after_delay(5), wait=wait_fixed(0.2), reraise=True)
def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise GazeError(
            f"Port {port} is in use, or not allowed. Name another with --port."
        ) from error


@contextmanager
def _dagster(
    root: Path, listener: socket.socket, definitions: Path | None
) -> Iterator[Callable[[], bool]]:
    """Start the web server and the daemons. Gives a function that tells if all still run."""
    click.echo("Starting Dagster.")
    os.environ["DAGSTER_HOME"] = str(_log(root).parent)
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    os.environ["GAZE_STUDY"], os.environ["GAZE_DEFINITIONS"] = str(root), str(definitions or "")
    import uvicorn

    import gaze_platform.recordings.sessions  # noqa: F401 (or the first new session would wait for it)
    from gaze_platform.cli.daemon import daemons
    from gaze_platform.cli.webserver import application
    from gaze_platform.definitions import defs  # noqa: F401 (a fault in the lab's is told here)

    # isort: split  (the definitions have made sure that these are our packages, and not a lab's)
    from resources.connections import kept_connections
    from resources.instance import open_instance

    with ExitStack() as stack:
        instance = stack.enter_context(open_instance(root))
        stack.enter_context(kept_connections(to_runs=False))
        _log(root).unlink(missing_ok=True)
        log = stack.enter_context(_log(root).open("a", encoding="utf-8", errors="replace"))
        logging.basicConfig(stream=log, format="%(asctime)s %(name)s: %(message)s", force=True)
        logging.captureWarnings(True)
        workspace = stack.enter_context(_workspace(instance, log))
        controller = stack.enter_context(daemons(workspace, root))
        options: Any = {"log_config": None, "access_log": False, "timeout_graceful_shutdown": 2}
        server = uvicorn.Server(uvicorn.Config(application(workspace, root), **options))
        web = threading.Thread(target=server.run, args=([listener],), daemon=True)
        web.start()
        gc.freeze()  # so that the garbage collector does not walk through Dagster again and again
        try:
            yield (
                lambda: (
                    web.is_alive()
                    and all(thread.is_alive() for thread in controller._daemon_threads.values())
                )
            )
        finally:
            for stop in _STOP_SIGNALS:
                signal.signal(stop, signal.SIG_IGN)
            server.should_exit = True
            web.join(5)


@contextmanager
def _workspace(instance: Any, log: IO[str]) -> Iterator[Any]:
    """The definitions as Dagster's UI and daemons see them, with our launcher for their runs."""
    from dagster._core.remote_origin import InProcessCodeLocationOrigin
    from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
    from dagster._core.workspace.context import WorkspaceProcessContext
    from dagster._core.workspace.load_target import WorkspaceLoadTarget
    from dagster.version import __version__

    from gaze_platform.cli.launcher import StandbyLauncher

    class InProcess(WorkspaceLoadTarget):
        def create_origins(self) -> list[InProcessCodeLocationOrigin]:
            code = LoadableTargetOrigin(executable_path=sys.executable, module_name=_MODULE)
            return [InProcessCodeLocationOrigin(code, location_name=_MODULE)]

    class Workspace(WorkspaceProcessContext):
        def _load_location(self, origin: Any, reload: bool) -> Any:
            """This process cannot load its code again, and "Reload" must not stop the sensor."""
            return super()._load_location(origin, reload=False)

    with closing(StandbyLauncher(log)) as launcher:
        launcher.register_instance(instance)
        instance._run_launcher = launcher
        with Workspace(instance, InProcess(), __version__) as workspace:
            yield workspace
