"""The picture of a scene, in flat colours."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw

from gaze_platform.demo.scenes import HEIGHT, HORIZON, WIDTH, Scene

_PAINTS = {
    "red": ("#e0393e", "#b32530"),
    "yellow": ("#ffd92e", "#e8bb12"),
    "blue": ("#2f6fdb", "#1f50ab"),
    "purple": ("#9550c8", "#7236a3"),
    "orange": ("#ff8a1f", "#de6c0c"),
    "white": ("#ffffff", "#d5dbe4"),
}
_SKIES = (((110, 178, 235), (214, 237, 250)), ((128, 170, 226), (252, 228, 204)))
_INK, _WOOD, _GLASS, _LEAF, _SHADOW = "#38404f", "#7d5636", "#cdeaf7", "#2f7d4a", "#1d462838"
_MAIN, _SHADE = "main", "shade"
_PETALS = [(50 + 21 * np.cos(a), 35 + 20 * np.sin(a)) for a in np.arange(6) * np.pi / 3]

#: Each kind's strokes from back to front, on a square of 100: a shape, a paint and coordinates.
_STROKES: dict[str, list[tuple[str, str, tuple[float, ...]]]] = {
    "balloon": [
        ("line", _INK, (38, 72, 44, 88, 56, 88, 62, 72)),
        ("polygon", _MAIN, (21, 52, 40, 77, 60, 77, 79, 52)),
        ("ellipse", _MAIN, (16, 1, 84, 68)),
        ("ellipse", _SHADE, (29, 1, 71, 76)),
        ("ellipse", _MAIN, (41, 1, 59, 77)),
        ("rectangle", _WOOD, (42, 86, 58, 98)),
    ],
    "kite": [
        ("line", _INK, (36, 72, 32, 82, 22, 85, 17, 93, 6, 98)),
        ("polygon", _MAIN, (72, 2, 92, 46, 36, 73, 26, 14)),
        ("polygon", _SHADE, (72, 2, 92, 46, 59, 30, 36, 73, 26, 14, 59, 30)),
        ("polygon", _MAIN, (25, 75, 38, 89, 40, 80, 24, 83)),
        ("polygon", _MAIN, (11, 86, 24, 99, 25, 91, 10, 95)),
    ],
    "bird": [
        ("polygon", _SHADE, (2, 42, 30, 54, 26, 68, 4, 62)),
        ("polygon", _SHADE, (48, 50, 56, 14, 68, 46)),
        ("ellipse", _MAIN, (18, 44, 78, 80)),
        ("polygon", _WOOD, (84, 41, 99, 48, 84, 53)),
        ("ellipse", _MAIN, (60, 33, 88, 61)),
        ("polygon", _SHADE, (36, 62, 20, 14, 44, 28, 60, 60)),
        ("ellipse", _INK, (76, 42, 81, 47)),
    ],
    "house": [
        ("ellipse", _SHADOW, (2, 86, 98, 99)),
        ("rectangle", _WOOD, (67, 10, 77, 34)),
        ("rectangle", _MAIN, (14, 42, 86, 93)),
        ("polygon", _SHADE, (3, 46, 50, 4, 97, 46)),
        ("rectangle", _WOOD, (24, 61, 43, 93)),
        ("rectangle", _GLASS, (55, 57, 77, 77)),
        ("line", _SHADE, (66, 57, 66, 77, 66, 67, 55, 67, 77, 67)),
    ],
    "car": [
        ("ellipse", _SHADOW, (1, 76, 99, 90)),
        ("polygon", _SHADE, (16, 52, 28, 24, 64, 24, 82, 52)),
        ("polygon", _GLASS, (25, 48, 32, 30, 45, 30, 45, 48)),
        ("polygon", _GLASS, (50, 48, 50, 30, 61, 30, 72, 48)),
        ("polygon", _MAIN, (2, 72, 3, 53, 10, 48, 84, 48, 96, 55, 98, 72)),
        *(("ellipse", _INK, (x - 11, 62, x + 11, 84)) for x in (25, 75)),
        *(("ellipse", _GLASS, (x - 4, 69, x + 4, 77)) for x in (25, 75)),
    ],
    "tent": [
        ("ellipse", _SHADOW, (0, 78, 100, 94)),
        ("polygon", _SHADE, (36, 18, 72, 22, 98, 80, 66, 87)),
        ("polygon", _MAIN, (36, 18, 68, 87, 3, 85)),
        ("polygon", _INK, (36, 48, 48, 86, 24, 86)),
        ("line", _WOOD, (36, 20, 36, 8)),
    ],
    "flower": [
        ("ellipse", _SHADOW, (30, 92, 70, 100)),
        ("rectangle", _LEAF, (48, 50, 52, 96)),
        ("polygon", _LEAF, (50, 90, 60, 74, 78, 70, 68, 85)),
        ("polygon", _LEAF, (50, 93, 40, 79, 24, 77, 33, 90)),
        *(("ellipse", _MAIN, (x - 13, y - 13, x + 13, y + 13)) for x, y in _PETALS),
        ("ellipse", _WOOD, (39, 24, 61, 46)),
    ],
    "tree": [
        ("ellipse", _SHADOW, (18, 89, 82, 100)),
        ("rectangle", _WOOD, (45, 55, 55, 95)),
        ("ellipse", _LEAF, (10, 28, 58, 72)),
        ("ellipse", _LEAF, (42, 26, 90, 72)),
        ("ellipse", "#3d9558", (23, 2, 77, 56)),
    ],
    "cloud": [
        ("ellipse", "#f4f8fd", box)
        for box in ((1, 46, 37, 72), (18, 26, 62, 70), (48, 36, 82, 70), (64, 50, 99, 72))
    ]
    + [("rectangle", "#f4f8fd", (19, 58, 82, 72))],
    "sun": [("ellipse", "#fff3c070", (6, 6, 94, 94)), ("ellipse", "#ffeea8", (20, 20, 80, 80))],
}


def paint(scene: Scene, rng: np.random.Generator) -> Image.Image:
    """The scene's picture. Every thing lies inside its box."""
    picture = _landscape(int(rng.integers(8))).copy()
    for kind, colour, (x1, y1, x2, _) in sorted(scene.things, key=lambda thing: thing.box[3]):
        if kind in _STROKES:
            sprite = _sprite(kind, colour, x2 - x1)
            picture.paste(sprite, (x1, y1), sprite)
    return picture


