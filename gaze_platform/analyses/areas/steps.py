"""The areas on the lattice, and each model's shares of them."""

from pathlib import Path
from typing import Any

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.errors import GazeError
from gaze_platform.schemas.input_tables import AREAS
from gaze_platform.schemas.result_tables import IMAGES, MODEL, QUESTIONS
from gaze_platform.schemas.schema import Column, Schema, with_interval
from gaze_platform.steps.regions import regions_by_image
from gaze_platform.steps.trial_maps import as_study_gaze

_KEPT = ("image_id", "question_id", "label", "mask")
MASKS = Schema(
    "area_masks",
    "All areas with one label on a picture, or for one question, at 256 × 256 points",
    tuple(column for name in _KEPT for column in AREAS.columns if column.name == name),
)
AREA_SHARES = Schema(
    "area_shares",
    "A model and a label, over the questions that have an area with that label",
    (
        MODEL,
        Column("label", "text", "The areas' label"),
        QUESTIONS,
        IMAGES,
        Column("area_share", "number", "The share of the picture that they cover"),
        Column("gaze_share", "number", "The share of the gaze that falls on them"),
        Column("attention_share", "number", "The share of the model's own map"),
        Column("expected_share", "number", "The share of gaze that position and the model predict"),
        *with_interval("missed", "gaze_share less expected_share", "95% interval"),
        Column(
            "shown_jointly", "boolean", "Whether it misses the label, allowing for their number"
        ),
    ),
)
AREA_FINDINGS = Schema(
    "area_findings", "What one model misses", (MODEL, Column("sentence", "text", "In words"))
)
_MOST_SENTENCES = 3


@step(stored=(MASKS,), asset="area_shares")
def area_masks(areas: Any, question_bank: Tables, image_regions: Tables) -> Output:
    """The areas on the pictures that people see. ``evaluate`` gives them already read."""
    from gaze_platform.models.attention import LATTICE
    from gaze_platform.schemas.dataframes import as_table
    from gaze_platform.stimuli import areas as reading

    image_of, regions = question_bank.metadata["images"], regions_by_image(image_regions)
    try:
        shapes = reading.read_areas(areas) if isinstance(areas, Path) else areas
        shapes = image_regions["regions"].query("label != ''") if shapes is None else shapes
        rows, faults = reading.area_masks(shapes, image_of, regions, LATTICE)
    except GazeError as fault:
        rows, faults = [], [f"The areas are rejected. {fault}"]
    return Output({"area_masks": as_table(rows, MASKS)}, {"faults": faults})


@step(tables=(AREA_SHARES, AREA_FINDINGS), stored=(MASKS,))
def area_shares(
    area_masks: Tables,
    trial_maps: Tables,
    model_bits: Parts,
    bits: Tables,
    session_quality: Tables,
    model_labels: dict[str, str] | None,
) -> Output:
    """The gaze on each label, and how much of it each model gives no reason to expect."""
    from gaze_platform.analyses.areas.shares import Covers, sentence
    from gaze_platform.analyses.bits.stored import read_fits, read_maps
    from gaze_platform.report.results import by_standing
    from gaze_platform.report.sources import sources_of
    from gaze_platform.schemas.dataframes import among, as_table

    gaze, masks = as_study_gaze(trial_maps), area_masks["area_masks"]
    covers = Covers(gaze.trials, masks)
    rows = [
        row | {"model": name}
        for name, own in sorted(model_bits.ok.items())
        for row in covers.shares(read_maps(own), read_fits(own))
    ]
    shares, sessions = as_table(rows, AREA_SHARES), session_quality["sessions"]
    words = sources_of(sessions[among(sessions.session, gaze.used.session)])
    called = shares.assign(model=shares.model.replace(model_labels or {})).groupby(shares.model)
    said = {name: sentence(own, words.gaze) for name, own in called}
    tables = {"area_shares": shares, "area_findings": as_table(list(said.items()), AREA_FINDINGS)}
    best = [said[name] for name in by_standing(bits["bits"]).model if name in said]
    return Output(tables | {"area_masks": masks}, {"terminal": best[:_MOST_SENTENCES]})
