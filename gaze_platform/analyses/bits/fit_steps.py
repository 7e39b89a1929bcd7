"""The steps that fit. They import no wording, so a changed sentence fits nothing again."""

from pathlib import Path

from gaze_platform.analyses.bits import schemas
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.step import Input, source, step
from gaze_platform.engine.tables import Output, Tables
from gaze_platform.errors import list_first
from gaze_platform.io.notes import note
from gaze_platform.networks.model_files import ModelFiles
from gaze_platform.networks.study_stimuli import StudyStimuli
from gaze_platform.progress import Track
from gaze_platform.steps.regions import regions_by_image
from gaze_platform.steps.scores import UNLESS_WITHHELD
from gaze_platform.steps.trial_maps import as_study_gaze


@source()
def bundled_edges(store: OutputStore, _: str) -> Input:
    """The pictures' edges, as `gaze export --bundle` saves them."""
    return Input(path := store.study.root / schemas.BUNDLED_EDGES, [path])


@step(stored=(schemas.BASELINE_MAPS,), asset="model_bits", background=True)
def baseline_maps(
    image_regions: Tables, images: StudyStimuli, bundled_edges: Path | None, *, progress: Track
) -> Output:
    """What is known of each picture without a model: where its boxes are, and its edges."""
    from gaze_platform.analyses.bits.predictors import edge_cells, read_edges
    from gaze_platform.metrics.lattice import region_cells
    from gaze_platform.schemas.dataframes import as_table

    regions = regions_by_image(image_regions)
    if bundled_edges and bundled_edges.exists():
        edges = read_edges(bundled_edges)
    else:
        edges = edge_cells(progress(regions, "Edges", len(regions)), images.files().picture)
    maps = {"regions": region_cells(regions), "edges": edges}
    rows = [(name, *each) for name, own in maps.items() for each in own.items()]
    if lacking := list_first(key for key in regions if edges and key not in edges):
        note(f"Image {lacking} has no readable picture, so the bits beyond edges omit it.")
    return Output({"baselines": as_table(rows, schemas.BASELINE_MAPS)})


@step(stored=(schemas.TRIAL_BITS,), asset="bits", background=True)
def reference_bits(trial_maps: Tables, baseline_maps: Tables) -> Output:
    """Each trial's bits that position, the boxes, the edges and other people's gaze explain."""
    from gaze_platform.analyses.bits import comparisons, stored

    trials, baselines = as_study_gaze(trial_maps).trials, stored.read_baselines(baseline_maps)
    return Output({"trial_bits": stored.bits_table(comparisons.reference_bits(trials, baselines))})


@step(
    per="model",
    tables=(schemas.TRIAL_BITS, schemas.MAPS, schemas.FITS),
    key=UNLESS_WITHHELD,
    lineage={"bits": "trial_maps.shares mcan_attention.weight other_attention.weight"},
)
def model_bits(
    attention: Tables,
    model_scores: Tables,
    trial_maps: Tables,
    baseline_maps: Tables,
    model_files: ModelFiles,
    *,
    part: str,
) -> Output:
    """One model's maps on the lattice, their fits, and the bits that they explain of each trial."""
    from gaze_platform.analyses.bits import comparisons, predictors, stored

    gaze, baselines = as_study_gaze(trial_maps), stored.read_baselines(baseline_maps)
    given = gaze.maps(model_files.predictions) if attention.metadata["gives_maps"] else ()
    maps, of_weights, cropped = predictors.model_cells(gaze.index, attention["attention"], given)
    fits: comparisons.Fits = {}
    bits = comparisons.model_bits(gaze.trials, maps, baselines, starts=fits)
    deciding = "regions" if of_weights and "regions" in baselines else "position"
    metadata = schemas.ModelBits(
        name=part, deciding=deciding, of_weights=of_weights, cropped=cropped
    )
    return Output(stored.model_tables(part, bits, maps, fits), metadata)
