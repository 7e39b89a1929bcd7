"""The steps that write the two pages."""

import pandas as pd

from gaze_platform.pipeline.entries import Built
from gaze_platform.pipeline.run import Run
from gaze_platform.pipeline.steps import STEPS
from gaze_platform.report.quality import Quality, quality_page
from gaze_platform.report.report import report_files
from gaze_platform.report.results import Results
from gaze_platform.schemas.dataframes import stacked

#: The steps whose faults and warnings the quality page repeats.
_SPEAKERS = ("image_regions", "session_quality", "metric_tables")
#: The steps whose results the report shows, and those of their tables that it does not.
_SHOWN = (
    "session_quality",
    "ground_truth",
    "metric_tables",
    "quality_report",
    "verdict",
    "sensitivity",
)
_UNSHOWN = ("fixations", "pair_agreement", "region_scores", "map_scores")


def quality_report(run: Run) -> Built:
    """All checks in one table, and the page on the data's quality."""
    table, facts = run.stored.table, run.ledger.facts
    groups = [table(step, "checks") for step in STEPS["quality_report"].needs]
    checks = stacked(groups, groups[0].dtypes.to_dict())
    quality = Quality(
        sessions=table("session_quality", "sessions"),
        trials=run.stored.trials,
        agreement=table("ground_truth", "agreement"),
        checks=checks,
        signals=table("gaze_checks", "sessions"),
        selected=facts("selection")["questions"],
        min_subjects=run.settings.checks.min_subjects,
        faults=[text for step in _SPEAKERS for text in facts(step).get("faults", [])],
        warnings=[text for step in _SPEAKERS for text in facts(step).get("warnings", [])],
    )
    return Built({"checks": checks}, files={"quality.html": quality_page(quality)})


def report(run: Run) -> Built:
    """The page on the verdict, and its figures."""
    stored = run.stored
    return Built(files=report_files(results(run), stored.kept, stored.stimuli.picture, run.track))


def results(run: Run) -> Results:
    """All that the report shows, but for pictures and samples."""
    stored = run.stored
    tables = {
        schema.name: stored.table(step, schema.name)
        for step in _SHOWN
        for schema in STEPS[step].results
        if schema.name not in _UNSHOWN
    }
    # A session that only waits changes no fingerprint, so the report must not depend on it.
    tables["sessions"] = tables["sessions"][tables["sessions"].status != "waiting"]
    models = tables["models"].model[tables["models"].status == "ok"].tolist()
    read = {key: run.ledger.facts("raw_sessions", key) for key in stored.sessions}

    def of_models(name: str, *columns: str) -> pd.DataFrame:
        each = (stored.table("attention", name, model).assign(model=model) for model in models)
        return stacked(each, dict.fromkeys(("model", *columns), object))

    return Results(
        settings=run.settings,
        tables=tables,
        questions=stored.questions,
        regions=stored.regions,
        similarity=of_models("similarity", "image_id", "pairs", "similarity"),
        answers=of_models("answers", "question_id", "answer", "confidence"),
        signals=stored.table("gaze_checks", "sessions"),
        of_fixations=frozenset(key for key, facts in read.items() if facts["of_fixations"]),
        selection=stored.table("selection", "selection"),
        doubts=run.ledger.facts("session_quality")["doubts"],
    )
