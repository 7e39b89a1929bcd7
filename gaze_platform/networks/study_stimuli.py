"""The pictures and regions as a step gets them, with the detector and the backbone."""

import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from gaze_platform.engine.cluster import Cluster
from gaze_platform.engine.fingerprints import fingerprint
from gaze_platform.engine.redaction import Redactor
from gaze_platform.engine.study import Study
from gaze_platform.errors import GazeError
from gaze_platform.models.downloads import require_pin
from gaze_platform.networks.cache import Machines, PerImage, Shard, cache_folder, prune_versions
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.hub import Detector, Features

if TYPE_CHECKING:
    from gaze_platform.stimuli.features import Floats
    from gaze_platform.stimuli.regions import Regions, StimulusFiles


class Detections(PerImage):
    def __call__(self, image_id: str) -> "Regions":
        from gaze_platform.stimuli.regions import Regions

        found = self.record(image_id)
        if "fault" in found:
            raise GazeError(found["fault"])
        return Regions(found["width"], found["height"], found["boxes"], tuple(found["labels"]))


@dataclass(frozen=True)
class PooledFeatures(PerImage):
    origin: str
    #: Why an image has no features, by its id.
    faults: Mapping[str, str]

    def __contains__(self, image_id: str) -> bool:
        return image_id in self.keys

    def features(self, image_id: str) -> "Floats":
        if image_id in self.faults:
            raise GazeError(self.faults[image_id])
        return self.record(image_id)["features"]


class StudyStimuli:
    def __init__(self, study: Study) -> None:
        self._study, self.redact = study, study.redact

    @cached_property
    def _detected(self) -> Path | None:
        detector = self._study.settings.detector
        return cache_folder(self._study, detector) if detector else None

    @cached_property
    def pooled(self) -> Path | None:
        """Where the features of ``[features]`` are kept."""
        features = self._study.settings.features
        return cache_folder(self._study, features) if features else None

    @cached_property
    def regions_key(self) -> object:
        """Where regions come from."""
        return self._study.plain(self._detected or self._study.settings.stimuli.regions)

    def key(self, what: str, image_id: str) -> list[object]:
        """Changes when the image's ``picture``, or its ``regions``, may have."""
        source = self.regions_key if what == "regions" else ""
        return [source, *self._study.image_key(what, image_id)]

    def _detections(self, image_ids: Iterable[str]) -> Detections | None:
        if self._detected is None:
            return None
        keys = {image_id: fingerprint(self.key("regions", image_id)) for image_id in image_ids}
        return Detections(self._detected, keys)

    def files(
        self, image_ids: Iterable[str] = (), pooled: PooledFeatures | None = None
    ) -> "StimulusFiles":
        """With a detector's regions for these images. It can be sent to a worker."""
        from gaze_platform.stimuli.features import index_folder
        from gaze_platform.stimuli.regions import StimulusFiles

        study = self._study
        return StimulusFiles(
            study.settings.stimuli, index_folder(study.root), self._detections(image_ids), pooled
        )

    def undetected(self, image_ids: Iterable[str]) -> list[str]:
        """Those of the images that the study's detector, if it has one, has not seen."""
        found = self._detections(image_ids)
        return sorted(found.keys.keys() - found.stored()) if found else []

    def detect(self, image_ids: Iterable[str], machines: Machines) -> None:
        """Run the detector on the images that are new to it, always on this machine."""
        study, files, shards = self._study, self.files(), []
        detector, found = study.settings.detector, self._detections(self.undetected(image_ids))
        if not (detector and found):
            return
        for image_id, key in found.keys.items():
            stamps = study.digest.stamps_of(study.image_files("picture", image_id))
            try:
                shards.append(Shard([key], files.required_picture(image_id), stamps))
            except GazeError as fault:
                Shard([key], None, stamps).store(found.folder, [{"fault": self.redact(fault)}])
        if shards:
            require_pin(detector)
            work = partial(_detect, detector, found.folder, self.redact)
            replace(machines, cluster=Cluster(study.root)).run(work, shards, "Detecting objects")
            prune_versions(found.folder)

    def pool(self, image_ids: Iterable[str], machines: Machines) -> PooledFeatures:
        """The backbone's features for these images. It is run on those that it has not seen."""
        study, settings, image_ids = self._study, self._study.settings.features, list(image_ids)
        assert settings and self.pooled
        require_pin(settings)
        files, keys, inputs, faults = self.files(image_ids), {}, {}, {}
        files.open()
        self.detect(image_ids, machines)
        for image_id in image_ids:
            try:
                path, regions = files.required_picture(image_id), files.regions(image_id)
            except GazeError as fault:
                faults[image_id] = str(fault)
                continue
            shown = study.digest(path), regions.width, regions.height, regions.boxes.tolist()
            keys[image_id], inputs[image_id] = fingerprint(shown), (path, regions)
        stored = PerImage(self.pooled, keys).stored()
        new = {key: inputs[image_id] for image_id, key in keys.items() if image_id not in stored}
        shards = [Shard([key], own, study.digest.stamps_of(own[:1])) for key, own in new.items()]
        work = partial(_pool, settings, self.pooled)
        unread = dict(filter(None, machines.run(work, shards, "Pooling features")))
        faults |= {image_id: unread[key] for image_id, key in keys.items() if key in unread}
        prune_versions(self.pooled)
        weights = fingerprint(sorted(digest for _, digest in study.digests(*settings.files())))
        return PooledFeatures(self.pooled, keys, settings.origin(weights), faults)


# The networks are named and not imported, so that their code is in no step's fingerprint.
def _detect(
    settings: Detector, folder: Path, redact: Redactor, shards: list[Shard], compute: Compute
) -> Iterator[None]:
    detect = pkgutil.resolve_name("gaze_platform.models.detector:detect")
    by_key = {shard.keys[0]: shard for shard in shards}
    for key, found in detect(settings, {key: own.inputs for key, own in by_key.items()}, compute):
        record = {"fault": redact(found)} if isinstance(found, GazeError) else vars(found)
        by_key[key].store(folder, [record])
        yield


def _pool(
    settings: Features, folder: Path, shards: list[Shard], compute: Compute
) -> Iterator[tuple[str, str] | None]:
    """Yields the key and the fault of a picture that cannot be read."""
    from gaze_platform.stimuli.images import open_image

    backbone = pkgutil.resolve_name("gaze_platform.models.backbone:Backbone")
    network = backbone(settings, compute.device)
    for shard in shards:
        path, regions = shard.inputs
        try:
            picture = open_image(path)
        except GazeError as fault:
            yield shard.keys[0], str(fault)
        else:
            shard.store(folder, [{"features": network.features(picture, regions)}])
            yield None
