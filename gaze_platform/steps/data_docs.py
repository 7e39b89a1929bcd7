"""Great Expectations' own record of the checks. Nothing that a subject waits for rests on it."""

import json
from typing import Any

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Tables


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
