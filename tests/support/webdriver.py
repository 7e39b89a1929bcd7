"""The system's Firefox and WebKit, driven by WebDriver's commands.

Playwright needs its own builds of both, which Debian does not have.
"""

import base64
import json
import os
import socket
import subprocess
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support import program
from tests.support.desktop import desktop, running, until

_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
#: Each command's name in Firefox's Marionette, and its path in WebDriver over HTTP.
_COMMANDS = {
    "NewSession": "",
    "Navigate": "/url",
    "Back": "/back",
    "ExecuteScript": "/execute/sync",
    "FindElement": "/element",
    "ElementClick": "/element/{id}/click",
}


class Window:
    """``send`` takes a command and its parameters, and gives its value."""

    def __init__(self, send, pdf):
        self.send, self.pdf = send, pdf

    def open(self, address):
        self.send("Navigate", url="about:blank")
        self.send("Navigate", url=address)

    def value(self, expression):
        return self.send("ExecuteScript", script=f"return {expression}", args=[])

    def click(self, selector):
        (found,) = self.send("FindElement", using="css selector", value=selector).values()
        self.send("ElementClick", id=found)

    def back(self):
        self.send("Back")


@contextmanager
def firefox(folder):
    (folder / "user.js").write_text('user_pref("marionette.port", 0);', encoding="utf-8")
    options = ["--headless", "--offline", "--marionette", "--profile", folder]
    port = folder / "MarionetteActivePort"
    with running([program("firefox-esr"), *options], env=_home(folder), **_QUIET):
        number = until(lambda: port.exists() and port.read_text("utf-8"), "Firefox")
        with socket.create_connection(("127.0.0.1", int(number)), 180) as connection:
            stream = connection.makefile("rb")

            def receive():  # a length, a colon, and that much JSON
                length = b"".join(iter(lambda: stream.read(1) or b":", b":"))
                return json.loads(stream.read(int(length)))

            def send(command, **parameters):
                text = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
                connection.sendall(b"%d:%s" % (len(text), text))
                *_, error, result = receive()
                assert not error, error
                return (result or {}).get("value")

            def pdf():
                return base64.b64decode(send("Print", page={"width": 21, "height": 29.7}))

            receive()
            send("NewSession")
            yield Window(send, pdf)


@contextmanager
def webkit(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"http://127.0.0.1:{port}/session"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def send(command, **parameters):
        path = _COMMANDS[command].format(**parameters)
        with opener.open(address + path, json.dumps(parameters).encode(), 180) as reply:
            return json.load(reply)["value"]

    def listens():
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return True

    def pdf():
        shown = send("ExecuteScript", script="return location.href", args=[])
        script, file = Path(__file__).with_name("webkit_print.py"), folder / "page.pdf"
        subprocess.run(["/usr/bin/python3", script, shown, file], env=own, check=True, timeout=180)
        return file.read_bytes()

    command = [program("WebKitWebDriver"), f"--port={port}"]
    with desktop(1280, 900, window_manager=False) as display:
        own = _home(folder) | {"DISPLAY": display, "GDK_BACKEND": "x11", "LC_ALL": "C.UTF-8"}
        with running(command, env=own, **_QUIET):
            until(listens, "WebKit")
            address += "/" + send("NewSession", capabilities={})["sessionId"]
            try:
                yield Window(send, pdf)
            finally:
                opener.open(urllib.request.Request(address, method="DELETE")).close()


def _home(folder):
    return os.environ | {"HOME": str(folder)}
