"""One model's bits under the other reasonable choices of gaze and of regions."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gaze_platform.analyses.bits.comparisons import Baselines, TrialBits
from gaze_platform.analyses.bits.estimates import estimate
from gaze_platform.analyses.bits.groups import WHOLE
from gaze_platform.analyses.bits.tables import Row, figures
from gaze_platform.metrics import blind
from gaze_platform.metrics.lattice import SIDE, Cells, TrialMaps, spreader
from gaze_platform.metrics.region_index import RegionIndex
from gaze_platform.metrics.study_gaze import packed
from gaze_platform.metrics.variants import (
    GRIDS,
    NOT_WRONG,
    REFILTERED,
    CannotRun,
    Variant,
    VariantGaze,
    spread_over,
    variants,
)
from gaze_platform.settings.method import Method
from gaze_platform.settings.stimuli import Grid
from gaze_platform.stimuli.regions import grid_cells


def other_gaze(gaze: VariantGaze, method: Method) -> Iterator[tuple[object, ...]]:
    """The rows of ``VARIANT_MAPS``."""
    merging = sparse.csr_array(np.eye(SIDE).repeat(blind.CELLS // SIDE, axis=0))
    for variant in variants(method) if gaze.trials.used.any() else ():
        if (variant.choice in REFILTERED or variant == NOT_WRONG) and gaze.can_differ(variant):
            try:
                rows, _, cells = gaze.under(variant)
                times = cells @ sparse.kron(merging, merging, format="csr")
                shares = times.multiply(1 / np.maximum(times.sum(axis=1), 1)[:, None]).tocsr()
                yield *variant, "", rows, packed(shares)
            except CannotRun as reason:
                yield *variant, str(reason), np.empty(0, np.intp), b""


def other_regions(
    index: RegionIndex, weights: NDArray[np.float64]
) -> Iterator[tuple[Variant, Mapping[str, Cells], Baselines]]:
    """The maps of a model that gives ``weights`` per slot, if only a grid's cells told where.

    The boxes are blurred by the same grid, so that knowing them still earns nothing.
    """
    for variant, grid in GRIDS.items():
        if not index.grid or np.remainder(grid, index.grid).any():  # or it only divides the cells
            ones = _on_grid(grid, index, np.ones(len(weights))).values()
            boxes = dict(zip(index.questions.image_id, ones, strict=True))
            yield variant, _on_grid(grid, index, weights), {"regions": boxes}


def _on_grid(grid: Grid, index: RegionIndex, weights: NDArray[np.float64]) -> dict[str, Cells]:
    as_map, spread = spreader(grid_cells(1, 1, grid)), spread_over(grid, index, weights)
    on_cells = zip(index.ids, spread, strict=True)
    return {key: as_map(own) for key, own in on_cells if not np.isnan(own).any()}


def variant_rows(
    variant: Variant, deciding: str, trials: TrialMaps, bits: TrialBits
) -> Iterator[Row]:
    """One variant's rows of ``bits_sensitivity.csv``."""
    names = variant._asdict()
    if not bits:
        yield names | {"reason": "fewer than five images are left"}
    for beyond in (deciding, "other-questions"):
        if beyond in bits and (found := estimate(trials, WHOLE.bits(bits[beyond]))):
            yield names | figures(found) | {"beyond": beyond, "deciding": beyond == deciding}
