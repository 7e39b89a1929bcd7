"""Measuring where in a picture each of a language model's tokens lies. It needs no weights.

The measure is taken on a skeleton of the network. Its transformer blocks do nothing, and each
other layer only averages, but it cuts, shuffles and merges patches as the network does. So a token
comes out as the mean brightness of its part of the picture. On a picture that gets brighter from
left to right, that tells its x.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from gaze_platform.models.hub.architecture import Layout
from gaze_platform.models.map_geometry import Placement, Spans, spans

#: Not quite black or white, which some networks take for padding.
_DARK, _LIGHT = 8, 248
#: As a share of the picture's side: two tokens that are closer lie in one row or column.
_SAME = 0.001
#: As a share of a cell: what is less is rounding, or a sliver of the picture in its padding.
_SLIVER = 0.12


class Unplaced(Exception):
    """Why a network's tokens have no places in the picture."""


class _Reached(Exception):
    """Stops the skeleton where its language model would begin, with that model's arguments."""


def skeleton_of(network: Any) -> Callable[[dict[str, Tensor]], dict[str, Any]]:
    """Make a network that is on torch's ``meta`` device into its skeleton.

    For some inputs, that gives the language model's: ``inputs_embeds``, any positions, the mask.
    """

    def stop(**arguments: Any) -> None:
        raise _Reached(arguments)

    def run(inputs: dict[str, Tensor]) -> dict[str, Any]:
        try:
            network(**inputs, use_cache=False)
        except _Reached as reached:
            return dict(reached.args[0])
        raise Unplaced("it has no language model that gets the picture as tokens")

    for name, module in network.eval().named_modules():
        module.forward = _stand_in(name, module) or module.forward
        for own, tensor in [*module.named_parameters("", False), *module.named_buffers("", False)]:
            value = 1 / max(tensor.shape, default=1) if tensor.is_floating_point() else 0
            setattr(module, own, nn.Parameter(torch.tensor(value).expand(tensor.shape), False))
    network.get_decoder().forward = stop
    return run


def _stand_in(name: str, module: Any) -> Callable[..., Any] | None:
    """What takes the place of a layer in the skeleton."""
    kind = type(module).__name__
    is_block = name.rpartition(".")[2].isdigit() and kind.endswith(("Layer", "Block"))
    if "SiLU" in kind:  # the gate of a SwiGLU, which is left open so that all stays linear
        return torch.ones_like
    if is_block or re.search("Norm|Activation|[GR][Ee]LU", kind):
        return lambda *given, **named: (*given, *named.values())[0].contiguous()
    if isinstance(module, nn.MultiheadAttention):
        return lambda query, *_, **__: (query, None)
    if isinstance(module, nn.Embedding):
        return lambda ids: torch.zeros(*ids.shape, module.embedding_dim)
    if isinstance(module, nn.Linear):
        return lambda x: x.mean(-1, True).repeat_interleave(module.out_features, -1)
    if isinstance(module, nn.Conv2d | nn.Conv3d):
        return partial(_pooled, module)
    return None


def _pooled(convolution: Any, pixels: Tensor) -> Tensor:
    kernel = torch.ones(1, 1, *convolution.kernel_size)
    convolve = torch.conv2d if kernel.ndim == 4 else torch.conv3d
    shape = convolution.stride, convolution.padding
    means = convolve(pixels.mean(dim=1, keepdim=True), kernel / kernel.numel(), None, *shape)
    return means.repeat_interleave(convolution.out_channels, dim=1)


def measure(embed: Callable[[Image.Image], Tensor], size: tuple[int, int]) -> tuple[Layout, bool]:
    """For pictures of this width and height. ``embed`` gives the skeleton's embeddings for one.

    Where a network gets several views, such as tiles and an overview, it is of the finest. The
    second value says whether it does.
    """

    def brightness(share: Any) -> np.ndarray:
        grey = np.broadcast_to(np.round(_DARK + (_LIGHT - _DARK) * share), size[::-1])
        picture = Image.fromarray(grey.astype(np.uint8)).convert("RGB")
        return embed(picture)[0].mean(dim=-1).double().numpy()

    across, down = ((np.arange(side) + 0.5) / side for side in size)
    dark = brightness(0)
    light, half, x, y = (brightness(share) - dark for share in (1, 0.5, across, down[:, None]))
    if not light.any():
        raise Unplaced("its language model does not get the picture as tokens in its prompt")
    cover = light / light[np.abs(light).argmax()]
    keys = np.flatnonzero(cover > _SLIVER)
    half, x, y = (own[keys] / light[keys] for own in (half, x, y))
    # A new view begins with a token that lies neither further right nor further down.
    starts = np.flatnonzero((np.diff(x) < _SAME) & (np.diff(y) < _SAME)) + 1
    finest = max(reversed(np.split(np.arange(len(keys)), starts)), key=len)
    rows, columns = _ranks(y[finest]), _ranks(x[finest])
    grid = np.full((rows.max() + 1, columns.max() + 1), -1)
    grid[rows, columns] = finest
    if (
        len(starts) > 1
        or grid.size != len(finest)
        or grid.min() < 0
        or abs(half - 0.5).max() > 0.02
    ):
        raise Unplaced("its tokens for a picture do not lie in rows and columns")
    cover = cover[keys][grid]
    rows, columns = _spans(y[grid].mean(1), cover.max(1)), _spans(x[grid].mean(0), cover.max(0))
    return Layout(torch.from_numpy(keys[grid]), Placement(rows, columns)), bool(len(starts))


def _ranks(centres: np.ndarray) -> np.ndarray:
    """The number of each token's row, or of its column."""
    ordered = np.sort(centres)
    return np.searchsorted(ordered[:-1][np.diff(ordered) > _SAME], centres)


def _spans(centres: np.ndarray, cover: np.ndarray) -> Spans:
    """Along one axis, from the centres of the cells' parts in the picture, and their shares."""
    steps = np.diff(centres) / ((cover[1:] + cover[:-1]) / 2)
    cell = np.median(steps) if len(steps) else 2 * min(centres[0], 1 - centres[0])
    found = centres[:, None] + np.outer(cover * cell, [-0.5, 0.5])
    slack = max(_SLIVER * cell, 2 * _SAME)
    if np.abs(found - spans(len(found))).max() < slack:
        return spans(len(found))
    # Each end, beside the start of the next cell. They meet, unless no token covers a strip.
    pairs = np.concatenate([[0], found.ravel(), [1]]).reshape(-1, 2)
    meeting = np.concatenate([[0], pairs[1:-1].mean(axis=1), [1]])
    meet = pairs[:, 1] - pairs[:, 0] < slack
    pairs[meet] = meeting[meet, None]
    return pairs.ravel()[1:-1].reshape(-1, 2)
