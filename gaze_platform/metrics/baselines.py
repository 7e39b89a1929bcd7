"""Ways to rank regions from their boxes alone. A model should beat each."""

import numpy as np
from numpy.typing import NDArray

from gaze_platform.metrics.layout import Layout
from gaze_platform.stimuli.regions import Regions


def baselines(layout: Layout) -> dict[str, NDArray[np.float64]]:
    """A value per slot for each baseline, highest for the region that it chooses first."""
    areas = np.concatenate([regions.areas for regions in layout.regions])[layout.box]
    off_centre = np.concatenate([_off_centre(regions) for regions in layout.regions])[layout.box]
    by_size = {"largest": areas, "smallest": -areas}
    # A grid's cells have one size, so these two would be chance by another name.
    return ({} if layout.grid else by_size) | {"central": -off_centre}


def _off_centre(regions: Regions) -> NDArray[np.float64]:
    centres = (regions.boxes[:, :2] + regions.boxes[:, 2:]) / 2
    return np.hypot(*(centres - [regions.width / 2, regions.height / 2]).T)
