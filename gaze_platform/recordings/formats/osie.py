"""OSIE: free viewing of photos, as its authors publish it."""

from pathlib import Path

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError
from gaze_platform.io.image_files import image_id_of
from gaze_platform.recordings.formats.export import Scanpaths

#: The file by which its folder is known.
SIGN = "eye/fixations.mat"
_CITATION = (
    "OSIE: Xu, Jiang, Wang, Kankanhalli and Zhao, Predicting human gaze beyond pixels, Journal of "
    "Vision 14(1), 2014."
)


def read(folder: Path) -> Scanpaths:
    """The data have no subject ids, so each photo's nth scanpath is given to subject n."""
    from scipy.io import loadmat

    path, fixations, pictures = folder / SIGN, [], {}
    trials: list[tuple[str, str]] = []
    try:
        for photo in np.atleast_1d(loadmat(path, simplify_cells=True)["fixations"]):
            picture = folder / "stimuli" / Path(photo["img"]).name
            pictures[image_id_of(picture)] = picture
            for place, own in enumerate(np.atleast_1d(photo["subjects"]), 1):
                rows = np.column_stack([own[name] for name in ("fix_x", "fix_y", "fix_duration")])
                # MATLAB counts pixels from 1.
                fixations += [(len(trials), *row) for row in rows.astype(float) - (1, 1, 0)]
                trials.append((f"s{place:02}", image_id_of(picture)))
    except Exception as error:  # SciPy raises errors of many kinds for a damaged file
        raise GazeError(
            f"{path} is not OSIE's list of fixations ({error!r}). Fetch it again."
        ) from error
    return Scanpaths(
        folder,
        "osie",
        pd.DataFrame(trials, columns=["subject", "question_id"]),
        pd.DataFrame(fixations, columns=["trial", "x", "y", "duration_ms"]),
        pd.DataFrame({"question_id": list(pictures), "image_id": list(pictures)}),
        name="osie",
        pictures=pictures,
        citation=_CITATION,
    )
