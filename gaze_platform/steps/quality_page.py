"""The page that an experimenter reads while the subject is still there, and the Data Docs."""

import json
from typing import TYPE_CHECKING, Any

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Tables
from gaze_platform.schemas.result_tables import ALIGNMENT, CHECKS
from gaze_platform.settings.checks import Checks
from gaze_platform.steps.checks import all_checks

if TYPE_CHECKING:
    import pandas as pd

_PAGE = "quality.html"


@step(drafts=(_PAGE,))
def quality_draft(
    shown_questions: Tables,
    image_regions: Tables,
    session_quality: Tables,
    ground_truth: Tables,
    gaze_checks: Tables,
    agreement_checks: Tables,
    *,
    checks: Checks,
    drift: str,
) -> Output:
    """`quality.html` with a verdict per session, before any model has run."""
    from gaze_platform.schemas.dataframes import as_table

    of_gaze = shown_questions, image_regions, session_quality, ground_truth, gaze_checks
    rows = all_checks(gaze_checks, agreement_checks)
    misalignments = as_table(session_quality.metadata["alignment"], ALIGNMENT)
    return Output(files={_PAGE: _page(*of_gaze, rows, misalignments, None, checks, drift)})


@step(tables=(CHECKS,), files=(_PAGE,))
def quality_report(
    quality_draft: Tables,  # which must not overwrite this page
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

    rows = all_checks(gaze_checks, agreement_checks, model_checks)
    if lab_checks:
        own = pd.DataFrame(lab_checks, columns=rows.columns).astype(rows.dtypes)
        rows = pd.concat([rows, own], ignore_index=True)
    of_gaze = shown_questions, image_regions, session_quality, ground_truth, gaze_checks
    page = _page(*of_gaze, rows, alignment["alignment"], metric_tables, checks, drift)
    failed = (f"{row['check']} ({row['target']})" for row in lab_checks if not row["passed"])
    warnings = [f"The lab's own check {name} fails." for name in failed]
    metadata = {"failed checks": int((~rows.passed).sum()), "warnings": warnings}
    return Output({"checks": rows}, metadata, {_PAGE: page})


@step(files=("data_docs",))
def data_docs(
    quality_report: Tables,  # which fetches the latest results of the lab's checks
    gaze_checks: Tables,
    agreement_checks: Tables,
    model_checks: Tables,
    lab_checks: list[dict[str, Any]],
) -> Output:
    """`data_docs/`: Great Expectations' suites and validation results, as JSON and as pages."""
    from gaze_platform.report.data_docs import data_docs_files

    groups = (gaze_checks, agreement_checks, model_checks)
    records = [text for group in groups for text in group["validations"].validation]
    records += [row["validation"] for row in lab_checks if row["validation"]]
    site = data_docs_files([json.loads(text) for text in records])
    return Output(files={f"data_docs/{name}": content for name, content in site.items()})


def _page(
    shown_questions: Tables,
    image_regions: Tables,
    session_quality: Tables,
    ground_truth: Tables,
    gaze_checks: Tables,
    rows: "pd.DataFrame",
    misalignments: "pd.DataFrame",
    metric_tables: Tables | None,
    checks: Checks,
    drift: str,
) -> bytes:
    from gaze_platform.report.quality import Quality, quality_page

    said = [
        own.metadata for own in (image_regions, session_quality, metric_tables) if own is not None
    ]
    quality = Quality(
        sessions=session_quality["sessions"],
        trials=session_quality["trials"],
        agreement=ground_truth["agreement"],
        checks=rows,
        alignment=misalignments,
        signals=gaze_checks["sessions"],
        fits=session_quality.metadata["agreement"],
        selected=shown_questions.metadata["selected"],
        limits=checks,
        corrects_drift=drift == "dots",
        faults=[text for metadata in said for text in metadata["faults"]],
        warnings=[text for metadata in said for text in metadata.get("warnings", [])],
        is_draft=metric_tables is None,
    )
    return quality_page(quality)
