"""All of the verdict's tables for one study. The pipeline and the notebook both come here."""

from collections.abc import Iterable

import pandas as pd

from gaze_platform.gaze.voting import GroundTruth
from gaze_platform.metrics import attention_scores
from gaze_platform.metrics.agreement import held_out_agreement, reliability_rows
from gaze_platform.metrics.attention_scores import KeptSamples
from gaze_platform.metrics.blind import Blind, BlindReader, viewer_cells
from gaze_platform.metrics.evidence import Evidence
from gaze_platform.metrics.turns import Panel, panel_of
from gaze_platform.metrics.verdict import Jury, comparison_rows, rankings, verdict_rows
from gaze_platform.models.answers import is_correct
from gaze_platform.progress import Track, silent
from gaze_platform.study.frames import as_table
from gaze_platform.study.verdict_tables import VERDICT_TABLES


def assess(
    evidence: Evidence, ground: GroundTruth, kept: KeptSamples, track: Track = silent
) -> dict[str, pd.DataFrame]:
    """The ``VERDICT_TABLES`` by name. One is empty where the study lacks what it needs."""
    rows: dict[str, Iterable[object]] = {}
    if len(ground.viewers):
        panel, subjects = panel_of(ground, evidence.layout), ground.viewers.subject
        rows["held_out_agreement"] = held_out_agreement(panel, subjects)
        rows["reliability"] = reliability_rows(panel, subjects)
        if evidence.outputs:
            rows |= _on_models(evidence, ground, panel, kept, track)
    return {schema.name: as_table(rows.get(schema.name, []), schema) for schema in VERDICT_TABLES}


def _on_models(
    evidence: Evidence, ground: GroundTruth, panel: Panel, kept: KeptSamples, track: Track
) -> dict[str, Iterable[object]]:
    layout, method = evidence.layout, evidence.method
    reader, cells = BlindReader(layout, method.quantize), viewer_cells(ground.viewers, kept())
    jury = Jury(panel, Blind(reader, cells, panel.question), method.min_votes)
    ranked = rankings(layout, evidence.weights)
    correct = {name: _correct(evidence, name) for name in evidence.outputs}
    on_regions, on_pixels = (
        sorted(scored, key=lambda row: (row.model, row.question))
        for scored in (
            attention_scores.region_scores(evidence, ground, jury),
            attention_scores.map_scores(evidence, ground.viewers, kept, jury, track),
        )
    )
    means = attention_scores.mean_rows(on_regions + on_pixels, layout)
    return {
        "verdict": verdict_rows(jury, ranked, correct, ground.viewers.subject, track),
        "comparisons": comparison_rows(jury, ranked),
        "region_scores": attention_scores.score_rows(on_regions, layout),
        "map_scores": attention_scores.score_rows(on_pixels, layout),
        "mean_scores": sorted(means, key=lambda row: str(row["model"])),
    }


def _correct(evidence: Evidence, name: str) -> pd.Series:
    questions, given = evidence.layout.questions, evidence.outputs[name].answers
    answer_of = dict(zip(given.question_id, given.answer, strict=True))
    answers = map(answer_of.get, questions.question_id)
    return pd.Series(map(is_correct, answers, questions.answers), dtype="boolean")
