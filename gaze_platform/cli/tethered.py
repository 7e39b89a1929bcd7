"""``dagster dev`` with our web server and daemon, which stops when its standard input closes.

That happens however ``gaze ui`` ends, ``kill -9`` included, and on every system.
"""

import _thread
import os
import runpy
import signal
import threading
from typing import Any

from dagster._cli import dev

_OURS = {
    "dagster_webserver": "gaze_platform.cli.webserver",
    "dagster._daemon": "gaze_platform.cli.daemon",
}
_start = dev.open_ipc_subprocess


def _start_ours(command: list[str], **options: Any) -> Any:
    return _start([_OURS.get(word, word) for word in command], **options)


def _interrupt_at_end(pipe: int) -> None:
    while os.read(pipe, 1):
        pass
    if hasattr(signal, "pthread_kill"):  # which, unlike the fallback, also ends a sleep
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    else:
        _thread.interrupt_main()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    tether = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # Dagster's own children must not share it
    threading.Thread(target=_interrupt_at_end, args=(tether,), daemon=True).start()
    vars(dev)[_start.__name__] = _start_ours
    runpy.run_module("dagster", run_name="__main__")
