"""The other reasonable choices, and what each makes of a session's gaze and a model's attention."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from gaze_platform.gaze.filtering import filter_session
from gaze_platform.gaze.quantize import quantize
from gaze_platform.io.limits import MAX_REGIONS
from gaze_platform.metrics.blind import Sparse, cell_times
from gaze_platform.metrics.inputs import ScoringInputs
from gaze_platform.metrics.layout import Layout
from gaze_platform.models.attention import LATTICE, MapReader, on_lattice
from gaze_platform.progress import Track
from gaze_platform.recordings.sessions import Session
from gaze_platform.settings.method import Method, Quantize, Screen
from gaze_platform.settings.stimuli import Grid
from gaze_platform.stimuli.regions import Regions, grid_cells


class Variant(NamedTuple):
    """One choice, and what it is changed to."""

    choice: str
    value: str


_GRID = Grid(8, 6)
_DWELLS_MS = (0, 60, 100, 200)
_FILTERS = get_args(Method.model_fields["filter"].annotation)
STUDY = Variant("study", "")
GRID = Variant("regions", f"grid:{_GRID.columns}x{_GRID.rows}")
SHARPER, FLATTER = Variant("maps", "sharper"), Variant("maps", "flatter")
NOT_WRONG = Variant("trials", "not-wrong")


def variants(method: Method) -> dict[Variant, Method]:
    """The study and each variant of it, with its method."""
    options = {"quantize": get_args(Quantize), "min_dwell_ms": _DWELLS_MS, "filter": _FILTERS}
    changed = {
        Variant(choice, str(value)): method.model_copy(update={choice: value})
        for choice, values in options.items()
        for value in values
        if value != getattr(method, choice)
    }
    return {STUDY: method} | changed | dict.fromkeys((GRID, SHARPER, FLATTER, NOT_WRONG), method)


def _other_rule(method: Method) -> Quantize:
    return "all" if method.quantize == "smallest" else "smallest"


@lru_cache(maxsize=1024)
def _grid(width: float, height: float) -> Regions:
    return grid_cells(width, height, _GRID)


def grid_layout(inputs: ScoringInputs) -> Layout:
    """The study's questions, with the grid's cells as their regions."""
    cells = {key: _grid(found.width, found.height) for key, found in inputs.regions.items()}
    return Layout(inputs.questions, cells)


@dataclass(frozen=True)
class Tally:
    """All that the verdict needs of one session under one variant. It is far smaller than gaze."""

    kept_ms: NDArray[np.float64]
    #: A row per trial: its milliseconds on each region, and its ``cell_times``.
    dwell_ms: Sparse
    cells: Sparse


#: A session's tally under the variants that change it; None for one that it lacks the screen for.
Tallies = dict[Variant, Tally | None]


def tallies(
    session: Session, shown: Sequence[Regions | None], method: Method, screen: Screen | None
) -> Tallies:
    """Filter and quantize a session under each variant. ``shown`` has each trial's regions."""
    filtered = filter_session(session, method, screen)
    kept, kept_ms = filtered.kept, filtered.trials.kept_ms.to_numpy()
    cells, other = cell_times(kept, len(shown)), _other_rule(method)
    grids = [regions and _grid(regions.width, regions.height) for regions in shown]
    found: Tallies = {
        STUDY: Tally(kept_ms, _dwell(kept, shown, method.quantize), cells),
        Variant("quantize", other): Tally(kept_ms, _dwell(kept, shown, other), cells),
        GRID: Tally(kept_ms, _dwell(kept, grids, method.quantize), cells),
    }
    for variant, changed in variants(method).items():
        if variant.choice != "filter" or session.of_fixations:
            continue
        found[variant] = None
        if changed.fixation_filter is None or session.info.screen or screen:
            again = filter_session(session, changed, screen)
            found[variant] = Tally(
                again.trials.kept_ms.to_numpy(),
                _dwell(again.kept, shown, method.quantize),
                cell_times(again.kept, len(shown)),
            )
    return found


def _dwell(kept: pd.DataFrame, shown: Sequence[Regions | None], rule: Quantize) -> Sparse:
    patches = quantize(kept, shown, rule)
    places = patches.trial.to_numpy(np.int32) - 1, patches.region.to_numpy(np.int32)
    dwell = sparse.csr_array((patches.dwell_ms.to_numpy(), places), shape=(len(shown), MAX_REGIONS))
    return dwell.copy()  # which lets go of the room that the patches took


def model_variants(
    inputs: ScoringInputs, grid: Layout, track: Track
) -> dict[Variant, dict[str, NDArray[np.float64]]]:
    """Each model's weights per slot, under the variants that change any.

    A map is read again: by the other rule, over the grid, squared, and as its square root. Weights
    per region change only for the grid, where each is spread evenly over its box.
    """
    layout, rule, other = inputs.layout, inputs.method.quantize, _other_rule(inputs.method)
    requantized = Variant("quantize", other)
    found = {GRID: _spread_over_grid(inputs)}
    image = -1
    for question, maps in inputs.maps(track, "Reading maps under other choices"):
        if image < 0:
            for variant in (requantized, SHARPER, FLATTER):
                found[variant] = {name: w.copy() for name, w in inputs.weights.items()}
        if image != layout.image[question]:
            image = layout.image[question]
            by_rule, by_other = (MapReader(layout.regions[image], r) for r in (rule, other))
            by_grid = MapReader(grid.regions[image], "all")
        for name, cells in maps.items():
            if cells.size > LATTICE**2:
                cells = on_lattice(cells)
            cells = cells / (float(cells.max()) or 1)
            for variant, weights in (
                (requantized, by_other.weights(cells)),
                (GRID, by_grid.weights(cells)),
                (SHARPER, by_rule.weights(cells * cells)),
                (FLATTER, by_rule.weights(np.sqrt(cells))),
            ):
                slots = (grid if variant == GRID else layout).slots_of(question)
                found[variant][name][slots] = weights
    return found


def _spread_over_grid(inputs: ScoringInputs) -> dict[str, NDArray[np.float64]]:
    layout = inputs.layout
    shares = [_shares_of_cells(regions) for regions in layout.regions]
    spread = {}
    for name, weights in inputs.weights.items():
        cells = []
        for question, image in enumerate(layout.image):
            across, down = shares[image]
            cells.append((down.T * weights[layout.slots_of(question)]) @ across)
        spread[name] = np.ravel(cells)
    return spread


def _shares_of_cells(regions: Regions) -> list[NDArray[np.float64]]:
    """The share of each box, as far as it is on the image, in each column and in each row."""
    shares = []
    for axis, (size, count) in enumerate(zip((regions.width, regions.height), _GRID, strict=True)):
        low, high = np.clip(regions.boxes[:, axis::2] * count / size, 0, count).T[:, :, None]
        before = np.clip((np.arange(count + 1) - low) / np.maximum(high - low, 1e-12), 0, 1)
        shares.append(np.diff(before))
    return shares
