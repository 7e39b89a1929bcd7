"""Generated landscapes: what stands where, and the features that a detector might report."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

WIDTH, HEIGHT = 640, 480
HORIZON = 250
FLYING = ("balloon", "kite", "bird")
STANDING = ("house", "car", "tent", "flower")
KINDS = (*FLYING, *STANDING)
COLOURS = ("red", "yellow", "blue", "purple", "orange", "white")
FEATURE_WIDTH = 20

_SCENERY = ("sky", "meadow", "sun", "cloud", "tree")
_FEATURE_NOISE = 0.1
#: The share of objects whose kind the detector mistakes, and of those whose colour it does.
_MISTAKEN_KIND, _MISTAKEN_COLOUR = 0.06, 0.12
#: A fixed direction in feature space for each kind and each colour.
_DIRECTIONS = dict(
    zip(
        (*KINDS, *COLOURS, *_SCENERY),
        np.linalg.qr(np.random.default_rng(0).normal(size=(FEATURE_WIDTH, FEATURE_WIDTH)))[0],
        strict=False,
    )
)


class Thing(NamedTuple):
    """An object, or a piece of scenery, which has no colour. Each is one region."""

    kind: str
    colour: str
    box: tuple[int, int, int, int]


@dataclass(frozen=True)
class Scene:
    image_id: str
    things: tuple[Thing, ...]

    @property
    def objects(self) -> list[Thing]:
        """The things that questions ask about."""
        return [thing for thing in self.things if thing.colour]

    @property
    def boxes(self) -> NDArray[np.float32]:
        return np.array([thing.box for thing in self.things], dtype=np.float32)


def make_scene(image_id: str, rng: np.random.Generator) -> Scene:
    """Six objects of three or four kinds, in a landscape, in no particular order."""
    sky, ground = _places((75, 180), rng), _places((300, 405), rng)
    kinds = [str(rng.choice(FLYING)), str(rng.choice(STANDING))]
    kinds += rng.choice([k for k in KINDS if k not in kinds], rng.integers(1, 3), False).tolist()
    kinds += rng.choice(kinds[1:], 6 - len(kinds)).tolist()
    things = [
        Thing("sky", "", (0, 0, WIDTH, HORIZON)),
        Thing("meadow", "", (0, HORIZON - 30, WIDTH, HEIGHT)),
        Thing("sun", "", sky.pop(min(range(len(sky)), key=lambda place: sky[place][1]))),
        Thing("cloud", "", sky.pop()),
        Thing("tree", "", ground.pop()),
        Thing("tree", "", ground.pop()),
    ]
    usual = dict(zip(kinds, rng.choice(COLOURS, len(kinds)), strict=True))
    for kind in kinds:
        colour = usual[kind] if rng.random() < 0.7 else rng.choice(COLOURS)
        things.append(Thing(kind, str(colour), (sky if kind in FLYING else ground).pop()))
    return Scene(image_id, tuple(things[place] for place in rng.permutation(len(things))))


def _places(rows: tuple[int, int], rng: np.random.Generator) -> list[tuple[int, int, int, int]]:
    """Ten square boxes that barely overlap, in two loose rows, shuffled."""
    centres = np.array([(x, y) for x in range(72, WIDTH, 124) for y in rows])
    centres = rng.permutation(centres) + rng.integers(-15, 16, centres.shape)
    halves = rng.choice([39, 45, 51], (len(centres), 1))
    return [tuple(box) for box in np.hstack([centres - halves, centres + halves]).tolist()]


def scene_features(scene: Scene, rng: np.random.Generator) -> NDArray[np.float32]:
    """Each region's kind and colour, from a detector so fallible that no model is always right."""
    rows = rng.normal(0, _FEATURE_NOISE, (len(scene.things), FEATURE_WIDTH))
    for row, (kind, colour, _) in zip(rows, scene.things, strict=True):
        if colour:
            kind = rng.choice(KINDS) if rng.random() < _MISTAKEN_KIND else kind
            row += _DIRECTIONS[rng.choice(COLOURS) if rng.random() < _MISTAKEN_COLOUR else colour]
        row += _DIRECTIONS[kind]
    return (3 * rows).astype(np.float32)
