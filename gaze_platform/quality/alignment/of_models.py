"""Slips in the outputs of models, which are found by comparing them with the gaze.

The output of a network that is run here has no slip, so it is used to check the gaze instead.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache

import numpy as np
import pandas as pd

from gaze_platform.metrics.bits.layers import map_layer, weights_layer
from gaze_platform.metrics.bits.views import SIDE
from gaze_platform.metrics.intervals import MIN_IMAGES
from gaze_platform.metrics.layout import grid_of
from gaze_platform.models.base import Prediction
from gaze_platform.models.map_geometry import to_image_frame
from gaze_platform.quality.alignment import slips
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

#: A model is judged on a sample of this size. More would take longer and show no more.
_ENOUGH_IMAGES, _ENOUGH_QUESTIONS = 40, 120
#: This is not a slip. Even equal weights on boxes fit the gaze, so the fit of equal weights is
#: subtracted from that of a model's weights.
_EQUAL = slips.Slip("equal", "", "")
#: By slip, a layer for each question. None is the given reading.
_Layers = dict[slips.Slip | None, list[np.ndarray]]


def sample(questions: pd.DataFrame) -> pd.DataFrame:
    """The sample on which a model is judged: the first few questions of the first images.

    It is empty if there are too few images.
    """
    on_image = questions.groupby("image_id").indices
    images = sorted(on_image, key=natural_order)[:_ENOUGH_IMAGES]
    if len(images) < MIN_IMAGES:
        return questions[:0]
    ids, most = questions.question_id.tolist(), _ENOUGH_QUESTIONS // len(images)
    rows = (sorted(on_image[key], key=lambda row: natural_order(ids[row])) for key in images)
    return questions.iloc[[row for own in rows for row in own[:most]]]


def judge_models(
    gaze: Gaze,
    regions: Mapping[str, Regions],
    predictions: Iterable[tuple[str, Iterable[Prediction]]],
    networks: Collection[str],
    ruled_out: Collection[str],
    as_given: Collection[str],
    meant: Collection[str] = (),
) -> list[Finding]:
    """The findings on each model, and on gaze or boxes that the models show to have slipped.

    ``networks`` names the models that were run here, and so have no slip. ``ruled_out`` names the
    slips that the gaze is known not to have, and ``meant`` those that it has on purpose.
    """
    question, ids = pd.factorize(gaze.trials.question_id)
    image_of = dict(zip(gaze.trials.question_id, gaze.trials.image_id, strict=True))
    viewers = np.bincount(question).astype(np.float32)[:, None]
    looked = cache(lambda move: gaze.cells(move, question) / viewers)
    moves = [*slips.IN_PICTURE, *(s for s in slips.TURNED_ON_SCREEN if s.name not in ruled_out)]
    read = {name: _Readings(own, image_of, regions, name in networks) for name, own in predictions}
    for own in (own for own in read.values() if own.questions):
        gazed = looked(None)[ids.get_indexer(own.questions)]
        moves += likely_offset(
            fits_by_offset(gazed, own_part(own.scores[None])) / len(gazed), gaze.points
        )
    moves = [slip for slip in moves if slip.name not in meant]
    scales = slips.enlarged_pictures(regions.values())

    def fits_of(own: _Readings, tried: Iterable[slips.Slip], shuffled: bool = True) -> np.ndarray:
        at, columns = ids.get_indexer(own.questions), []
        for slip in (None, *tried):
            scores = own.scores[slip if slip in own.scores else None]
            gazed = looked(slip and slip.move)[at]
            columns.append(fit(gazed, own_part(scores) if shuffled else scores))
        return np.column_stack(columns)

    suspects = {}
    said: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {GAZE: [], REGIONS: []}
    for name, own in read.items():
        on_boxes = _EQUAL in own.scores  # such weights cannot be flipped, so they too are witnesses
        said[GAZE] += [(fits_of(own, moves), own.images)] if name in networks or on_boxes else []
        said[REGIONS] += [(fits_of(own, scales), own.images)] if on_boxes else []
        if name in networks:
            continue
        tried = [slip for slip in own.scores if slip and slip not in (_EQUAL, slips.MARGIN)]
        tried += [] if on_boxes else moves
        floor = fits_of(own, [_EQUAL])[:, 1:] if on_boxes else 0
        suspects[name] = Fits(fits_of(own, tried) - floor, own.images, tried)
        if slips.MARGIN in own.scores:  # it is in one place on all maps, which shuffling would hide
            cropped = Fits(fits_of(own, [slips.MARGIN], False), own.images, [slips.MARGIN])
            suspects[name] = cropped if cropped.better() else suspects[name]
    witnesses = {}
    for about, tried in ((GAZE, moves), (REGIONS, scales)):
        if said[about]:
            rows, images = map(np.concatenate, zip(*said[about], strict=True))
            witnesses[about] = Fits(rows, images, tried)
    return list(_findings(suspects, witnesses, ruled_out, as_given))


def _findings(
    suspects: Mapping[str, Fits],
    witnesses: Mapping[str, Fits],
    ruled_out: Collection[str],
    as_given: Collection[str],
) -> Iterator[Finding]:
    meant = set()
    for about, fits in witnesses.items():
        if (better := fits.better()) and better.slip.name not in ruled_out:
            witness = "the models' attention" if about == GAZE else "the gaze"
            yield misaligned(about, about, better, witness, as_given, "", "No model is scored.")
            if not is_meant(about, as_given):
                return
            meant.add(better.slip.name)
    for name, fits in suspects.items():
        if (better := fits.better()) and better.slip.name not in meant:
            slip = better.slip
            vouched = slip.name in ruled_out or (
                GAZE in witnesses and witnesses[GAZE].rules_out(slip)
            )
            either = "Either the gaze or this model is at fault. " if slip.move else ""
            yield misaligned("model", name, better, "the gaze", as_given, "" if vouched else either)
        elif fits:
            yield aligned("model", name)


class _Readings:
    """The standard scores of a model's layers, as given and under each slip.

    Slips of geometry are not here, because they are tried by moving the gaze. With ``plain``, no
    slip is tried.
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
        tried = dict.fromkeys([None, *(slip for own in found for slip in own if not plain)])
        layers: _Layers = {s: [own.get(s, own[None]) for own in found] for s in tried}
        if by_region and not all(map(grids, images)):
            layers[_EQUAL] = [weights_layer(np.ones(len(image)), image) for image in shown]
        if any(own[0] for own in weights):
            layers.pop(slips.FROM_ONE, None)
        for slip, source in _neighbours(self.questions, images) if not plain else ():
            layers[slip] = [
                weights_layer(_fitted(weights[at], image), image) if by_region else found[at][None]
                for at, image in zip(source, shown, strict=True)
            ]
        self.scores = {slip: standard_scores(np.array(own)) for slip, own in layers.items()}


