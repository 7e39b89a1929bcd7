"""The fixation filters, ``ivt`` and ``idt``."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.study.settings.method import Method, Screen


def label_fixations(
    samples: pd.DataFrame, trials: pd.DataFrame, screen: Screen, method: Method
) -> NDArray[np.int64]:
    """Give each sample the number of its fixation, from 0 in time order, or -1."""
    trial, time_s = samples["trial"].to_numpy(), samples["time_s"].to_numpy()
    if len(trial) < 2:
        return np.full(len(trial), -1)
    angles = []
    for axis, side, size_cm in (("x", "width", screen.width_cm), ("y", "height", screen.height_cm)):
        share = samples[f"{axis}_px"].to_numpy() / trials[f"screen_{side}_px"].to_numpy()[trial - 1]
        angles.append(np.degrees(np.arctan((share - 0.5) * size_cm / screen.distance_cm)))
    speed = np.hypot(*np.diff(angles)) / np.diff(time_s)
    slow = (speed < 30) & (np.diff(trial) == 0) & (np.diff(time_s) < 0.075)
    before, after = np.r_[False, slow], np.r_[slow, False]
    return np.where(before | after, np.cumsum(after & ~before) - 1, -1)
