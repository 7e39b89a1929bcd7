"""Choosing a device, taking turns on it, and fitting into it. Only the last test needs a card."""

import sys
import tempfile
import threading
from functools import partial
from types import SimpleNamespace

import pytest
from filelock import FileLock, Timeout

pytest.importorskip("torch")

import torch

from gaze_platform.errors import GazeError
from gaze_platform.models.device import (
    FittedBatches,
    ShrinkingBatches,
    autocast,
    choose_device,
    holding,
    move,
    placed,
)

pytestmark = pytest.mark.torch


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def having(cards=0, mps=False):
        monkeypatch.setattr(torch.cuda, "device_count", lambda: cards)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: cards > 0)
        monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
        monkeypatch.setattr(
            torch.cuda,
            "get_device_properties",
            lambda name: SimpleNamespace(uuid=name[-1], total_memory=100),
        )
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    return having


@pytest.mark.parametrize(
    ("cards", "mps", "setting", "chosen"),
    [
        (0, False, "auto", "cpu"),
        (0, True, "auto", "mps"),
        (2, True, "auto", "cuda:0"),
        (2, False, "cuda", "cuda:0"),
        (2, False, "cuda:1", "cuda:1"),
        (2, False, "cpu", "cpu"),
    ],
)
def test_the_choice(machine, cards, mps, setting, chosen):
    machine(cards, mps)
    assert choose_device(setting) == chosen


@pytest.mark.parametrize(
    ("cards", "setting", "offered"),
    [(0, "cuda", "cpu"), (0, "mps", "cpu"), (1, "cuda:1", "cuda:0, cpu")],
)
def test_an_absent_device_is_an_error_and_never_a_fallback(machine, cards, setting, offered):
    machine(cards)
    with pytest.raises(GazeError, match=f'"{setting}", but this machine offers only {offered}\\.'):
        choose_device(setting)


def test_without_torch_the_cure_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(GazeError, match="pip install torch"):
        choose_device("auto")


def taken(card, folder):
    """As by another process."""
    return FileLock(folder / f"gaze-platform-{card}.lock", timeout=0, thread_local=False)


def test_workers_take_different_cards_and_wait_when_all_are_taken(machine, monkeypatch, tmp_path):
    machine(cards=2)
    first, waits = taken(0, tmp_path), []
    monkeypatch.setattr("logging.Logger.warning", lambda *_: (waits.append(1), first.release()))
    first.acquire()
    with holding("auto") as card, holding("cuda:1"):  # its holder does not wait for itself
        assert (card, waits) == ("cuda:1", [])
        with pytest.raises(Timeout):
            taken(1, tmp_path).acquire()
    with taken(1, tmp_path), holding("cuda") as card:
        assert (card, waits) == ("cuda:0", [1])


def test_the_threads_of_a_worker_take_turns_on_the_cpu_too():
    order = []

    def use():
        with holding("cpu"):
            order.append("second")

    with holding("cpu"):
        (rival := threading.Thread(target=use)).start()
        rival.join(0.2)
        order.append("first")
    rival.join()
    assert order == ["first", "second"]


def test_weights_go_over_several_cards_only_if_they_must_and_may(machine, tmp_path):
    machine(cards=2)
    with holding("cuda:1") as card:
        assert placed(150, card) == {"device_map": "cuda:1"}
    with holding("auto") as card:
        assert placed(80, card) == {"device_map": "cuda:0"}
        with pytest.raises(MemoryError):
            placed(161, card)
        assert placed(81, card)["max_memory"] == {0: 80, 1: 80}
        with pytest.raises(Timeout):
            taken(1, tmp_path).acquire()
    with taken(0, tmp_path), taken(1, tmp_path):
        pass


@pytest.mark.parametrize("device", ["cpu", "cuda:0"])
def test_a_users_fp32_precision_neither_raises_nor_reaches_later_models(request, device):
    if not hasattr(torch.backends, "fp32_precision"):
        pytest.skip("needs PyTorch 2.9")
    # Small, since float32 itself is off by 1e-5 in a long sum on some processors.
    seeded = torch.Generator().manual_seed(0)
    numbers = torch.rand(8, 8, 16, 16, dtype=torch.float64, generator=seeded)
    kernels = torch.backends.cudnn.conv, torch.backends.cuda.matmul, torch.backends.mkldnn.matmul
    kernels += (torch.backends.cudnn.rnn,)
    for own, lowered in zip(kernels, ("tf32", "tf32", "bf16", "ieee"), strict=True):
        request.addfinalizer(partial(setattr, own, "fp32_precision", own.fp32_precision))
        own.fp32_precision = lowered
    with autocast(device, "float32"):
        assert {own.fp32_precision for own in kernels} == {"ieee"}
        single = numbers.to(device if torch.cuda.is_available() else "cpu", torch.float32)
        for work in (torch.matmul, torch.conv2d):
            found = work(single, single).cpu().double()
            torch.testing.assert_close(found, work(numbers, numbers), rtol=1e-5, atol=0)
    assert kernels[0].fp32_precision == "tf32"


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA"),
        RuntimeError("MPS backend out of memory"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED"),
        RuntimeError("Invalid buffer size: 14.41 GiB"),
        MemoryError(),
    ],
)
def test_batches_halve_until_they_fit_and_lose_nothing(error):
    def work(batch):
        if len(batch) > 2:
            raise error
        return batch

    assert list(ShrinkingBatches(4, "cpu").map(work, "abcde")) == ["ab", "cd", "e"]


def test_batches_grow_to_the_free_memory_and_stay_below_a_size_that_failed(monkeypatch):
    sizes = []
    figures = {"memory_allocated": 500, "memory_reserved": 550, "mem_get_info": (50, 600)}
    for name in ("reset_peak_memory_stats", *figures):
        monkeypatch.setattr(torch.cuda, name, lambda card, name=name: figures.get(name))
    monkeypatch.setattr(torch.cuda, "max_memory_allocated", lambda card: 500 + 10 * sizes[-1])

    def work(batch):
        sizes.append(len(batch))
        if len(batch) > 6:
            raise torch.OutOfMemoryError
        return batch

    done = FittedBatches("cuda:0", "").prefetched(str, work, iter(range(20)))
    assert [item for batch in done for item in batch] == [str(n) for n in range(20)]
    # 100 are free and each takes 10, so 8 should fit in four fifths.
    assert sizes == [1, 8, 4, 6, 6, 3]


def raising(error):
    def work(*_):
        raise error

    return work


def test_what_cannot_fit_at_all_is_a_clear_error():
    full = raising(torch.OutOfMemoryError())
    with pytest.raises(GazeError, match="cuda:0 ran out of memory on a single question"):
        list(ShrinkingBatches(8, "cuda:0").map(full, "abc"))
    with pytest.raises(GazeError, match="cuda:0 has no room for the network's weights"):
        move(SimpleNamespace(to=full), "cuda:0")


def test_other_errors_are_not_taken_for_memory():
    with pytest.raises(RuntimeError, match="shapes"):
        list(ShrinkingBatches(8, "cpu").map(raising(RuntimeError("shapes differ")), "abc"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
def test_a_real_card_that_is_too_small_gets_smaller_batches():
    total = torch.cuda.get_device_properties(0).total_memory

    def work(batch):
        torch.empty(total * 2 if len(batch) > 2 else 1, dtype=torch.uint8, device="cuda:0")
        return batch

    with holding("cuda:0"):
        assert list(ShrinkingBatches(4, "cuda:0").map(work, "abcd")) == ["ab", "cd"]
