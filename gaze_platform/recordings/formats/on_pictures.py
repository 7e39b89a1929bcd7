"""Refusing a data set's fixations where they cannot be in the frame of their pictures."""

from pathlib import Path

import pandas as pd

from gaze_platform.errors import GazeError, list_first

#: Fewer fixations than this say too little about their frame.
_ENOUGH = 20
_CURE = (
    "Give x and y from each picture's top left, in pixels of the study's own file or from 0 to 1, "
    "and not on the screen."
)


def check_frame(path: Path, x: pd.Series, y: pd.Series, shown: pd.Series) -> None:
    """``x`` and ``y`` run from 0 to 1 over the picture of each fixation's question, ``shown``."""
    seen = x.notna()
    x, y, shown = x[seen], y[seen], shown[seen]
    off = (x < 0) | (y < 0) | (x >= 1) | (y >= 1)
    if len(off) >= _ENOUGH and off.mean() > 0.25:
        raise GazeError(
            f"{path}: {off.sum():,} of {len(off):,} fixations are off their pictures. {_CURE}"
        )
    each = off.groupby(shown).agg(["mean", "size"])
    if len(wrong := each.index[(each["mean"] > 0.5) & (each["size"] >= _ENOUGH)]):
        raise GazeError(
            f"{path}: most fixations are off the picture for {list_first(wrong)}. Check that the "
            "study has it in the size in which x and y are given."
        )
    reach = max(x.quantile(0.99), y.quantile(0.99))
    if len(off) >= 10 * _ENOUGH and len(each) >= 5 and reach < 0.55:
        raise GazeError(
            f"{path}: its fixations reach only {reach:.0%} of the way across and down their "
            f"pictures, as if those were larger than the ones that people saw. {_CURE}"
        )
