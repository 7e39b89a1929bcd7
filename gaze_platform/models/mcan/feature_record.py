"""Which features a network was trained on. On any others its outputs mean nothing."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from gaze_platform.errors import GazeError, list_first
from gaze_platform.stimuli.features import RegionFeatures

_SAMPLES = 8
#: Saving features as float16, or making them on another device, moves them far less than this.
_TOLERANCE = 0.05


@dataclass(frozen=True)
class FeatureRecord:
    """Identifies features: a backbone's by its ``origin``, and those from files by ``samples``."""

    origin: str = ""
    #: By image id: the mean of its regions' features.
    samples: dict[str, list[float]] = field(default_factory=dict)

    @classmethod
    def of(cls, features: RegionFeatures, image_ids: Iterable[str]) -> "FeatureRecord":
        sampled = () if features.origin else islice(dict.fromkeys(image_ids), _SAMPLES)
        rows = {image_id: features.features(image_id) for image_id in sampled}
        samples = {key: own.mean(axis=0).tolist() for key, own in rows.items()}
        return cls(features.origin, samples)

    def refuse_others(self, features: RegionFeatures, checkpoint: Path) -> None:
        """Raise if these are known to be other features."""
        if features.origin != self.origin:
            then, now = (
                origin or "the features that came with its regions"
                for origin in (self.origin, features.origin)
            )
            raise GazeError(
                f"{checkpoint} was trained on {then}, but this study gives it {now}. Give it those "
                'features, or name another checkpoint and make it with "gaze train".'
            )
        found = {key: features.features(key) for key in self.samples if key in features}
        if found and all(self._differs(key, rows) for key, rows in found.items()):
            raise GazeError(
                f"The features of image {list_first(found, 3)} are not those that {checkpoint} was "
                "trained with. Name those as stimuli.regions, or train it anew. If these are other "
                "pictures with the same kind of features, give them other ids."
            )

    def _differs(self, image_id: str, rows: np.ndarray) -> bool:
        mean = np.array(self.samples[image_id])
        if rows.shape[1] != len(mean):
            return True
        return bool(np.linalg.norm(rows.mean(axis=0) - mean) > _TOLERANCE * np.linalg.norm(mean))
