"""One model's bits under the other reasonable choices of gaze and of regions."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from gaze_platform.metrics.bits.groups import WHOLE, mean_of
from gaze_platform.metrics.bits.layers import Layer, spreader
from gaze_platform.metrics.bits.rungs import Baselines, Fits, TrialBits, model_bits
from gaze_platform.metrics.bits.tables import Explained, Row, figures
from gaze_platform.metrics.bits.views import Views
from gaze_platform.metrics.layout import Layout
from gaze_platform.metrics.variant_weights import spread_over
from gaze_platform.metrics.variants import GRIDS, STUDY, Variant
from gaze_platform.settings.stimuli import Grid
from gaze_platform.stimuli.regions import grid_cells


def under_other_gaze(
    own: Explained,
    gaze: Iterable[tuple[Variant, Views]],
    layers: Mapping[str, Layer],
    baselines: Baselines,
    starts: Fits,
) -> Iterator[Row]:
    """The rows of the study, and of each variant of its ``gaze``. Each is fitted anew."""
    for variant, views in gaze:
        wanted = own.deciding, "other-questions"
        same = variant == STUDY
        bits = own.bits if same else model_bits(views, layers, baselines, wanted, starts)
        yield from _rows(variant, own, views, bits)


def under_other_regions(
    own: Explained, views: Views, layout: Layout, weights: NDArray[np.float64], starts: Fits
) -> Iterator[Row]:
    """The rows of a model that gives ``weights`` per slot, if only a grid's cells told where.

    The boxes are blurred by the same grid, so that knowing them still earns nothing.
    """
    for variant, grid in GRIDS.items():
        if layout.grid and not np.remainder(grid, layout.grid).any():
            continue  # it only divides the study's own cells
        boxes = {}
        if own.deciding == "regions":
            ones = _on_grid(grid, layout, np.ones(len(weights)))
            boxes = dict(zip(layout.questions.image_id, ones.values(), strict=True))
        wanted = own.deciding, "other-questions"
        layers = _on_grid(grid, layout, weights)
        bits = model_bits(views, layers, {"regions": boxes}, wanted, starts)
        yield from _rows(variant, own, views, bits)


def _on_grid(grid: Grid, layout: Layout, weights: NDArray[np.float64]) -> dict[str, Layer]:
    as_layer, spread = spreader(grid_cells(1, 1, grid)), spread_over(grid, layout, weights)
    on_cells = zip(layout.ids, spread, strict=True)
    return {key: as_layer(own) for key, own in on_cells if not np.isnan(own).any()}


def _rows(variant: Variant, own: Explained, views: Views, bits: TrialBits) -> Iterator[Row]:
    names = variant._asdict() | {"model": own.name}
    if not bits:
        yield names | {"reason": "fewer than five images are left"}
    for rung in (own.deciding, "other-questions"):
        if rung in bits and (found := mean_of(views, WHOLE.bits(bits[rung]))):
            yield names | figures(found) | {"beyond": rung, "deciding": rung == own.deciding}
