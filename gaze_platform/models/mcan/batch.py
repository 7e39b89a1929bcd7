"""Questions and images as the network takes them: their rows concatenated, without padding."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from gaze_platform.stimuli.features import Floats


class Packing:
    """Where sequences of these lengths lie, once their rows are stacked without padding."""

    def __init__(self, lengths: Sequence[int], device: str) -> None:
        self.lengths = list(lengths)
        counts = np.array(lengths)
        self._shape = (len(counts), int(counts.max()))
        places = np.arange(self._shape[1])
        real = places < counts[:, None]
        #: The packed row of each slot [sequences, longest]. Spare slots repeat the first row.
        self.rows = (np.cumsum(counts) - counts)[:, None] + places * real
        #: Which slots are real; None where all are, and nothing has to be moved or masked.
        self.mask = None if real.all() else torch.from_numpy(real).to(device)
        self.real = real
        self._spread = torch.from_numpy(self.rows.ravel()).to(device)
        self._gather = torch.from_numpy(np.flatnonzero(real)).to(device)

    def pad(self, rows: Tensor) -> Tensor:
        """[rows, ...] to [sequences, longest, ...]."""
        slots = rows if self.mask is None else rows.index_select(0, self._spread)
        return slots.unflatten(0, self._shape)

    def pack(self, padded: Tensor) -> Tensor:
        """[sequences, longest, ...] to [rows, ...]."""
        slots = padded.flatten(0, 1)
        return slots if self.mask is None else slots.index_select(0, self._gather)


@dataclass(frozen=True)
class Batch:
    """Questions, and the distinct images that they ask about."""

    tokens: Tensor  # [words]
    words: Packing  # by question
    features: Tensor  # [regions of the distinct images, feature width]
    images: Packing  # by distinct image
    copies: Tensor  # for each question's regions in turn, their rows in ``features``
    regions: Packing  # by question


def collate(tokens: Sequence[Sequence[int]], features: Sequence[Floats], device: str) -> Batch:
    """Pack each question's tokens and features. Questions that hold the same array share it."""
    distinct = {id(rows): rows for rows in features}
    number = {key: place for place, key in enumerate(distinct)}
    image_of = [number[id(rows)] for rows in features]
    images = Packing([len(rows) for rows in distinct.values()], device)
    return Batch(
        tokens=torch.from_numpy(np.concatenate(tokens, dtype=np.int64)).to(device),
        words=Packing([len(question) for question in tokens], device),
        features=torch.from_numpy(np.concatenate(list(distinct.values()))).to(device),
        images=images,
        copies=torch.from_numpy(images.rows[image_of][images.real[image_of]]).to(device),
        regions=Packing([len(rows) for rows in features], device),
    )
