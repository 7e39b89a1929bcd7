"""The pictures and regions as a step gets them, with the detector that finds regions."""

import pkgutil
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from gaze_platform.progress import Track
from gaze_platform.store.entries import Entry
from gaze_platform.store.fingerprints import fingerprint
from gaze_platform.store.gpu import Gpu
from gaze_platform.store.networks import network_folder, prune_versions

if TYPE_CHECKING:
    from gaze_platform.stimuli.regions import StimulusFiles
    from gaze_platform.store.detections import Detections
    from gaze_platform.store.study import Study

#: Named and not imported, so that a study without a detector does not depend on its libraries.
_DETECTOR = "gaze_platform.models.detector"


class StudyStimuli:
    def __init__(self, study: "Study") -> None:
        self._study, self.redact = study, study.redact

    @cached_property
    def _detected(self) -> Path | None:
        detector, code = (
            self._study.settings.detector,
            (_DETECTOR, "gaze_platform.store.detections"),
        )
        return detector and network_folder(self._study, detector, detector.files(), *code)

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
        from gaze_platform.store.detections import Detections

        if (folder := self._detected) is None:
            return None
        return Detections(
            {i: Entry(folder, fingerprint(self.key("regions", i))) for i in image_ids}
        )

    def files(self, image_ids: Iterable[str] = ()) -> "StimulusFiles":
        """With a detector's regions for these images. It can be sent to a worker."""
        from gaze_platform.stimuli.features import index_folder
        from gaze_platform.stimuli.regions import StimulusFiles

        study = self._study
        return StimulusFiles(
            study.settings.stimuli, index_folder(study.root), self._detections(image_ids)
        )

    def detect(self, image_ids: Iterable[str], gpu: Gpu, progress: Track) -> None:
        """Run the study's detector, if it has one, on those of the images that it has not seen."""
        if self._detected and (detections := self._detections(image_ids)):
            detect = pkgutil.resolve_name(f"{_DETECTOR}:detect")
            detections.detect_missing(detect, self._study, self.files(), gpu, progress)
            prune_versions(self._detected)
