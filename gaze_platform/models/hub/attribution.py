"""The attribution methods. ``settings/attribution.py`` has the record of each.

Each takes a pass over a batch and the queries whose attention is meant. It gives a value for each
cell of each picture, as [batch, layers, heads, cells]. It runs without gradients.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from gaze_platform.models.hub.architecture import Queries, Trace
from gaze_platform.models.hub.tap import Attended, against

#: Rollout recomputes so many rows of a layer's attention at a time.
_ROWS_AT_ONCE = 256


def raw(trace: Trace, queries: Queries) -> Tensor:
    """Each head's attention, averaged over the queries."""
    each = [
        torch.stack([_mean(part.weights(queries.places), part, trace, queries) for part in layer])
        for layer in trace.layers
    ]
    return torch.stack([parts.sum(dim=0) for parts in each], dim=1)


def value_weighted(trace: Trace, queries: Queries) -> Tensor:
    """Attention times the length of each cell's value vector.

    Heads often attend to cells whose value vectors are near zero, and so take nothing from them.
    """
    attention = raw(trace, queries)
    each = [
        trace.at_cells(layer[-1].value.norm(dim=-1, dtype=torch.float)) for layer in trace.layers
    ]
    heads = attention.shape[2]
    return attention * torch.stack([n.repeat_interleave(heads // n.shape[1], 1) for n in each], 1)


def relative(trace: Trace, queries: Queries) -> Tensor:
    """Attention over the same layer's mean attention under a neutral question."""
    attention = raw(trace, queries)
    return attention / attention.mean(dim=2, keepdim=True)[trace.neutral].clamp(min=1e-12)


def gradient(trace: Trace, queries: Queries) -> Tensor:
    """The positive part of attention times its gradient.

    The gradient is of the logit that a query chose, or else of the answer's first. A head's output
    is its attention times its values, so the gradient by the attention is that by the output,
    times those values.
    """
    parts = [(n, p) for n, layer in enumerate(trace.layers) for p in layer if p.output is not None]
    steps = (queries.places - trace.last[:, None]).clamp(min=0)
    found = [torch.zeros(())] * len(trace.layers)
    for step in steps.unique().tolist():
        own = queries._replace(shares=queries.shares * (steps == step))
        slopes = trace.slopes(step, [part.output for _, part in parts])
        for (number, part), slope in zip(parts, slopes, strict=True):
            places = (own.places.to(slope.device) - part.first).clamp(0, slope.shape[1] - 1)
            by_head = slope.reshape(*slope.shape[:2], part.query.shape[1], -1).transpose(1, 2)
            by_output = by_head.take_along_dim(places[:, None, :, None], dim=2)
            product = against(by_output, part.value) * part.weights(own.places)
            found[number] = found[number] + _mean(product.clamp(min=0), part, trace, own)
    return torch.stack(found, dim=1)


def rollout(trace: Trace, queries: Queries) -> Tensor:
    """Attention traced back through the layers.

    Each layer passes on half of a position's share by its heads' mean attention, and keeps half
    for the residual connection. Going backwards needs only a vector, and no product of matrices.
    """
    shares = queries.shares.new_zeros(len(queries.shares), trace.layers[0][-1].key.shape[2])
    shares.scatter_add_(1, queries.places, queries.shares)
    for layer in reversed(trace.layers):
        shares = (shares + _passed_on(shares, layer)) / 2
    return trace.at_cells(shares[:, None])[:, None]


def grad_cam(trace: Trace, queries: Queries) -> Tensor:
    """The positive part of the last stage's channels, each weighted by its mean gradient."""
    assert trace.features is not None
    [slopes] = trace.slopes(0, [trace.features])
    weighted = slopes.float().mean(dim=(2, 3), keepdim=True) * trace.features
    return weighted.sum(dim=1).clamp(min=0).flatten(1)[:, None, None]


def _mean(weights: Tensor, part: Attended, trace: Trace, queries: Queries) -> Tensor:
    """From [batch, heads, queries, keys] to [batch, heads, cells], over this part's queries."""
    shares = (queries.shares * part.holds(queries.places)).to(weights.device)
    return trace.at_cells((shares[:, None, None] @ weights)[:, :, 0])


def _passed_on(shares: Tensor, layer: Sequence[Attended]) -> Tensor:
    passed = torch.zeros_like(shares)
    for part in layer:
        own = torch.arange(part.first, part.key.shape[2], device=shares.device)
        for places in own.split(_ROWS_AT_ONCE):
            weights = part.weights(places[None]).mean(dim=1).to(shares.device)
            passed[:, : part.key.shape[2]] += (shares[:, None, places] @ weights)[:, 0]
    return passed
