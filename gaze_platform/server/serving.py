"""Starting and stopping Dagster's web server and daemons for one study, with the watcher."""

import gc
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import click
import psutil
import uvicorn
from filelock import FileLock
from tenacity import retry, stop_after_delay, wait_fixed

# The definitions come first: they make sure that the packages below are ours, and not a lab's.
from gaze_platform import definitions as ours

# isort: split
from expectations.validation import great_expectations, validate
from gaze_platform.errors import GazeError, printable
from gaze_platform.io.files import lock_or_raise, stamp
from gaze_platform.packages import HERE
from gaze_platform.server.watcher import Watcher
from gaze_platform.server.webserver import extended
from gaze_platform.settings import load_settings
from resources import history, internals, ui_child
from resources.instance import open_instance
from resources.runs import fail_dead_runs

HOST = "127.0.0.1"
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_POLL_S = 0.2


def serve(root: Path, port: int, definitions: Path | None) -> None:
    """Serve until interrupted."""
    load_settings(root)
    # A shell's background job starts with SIGINT ignored, so both are set here.
    for stop in _STOP_SIGNALS:
        signal.signal(stop, signal.default_int_handler)
    os.environ["DAGSTER_HOME"] = str(root / ".dagster")
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    os.environ["GAZE_STUDY"], os.environ["GAZE_DEFINITIONS"] = str(root), str(definitions or "")
    running = GazeError(f"gaze ui is running for {root} already. Use it, or stop it.")
    with (
        suppress(KeyboardInterrupt),
        lock_or_raise(FileLock(root / ".locks" / "ui.lock"), running),
        _listening(port) as listener,
        _dagster(root, listener) as (watcher, is_alive),
    ):
        address = f"http://{HOST}:{port}"
        click.echo(f"Open {address}\nThe pages: {address}/results/quality.html and report.html")
        click.echo(f"Watching {root}. Ctrl-C stops.")
        said, erased = "", stamp(root / ".dagster" / history.MARK)
        while is_alive():
            began = time.monotonic()
            watcher.poll()
            if said != (said := printable(watcher.stopped)):
                click.echo(f"Scoring has stopped. {said}" if said else "Scoring goes on.", err=True)
            if erased != (erased := stamp(root / ".dagster" / history.MARK)):
                click.echo(history.ERASED, err=True)
            time.sleep(min(max(_POLL_S, 10 * (time.monotonic() - began)), 5 * _POLL_S))
        raise GazeError(
            f"Dagster stopped by itself. {ui_child.log(root)} says why. Start it again."
        )
    click.echo("Stopped.")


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
def _dagster(root: Path, listener: socket.socket) -> Iterator[tuple[Watcher, Callable[[], bool]]]:
    """Start it all. Gives the watcher, and a function that tells if everything still runs."""
    click.echo("Starting Dagster.")
    _ = ours.defs  # a fault in a lab's definitions is told here
    with ExitStack() as stack:
        instance = stack.enter_context(open_instance(root))
        stack.enter_context(internals.kept_connections(to_runs=False))
        ui_child.log(root).unlink(missing_ok=True)
        log = stack.enter_context(ui_child.log(root).open("a", encoding="utf-8", errors="replace"))
        logging.basicConfig(stream=log, format="%(asctime)s %(name)s: %(message)s", force=True)
        logging.captureWarnings(True)
        os.environ[ui_child.PARENT] = f"{os.getpid()} {Path.cwd()}"
        os.chdir(HERE)  # a new Python imports from its working folder, which may be the study
        stack.callback(fail_dead_runs, instance)
        stack.callback(_end_children)
        dagster = stack.enter_context(internals.services(instance, ours.__name__, HERE))
        great_expectations()  # or the first new session would wait for its import
        watcher = Watcher(root, validate, dagster.fault)
        options: Any = {"log_config": None, "access_log": False, "timeout_graceful_shutdown": 2}
        server = uvicorn.Server(uvicorn.Config(extended(dagster.app, root, watcher), **options))
        web = threading.Thread(target=server.run, args=([listener],), daemon=True)
        web.start()
        gc.freeze()  # so that the garbage collector does not walk through Dagster again and again
        try:
            yield watcher, lambda: web.is_alive() and dagster.is_alive()
        finally:
            for stop in _STOP_SIGNALS:
                signal.signal(stop, signal.SIG_IGN)
            server.should_exit = True
            web.join(5)


def _end_children() -> None:
    """Dagster's code server would outlive us until its runs end. They lose no finished work."""
    children = psutil.Process().children(recursive=True)
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for child in children:
            with suppress(psutil.Error):
                end(child)
        children = psutil.wait_procs(children, timeout=3)[1]
