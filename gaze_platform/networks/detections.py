"""A detector's regions, stored per picture so that each is detected once."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gaze_platform.engine.entries import Entry
from gaze_platform.engine.fingerprints import refuse_changes
from gaze_platform.engine.tables import Output
from gaze_platform.errors import GazeError
from gaze_platform.networks.gpu import Gpu
from gaze_platform.progress import Track
from gaze_platform.settings.compute import Compute
from gaze_platform.stimuli.regions import Regions, StimulusFiles

if TYPE_CHECKING:
    from gaze_platform.engine.study import Study


class Detections:
    """Gives the stored regions of an image. ``entries`` has the place of each, by its id."""

    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self.entries = entries

    def __call__(self, image_id: str) -> Regions:
        manifest = self.entries[image_id].manifest()
        if manifest is None:
            raise GazeError(f"The boxes of image {image_id} were deleted meanwhile. Run again.")
        found = manifest.facts
        if "fault" in found:
            raise GazeError(found["fault"])
        width, height = found["size"]
        return Regions(width, height, np.array(found["boxes"], float), tuple(found["labels"]))

    def detect_missing(
        self,
        detect: Callable[..., Any],
        study: "Study",
        files: StimulusFiles,
        gpu: Gpu,
        track: Track,
    ) -> None:
        """Run the study's detector on those of the images that it has not seen."""
        pictures: dict[str, Path] = {}

        def store(image_id: str, found: Regions | GazeError) -> None:
            refuse_changes(study.digest.stamps_of(study.image_files("picture", image_id)))
            facts: dict[str, object] = {"fault": study.redact(found)}
            if isinstance(found, Regions):
                size = [found.width, found.height]
                facts = {"size": size, "boxes": found.boxes.tolist(), "labels": found.labels}
            self.entries[image_id].write(Output(facts=facts))

        def work(compute: Compute) -> None:
            each = detect(study.settings.detector, pictures, compute)
            for image_id, found in track(
                each, f"Detecting objects on {compute.device}", len(pictures)
            ):
                store(image_id, found)

        for image_id, entry in self.entries.items():
            if entry.manifest() is None:
                try:
                    pictures[image_id] = files.required_picture(image_id)
                except GazeError as fault:
                    store(image_id, fault)
        if pictures:
            gpu.run(work)
