"""Misalignments in the outputs of models, which are found by comparing them with the gaze.

The output of a network that is run here has none, so it is used to check the gaze instead.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache

import numpy as np
import pandas as pd

from gaze_platform.metrics.intervals import MIN_IMAGES
from gaze_platform.metrics.lattice import SIDE, map_cells, weight_cells
from gaze_platform.metrics.region_index import grid_of
from gaze_platform.models.base import Prediction
from gaze_platform.models.map_geometry import to_image_frame
from gaze_platform.quality.alignment import kinds
from gaze_platform.quality.alignment.evidence import (
    Fits,
    Gaze,
    fit,
    fits_by_offset,
    likely_offset,
    own_part,
    standard_scores,
)
from gaze_platform.quality.alignment.findings import (
    GAZE,
    REGIONS,
    Finding,
    aligned,
    is_meant,
    misaligned,
)
from gaze_platform.recordings.files import natural_order
from gaze_platform.settings.stimuli import Grid
from gaze_platform.stimuli.regions import Regions

#: A model is checked on a sample of this size. More would take longer and show no more.
_ENOUGH_IMAGES, _ENOUGH_QUESTIONS = 40, 120
#: This is not a misalignment. Even equal weights on boxes fit the gaze, so their fit is
#: subtracted from that of a model's weights.
_EQUAL = kinds.Misalignment("equal", "", "")
#: By misalignment, a layer for each question. None is the given reading.
_Layers = dict[kinds.Misalignment | None, list[np.ndarray]]


def sample(questions: pd.DataFrame) -> pd.DataFrame:
    """The sample on which a model is checked: the first few questions of the first images.

    It is empty if there are too few images.
    """
    on_image = questions.groupby("image_id").indices
    images = sorted(on_image, key=natural_order)[:_ENOUGH_IMAGES]
    if len(images) < MIN_IMAGES:
        return questions[:0]
    ids, most = questions.question_id.tolist(), _ENOUGH_QUESTIONS // len(images)
    rows = (sorted(on_image[key], key=lambda row: natural_order(ids[row])) for key in images)
    return questions.iloc[[row for own in rows for row in own[:most]]]


def check_models(
    gaze: Gaze,
    regions: Mapping[str, Regions],
    predictions: Iterable[tuple[str, Iterable[Prediction]]],
    networks: Collection[str],
    ruled_out: Collection[str],
    as_given: Collection[str],
    meant: Collection[str] = (),
) -> list[Finding]:
    """The findings on each model, and on gaze or boxes that the models show to be misaligned.

    ``networks`` names the models that were run here, and so have none. ``ruled_out`` names the
    kinds that the gaze is known not to have, and ``meant`` those that it has on purpose.
    """
    question, ids = pd.factorize(gaze.trials.question_id)
    image_of = dict(zip(gaze.trials.question_id, gaze.trials.image_id, strict=True))
    viewers = np.bincount(question).astype(np.float32)[:, None]
    looked = cache(lambda move: gaze.cells(move, question) / viewers)
    moves = [*kinds.IN_PICTURE, *(s for s in kinds.TURNED_ON_SCREEN if s.name not in ruled_out)]
    read = {name: _Readings(own, image_of, regions, name in networks) for name, own in predictions}
    for own in (own for own in read.values() if own.questions):
        gazed = looked(None)[ids.get_indexer(own.questions)]
        moves += likely_offset(
            fits_by_offset(gazed, own_part(own.scores[None])) / len(gazed), gaze.points
        )
    moves = [kind for kind in moves if kind.name not in meant]
    scales = kinds.enlarged_pictures(regions.values())

    def fits_of(
        own: _Readings, tried: Iterable[kinds.Misalignment], shuffled: bool = True
    ) -> np.ndarray:
        at, columns = ids.get_indexer(own.questions), []
        for kind in (None, *tried):
            scores = own.scores[kind if kind in own.scores else None]
            gazed = looked(kind and kind.move)[at]
            columns.append(fit(gazed, own_part(scores) if shuffled else scores))
        return np.column_stack(columns)

    suspects = {}
    said: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {GAZE: [], REGIONS: []}
    for name, own in read.items():
        on_boxes = (
            _EQUAL in own.scores
        )  # such weights cannot be flipped, so they too are references
        said[GAZE] += [(fits_of(own, moves), own.images)] if name in networks or on_boxes else []
        said[REGIONS] += [(fits_of(own, scales), own.images)] if on_boxes else []
        if name in networks:
            continue
        tried = [kind for kind in own.scores if kind and kind not in (_EQUAL, kinds.MARGIN)]
        tried += [] if on_boxes else moves
        floor = fits_of(own, [_EQUAL])[:, 1:] if on_boxes else 0
        suspects[name] = Fits(fits_of(own, tried) - floor, own.images, tried)
        if kinds.MARGIN in own.scores:  # it is in one place on all maps, which shuffling would hide
            cropped = Fits(fits_of(own, [kinds.MARGIN], False), own.images, [kinds.MARGIN])
            suspects[name] = cropped if cropped.better() else suspects[name]
    references = {}
    for about, tried in ((GAZE, moves), (REGIONS, scales)):
        if said[about]:
            rows, images = map(np.concatenate, zip(*said[about], strict=True))
            references[about] = Fits(rows, images, tried)
    return list(_findings(suspects, references, ruled_out, as_given))


def _findings(
    suspects: Mapping[str, Fits],
    references: Mapping[str, Fits],
    ruled_out: Collection[str],
    as_given: Collection[str],
) -> Iterator[Finding]:
    meant = set()
    for about, fits in references.items():
        if (better := fits.better()) and better.kind.name not in ruled_out:
            reference = "the models' attention" if about == GAZE else "the gaze"
            yield misaligned(about, about, better, reference, as_given, "", "No model is scored.")
            if not is_meant(about, as_given):
                return
            meant.add(better.kind.name)
    for name, fits in suspects.items():
        if (better := fits.better()) and better.kind.name not in meant:
            kind = better.kind
            vouched = kind.name in ruled_out or (
                GAZE in references and references[GAZE].rules_out(kind)
            )
            either = "Either the gaze or this model is at fault. " if kind.move else ""
            yield misaligned("model", name, better, "the gaze", as_given, "" if vouched else either)
        elif fits:
            yield aligned("model", name)


class _Readings:
    """The standard scores of a model's layers, as given and under each misalignment.

    Those of geometry are not here, because they are tried by moving the gaze. With ``plain``, none
    is tried.
    """

    def __init__(
        self,
        predictions: Iterable[Prediction],
        image_of: Mapping[str, str],
        regions: Mapping[str, Regions],
        plain: bool,
    ) -> None:
        self.questions: list[str] = []
        found, weights, grids = [], [], cache(lambda image: grid_of(regions[image]))
        for given in predictions:
            image = regions[image_of[given.question_id]]
            if given.map is not None:
                found.append(_of_map(given.map, image, plain))
            elif given.weights is not None:
                weights.append(_fitted(given.weights, image))
                found.append(_of_weights(weights[-1], image, grids(image_of[given.question_id])))
            else:
                continue
            self.questions.append(given.question_id)
        images = [image_of[key] for key in self.questions]
        shown, self.images = [regions[key] for key in images], np.array(images, str)
        by_region = len(weights) == len(found)
        tried = dict.fromkeys([None, *(kind for own in found for kind in own if not plain)])
        layers: _Layers = {s: [own.get(s, own[None]) for own in found] for s in tried}
        if by_region and not all(map(grids, images)):
            layers[_EQUAL] = [weight_cells(np.ones(len(image)), image) for image in shown]
        if any(own[0] for own in weights):
            layers.pop(kinds.FROM_ONE, None)
        for kind, source in _neighbours(self.questions, images) if not plain else ():
            layers[kind] = [
                weight_cells(_fitted(weights[at], image), image) if by_region else found[at][None]
                for at, image in zip(source, shown, strict=True)
            ]
        self.scores = {kind: standard_scores(np.array(own)) for kind, own in layers.items()}


def _neighbours(
    questions: list[str], images: list[str]
) -> Iterator[tuple[kinds.Misalignment, list[int]]]:
    """For each shift of the ids, the row whose output each question should have had."""
    for ids, shifts in ((questions, kinds.OTHER_QUESTION), (images, kinds.OTHER_IMAGE)):
        order = sorted(set(ids), key=natural_order)
        for step, kind in shifts.items() if order else ():
            source = {key: order[(at - step) % len(order)] for at, key in enumerate(order)}
            yield kind, [ids.index(source[key]) for key in ids]


def _fitted(weights: np.ndarray, image: Regions) -> np.ndarray:
    """One weight for each of the image's regions, at most 1."""
    own = np.pad(np.asarray(weights, float), (0, len(image)))[: len(image)]
    return own / (own.max() or 1)


