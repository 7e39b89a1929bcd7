"""Starting and stopping Dagster's web server and daemon for one study."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil
from filelock import FileLock
from tenacity import retry, stop_after_delay, wait_fixed

from gaze_platform.errors import GazeError, printable
from gaze_platform.io.locks import lock_or_raise
from gaze_platform.packages import HERE, imports_from
from gaze_platform.settings import load_settings
from gaze_platform.store.results import why_stopped

HOST = "127.0.0.1"
_STOPPING_S = 15


def serve(root: Path, port: int, definitions: Path | None) -> None:
    """Serve until interrupted."""
    load_settings(root)
    if definitions:  # a fault in them is told here, and not only in the UI
        from gaze_platform import definitions as graph

        graph.definitions(graph.load_lab(definitions))
    log = root / ".dagster" / "ui.log"
    # A shell's background job starts with SIGINT ignored, so both are set here.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    running = GazeError(f"gaze ui is running for {root} already. Use it, or stop it.")
    only_one = lock_or_raise(FileLock(root / ".locks" / "ui.lock"), running)
    with suppress(KeyboardInterrupt), only_one, _dagster(root, port, log, definitions) as dagster:
        click.echo("Starting Dagster.")
        while dagster.poll() is None and not _answers(port):
            time.sleep(0.2)
        if dagster.poll() is None:
            address = f"http://{HOST}:{port}"
            click.echo(f"Open {address}\nThe pages: {address}/results/quality.html and report.html")
            click.echo(f"Watching {root}. Ctrl-C stops.")
        said = ""
        while dagster.poll() is None:
            if (reason := printable(why_stopped(root / "results"))) != said:
                click.echo(
                    f"Scoring has stopped. {reason}" if reason else "Scoring goes on.", err=True
                )
                said = reason
            time.sleep(0.5)
        raise GazeError(f"Dagster stopped by itself. {log} says why. Start gaze ui again.")
    click.echo("Stopped.")


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


# It waits a little, for the UI that was stopped a moment ago.
@retry(stop=stop_after_delay(5), wait=wait_fixed(0.2), reraise=True)
def _claim(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise GazeError(
            f"Port {port} is in use, or not allowed. Name another with --port."
        ) from error


@contextmanager
def _dagster(
    root: Path, port: int, log: Path, definitions: Path | None
) -> Iterator["subprocess.Popen[bytes]"]:
    with imports_from(HERE):
        from resources.instance import open_instance

    _claim(port)
    open_instance(root).dispose()
    log.write_bytes(b"")
    command = [
        sys.executable,
        "-m",
        "gaze_platform.cli.tethered",
        "dev",
        "-m",
        "gaze_platform.definitions",
    ]
    environment = {
        "DAGSTER_HOME": str(log.parent),
        "DAGSTER_DISABLE_TELEMETRY": "1",
        "GAZE_STUDY": str(root),
        "GAZE_DEFINITIONS": str(definitions or ""),
    }
    # Python and Dagster load files from the working folder, so it is an empty one.
    with log.open("ab") as output, TemporaryDirectory(ignore_cleanup_errors=True) as empty:
        dagster = subprocess.Popen(
            [*command, "--host", HOST, "--port", str(port), "--log-level", "warning"],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=empty,
            env=os.environ | environment,
            # Ctrl-C must reach only this process, which then stops the others in order.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        try:
            yield dagster
        finally:
            _stop(dagster)


def _stop(dagster: "subprocess.Popen[bytes]") -> None:
    """Ask Dagster to stop, then end what is left of it. A run loses no finished work by that."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    started = psutil.Process().children(recursive=True)
    assert dagster.stdin
    dagster.stdin.close()
    with suppress(subprocess.TimeoutExpired):
        dagster.wait(_STOPPING_S)
    for process in psutil.wait_procs(started, timeout=1)[1]:
        with suppress(psutil.Error):
            for descendant in (*process.children(recursive=True), process):
                descendant.kill()
