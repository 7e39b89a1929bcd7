"""From an export's positions, in whatever unit and from whatever origin, to a session's."""

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError
from gaze_platform.recordings.formats.clock import Floats
from gaze_platform.recordings.formats.export import Export, Hints, Size

#: PsychoPy's units, which are measured from the centre.
_CENTRED = ("height", "norm")
_CHOICES = (
    "--position-unit fraction if they run from 0 to 1 over the screen, or height or norm if they "
    "are in those units of PsychoPy"
)
_CONVERT = "Convert degrees or centimetres to pixels first."


def in_pixels(export: Export, samples: pd.DataFrame, screen: Size, hints: Hints) -> pd.DataFrame:
    """The samples as a session has them: in pixels from the screen's top left."""
    x, y = samples.x.to_numpy(), samples.y.to_numpy()
    some_x, some_y = (values[~np.isnan(x)][:: 1 + len(x) // 100_000] for values in (x, y))
    unit = _unit(export, np.maximum(np.abs(some_x), np.abs(some_y)), hints)
    origin = hints.origin or ("center" if unit in _CENTRED else _origin(export, some_x, some_y))
    width, height = screen
    scales = {"fraction": screen, "height": (height, height), "norm": (width / 2, height / 2)}
    if unit in scales:
        x, y = x * scales[unit][0], y * scales[unit][1]
    if origin == "bottom-left":
        y = height - y
    elif origin.startswith("center"):
        x, y = x + width / 2, height / 2 + (-y if origin == "center" else y)
    times = {"time_s": "start_s", "end_s": "end_s"} if "end_s" in samples else {"time_s": "time_s"}
    columns = {name: samples[own].to_numpy().round(6) for own, name in times.items()}
    return pd.DataFrame({**columns, "x_px": x.round(4), "y_px": y.round(4)}, copy=False)


def _unit(export: Export, reach: Floats, hints: Hints) -> str:
    """The export's unit, checked against ``reach``: how far each position is from the origin."""
    unit = export.position_unit
    if export.format == "psychopy" and unit in (None, "fraction"):
        raise GazeError(
            f"{export.path} is in the unit of PsychoPy's window, which it does not name. Give "
            f"--position-unit height, norm or px. {_CONVERT}"
        )
    if unit is None:
        raise GazeError(
            f"{export.path} does not say the unit of its positions. Give --position-unit px, or "
            f"{_CHOICES}."
        )
    if not len(reach):
        return unit
    typical = np.median(reach)
    in_a_corner = hints.position_unit is None and len(reach) >= 20 and reach.max() < 60
    if (typical <= 2 or in_a_corner) if unit == "px" else typical > 2:
        raise GazeError(
            f"{export.path}: its positions are typically about {typical:.3g}, so they are not in "
            f"the unit {unit}. Give "
            f"{_CHOICES if typical <= 2 else '--position-unit px if they are that'}. {_CONVERT}"
        )
    return unit


def _origin(export: Export, x: Floats, y: Floats) -> str:
    """The export's origin. If many positions are negative, the user is asked for it instead."""
    negative = np.count_nonzero((x < 0) | (y < 0)) / max(len(x), 1)
    doubted = export.origin == "top-left" and negative > (0.15 if export.origin_assumed else 0.5)
    if export.origin is None or doubted:
        cause = f"{negative:.0%} of its positions are negative" if doubted else "it does not say"
        raise GazeError(
            f"{export.path}: where on the screen is (0, 0)? It may not be the top left: {cause}. "
            "Give --origin top-left, bottom-left or center."
        )
    return export.origin
