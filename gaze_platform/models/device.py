"""The device that a network runs on: choosing it, taking turns on it, and fitting into it."""

import gc
import logging
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from filelock import FileLock, Timeout

from gaze_platform.errors import GazeError

if TYPE_CHECKING:
    import torch

N = TypeVar("N", bound="torch.nn.Module")
T = TypeVar("T")
P = TypeVar("P")
R = TypeVar("R")
#: Loading a network and running one both change settings of the whole process for a while, and a
#: Dask worker may have several threads.
ONE_NETWORK = threading.RLock()
#: While this process holds a card: the locks that it has, and the cards that it may use.
_held: list[tuple[ExitStack, list[str]]] = []
#: The share of a card's memory that weights may fill, and of the rest that a batch may.
_ROOM = 0.8
#: A batch and the next are also in the machine's own memory, and a killed run loses the batch.
_LARGEST_BATCH = 128
_PREPARING_THREADS = 8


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
def holding(setting: str) -> Iterator[str]:
    """Wait for a device that ``compute.device`` allows and no other process has a model on.

    Gives its name, and frees its memory at the end. The locks are reentrant, and the operating
    system frees them after a crash. Processes share the CPU.
    """
    cards = [device := choose_device(setting)]
    if device.startswith("cuda") and ":" not in setting:
        import torch

        cards = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    with ONE_NETWORK, ExitStack() as stack:
        if device != "cpu":
            locks = stack.enter_context(ExitStack())
            device = _take_one(cards, locks)
            _held.append((locks, cards))
            stack.callback(_held.pop)
            stack.callback(_free_memory)
        yield device


def _take_one(cards: list[str], locks: ExitStack) -> str:
    told = False
    while True:
        for card in cards:
            with suppress(Timeout):
                locks.enter_context(_card_lock(card).acquire(timeout=0))
                return card
        if not told:
            message = "Waiting for %s: another model is on it."
            logging.getLogger(__name__).warning(message, " or ".join(cards))
        told = True
        time.sleep(0.2)


def placed(weight_bytes: int, device: str) -> dict[str, Any]:
    """The options with which transformers loads weights straight onto the device.

    Weights that are too large for its card go over all the cards that are allowed.
    """
    import psutil
    import torch

    if device == "cpu" and weight_bytes > psutil.virtual_memory().total:
        raise MemoryError  # the system would kill the process instead
    if not device.startswith("cuda"):
        return {"device_map": device} if device != "cpu" else {}
    locks, cards = _held[-1] if _held else (ExitStack(), [device])
    room = {card: _ROOM * torch.cuda.get_device_properties(card).total_memory for card in cards}
    if len(cards) == 1 or weight_bytes <= room[device]:
        return {"device_map": device}
    if weight_bytes > sum(room.values()):
        raise MemoryError
    locks.close()  # all are taken in one order, so that two workers never wait for each other
    for card in cards:
        _take_one([card], locks)
    return {
        "device_map": "balanced",
        "max_memory": {n: int(r) for n, r in enumerate(room.values())},
    }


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
        if not is_out_of_memory(error):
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
        # A user's own model may have lowered these. PyTorch before 2.9 has other names for them.
        backends: Any = torch.backends
        name, exact, kernels = "allow_tf32", False, [backends.cudnn, backends.cuda.matmul]
        if hasattr(backends, "fp32_precision"):
            name, exact = "fp32_precision", "ieee"  # type: ignore[assignment]
            kernels = [backends.cudnn.conv, backends.cudnn.rnn, backends.cuda.matmul]
            kernels += [backends.mkldnn.conv, backends.mkldnn.rnn, backends.mkldnn.matmul]
        for own in kernels:
            stack.callback(setattr, own, name, getattr(own, name))
            setattr(own, name, exact)
        yield


class ShrinkingBatches:
    """Runs work in batches of up to ``size``, which is halved each time memory runs out."""

    def __init__(self, size: int, device: str, advice: str = "") -> None:
        self.size, self._device, self._advice = size, device, advice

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
            if not is_out_of_memory(error):
                raise
        # Only here, outside the handler, has the traceback let go of the batch's tensors.
        _free_memory()
        if count <= 1:
            raise GazeError(
                f"{self._device} ran out of memory on a single question or picture. Close other "
                f"programs that use it, or set another compute.device. {self._advice}".strip()
            )
        self.size = count // 2
        return []


class FittedBatches(ShrinkingBatches):
    """Starts with one item. On a CUDA card, each batch's need of memory decides the next size."""

    def __init__(self, device: str, advice: str) -> None:
        super().__init__(1, device, advice)
        self._most = _LARGEST_BATCH

    def prefetched(
        self, prepare: Callable[[T], P], work: Callable[[list[P]], R], items: Iterator[T]
    ) -> Iterator[R]:
        """The result of ``work`` for each batch in turn, while threads ``prepare`` the next."""
        ahead: list[Future[P]] = []
        threads = ThreadPoolExecutor(1 if self._device == "cpu" else _PREPARING_THREADS)
        try:
            while True:
                more = islice(items, max(0, 2 * self.size - len(ahead)))
                ahead += [threads.submit(prepare, item) for item in more]
                if not (batch := [future.result() for future in ahead[: self.size]]):
                    return
                results = self.attempt(partial(work, batch), len(batch))
                del ahead[: len(batch) * len(results)]
                yield from results
        finally:
            threads.shutdown(cancel_futures=True)

    def attempt(self, work: Callable[[], R], count: int) -> list[R]:
        import torch

        if not self._device.startswith("cuda"):
            return super().attempt(work, count)
        cuda, card = torch.cuda, self._device
        cuda.reset_peak_memory_stats(card)
        before = cuda.memory_allocated(card)
        if results := super().attempt(work, count):
            each = max(cuda.max_memory_allocated(card) - before, 1) / count
            free = cuda.mem_get_info(card)[0] + cuda.memory_reserved(card) - before
            self.size = int(min(max(_ROOM * free / each, 1), self._most))
        else:
            self._most = count * 3 // 4
        return results


def is_out_of_memory(error: Exception) -> bool:
    """Only CUDA has an exception class for this. For MPS, cuBLAS and the CPU, read the message."""
    signs = ["out of memory", "can't allocate memory", "not enough memory", "alloc_failed"]
    signs += ["invalid buffer size"]
    text = str(error).lower()
    return type(error).__name__.endswith("MemoryError") or any(sign in text for sign in signs)
