"""A running ``gaze ui``."""

import json
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.request import ProxyHandler, Request, build_opener

import psutil

#: As the installed command does, this leaves the working folder off the path of imports.
_GAZE = (
    sys.executable,
    "-c",
    "import sys; del sys.path[0]; import gaze_platform.cli as c; c.main()",
)


@contextmanager
def serving(root, gaze=_GAZE):
    """Start it from within the study's folder. Gives the process and its address."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [*gaze, "ui", ".", "--port", str(port)]
    with subprocess.Popen(
        command, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    ) as ui:
        try:
            address = f"http://127.0.0.1:{port}"
            assert any(address in line for line in ui.stdout)
            yield ui, address
        finally:
            ui.terminate()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def fetch(address):
    with build_opener(ProxyHandler({})).open(address) as answer:
        return answer.read().decode()


def graphql(address, query, **headers):
    body = json.dumps({"query": query}).encode()
    request = Request(f"{address}/graphql", body, {"Content-Type": "application/json", **headers})
    with build_opener(ProxyHandler({})).open(request) as answer:
        return json.load(answer)["data"]


def run_statuses(address):
    """Of all runs in the study's history, the newest first."""
    runs = graphql(address, "{runsOrError {... on Runs {results {status}}}}")["runsOrError"]
    return [run["status"] for run in runs["results"]]
