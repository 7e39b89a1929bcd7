"""Capturing a network's attention without ever holding all of it in memory.

A layer's attention matrix grows with the square of the prompt's length. Its queries and keys grow
only linearly, and the matrix can be computed from them. So the network runs with fused attention,
the tap keeps the queries, the keys and the mask, and the rows that are needed are computed later.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import torch
from torch import Tensor

#: The ``attn_implementation`` under which transformers calls ``_attend``.
TAPPED = "gaze_tap"


class Attended(NamedTuple):
    """What one layer of attention got and gave in one pass. Heads may share keys and values."""

    #: Each is [batch, heads, positions, size].
    query: Tensor
    key: Tensor
    value: Tensor
    scale: float
    #: The position of the first query. Earlier ones belong to an earlier pass.
    first: int = 0
    #: Which keys each query may see, [batch, 1, queries, keys]. Without it, ``causal`` decides.
    mask: Tensor | None = None
    causal: bool = False
    softcap: float | None = None
    #: [batch, queries, heads, size], or with the last two merged. It is kept for its gradient.
    output: Tensor | None = None

    def weights(self, places: Tensor) -> Tensor:
        """The attention of the queries at [batch, n] places, as [batch, heads, n, keys]."""
        own = (places.to(self.key.device) - self.first).clamp(0, self.query.shape[2] - 1)
        own = own[:, None, :, None]
        scores = against(self.query.take_along_dim(own, dim=2), self.key) * self.scale
        if self.softcap:
            scores = (scores / self.softcap).tanh() * self.softcap
        if self.mask is not None:
            scores = scores.masked_fill(~self.mask.take_along_dim(own, dim=2), -1e30)
        elif self.causal:
            keys = torch.arange(scores.shape[-1], device=scores.device)
            scores = scores.masked_fill(keys > own + self.first, -1e30)
        return scores.softmax(dim=-1)

    def holds(self, places: Tensor) -> Tensor:
        """Whether the queries at these places are in this pass."""
        return (places >= self.first) & (places < self.first + self.query.shape[2])

    def of(self, rows: Tensor) -> "Attended":
        """Some rows of the batch."""
        picked = {
            name: own[rows.to(own.device)]
            for name in ("query", "key", "value", "mask")
            if (own := getattr(self, name)) is not None
        }
        return self._replace(**picked, output=None)


def against(of_heads: Tensor, shared: Tensor) -> Tensor:
    """The products of each head's vectors with its keys or values, [batch, heads, n, keys]."""
    grouped = of_heads.float().reshape(*shared.shape[:2], -1, of_heads.shape[-1])
    return (grouped @ shared.float().mT).reshape(*of_heads.shape[:3], -1)


def for_gradient(output: Tensor) -> Tensor | None:
    """If gradients are on, track them from this output. The weights are frozen and have none."""
    return output.requires_grad_() if torch.is_grad_enabled() else None


_LAYERS: ContextVar[list[Attended] | None] = ContextVar("layers", default=None)


@contextmanager
def listening(on: bool = True) -> Iterator[list[Attended]]:
    """Run a tapped network in here. The list then has its layers, from first to last."""
    layers: list[Attended] = []
    before = _LAYERS.set(layers if on else None)
    try:
        yield layers
    finally:
        _LAYERS.reset(before)


def tap(network: Any) -> bool:
    """Make a network's attention go through the tap. False if it computes it in its own way."""
    from transformers import AttentionInterface, AttentionMaskInterface

    AttentionInterface.register(TAPPED, _attend)
    AttentionMaskInterface.register(TAPPED, AttentionMaskInterface()["sdpa"])
    network.set_attn_implementation(TAPPED)
    plain = network._supports_sdpa or hasattr(network.config, "attn_logit_softcapping")
    return plain and network.config._attn_implementation == TAPPED


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: Any, **options: Any
) -> tuple[Tensor, None]:
    from transformers import AttentionInterface

    if any(options.get(name) is not None for name in ("s_aux", "position_bias")):
        raise NotImplementedError("its attention is no plain softmax of queries and keys")
    causal = options.get("is_causal")
    layer = Attended(
        query,
        key,
        value,
        options.get("scaling") or query.shape[-1] ** -0.5,
        key.shape[2] - query.shape[2],
        attention_mask,
        getattr(module, "is_causal", True) if causal is None else causal,
        options.get("softcap"),
    )
    if layer.softcap:  # which fused attention lacks
        weights = layer.weights(torch.arange(layer.first, key.shape[2])[None]).to(value.dtype)
        values = value.repeat_interleave(query.shape[1] // value.shape[1], dim=1)
        output = (weights @ values).transpose(1, 2).contiguous()
    else:
        fused = AttentionInterface()["sdpa"]
        output, _ = fused(module, query, key, value, attention_mask, **options)
    if (layers := _LAYERS.get()) is not None:
        layers.append(layer._replace(output=for_gradient(output)))
    return output, None
