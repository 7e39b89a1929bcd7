"""The regions of the images that people see."""

from typing import TYPE_CHECKING

from gaze_platform.errors import GazeError
from gaze_platform.progress import Track
from gaze_platform.schemas.result_tables import REGIONS
from gaze_platform.store.gpu import Gpu
from gaze_platform.store.rejection import is_transient
from gaze_platform.store.step import step
from gaze_platform.store.study_stimuli import StudyStimuli
from gaze_platform.store.tables import Output, Tables

if TYPE_CHECKING:
    from gaze_platform.stimuli.regions import Regions


def _image_ids(shown_questions: Tables) -> list[str]:
    return sorted(set(shown_questions.facts["images"].values()))


@step(
    tables=(REGIONS,),
    key={"shown_questions": lambda store, _: _image_ids(store.tables("shown_questions"))},
)
def image_regions(
    shown_questions: Tables,
    regions: StudyStimuli,
    images: StudyStimuli,
    *,
    gpu: Gpu,
    progress: Track,
) -> Output:
    """The boxes of each recorded or selected image. One image's fault stops no other."""
    image_ids = _image_ids(shown_questions)
    files = regions.files(image_ids)
    files.open()
    regions.detect(image_ids, gpu, progress)
    found, faults, retried = {}, {}, []
    for image_id in image_ids:
        try:
            found[image_id] = files.regions(image_id)
        except GazeError as fault:
            faults[image_id] = regions.redact(fault)
            retried += [image_id] if is_transient(fault) else []
    return regions_output(found, faults, retried)


def regions_output(
    found: dict[str, "Regions"], faults: dict[str, str], retried: list[str]
) -> Output:
    from gaze_platform.stimuli.region_rows import to_rows

    facts = {"images": len(found), "faults": list(faults.values()), "faulty_images": faults}
    return Output(
        {"regions": to_rows(found)},
        facts | {"retried": retried},
        transient_error=", ".join(retried),
    )


def regions_by_image(image_regions: Tables) -> dict[str, "Regions"]:
    return image_regions.converted(_by_image)


def _by_image(image_regions: Tables) -> dict[str, "Regions"]:
    from gaze_platform.stimuli.region_rows import from_rows

    return from_rows(image_regions["regions"])