def _of_weights(
    weights: np.ndarray, image: Regions, grid: Grid | None
) -> dict[kinds.Misalignment | None, np.ndarray]:
    readings = {None: weights, kinds.INVERTED: 1 - weights, kinds.FROM_ONE: np.roll(weights, -1)}
    if grid:
        readings[kinds.BY_COLUMN] = weights.reshape(grid).T.ravel()
    return {kind: weight_cells(own, image) for kind, own in readings.items()}


def _of_map(
    cells: np.ndarray, image: Regions, plain: bool
) -> dict[kinds.Misalignment | None, np.ndarray]:
    layer = map_cells(cells)
    found = {None: layer, kinds.INVERTED: layer.max() - layer}
    if plain:
        return found
    if (inner := _within_margins(cells)) is not None:
        found[kinds.MARGIN] = map_cells(inner)
    if cells.shape[0] == cells.shape[1] and abs(np.log(image.width / image.height)) > 0.1:
        for frame, kind in kinds.FRAMES.items():
            framed = to_image_frame(layer.reshape(SIDE, SIDE), frame, image.width, image.height)
            found[kind] = map_cells(framed)
    return found


def _within_margins(cells: np.ndarray) -> np.ndarray | None:
    """If the map looks like a saved figure with white margins, the plot inside them; else None."""
    corners = cells[[0, 0, -1, -1], [0, -1, 0, -1]]
    if np.ptp(corners.astype(float)) or corners[0] < cells.max() or corners[0] == cells.min():
        return None
    counts = [(cells < corners[0]).sum(axis=axis) for axis in (1, 0)]
    rows, columns = (np.flatnonzero(count > count.max() / 2) for count in counts)
    return cells[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
