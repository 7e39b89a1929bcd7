"""Capturing a network's attention without ever holding all of it in memory.

A layer's attention matrix grows with the square of the prompt's length. Its queries and keys grow
only linearly, and the matrix can be computed from them. So the network runs with fused attention,
the tap keeps the queries and keys, and only the rows that a reading needs are computed afterwards.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

#: The ``attn_implementation`` under which transformers calls ``attend``.
TAPPED = "gaze_tap"


class Attended(NamedTuple):
    """What one layer of attention got and gave. Neighbouring heads may share keys and values."""

    #: [heads, positions, size]. If ``causal``, the queries are those of the last positions.
    query: Tensor
    key: Tensor
    value: Tensor
    scale: float
    causal: bool = False
    #: [1, queries, heads, size], or with those two merged. It is kept only for its gradient.
    output: Tensor | None = None

    def weights(self, rows: slice) -> Tensor:
        """The attention of some queries, [heads, rows, keys]."""
        scores = against(self.query[:, rows], self.key) * self.scale
        if self.causal:
            keys = torch.arange(scores.shape[-1], device=scores.device)
            own = keys[-self.query.shape[1] :][rows]
            scores.masked_fill_(keys > own[:, None], -torch.inf)
        return scores.softmax(dim=-1)


def against(of_heads: Tensor, shared: Tensor) -> Tensor:
    """The products of each head's vectors with its keys or values, [heads, rows, keys]."""
    grouped = of_heads.float().reshape(len(shared), -1, of_heads.shape[-1])
    return (grouped @ shared.float().mT).reshape(*of_heads.shape[:2], -1)


def for_gradient(output: Tensor) -> Tensor | None:
    """If gradients are on, track them from this output. The weights are frozen and have none."""
    return output.requires_grad_() if torch.is_grad_enabled() else None


@dataclass
class Tap:
    """One pass through a network's layers. In a language model it can continue a ``past`` one.

    A pass never changes its past, so that a picture's tokens serve any number of questions.
    """

    causal: bool
    past: Sequence[Attended] = ()
    #: Whether to keep every position's query, or only the last one's.
    all_queries: bool = False
    layers: list[Attended] = field(default_factory=list)

    @contextmanager
    def listening(self) -> Iterator[list[Attended]]:
        """Run the network in here. The list then has its layers, from first to last."""
        before = _TAP.set(self)
        try:
            yield self.layers
        finally:
            _TAP.reset(before)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        kept, mask = query if self.all_queries else query[:, -1:].clone(), None
        if self.past:
            past = self.past[len(self.layers)]
            key, value = torch.cat([past.key, key], dim=1), torch.cat([past.value, value], dim=1)
            kept = torch.cat([past.query, query], dim=1) if self.all_queries else kept
            shape = query.shape[1], key.shape[1]
            mask = query.new_ones(shape, dtype=torch.bool).tril(shape[1] - shape[0])
        keys, values = (own.repeat_interleave(len(query) // len(key), 0) for own in (key, value))
        causal = self.causal and mask is None
        output = scaled_dot_product_attention(
            query[None], keys[None], values[None], mask, is_causal=causal, scale=scale
        )
        output = output.transpose(1, 2).contiguous()
        vectors = kept.detach(), key.detach(), value.detach()
        self.layers.append(Attended(*vectors, scale, self.causal, for_gradient(output)))
        return output


_TAP: ContextVar[Tap] = ContextVar("tap")


def attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, *_: Any, scaling: float, **__: Any
) -> tuple[Tensor, None]:
    """For transformers' ``AttentionInterface``. A batch has one member, so none is masked out."""
    return _TAP.get().attend(query[0], key[0], value[0], scaling), None
