"""The steps that read what people and models are shown."""

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError
from gaze_platform.pipeline.detection import detect_missing
from gaze_platform.pipeline.entries import Built
from gaze_platform.pipeline.faults import may_pass
from gaze_platform.pipeline.run import Run
from gaze_platform.pipeline.study import relative
from gaze_platform.schemas.dataframes import numbered
from gaze_platform.schemas.input_tables import CORNERS
from gaze_platform.stimuli.questions import read_questions
from gaze_platform.stimuli.regions import Regions
from gaze_platform.stimuli.selection import read_selection


def question_bank(run: Run) -> Built:
    """All questions. VQA v2's JSON takes many seconds to parse, so it is parsed once."""
    stimuli = run.settings.stimuli
    questions = read_questions(stimuli.questions, stimuli.annotations)
    questions = questions.sort_values(["image_id", "question_id"])
    images = dict(zip(questions.question_id.tolist(), questions.image_id.tolist(), strict=True))
    return Built({"questions": questions}, {"images": images})


def selection(run: Run) -> Built:
    """``selection.csv``, and its ids."""
    rows = read_selection(run.study.root / "selection.csv")
    return Built({"selection": rows}, {"questions": sorted(set(rows.question_id))})


def image_regions(run: Run) -> Built:
    """The regions of the recorded and the selected images. One image's fault stops no other."""
    image_ids = sorted(set(run.ledger.asked().values()))
    stimuli = run.stored.stimuli_for(image_ids)
    stimuli.open()
    detect_missing(run, image_ids)
    found, faults, retried = {}, {}, []
    for image_id in image_ids:
        try:
            found[image_id] = stimuli.regions(image_id)
        except GazeError as fault:
            faults[image_id] = relative(fault, run.study.root)
            if may_pass(fault):
                retried.append(image_id)
    facts = {"faulty_images": faults, "faults": list(faults.values()), "images": len(found)}
    facts["retried_images"] = retried
    return Built({"regions": _as_table(found)}, facts, setback=", ".join(retried))


def _as_table(found: dict[str, Regions]) -> pd.DataFrame:
    counts = np.array([len(regions) for regions in found.values()], dtype=int)
    boxes = np.concatenate([np.empty((0, 4)), *(regions.boxes for regions in found.values())])
    labels = [label for r in found.values() for label in r.labels or [""] * len(r)]
    return pd.DataFrame(
        {
            **numbered("image_id", dict(zip(found, counts, strict=True))),
            **dict(zip(CORNERS, boxes.T, strict=True)),
            "image_width": np.repeat([float(r.width) for r in found.values()], counts),
            "image_height": np.repeat([float(r.height) for r in found.values()], counts),
            "label": pd.Series(labels, dtype=str),
        }
    )
