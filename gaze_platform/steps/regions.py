"""The regions of the images that people see."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gaze_platform.engine.cluster import Cluster
from gaze_platform.engine.rejection import is_transient
from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Tables
from gaze_platform.errors import GazeError
from gaze_platform.networks.cache import Machines
from gaze_platform.networks.gpu import Gpu
from gaze_platform.networks.study_stimuli import StudyStimuli
from gaze_platform.progress import Track
from gaze_platform.schemas.result_tables import REGIONS
from gaze_platform.steps.sources import first_images, region_images, shown_images

if TYPE_CHECKING:
    from gaze_platform.stimuli.regions import Regions


@step(tables=(REGIONS,), key={"question_bank": region_images, "shown_questions": shown_images})
def image_regions(
    question_bank: Tables,
    shown_questions: Tables,
    regions: StudyStimuli,
    images: StudyStimuli,
    *,
    gpu: Gpu,
    cluster: Cluster,
    progress: Track,
) -> Output:
    """The boxes of each recorded or selected image, or until there is one, of the first images.

    One image's fault stops no other.
    """
    shown = sorted(set(shown_questions.metadata["images"].values()))
    image_ids = shown or first_images(question_bank.metadata)
    files = regions.files(image_ids)
    files.open()
    files.note_unused(set(question_bank.metadata["images"].values()))
    regions.detect(image_ids, Machines(gpu, cluster, progress))
    found, faults, retried = {}, {}, []
    for image_id in image_ids:
        try:
            found[image_id] = files.regions(image_id)
        except GazeError as fault:
            faults[image_id] = regions.redact(fault)
            retried += [image_id] if is_transient(fault) else []
    output = regions_output(found, faults, retried, files.picture)
    # While nobody is to see an image, its fault costs no number.
    told = {} if shown else {"faults": [], "warnings": list(faults.values())}
    return replace(output, metadata={**output.metadata, **told})


def regions_output(
    found: dict[str, "Regions"],
    faults: dict[str, str],
    retried: list[str],
    picture: Callable[[str], Path | None] = lambda _: None,
) -> Output:
    from gaze_platform.stimuli.contrast import contrast_table
    from gaze_platform.stimuli.regions import to_rows

    metadata = {"images": len(found), "faults": list(faults.values()), "faulty_images": faults}
    return Output(
        {"regions": to_rows(found), "contrast": contrast_table(found, picture)},
        metadata | {"retried": retried},
        transient_error=", ".join(retried),
    )


def regions_by_image(image_regions: Tables) -> dict[str, "Regions"]:
    return image_regions.converted(_by_image)


def _by_image(image_regions: Tables) -> dict[str, "Regions"]:
    from gaze_platform.stimuli.regions import from_rows

    return from_rows(image_regions["regions"])
