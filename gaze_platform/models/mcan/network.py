"""The network, for training and inference alike.

It computes what the official code does, but on packed rows: padding exists only inside the
attention products. Work that does not depend on the question is done once per image.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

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


@dataclass(frozen=True)
class Sizes:
    """The defaults are those of the released MCAN-small."""

    layers: int = 6
    width: int = 512
    heads: int = 8
    feed_forward: int = 2048
    scorer: int = 512
    glimpses: int = 1
    pooled: int = 1024
    word_width: int = 300
    feature_width: int = 2048
    words: int = 20572
    answers: int = 3129


class Norm(nn.Module):
    """Not ``nn.LayerNorm``: the divisor is n - 1, and the epsilon is outside the root."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(width))
        self.offset = nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor) -> Tensor:
        x = x.float()  # also under bf16
        centred = x - x.mean(-1, keepdim=True)
        spread = torch.linalg.vector_norm(centred, dim=-1, keepdim=True) / math.sqrt(x.size(-1) - 1)
        return torch.addcmul(self.offset, centred * (1 / (spread + 1e-6)), self.gain)


class Mlp(nn.Module):
    def __init__(self, inputs: int, hidden: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.hidden = nn.Linear(inputs, hidden)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(hidden, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(self.dropout(self.hidden(x).relu_()))


class FeedForward(nn.Module):
    """One residual step through a two-layer network."""

    def __init__(self, sizes: Sizes, dropout: float) -> None:
        super().__init__()
        self.mlp = Mlp(sizes.width, sizes.feed_forward, sizes.width, dropout)
        self.dropout = nn.Dropout(dropout)
        self.norm = Norm(sizes.width)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(x + self.dropout(self.mlp(x)))


class Attention(nn.Module):
    """One residual step in which each sequence of ``x`` attends to its sequence of ``source``."""

    def __init__(self, sizes: Sizes, dropout: float) -> None:
        super().__init__()
        self.heads = sizes.heads
        self.query = nn.Linear(sizes.width, sizes.width)
        self.key = nn.Linear(sizes.width, sizes.width)
        self.value = nn.Linear(sizes.width, sizes.width)
        self.merge = nn.Linear(sizes.width, sizes.width)
        self.dropout = nn.Dropout(dropout)
        self.norm = Norm(sizes.width)

    def forward(self, x: Tensor, own: Packing, source: Tensor, other: Packing) -> Tensor:
        attended = functional.scaled_dot_product_attention(
            self._by_head(self.query(x), own),
            self._by_head(self.key(source), other),
            self._by_head(self.value(source), other),
            attn_mask=None if other.mask is None else other.mask[:, None, None, :],
            dropout_p=self.dropout.p if self.training else 0.0,
        )
        joined = own.pack(attended.transpose(1, 2).flatten(2))  # [rows, width]
        return self.norm(x + self.dropout(self.merge(joined)))

    def _by_head(self, rows: Tensor, packing: Packing) -> Tensor:
        """[rows, width] to [sequences, heads, longest, width / heads]."""
        return packing.pad(rows).unflatten(2, (self.heads, -1)).transpose(1, 2)


class Pooling(nn.Module):
    """The paper's attentional reduction. Its softmax over regions is "MCAN's attention"."""

    def __init__(self, sizes: Sizes, dropout: float) -> None:
        super().__init__()
        self.mlp = Mlp(sizes.width, sizes.scorer, sizes.glimpses, dropout)
        self.merge = nn.Linear(sizes.glimpses * sizes.width, sizes.pooled)

    def forward(self, x: Tensor, packing: Packing) -> tuple[Tensor, Tensor]:
        logits = packing.pad(self.mlp(x)).float()  # [sequences, longest, glimpses]
        if packing.mask is not None:
            logits = logits.masked_fill(~packing.mask[:, :, None], -math.inf)
        weights = logits.softmax(dim=1)
        glimpses = weights.transpose(1, 2) @ packing.pad(x)  # [sequences, glimpses, width]
        return self.merge(glimpses.flatten(1)), weights.mean(dim=2)


class Mcan(nn.Module):
    """The encoder-decoder form. Checkpoints store these attributes' names."""

    def __init__(self, sizes: Sizes, dropout: float = 0.0) -> None:
        super().__init__()

        def stack(step: type[Attention | FeedForward]) -> nn.ModuleList:
            return nn.ModuleList(step(sizes, dropout) for _ in range(sizes.layers))

        self.sizes = sizes
        self.embedding = nn.Embedding(sizes.words, sizes.word_width)
        self.lstm = nn.LSTM(sizes.word_width, sizes.width, batch_first=True)
        self.word_attention = stack(Attention)
        self.word_feed_forward = stack(FeedForward)
        self.word_pooling = Pooling(sizes, dropout)
        self.projection = nn.Linear(sizes.feature_width, sizes.width)
        self.region_attention = stack(Attention)
        self.guided_attention = stack(Attention)
        self.region_feed_forward = stack(FeedForward)
        self.region_pooling = Pooling(sizes, dropout)
        self.norm = Norm(sizes.pooled)
        self.classifier = nn.Linear(sizes.pooled, sizes.answers)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The logits [questions, answers] and the attention [questions, most regions]."""
        # Always in float32: on a processor without AVX-512, oneDNN has no LSTM in bf16.
        with torch.autocast(batch.tokens.device.type, enabled=False):
            # It runs left to right, so the spare slots at the end reach no real word.
            words = batch.words.pack(self.lstm(batch.words.pad(self.embedding(batch.tokens)))[0])
        for attend, feed_forward in zip(self.word_attention, self.word_feed_forward, strict=True):
            words = feed_forward(attend(words, batch.words, words, batch.words))

        regions = self.projection(batch.features)
        for layer in range(self.sizes.layers):
            # Until the regions first see the words, all questions on an image have the same rows.
            packing = batch.regions if layer else batch.images
            regions = self.region_attention[layer](regions, packing, regions, packing)
            if not layer:
                regions = regions.index_select(0, batch.copies)
            regions = self.guided_attention[layer](regions, batch.regions, words, batch.words)
            regions = self.region_feed_forward[layer](regions)

        question, _ = self.word_pooling(words, batch.words)
        image, attention = self.region_pooling(regions, batch.regions)
        return self.classifier(self.norm(question + image)).float(), attention
