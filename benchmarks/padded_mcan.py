"""MCAN the way the official code runs it: every question padded to 14 words and 100 regions.

It borrows a network's weights and none of its code, so the tests also use it as a reference.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from gaze_platform.models.mcan.network import Mcan


def padded_inputs(
    tokens: Sequence[Sequence[int]], features: Sequence[np.ndarray]
) -> tuple[Tensor, Tensor]:
    """Tokens [questions, 14] and features [questions, 100, width], filled up with zeros."""
    words = np.zeros((len(tokens), 14), np.int64)
    regions = np.zeros((len(tokens), 100, features[0].shape[1]), np.float32)
    for row, (question, image) in enumerate(zip(tokens, features, strict=True)):
        words[row, : len(question)] = question
        regions[row, : len(image)] = image[:100]
    return torch.from_numpy(words), torch.from_numpy(regions)


def padded_forward(network: Mcan, tokens: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
    """The scores [questions, answers] and the attention [questions, 100]."""
    no_word, no_region = tokens == 0, features.abs().sum(-1) == 0
    words = network.lstm(network.embedding(tokens))[0]
    regions = network.projection(features)
    for layer in range(network.sizes.layers):
        words = _attend(network.word_attention[layer], words, words, no_word)
        words = _feed_forward(network.word_feed_forward[layer], words)
    for layer in range(network.sizes.layers):
        regions = _attend(network.region_attention[layer], regions, regions, no_region)
        regions = _attend(network.guided_attention[layer], regions, words, no_word)
        regions = _feed_forward(network.region_feed_forward[layer], regions)
    question, _ = _pool(network.word_pooling, words, no_word)
    image, attention = _pool(network.region_pooling, regions, no_region)
    return network.classifier(_norm(network.norm, question + image)).sigmoid(), attention


def _norm(norm: nn.Module, x: Tensor) -> Tensor:
    centred = x - x.mean(-1, keepdim=True)
    return norm.gain * centred / (x.std(-1, keepdim=True) + 1e-6) + norm.offset


def _mlp(mlp: nn.Module, x: Tensor) -> Tensor:
    return mlp.output(mlp.hidden(x).relu_())


def _feed_forward(step: nn.Module, x: Tensor) -> Tensor:
    return _norm(step.norm, x + _mlp(step.mlp, x))


def _attend(step: nn.Module, x: Tensor, source: Tensor, absent: Tensor) -> Tensor:
    query, key, value = (
        rows.unflatten(2, (step.heads, -1)).transpose(1, 2)
        for rows in (step.query(x), step.key(source), step.value(source))
    )
    logits = query @ key.transpose(2, 3) / math.sqrt(query.size(-1))
    weights = logits.masked_fill(absent[:, None, None, :], -1e9).softmax(-1)
    return _norm(step.norm, x + step.merge((weights @ value).transpose(1, 2).flatten(2)))


def _pool(step: nn.Module, x: Tensor, absent: Tensor) -> tuple[Tensor, Tensor]:
    weights = _mlp(step.mlp, x).masked_fill(absent[:, :, None], -1e9).softmax(1)
    return step.merge((weights.transpose(1, 2) @ x).flatten(1)), weights.mean(2)
