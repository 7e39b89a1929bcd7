"""What the study is given. Dagster does not make these, but shows what rests on them."""

import dagster as dg

from assets.describing import columns
from gaze_platform.schemas import input_tables


def _given(
    name: str, group: str, description: str, metadata: dict[str, object] | None = None
) -> dg.AssetSpec:
    return dg.AssetSpec(name, description=description, group_name=group, metadata=metadata)


recordings = _given(
    "recordings",
    "gaze",
    "`recordings/`: a trials file and a gaze or fixations file for each session.",
    columns(input_tables.GAZE),
)
questions = _given(
    "questions",
    "stimuli",
    "`stimuli.questions` and `stimuli.annotations`: each question, its image and its answers.",
    columns(input_tables.QUESTIONS),
)
images = _given("images", "stimuli", "`stimuli.images`: the pictures.")
regions = _given(
    "regions",
    "stimuli",
    "`stimuli.regions`: boxes, a grid or bottom-up features. A `[detector]` may take their place.",
    columns(input_tables.REGIONS),
)
checkpoints = _given(
    "checkpoints", "models", "The checkpoint, vocabulary and answers of each MCAN."
)
model_files = _given("model_files", "models", "The other models' tables, maps, weights and code.")
selection = _given(
    "selection",
    "stimuli",
    "`selection.csv`: the questions that people are shown. Only `gaze select` writes it.",
    columns(input_tables.SELECTION),
)
exclusions = _given(
    "exclusions",
    "ground_truth",
    "`exclusions.csv`: the sessions and trials to leave out.",
    columns(input_tables.EXCLUSIONS),
)

EXTERNAL = [recordings, questions, images, regions, checkpoints, model_files, selection, exclusions]
