"""What the other reasonable choices make of one model's attention."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from gaze_platform.metrics.layout import Layout
from gaze_platform.metrics.variants import FLATTER, GRIDS, SHARPER, STUDY, Variant, other_rule
from gaze_platform.models.attention import CENTRES, MapReader, on_lattice
from gaze_platform.settings.method import Quantize
from gaze_platform.settings.stimuli import Grid

#: A model's weights per slot in the study, and under each variant that changes them.
VariantWeights = dict[Variant, NDArray[np.float64]]


def variant_weights(
    layout: Layout,
    weights: NDArray[np.float64],
    maps: Iterable[tuple[int, np.ndarray]],
    rule: Quantize,
) -> VariantWeights:
    """From its ``weights`` per slot, and its ``maps`` by question with an image's together.

    A map is read again: by the other rule, over each grid, squared, and as its square root. Weights
    per region change only for a grid, where each is spread evenly over its box.
    """
    on_grids = {variant: spread_over(grid, layout, weights) for variant, grid in GRIDS.items()}
    found, requantized, image = {STUDY: weights}, Variant("quantize", other_rule(rule)), -1
    for question, cells in maps:
        if image < 0:
            found |= {variant: weights.copy() for variant in (requantized, SHARPER, FLATTER)}
        if image != layout.image[question]:
            image = layout.image[question]
            by_rule, by_other = (
                MapReader(layout.regions[image], r) for r in (rule, other_rule(rule))
            )
        points, slots = on_lattice(cells).astype(float), layout.slots_of(question)
        points /= points.max() or 1
        found[requantized][slots] = by_other.weights(points)
        found[SHARPER][slots] = by_rule.weights(points * points)
        found[FLATTER][slots] = by_rule.weights(np.sqrt(points))
        for variant, grid in GRIDS.items():
            columns, rows = (CENTRES.searchsorted(np.arange(count) / count) for count in grid)
            sums = np.add.reduceat(np.add.reduceat(points, columns, axis=1), rows)
            on_grids[variant][question] = sums.ravel()
    return found | {variant: cells.ravel() for variant, cells in on_grids.items()}


def spread_over(grid: Grid, layout: Layout, weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Per question and cell of the grid, the weights, each spread evenly over its box."""
    boxes = np.concatenate([np.empty((0, 4)), *(regions.boxes for regions in layout.regions)])
    sizes = np.array([(regions.width, regions.height) for regions in layout.regions])
    sizes = sizes.reshape(-1, 2).repeat(np.diff(layout.first_box), axis=0)
    across, down = (
        _shares_of_cells(boxes[:, axis::2] * count / sizes[:, axis, None], count)
        for axis, count in enumerate(grid)
    )
    cells = np.empty((len(layout), grid.rows * grid.columns))
    for question, image in enumerate(layout.image):
        own, slots = slice(*layout.first_box[image : image + 2]), layout.slots_of(question)
        cells[question] = ((down[own].T * weights[slots]) @ across[own]).ravel()
    return cells


def _shares_of_cells(edges: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """Along one axis: the share of each box, as far as it is on the image, in each of the cells."""
    low, high = np.clip(edges, 0, count).T[:, :, None]
    return np.diff(np.clip((np.arange(count + 1) - low) / np.maximum(high - low, 1e-12), 0, 1))
