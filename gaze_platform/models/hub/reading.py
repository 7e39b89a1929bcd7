"""The ways to read a map from one pass of a network. Each gives a value per cell of the picture."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from gaze_platform.models.hub.architecture import Asked
from gaze_platform.models.hub.tap import Attended, against

#: Rollout recomputes so many rows of a layer's attention at a time.
_ROWS_AT_ONCE = 256


def raw(asked: Asked, keys: Tensor) -> Tensor:
    """Each head's attention, averaged over the queries: [layers, heads, rows, columns]."""
    return torch.stack(
        [layer.weights(asked.queries).mean(dim=1)[:, keys] for layer in asked.layers]
    )


def value_weighted(attention: Tensor, asked: Asked, keys: Tensor) -> Tensor:
    """Attention times the length of each cell's value vector (after Kobayashi et al. 2020).

    Heads often attend to cells whose value vectors are near zero, and so take nothing from them.
    """
    lengths = torch.stack([layer.value.float().norm(dim=-1)[:, keys] for layer in asked.layers])
    return attention * lengths.repeat_interleave(attention.shape[1] // lengths.shape[1], dim=1)


def relative(attention: np.ndarray, neutral: np.ndarray) -> np.ndarray:
    """Attention over the same layer's mean attention under a neutral question."""
    return attention / neutral.mean(axis=1, keepdims=True).clip(min=1e-12)


def gradient(asked: Asked, keys: Tensor) -> Tensor:
    """The positive part of attention times its gradient (after Chefer et al. 2021).

    The gradient is of the top logit. A head's output is its attention times its values, so the
    gradient by the attention is that by the output, times those values.
    """
    assert asked.logits is not None
    outputs = [layer.output for layer in asked.layers if layer.output is not None]
    with torch.enable_grad():
        slopes = torch.autograd.grad(asked.logits.max(), outputs)
    found = []
    for layer, slope in zip(asked.layers, slopes, strict=True):
        by_output = slope.reshape(slope.shape[1], len(layer.query), -1)[asked.queries]
        product = against(by_output.transpose(0, 1), layer.value) * layer.weights(asked.queries)
        found.append(product.clamp(min=0).mean(dim=1)[:, keys])
    return torch.stack(found)


def rollout(layers: Sequence[Attended], queries: slice, keys: Tensor) -> Tensor:
    """Attention traced back through the layers (Abnar and Zuidema 2020): [rows, columns].

    Each layer passes on half of a position's share by its heads' mean attention, and keeps half
    for the residual connection. Going backwards needs only a vector, and no product of matrices.
    """
    shares = layers[0].key.new_zeros(layers[0].key.shape[1], dtype=torch.float32)
    shares[queries] = 1 / len(shares[queries])
    for layer in reversed(layers):
        blocks = (slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(shares), _ROWS_AT_ONCE))
        shares = (shares + sum(shares[rows] @ layer.weights(rows).mean(0) for rows in blocks)) / 2
    return shares[keys]
