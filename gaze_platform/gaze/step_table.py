"""Every step between a session's samples, for the tables that pool them over sessions."""

import numpy as np
import pandas as pd

from gaze_platform.gaze.filtering import Filtered, step_sizes


def step_table(filtered: Filtered) -> pd.DataFrame:
    """``trial``, ``step_px`` and ``kept``, for each on-image sample but the first of its trial."""
    on_image = filtered.samples.on_image.to_numpy()
    steps = step_sizes(filtered.samples, on_image)
    rows = np.flatnonzero(on_image)[~np.isnan(steps)]
    columns = {name: filtered.samples[name].to_numpy()[rows] for name in ("trial", "kept")}
    return pd.DataFrame(columns | {"step_px": steps[~np.isnan(steps)]})
