"""The steps that write the two pages."""

from gaze_platform.pipeline.entries import Built
from gaze_platform.pipeline.run import Run
from gaze_platform.pipeline.stored import stacked
from gaze_platform.report.page import render
from gaze_platform.study.result_tables import CHECKS


def quality_report(run: Run) -> Built:
    """All checks in one table, and the page on the data's quality."""
    steps = ("gaze_checks", "agreement_checks", "model_checks")
    checks = stacked((run.stored.table(step, "checks") for step in steps), CHECKS)
    tables = {"Sessions": run.stored.table("session_quality", "sessions"), "Checks": checks}
    page = render("tables", title="Data quality", tables=tables)
    return Built({"checks": checks}, files={"quality.html": page})


def report(run: Run) -> Built:
    """The page on the verdict, and its figures."""
    tables = {"Verdict": run.stored.table("verdict", "verdict")}
    return Built(files={"report.html": render("tables", title="Report", tables=tables)})
