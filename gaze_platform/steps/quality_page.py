"""The page that an experimenter reads while the subject is still there."""

from typing import Any

from gaze_platform.schemas.result_tables import CHECKS
from gaze_platform.settings.checks import Checks
from gaze_platform.steps.checks import all_checks
from gaze_platform.store.step import step
from gaze_platform.store.tables import Output, Tables


@step(tables=(CHECKS,), files=("quality.html",))
def quality_report(
    shown_questions: Tables,
    image_regions: Tables,
    session_quality: Tables,
    ground_truth: Tables,
    alignment: Tables,
    metric_tables: Tables,
    gaze_checks: Tables,
    agreement_checks: Tables,
    model_checks: Tables,
    lab_checks: list[dict[str, Any]],
    *,
    checks: Checks,
    drift: str,
    unscored_files: dict[str, str],  # the page lists them, so it is renewed when they change
) -> Output:
    """`quality.html` and `checks.csv`: a verdict per session, and where every sample went."""
    import pandas as pd

    from gaze_platform.report.quality import Quality, quality_page

    rows = all_checks(gaze_checks, agreement_checks, model_checks)
    if lab_checks:
        own = pd.DataFrame(lab_checks, columns=rows.columns).astype(rows.dtypes)
        rows = pd.concat([rows, own], ignore_index=True)
    said = [tables.facts for tables in (image_regions, session_quality, metric_tables)]
    quality = Quality(
        sessions=session_quality["sessions"],
        trials=session_quality["trials"],
        agreement=ground_truth["agreement"],
        checks=rows,
        alignment=alignment["alignment"],
        signals=gaze_checks["sessions"],
        selected=shown_questions.facts["selected"],
        limits=checks,
        corrects_drift=drift == "dots",
        faults=[text for facts in said for text in facts["faults"]],
        warnings=[text for facts in said for text in facts.get("warnings", [])],
    )
    failed = (f"{row['check']} ({row['target']})" for row in lab_checks if not row["passed"])
    warnings = [f"The lab's own check {name} fails." for name in failed]
    facts = {"failed checks": int((~rows.passed).sum()), "warnings": warnings}
    return Output({"checks": rows}, facts, {"quality.html": quality_page(quality)})