def _neighbours(questions: list[str], images: list[str]) -> Iterator[tuple[slips.Slip, list[int]]]:
    """For each shift of the ids, the row whose output each question should have had."""
    for ids, shifts in ((questions, slips.OTHER_QUESTION), (images, slips.OTHER_IMAGE)):
        order = sorted(set(ids), key=natural_order)
        for step, slip in shifts.items() if order else ():
            source = {key: order[(at - step) % len(order)] for at, key in enumerate(order)}
            yield slip, [ids.index(source[key]) for key in ids]


def _fitted(weights: np.ndarray, image: Regions) -> np.ndarray:
    """One weight for each of the image's regions, at most 1."""
    own = np.pad(np.asarray(weights, float), (0, len(image)))[: len(image)]
    return own / (own.max() or 1)


def _of_weights(
    weights: np.ndarray, image: Regions, grid: Grid | None
) -> dict[slips.Slip | None, np.ndarray]:
    readings = {None: weights, slips.INVERTED: 1 - weights, slips.FROM_ONE: np.roll(weights, -1)}
    if grid:
        readings[slips.BY_COLUMN] = weights.reshape(grid).T.ravel()
    return {slip: weights_layer(own, image) for slip, own in readings.items()}


def _of_map(cells: np.ndarray, image: Regions, plain: bool) -> dict[slips.Slip | None, np.ndarray]:
    layer = map_layer(cells)
    found = {None: layer, slips.INVERTED: layer.max() - layer}
    if plain:
        return found
    if (inner := _within_margins(cells)) is not None:
        found[slips.MARGIN] = map_layer(inner)
    if cells.shape[0] == cells.shape[1] and abs(np.log(image.width / image.height)) > 0.1:
        for frame, slip in slips.FRAMES.items():
            framed = to_image_frame(layer.reshape(SIDE, SIDE), frame, image.width, image.height)
            found[slip] = map_layer(framed)
    return found


def _within_margins(cells: np.ndarray) -> np.ndarray | None:
    """If the map looks like a saved figure with white margins, the plot inside them; else None."""
    corners = cells[[0, 0, -1, -1], [0, -1, 0, -1]]
    if np.ptp(corners.astype(float)) or corners[0] < cells.max() or corners[0] == cells.min():
        return None
    counts = [(cells < corners[0]).sum(axis=axis) for axis in (1, 0)]
    rows, columns = (np.flatnonzero(count > count.max() / 2) for count in counts)
    return cells[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
