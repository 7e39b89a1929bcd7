"""The published recipe: the network's proportions, optimiser, schedule and loss."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch.nn import functional

from gaze_platform.errors import GazeError
from gaze_platform.models.device import ShrinkingBatches, autocast, move
from gaze_platform.models.mcan.examples import Example
from gaze_platform.models.mcan.network import Mcan, Sizes, collate
from gaze_platform.settings.mcan import Training


def proportioned(training: Training, **known: int) -> Sizes:
    """The sizes that follow from the width: those of MCAN-small at 512, MCAN-large at 1,024."""
    width = training.width
    derived = {
        "feed_forward": 4 * width,
        "pooled": 2 * width,
        "scorer": min(width, Sizes.scorer),
        "word_width": min(width, Sizes.word_width),
    }
    return Sizes(layers=training.layers, width=width, **(derived | known))


def rate_at(step: int, samples: int, training: Training) -> float:
    """The learning rate of a step, counted from 1.

    The published 13 epochs warm up for three, and decay after the tenth and the twelfth. With
    another number of epochs, each stage keeps its share of the run.
    """
    for stage in (1, 2, 3):
        if step <= stage * samples * training.epochs // (13 * training.batch_size):
            return training.learning_rate * stage / 4
    thirteenth = 13 * (step - 1) // (samples // training.batch_size * training.epochs)
    return training.learning_rate * (1 if thirteenth < 10 else 0.2 if thirteenth < 12 else 0.04)


class Learner:
    """A network on a device, with its optimiser."""

    def __init__(self, network: Mcan, training: Training, device: str, precision: str) -> None:
        self._network = move(network, device)
        self._device, self._precision = device, precision
        self._parts = ShrinkingBatches(training.batch_size, device)
        self.optimiser = torch.optim.Adam(
            network.parameters(), training.learning_rate, betas=(0.9, 0.98), eps=1e-9, fused=True
        )

    def step(self, batch: Sequence[Example], rate: float) -> float:
        """Learn from one batch, and give its loss: the sum over questions and answers.

        A batch that does not fit in memory is done in parts, whose gradients add up to its own.
        """
        if not self._network.training:
            self._network.train()
        losses: list[float] = []
        while not losses:
            size = min(self._parts.size, len(batch))
            losses = self._parts.attempt(partial(self._gradients, batch, size), size)
        if not np.isfinite(losses[0]):
            raise GazeError("The loss is no longer a number. Lower train.learning_rate.")
        self.optimiser.param_groups[0]["lr"] = rate
        self.optimiser.step()
        return losses[0]

    def _gradients(self, batch: Sequence[Example], size: int) -> float:
        self.optimiser.zero_grad()
        total = 0.0
        for start in range(0, len(batch), size):
            tokens, features, targets = zip(*batch[start : start + size], strict=True)
            with autocast(self._device, self._precision):
                logits, _ = self._network(collate(tokens, features, self._device))
            wanted = torch.from_numpy(np.stack(targets)).to(self._device)
            loss = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="sum")
            loss.backward()
            total += loss.item()
        return total
