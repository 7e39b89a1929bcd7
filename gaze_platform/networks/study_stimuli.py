"""The pictures and regions as a step gets them, with the detector and the backbone."""

import pkgutil
from collections.abc import Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from gaze_platform.engine.cluster import Cluster
from gaze_platform.engine.entries import Entry
from gaze_platform.engine.fingerprints import fingerprint
from gaze_platform.errors import GazeError
from gaze_platform.models.hub.pinning import require_pin
from gaze_platform.networks.cache import network_folder, prune_versions, run_batches
from gaze_platform.networks.gpu import Gpu
from gaze_platform.progress import Track

if TYPE_CHECKING:
    from gaze_platform.engine.study import Study
    from gaze_platform.networks.detections import Detections
    from gaze_platform.networks.pooling import PooledFeatures
    from gaze_platform.stimuli.regions import StimulusFiles

#: Named and not imported, so that a study without them does not depend on their libraries.
_DETECTOR = "gaze_platform.models.detector"
_BACKBONE = "gaze_platform.models.backbone"


class StudyStimuli:
    def __init__(self, study: "Study") -> None:
        self._study, self.redact = study, study.redact

    @cached_property
    def _detected(self) -> Path | None:
        if (detector := self._study.settings.detector) is None:
            return None
        code = _DETECTOR, "gaze_platform.networks.detections"
        return network_folder(self._study, detector, detector.files(), *code)

    @cached_property
    def pooled(self) -> Path | None:
        """Where the features of ``[features]`` are kept."""
        if (features := self._study.settings.features) is None:
            return None
        code = _BACKBONE, "gaze_platform.networks.pooling"
        return network_folder(self._study, features, features.files(), *code)

    @cached_property
    def regions_key(self) -> object:
        """Where regions come from."""
        return self._study.plain(self._detected or self._study.settings.stimuli.regions)

    def key(self, what: str, image_id: str) -> list[object]:
        """Changes when the image's ``picture``, or its ``regions``, may have."""
        return [
            self.regions_key if what == "regions" else "",
            *self._study.image_key(what, image_id),
        ]

    def _detections(self, image_ids: Iterable[str]) -> "Detections | None":
        from gaze_platform.networks.detections import Detections

        if (folder := self._detected) is None:
            return None
        return Detections(
            {i: Entry(folder, fingerprint(self.key("regions", i))) for i in image_ids}
        )

    def files(
        self, image_ids: Iterable[str] = (), pooled: "PooledFeatures | None" = None
    ) -> "StimulusFiles":
        """With a detector's regions for these images. It can be sent to a worker."""
        from gaze_platform.stimuli.features import index_folder
        from gaze_platform.stimuli.regions import StimulusFiles

        study = self._study
        return StimulusFiles(
            study.settings.stimuli, index_folder(study.root), self._detections(image_ids), pooled
        )

    def detect(self, image_ids: Iterable[str], gpu: Gpu, progress: Track) -> None:
        """Run the study's detector, if it has one, on those of the images that it has not seen."""
        detector, detections = self._study.settings.detector, self._detections(image_ids)
        if detector and self._detected and detections and detections.entries:
            require_pin(detector)
            detect = pkgutil.resolve_name(f"{_DETECTOR}:detect")
            detections.detect_missing(detect, self._study, self.files(), gpu, progress)
            prune_versions(self._detected)

    def pool(
        self, image_ids: Iterable[str], gpu: Gpu, cluster: Cluster, progress: Track
    ) -> "PooledFeatures":
        """The backbone's features for these images. It is run on those that it has not seen."""
        from gaze_platform.networks.pooling import PooledFeatures, Pooling

        study, settings, image_ids = self._study, self._study.settings.features, list(image_ids)
        assert settings and self.pooled
        require_pin(settings)
        files, stored, faults, missing = self.files(image_ids), {}, {}, {}
        files.open()
        self.detect(image_ids, gpu, progress)
        for key in image_ids:
            try:
                path, regions = files.required_picture(key), files.regions(key)
            except GazeError as fault:
                faults[key] = str(fault)
                continue
            shown = study.digest(path), regions.width, regions.height, regions.boxes.tolist()
            stored[key] = (entry := Entry(self.pooled, fingerprint(shown))), len(regions)
            if entry.manifest() is None:
                missing[entry] = entry, path, regions, study.digest.stamps_of([path])
        job, items = partial(Pooling, f"{_BACKBONE}:Backbone", settings), list(missing.values())
        for unread in run_batches(job, items, "Pooling features", gpu, cluster, progress):
            faults |= {key: unread[entry] for key, (entry, _) in stored.items() if entry in unread}
        prune_versions(self.pooled)
        weights = fingerprint(sorted(digest for _, digest in study.digests(*settings.files())))
        return PooledFeatures(settings.origin(weights), stored, faults)