@cache
def _sprite(kind: str, colour: str, side: int) -> Image.Image:
    """Drawn large and then reduced, because Pillow does not smooth edges."""
    sprite = Image.new("RGBA", (4 * side, 4 * side))
    pen = ImageDraw.Draw(sprite)
    paints = dict(zip((_MAIN, _SHADE), _PAINTS.get(colour, ()), strict=False))
    for shape, fill, points in _STROKES[kind]:
        scaled, width = [at * side / 25 for at in points], 6 if shape == "line" else 0
        getattr(pen, shape)(scaled, fill=paints.get(fill, fill), width=width)
    return sprite.reduce(4)


@cache
def _landscape(variant: int) -> Image.Image:
    rng = np.random.default_rng(variant)
    y, x = np.arange(HEIGHT)[:, None, None], np.arange(WIDTH)[None, :, None]
    top, bottom = np.array(_SKIES[variant % len(_SKIES)])
    pixels = top + (bottom - top) * np.minimum(y / HORIZON, 1)
    ridges = ((-25, 22, (150, 190, 186)), (0, 14, (126, 186, 134)), (34, 8, (150, 204, 116)))
    for level, swing, green in ridges:
        ridge = HORIZON + level + swing * np.sin(x / rng.uniform(55, 110) + rng.uniform(0, 7))
        land = np.array(green) * (1 - (y - ridge) / 1100)
        pixels = pixels + (land - pixels) * np.clip(y - ridge, 0, 1)
    return Image.fromarray(pixels.astype(np.uint8))
