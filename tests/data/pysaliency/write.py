"""Writes this folder's made-up data sets with pysaliency 0.2.22, which needs NumPy 1 and torch.

Run it here, in an environment of its own.
"""

from pathlib import Path

import numpy as np
import pysaliency
from PIL import Image

PIXELS = [np.full((30, 40, 3), 200, np.uint8), np.full((60, 20), 50, np.uint8)]
XS, YS = [[10, 30, 20], [5], [15, 10]], [[3, 15, 27], [45], [30, 6]]
TS, IMAGES, SUBJECTS = [[0, 1, 2], [0], [0, 1]], [0, 1, 1], [0, 0, 1]


def files(folder, names, **attributes):
    for name, pixels in zip(names, PIXELS, strict=True):
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(Path(folder, name))
    stimuli = pysaliency.FileStimuli([f"{folder}/{name}" for name in names], attributes=attributes)
    stimuli.to_hdf5(f"{folder}/stimuli.hdf5")


def trains(**more):
    return pysaliency.FixationTrains.from_fixation_trains(XS, YS, TS, IMAGES, SUBJECTS, **more)


# Like MIT1003: durations in seconds.
files("timed", ["stimuli/street.png", "stimuli/tower.png"])
trains(
    scanpath_fixation_attributes={"durations": [[0.2, 0.3, 0.1], [0.4], [0.25, 0.15]]},
    scanpath_attribute_mapping={"durations": "duration"},
).to_hdf5("timed/fixations.hdf5")

# Like CAT2000: no durations, and the same names in the folder of each category.
files("categories", ["Stimuli/Action/001.png", "Stimuli/Art/001.png"], category=[0, 1])
trains().to_hdf5("categories/fixations.hdf5")

# The pictures within the file, a plain list of fixations, and a task for each scanpath.
Path("splits").mkdir(exist_ok=True)
pysaliency.Stimuli(PIXELS).to_hdf5("splits/stimuli.hdf5")
trains()[np.arange(6)].to_hdf5("splits/fixations_list.hdf5")
trains(scanpath_attributes={"task": [3, 3, 7]}).to_hdf5("splits/fixations_search.hdf5")
