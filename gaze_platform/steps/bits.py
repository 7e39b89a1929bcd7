"""Explained gaze in bits: the verdict."""

from pathlib import Path

from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.step import Input, source, step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.errors import list_first
from gaze_platform.networks.study_stimuli import StudyStimuli
from gaze_platform.progress import Track
from gaze_platform.schemas.bits_tables import BITS_TABLES, FINDINGS
from gaze_platform.settings.method import Groups
from gaze_platform.settings.models import BEST_HEADS
from gaze_platform.steps.judging import as_pooled
from gaze_platform.steps.regions import regions_by_image

#: A bundle has this file, since it may lack the pictures and holds its JPEG files compressed anew.
BUNDLED_EDGES = "bundled-edges.json"


@source()
def bundled_edges(store: OutputStore, _: str) -> Input:
    """The pictures' edges, as `gaze export --bundle` saves them."""
    path = store.study.root / BUNDLED_EDGES
    return Input(path, [path])


@step()
def baseline_maps(
    image_regions: Tables, images: StudyStimuli, bundled_edges: Path | None, *, progress: Track
) -> Output:
    """What is known of each picture without a model: where its boxes are, and its edges."""
    import pandas as pd

    from gaze_platform.metrics.bits.layers import edge_layers, read_edges, region_layers

    regions = regions_by_image(image_regions)
    if bundled_edges and bundled_edges.exists():
        edges = read_edges(bundled_edges)
    else:
        each = progress(regions, "Edges of the pictures", len(regions))
        edges = edge_layers(each, images.files().picture)
    maps = {"regions": region_layers(regions), "edges": edges}
    rows = [(name, key, cells) for name, own in maps.items() for key, cells in own.items()]
    lacking = [key for key in regions if edges and key not in edges]
    note = f"Image {list_first(lacking)} has no readable picture, so the bits beyond edges omit it."
    return Output(
        {"maps": pd.DataFrame(rows, columns=["baseline", "image_id", "map"])},
        {"warnings": [note] if lacking else []},
    )


@step()
def reference_bits(
    pooled_gaze: Tables, baseline_maps: Tables, session_quality: Tables, image_regions: Tables
) -> Output:
    """Each trial's bits that position, the boxes, the edges and other people's gaze explain."""
    from gaze_platform.metrics.bits import rungs
    from gaze_platform.metrics.pooled import bits_table, read_baselines
    from gaze_platform.metrics.variants import STUDY

    views = as_pooled(pooled_gaze, session_quality, image_regions).views[STUDY]
    return Output({"bits": bits_table(rungs.reference_bits(views, read_baselines(baseline_maps)))})


@step(tables=(BITS_TABLES[0], FINDINGS, *BITS_TABLES[1:]))
def bits(
    model_verdict: Parts,
    model_scan: Parts,
    reference_bits: Tables,
    pooled_gaze: Tables,
    attention: Parts,
    session_quality: Tables,
    image_regions: Tables,
    *,
    groups: Groups,
) -> Output:
    """The gaze that each model explains, by group; differences; and whether it is enough."""
    from gaze_platform.metrics.bits.groups import unused_columns, with_groups
    from gaze_platform.metrics.bits.tables import bits_tables
    from gaze_platform.metrics.one_model import explained
    from gaze_platform.metrics.pooled import read_bits
    from gaze_platform.metrics.variants import STUDY
    from gaze_platform.report.headline import by_standing, findings, terminal

    pooled = as_pooled(pooled_gaze, session_quality, image_regions)
    trials, questions = session_quality["trials"], pooled.questions
    views = with_groups(pooled.views[STUDY], trials, questions, groups.by)
    judged = [(name, name, own) for name, own in model_verdict.ok.items()]
    judged += [(name + BEST_HEADS, name, own) for name, own in model_scan.ok.items() if own]
    models = (
        explained(name, own, own.facts, attention.parts[network]["answers"], questions)
        for name, network, own in sorted(judged, key=lambda each: each[0])
    )
    tables = bits_tables(views, read_bits(reference_bits["bits"]), models, groups.by)
    statuses = [not model.fault for model in model_verdict.parts.values()]
    cropped = [name for name, network, _ in judged if model_verdict.ok[network].facts["cropped"]]
    tables["findings"] = findings(
        tables, session_quality["sessions"], views.rows, questions, statuses, cropped
    )
    facts = {f"bits of {row.model}": row.bits for row in by_standing(tables["bits"]).itertuples()}
    notes = [] if groups.by else list(unused_columns(views, trials, questions))
    return Output(tables, facts | {"warnings": notes, "terminal": terminal(tables)})
