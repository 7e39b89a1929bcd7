"""A detector's regions, stored per picture so that each is detected once."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gaze_platform.errors import GazeError
from gaze_platform.pipeline.entries import Built, Entry
from gaze_platform.pipeline.fingerprints import fingerprint, refuse_changes
from gaze_platform.pipeline.study import Study, relative
from gaze_platform.settings.compute import Compute
from gaze_platform.stimuli.regions import Regions

if TYPE_CHECKING:
    from gaze_platform.pipeline.run import Run


class Detections:
    """Gives the stored regions of any of ``image_ids``."""

    def __init__(self, study: Study, image_ids: Iterable[str]) -> None:
        folder = study.derived / "detections"
        self.entries = {
            image_id: Entry(folder, fingerprint(study.image_key("regions", image_id)))
            for image_id in image_ids
        }

    def __call__(self, image_id: str) -> Regions:
        manifest = self.entries[image_id].manifest()
        if manifest is None:
            raise GazeError(f"The boxes of image {image_id} were deleted meanwhile. Run again.")
        found = manifest.facts
        if "fault" in found:
            raise GazeError(found["fault"])
        width, height = found["size"]
        return Regions(width, height, np.array(found["boxes"], float), tuple(found["labels"]))


def detect_missing(run: "Run", image_ids: Iterable[str]) -> None:
    """Run the study's detector, if it has one, on those of the images that it has not seen."""
    study, detector = run.study, run.settings.detector
    if detector is None:
        return
    entries = Detections(study, image_ids).entries
    pictures: dict[str, Path] = {}

    def store(image_id: str, found: Regions | GazeError) -> None:
        refuse_changes(study.digest.stamps_of(study.image_files("picture", image_id)))
        facts: dict[str, object] = {"fault": relative(found, study.root)}
        if isinstance(found, Regions):
            size = [found.width, found.height]
            facts = {"size": size, "boxes": found.boxes.tolist(), "labels": found.labels}
        entries[image_id].write(Built(facts=facts))

    def work(compute: Compute) -> None:
        from gaze_platform.models.detector import detect

        label = f"Detecting objects on {compute.device}"
        for image_id, found in run.track(detect(detector, pictures, compute), label, len(pictures)):
            store(image_id, found)

    for image_id, entry in entries.items():
        if entry.manifest() is None:
            try:
                pictures[image_id] = run.stored.stimuli.required_picture(image_id)
            except GazeError as fault:
                store(image_id, fault)
    if pictures:
        run.gpu.run(work)
