"""A backbone's features, stored per picture and boxes so that each picture is read once."""

import pkgutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gaze_platform.engine.entries import Entry
from gaze_platform.engine.fingerprints import refuse_changes
from gaze_platform.engine.tables import Output
from gaze_platform.errors import GazeError
from gaze_platform.io.files import Stamp
from gaze_platform.progress import Track
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.hub import Features
from gaze_platform.stimuli.features import Floats
from gaze_platform.stimuli.images import open_image
from gaze_platform.stimuli.regions import Regions

Item = tuple[Entry, Path, Regions, dict[Path, Stamp]]


@dataclass(frozen=True)
class PooledFeatures:
    """By image id: where its features are and how many regions it has, or else its fault."""

    origin: str
    stored: Mapping[str, tuple[Entry, int]]
    faults: Mapping[str, str]

    def of(self, image_ids: Iterable[str]) -> "PooledFeatures":
        """The part that a worker needs."""
        stored = {key: self.stored[key] for key in image_ids if key in self.stored}
        return PooledFeatures(self.origin, stored, self.faults)

    def __contains__(self, image_id: str) -> bool:
        return image_id in self.stored

    def features(self, image_id: str) -> Floats:
        if image_id in self.faults:
            raise GazeError(self.faults[image_id])
        entry, regions = self.stored[image_id]
        return np.asarray(entry.read("features").value).reshape(regions, -1)


@dataclass(frozen=True)
class Pooling:
    """Pictures for which the backbone is loaded once."""

    backbone: str
    settings: Features
    items: list[Item]
    track: Track

    def __call__(self, compute: Compute) -> dict[Entry, str]:
        """Gives the fault of each picture that cannot be read."""
        backbone, faults = pkgutil.resolve_name(self.backbone)(self.settings, compute.device), {}
        label = f"Pooling features on {compute.device}"
        for entry, path, regions, stamps in self.track(self.items, label, len(self.items)):
            try:
                picture = open_image(path)
            except GazeError as fault:
                faults[entry] = str(fault)
                continue
            rows = pd.DataFrame({"value": backbone.features(picture, regions).ravel()})
            refuse_changes(stamps)
            entry.write(Output({"features": rows}))
        return faults
