"""Explained gaze in bits: the verdict."""

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.schemas.bits_tables import BITS_TABLES, FINDINGS
from gaze_platform.settings.method import Groups
from gaze_platform.settings.models import BEST_HEADS
from gaze_platform.steps.judging import as_pooled


@step()
def reference_bits(pooled_gaze: Tables, session_quality: Tables, image_regions: Tables) -> Output:
    """Each trial's bits that position, the boxes and other people's gaze explain."""
    from gaze_platform.metrics.bits import rungs
    from gaze_platform.metrics.pooled import bits_table
    from gaze_platform.metrics.variants import STUDY

    pooled = as_pooled(pooled_gaze, session_quality, image_regions)
    return Output({"bits": bits_table(rungs.reference_bits(pooled.views[STUDY], pooled.boxes))})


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
    from gaze_platform.report.headline import by_standing, findings

    pooled = as_pooled(pooled_gaze, session_quality, image_regions)
    trials, questions = session_quality["trials"], pooled.questions
    views = with_groups(pooled.views[STUDY], trials, questions, groups.by)
    judged = [(name, name, own) for name, own in model_verdict.ok.items()]
    judged += [(name + BEST_HEADS, name, own) for name, own in model_scan.ok.items() if own]
    models = (
        explained(name, own, own.facts["deciding"], attention.parts[network]["answers"], questions)
        for name, network, own in sorted(judged, key=lambda each: each[0])
    )
    tables = bits_tables(views, read_bits(reference_bits["bits"]), models, groups.by)
    statuses = [not model.fault for model in model_verdict.parts.values()]
    tables["findings"] = findings(
        tables, session_quality["sessions"], views.rows, questions, statuses
    )
    facts = {f"bits of {row.model}": row.bits for row in by_standing(tables["bits"]).itertuples()}
    notes = [] if groups.by else list(unused_columns(views, trials, questions))
    return Output(tables, facts | {"warnings": notes})
