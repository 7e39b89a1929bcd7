"""Choosing a device, taking turns on it, and fitting into it. Only the last test needs a card."""

import sys
import tempfile
import threading
from types import SimpleNamespace

import pytest

pytest.importorskip("torch")

import torch

from gaze_platform.errors import GazeError
from gaze_platform.models.device import ShrinkingBatches, choose_device, holding, move

pytestmark = pytest.mark.torch


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def having(cards=0, mps=False):
        monkeypatch.setattr(torch.cuda, "device_count", lambda: cards)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: cards > 0)
        monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
        monkeypatch.setattr(
            torch.cuda, "get_device_properties", lambda name: SimpleNamespace(uuid=name[-1])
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


def test_a_card_takes_one_model_at_a_time(machine, monkeypatch):
    machine(cards=2)
    waiting, order = threading.Event(), []
    monkeypatch.setattr("logging.Logger.warning", lambda *_: waiting.set())

    def use(device):
        with holding(device):
            order.append(device)

    rival, neighbour = (threading.Thread(target=use, args=[d]) for d in ("cuda:0", "cuda:1"))
    with holding("cuda:0"):
        with holding("cuda:0"):  # its holder does not wait for itself
            rival.start()
            assert waiting.wait(60)
        neighbour.start()
        neighbour.join()
        order.append("first done")
    rival.join()
    assert order == ["cuda:1", "first done", "cuda:0"]


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA"),
        RuntimeError("MPS backend out of memory"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED"),
        MemoryError(),
    ],
)
def test_batches_halve_until_they_fit_and_lose_nothing(error):
    def work(batch):
        if len(batch) > 2:
            raise error
        return batch

    assert list(ShrinkingBatches(4, "cpu").map(work, "abcde")) == ["ab", "cd", "e"]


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
