"""From any model's prediction to weights over an image's regions that sum to 1."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.errors import GazeError
from gaze_platform.models.base import Prediction
from gaze_platform.schemas.dataframes import numbered
from gaze_platform.settings.method import Quantize
from gaze_platform.stimuli.regions import Regions

#: Every map is sampled at the centres of 256 × 256 equal cells over its image: the lattice.
LATTICE = 256
#: Where the lattice's points lie along one axis, from 0 to 1.
CENTRES = (np.arange(LATTICE) + 0.5) / LATTICE


def on_lattice(cells: np.ndarray) -> np.ndarray:
    """The map's value at each centre of a 256 × 256 lattice over the image."""
    rows, columns = ((CENTRES * count).astype(int) for count in cells.shape)
    # Whole rows are quick to copy and columns are not, so columns are picked from the fewer rows.
    if len(cells) < LATTICE:
        return cells.take(columns, 1).take(rows, 0)
    cells = cells.take(rows, 0)
    return cells if cells.shape[1] == LATTICE else cells.take(columns, 1)


def lattice_spans(regions: Regions) -> NDArray[np.intp]:
    """Each box as the lattice's rows and columns that it holds: top, bottom, left, right."""
    rows = np.searchsorted(np.round(CENTRES * regions.height, 6), regions.boxes[:, 1::2])
    columns = np.searchsorted(np.round(CENTRES * regions.width, 6), regions.boxes[:, ::2])
    return np.hstack([rows, columns])


def smallest_owners(regions: Regions) -> NDArray[np.int16]:
    """For each lattice point, the smallest box that holds it; the number of boxes if none does."""
    owner = np.full((LATTICE, LATTICE), len(regions), np.int16)
    spans = lattice_spans(regions).tolist()
    for region in np.argsort(regions.areas, kind="stable")[::-1].tolist():
        top, bottom, left, right = spans[region]
        owner[top:bottom, left:right] = region
    return owner


class MapReader:
    """Reads one image's maps as gaze is read: each lattice point goes to the boxes that hold it."""

    def __init__(self, regions: Regions, rule: Quantize) -> None:
        self._count = len(regions)
        self._spans = [] if rule == "smallest" else lattice_spans(regions).tolist()
        self._owner = smallest_owners(regions).astype(np.intp) if rule == "smallest" else None

    def weights(self, cells: np.ndarray) -> NDArray[np.float64]:
        """The sum of the map over each region's lattice points, not scaled."""
        points = cells if cells.shape == (LATTICE, LATTICE) else on_lattice(cells)
        values = np.ascontiguousarray(points, dtype=float)
        if self._owner is None:
            boxes = (values[top:bottom, left:right] for top, bottom, left, right in self._spans)
            return np.array([box.sum() for box in boxes])
        sums = np.bincount(self._owner.ravel(), values.ravel(), self._count + 1)
        return sums[:-1].astype(float, copy=False)


def check_shapes(shapes: Iterable[tuple[tuple[int, ...], Regions]]) -> None:
    """Refuse maps that are transposed: those with the shape of their image on its side.

    If the maps differ in shape, one such map is enough. If all have one shape, a few images may
    happen to be that shape on its side, so more than half of the oblong images must be.
    """
    sizes = np.array([(*shape, image.height, image.width) for shape, image in shapes])
    rows, columns, height, width = sizes.reshape(-1, 4).T
    # As logarithms, ratios of width to height only change their sign when turned.
    of_map, of_image = np.log(columns / rows), np.log(width / height)
    oblong = (np.abs(of_image) > 0.1) | ((rows == width) & (columns == height) & (rows != columns))
    rounding = np.maximum(0.05, 1 / np.maximum(rows, columns))
    turned = oblong & (of_map * of_image < 0) & (np.abs(of_map + of_image) < rounding)
    one_shape = len(set(zip(rows, columns, strict=True))) == 1
    if turned.sum() > (oblong.sum() / 2 if one_shape else 0):
        at = turned.argmax()
        raise GazeError(
            f"The maps are transposed: {turned.sum():,} of {len(turned):,} have the shape of their "
            f"images on their side, such as {rows[at]:g} rows and {columns[at]:g} columns for an "
            f"image {height[at]:g} high and {width[at]:g} wide. Index maps [y, x]. If the model "
            "really saw its images stretched to that shape, resize its maps to a square."
        )


def check_values(values: np.ndarray, place: str) -> None:
    """Refuse what cannot be attention."""
    least, most = values.min(initial=0), values.max(initial=0)  # NaN if any value is NaN
    if not (np.isfinite(least) and np.isfinite(most)):
        raise GazeError(f"{place} has a weight that is NaN or infinite. Give finite weights.")
    if least < 0:
        raise GazeError(
            f"{place} has a negative weight. Give attention after the softmax, not logits."
        )


def region_weights(
    prediction: Prediction, regions: Regions, rule: Quantize
) -> NDArray[np.float64] | None:
    """One weight per region, summing to 1; None where the model gives no attention.

    Attention that gives no region any weight stays all zeros. It is scored, as a miss.
    """
    place = f"question {prediction.question_id}"
    if prediction.map is not None:
        check_values(prediction.map, place)
        weights = MapReader(regions, rule).weights(prediction.map)
    elif prediction.weights is not None:
        check_values(prediction.weights, place)
        given, count = prediction.weights, len(regions)
        if given[count:].any():
            raise GazeError(
                f"{place} has weight on region {np.flatnonzero(given)[-1]}, but its image has only "
                f"regions 0 to {count - 1}. Number regions from 0, mask the padding, and use the "
                "regions that the model saw."
            )
        weights = np.zeros(count)
        weights[: len(given)] = given[:count]
    else:
        return None
    if not weights.any():
        return weights
    weights = weights / weights.max()  # so that huge weights cannot overflow their sum
    return weights / weights.sum()


def weight_table(found: Mapping[str, NDArray[np.float64] | None]) -> pd.DataFrame:
    """``question_id``, ``region`` and ``weight``, from each question's ``region_weights``."""
    weights = {key: values for key, values in sorted(found.items()) if values is not None}
    rows = numbered("question_id", {key: len(values) for key, values in weights.items()})
    return pd.DataFrame({**rows, "weight": np.concatenate([np.empty(0), *weights.values()])})
