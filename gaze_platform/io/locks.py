"""Taking one of the operating system's file locks, which a crash frees."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from filelock import BaseFileLock, Timeout


@contextmanager
def lock_or_raise(lock: BaseFileLock, refusal: Exception, patience_s: float = 0) -> Iterator[None]:
    """Hold the lock, or raise ``refusal`` if another process keeps it."""
    try:
        held = lock.acquire(timeout=patience_s)
    except Timeout:
        raise refusal from None
    with held:
        yield


@contextmanager
def lock_or_wait(
    lock: BaseFileLock, on_wait: Callable[[], object], patience_s: float = 0
) -> Iterator[None]:
    """Hold the lock. If another process keeps it, call ``on_wait``, and wait."""
    try:
        held = lock.acquire(timeout=patience_s)
    except Timeout:
        on_wait()
        held = lock.acquire()
    with held:
        yield
