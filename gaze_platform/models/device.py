"""The device that a network runs on: choosing it, taking turns on it, and fitting into it."""

import gc
import logging
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from filelock import FileLock

from gaze_platform.errors import GazeError
from gaze_platform.io.locks import lock_or_wait

if TYPE_CHECKING:
    import torch

N = TypeVar("N", bound="torch.nn.Module")
T = TypeVar("T")
R = TypeVar("R")


def choose_device(setting: str) -> str:
    """The device that ``compute.device`` means here: ``cpu``, ``mps`` or a card, as ``cuda:0``."""
    try:
        import torch
    except ImportError as error:
        raise GazeError(
            f"A network needs PyTorch, which cannot be imported ({error}). Install it: "
            "pip install torch"
        ) from error

    cards = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    present = [
        *(cards if torch.cuda.is_available() else []),
        *(["mps"] if torch.backends.mps.is_available() else []),
        "cpu",
    ]
    wanted = {"auto": present[0], "cuda": "cuda:0"}.get(setting, setting)
    if wanted not in present:
        no_cuda = wanted.startswith("cuda") and torch.version.cuda is None
        cause = f" PyTorch {torch.__version__} was built without CUDA." if no_cuda else ""
        raise GazeError(
            f'compute.device = "{setting}", but this machine offers only {", ".join(present)}.'
            f'{cause} Name one of those in study.toml, or "auto".'
        )
    return wanted


@contextmanager
def holding(device: str) -> Iterator[None]:
    """Wait until no other process has a model on this card, and free its memory at the end.

    The lock is reentrant, and the operating system frees it after a crash. The CPU needs no lock.
    """
    if device in ("", "cpu"):
        yield
        return
    say = partial(logging.getLogger(__name__).warning, "Waiting for %s: another model is on it.")
    with lock_or_wait(_card_lock(device), partial(say, device)):
        try:
            yield
        finally:
            _free_memory()


def _card_lock(device: str) -> FileLock:
    import torch

    # CUDA_VISIBLE_DEVICES numbers the cards anew in each process; their UUIDs stay.
    card = torch.cuda.get_device_properties(device).uuid if device.startswith("cuda") else device
    path = Path(tempfile.gettempdir(), f"gaze-platform-{card}.lock")
    return FileLock(path, mode=0o666, is_singleton=True)


def _free_memory() -> None:
    import torch

    gc.collect()
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()
    if torch.backends.mps.is_available():
        torch.mps.empty_cache()


def move(network: N, device: str) -> N:
    """Put a network's weights on the device. Do it while ``holding`` the device."""
    try:
        return network.to(device)
    except (RuntimeError, MemoryError) as error:
        if not _is_out_of_memory(error):
            raise
        raise GazeError(
            f"{device} has no room for the network's weights. Close other programs that use it, "
            "or set another compute.device."
        ) from error


@contextmanager
def autocast(device: str, precision: str) -> Iterator[None]:
    """Compute in bf16 if that is the ``precision``, and otherwise in float32, without TF32."""
    import torch

    kind = device.partition(":")[0]
    with ExitStack() as stack:
        if precision == "bf16":
            try:
                stack.enter_context(torch.autocast(kind, dtype=torch.bfloat16))
            except RuntimeError as error:
                raise GazeError(
                    f'{device} cannot compute in bf16 ({error}). Set compute.precision = "float32".'
                ) from error
        elif kind == "cuda":
            stack.enter_context(torch.backends.cudnn.flags(enabled=True, allow_tf32=False))
        yield


class ShrinkingBatches:
    """Runs work in batches of up to ``size``, which is halved each time memory runs out."""

    def __init__(self, size: int, device: str) -> None:
        self.size, self._device = size, device

    def map(self, work: Callable[[Sequence[T]], R], items: Sequence[T]) -> Iterator[R]:
        """The result of ``work`` for each batch of ``items``, in order."""
        done = 0
        while done < len(items):
            batch = items[done : done + self.size]
            results = self.attempt(partial(work, batch), len(batch))
            done += len(batch) * len(results)
            yield from results

    def attempt(self, work: Callable[[], R], count: int) -> list[R]:
        """A list of the result of work on ``count`` items. It is empty if memory ran out."""
        try:
            return [work()]
        except (RuntimeError, MemoryError) as error:
            if not _is_out_of_memory(error):
                raise
        # Only here, outside the handler, has the traceback let go of the batch's tensors.
        _free_memory()
        if count <= 1:
            raise GazeError(
                f"{self._device} ran out of memory on a single question or picture. Close other "
                "programs that use it, or set another compute.device. A hub model needs less "
                'memory with compute.precision = "bf16".'
            )
        self.size = count // 2
        return []


def _is_out_of_memory(error: Exception) -> bool:
    """Only CUDA has an exception class for this. For MPS, cuBLAS and the CPU, read the message."""
    signs = ("out of memory", "can't allocate memory", "not enough memory", "alloc_failed")
    text = str(error).lower()
    return type(error).__name__.endswith("MemoryError") or any(sign in text for sign in signs)
