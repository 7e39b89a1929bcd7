"""A session's kept gaze, pooled on a grid. The alignment checks shift and compare these points."""

import numpy as np
import pandas as pd

_SIDE = 64


def pooled_points(kept: pd.DataFrame) -> pd.DataFrame:
    """``trial``, ``x_rel`` and ``y_rel`` at the centres of 64 × 64 cells, and their ``time_ms``."""
    x, y = ((kept[name].to_numpy() * _SIDE).astype(np.int64) for name in ("x_rel", "y_rel"))
    place = (kept.trial.to_numpy(np.int64) * _SIDE + y) * _SIDE + x
    runs = np.flatnonzero(np.diff(place, prepend=-1))  # neighbouring samples mostly share a cell
    places, each = np.unique(place[runs], return_inverse=True)
    times = np.add.reduceat(kept.duration_ms.to_numpy(float), runs)
    return pd.DataFrame(
        {
            "trial": places // _SIDE**2,
            "x_rel": (places % _SIDE + 0.5) / _SIDE,
            "y_rel": (places // _SIDE % _SIDE + 0.5) / _SIDE,
            "time_ms": np.bincount(each, times).astype(float),
        }
    )
