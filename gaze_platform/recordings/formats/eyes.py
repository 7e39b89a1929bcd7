"""From one or two eyes, with their validity codes and lost-sample markers, to one position."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gaze_platform.errors import GazeError
from gaze_platform.io.tables.numbers import MISSING
from gaze_platform.recordings.formats.clock import Floats

Point = tuple[Floats, Floats]

#: Validity flags, in which 1 means that the eye was seen.
FLAGS = {"1": True, "0": False}
#: Tobii's scale from 0, certain, to 4, lost. From 2 on it cannot tell which eye it saw.
CODES = {"0": True, "1": True, "2": False, "3": False, "4": False}
_WORDS = {"valid": True, "true": True, "invalid": False, "false": False, "-1": False}
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|-?(?i:nan|inf)"
_PAIR = rf"^[(\[] *(?P<x>{_NUMBER})[,; ]+(?P<y>{_NUMBER}) *[)\]]$"


def is_valid(path: Path, cells: pd.Series, meanings: dict[str, bool]) -> NDArray[np.bool_]:
    """Whether each row's validity code is a good one. An empty cell is not."""
    known = dict.fromkeys(MISSING, False) | _WORDS | meanings
    codes, written = pd.factorize(cells)
    good = []
    for cell in written:
        word = cell.lower().removesuffix(".0").removesuffix(",0")
        if word not in known:
            raise GazeError(
                f"{path}, line {(cells == cell).idxmax()}: the validity {cell[:40]!r} is none of "
                f"{', '.join(meanings)}, valid, invalid, true and false. Write one of those."
            )
        good.append(known[word])
    return np.array(good, bool)[codes]


def split_pairs(path: Path, cells: pd.Series) -> Point:
    """Positions that are written as ``(x, y)``."""
    text = pa.array(cells, pa.large_string())
    pairs = pc.extract_regex(text, _PAIR)
    wrong = pc.and_(pairs.is_null(), pc.invert(pc.is_in(text, pa.array(MISSING, text.type))))
    if (row := pc.index(wrong, True).as_py()) >= 0:
        raise GazeError(
            f"{path}, line {cells.index[row]}: {cells.iloc[row][:60]!r} is not a position such as "
            "(0.5, 0.25). Correct or delete the row."
        )
    x, y = (pc.struct_field(pairs, axis).cast(pa.float64()) for axis in "xy")
    return x.to_numpy(zero_copy_only=False), y.to_numpy(zero_copy_only=False)


def seen(
    x: Floats, y: Floats, valid: NDArray[np.bool_] | bool = True, centred: bool = False
) -> Point:
    """The positions, with NaN for those that are not valid or are a marker of a lost eye.

    The markers are (0, 0), (-1, -1), minus the screen's size, and codes such as -32768 or 1e8.
    Positions that are ``centred`` on the screen may truly be far below zero.
    """
    lost = ((x == y) & ((x == 0) | (x == -1))) | ((x <= -640) & (y <= -480) & (not centred))
    good = valid & ~lost & (np.abs(x) < 32767) & (np.abs(y) < 32767) & ((x != 9999) | (y != 9999))
    return np.where(good, x, np.nan), np.where(good, y, np.nan)


def named(points: Mapping[str, Point]) -> str:
    """Which of these eyes the positions come from. One that was never seen does not count."""
    sides = [side for side, (x, _) in points.items() if not np.isnan(x).all()] or list(points)
    return "both" if len(sides) == 2 else sides[0]


def merged(eyes: list[Point]) -> Point:
    """The mean of two eyes, or the one that was seen."""
    if len(eyes) == 1:
        return eyes[0]
    x, y = ((np.fmin(a, b) + np.fmax(a, b)) / 2 for a, b in zip(*eyes, strict=True))
    return x, y
