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

import click
import psutil
from filelock import FileLock

from gaze_platform.errors import GazeError
from gaze_platform.io.locks import lock_or_raise
from gaze_platform.settings import load_settings

HOST = "127.0.0.1"
_STOPPING_S = 15


def serve(root: Path, port: int) -> None:
    """Serve until interrupted."""
    load_settings(root)
    log = root / ".dagster" / "ui.log"
    # A shell's background job starts with SIGINT ignored, so both are set here.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    running = GazeError(f"gaze ui is running for {root} already. Use it, or stop it.")
    only_one = lock_or_raise(FileLock(root / ".locks" / "ui.lock"), running)
    with suppress(KeyboardInterrupt), only_one, _dagster(root, port, log) as dagster:
        click.echo("Starting Dagster.")
        while dagster.poll() is None and not _answers(port):
            time.sleep(0.2)
        if dagster.poll() is None:
            click.echo(f"Open http://{HOST}:{port}\nWatching {root}. Ctrl-C stops.")
        while dagster.poll() is None:
            time.sleep(0.2)
        raise GazeError(f"Dagster stopped by itself. {log} says why. Start gaze ui again.")
    click.echo("Stopped.")


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _claim(port: int) -> None:
    """Wait a little, for the UI that was stopped a moment ago."""
    deadline = time.monotonic() + 5
    while True:
        try:
            socket.create_server((HOST, port)).close()
            return
        except OSError as error:
            if time.monotonic() > deadline:
                raise GazeError(
                    f"Port {port} is in use, or not allowed. Name another with --port."
                ) from error
            time.sleep(0.2)


@contextmanager
def _dagster(root: Path, port: int, log: Path) -> Iterator["subprocess.Popen[bytes]"]:
    from resources.instance import open_instance

    _claim(port)
    open_instance(root).dispose()
    options = ["--host", HOST, "--port", str(port), "--log-level", "warning"]
    with log.open("wb") as output:
        dagster = subprocess.Popen(
            [
                sys.executable,
                "-m",
                "gaze_platform.cli.tethered",
                "dev",
                "-m",
                "gaze_platform.definitions",
                *options,
            ],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            # Python looks in the working folder first, where a user may have an assets.py.
            cwd=log.parent,
            env=os.environ
            | {
                "DAGSTER_HOME": str(log.parent),
                "GAZE_STUDY": str(root),
                "DAGSTER_DISABLE_TELEMETRY": "1",
            },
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
