"""The checks as Dagster shows them. They warn, and never block an asset."""

from collections.abc import Iterator

import dagster as dg
import pandas as pd

from expectations.judge import judge
from expectations.suites import SUITES, Check
from gaze_platform.errors import list_first
from gaze_platform.pipeline.run import Validate

_SHOWN = 200


@dg.resource(description="Great Expectations, with the limits in the study's [checks] table.")
def checks() -> Iterator[Validate]:
    with judge() as validate:
        yield validate


def _checks(group: str) -> list[Check]:
    return [check for suite in SUITES[group] for check in suite.checks]


def check_specs(group: str, asset: str) -> list[dg.AssetCheckSpec]:
    """One asset check for each check of a group."""
    return [
        dg.AssetCheckSpec(c.name, asset=asset, description=c.description) for c in _checks(group)
    ]


def check_results(group: str, rows: pd.DataFrame) -> Iterator[dg.AssetCheckResult]:
    """Each check's result, from the group's rows of ``checks.csv``."""
    for check in _checks(group):
        judged = rows[rows.check == check.name]
        failed = judged[~judged.passed]
        metadata: dict[str, dg.MetadataValue] = {
            "judged": dg.MetadataValue.int(len(judged)),
            "failed": dg.MetadataValue.int(len(failed)),
        }
        if len(judged):
            metadata["expected"] = dg.MetadataValue.text(judged.expected.iloc[0])
        if len(failed):
            faults = (
                f"{row.target}: {round(row.observed, 3):g}"
                + (f" ({row.detail})" if row.detail else "")
                for row in failed.head(_SHOWN).itertuples()
            )
            metadata["at fault"] = dg.MetadataValue.text("; ".join(faults))
        yield dg.AssetCheckResult(
            check_name=check.name,
            passed=failed.empty,
            severity=dg.AssetCheckSeverity.WARN,
            description=_summary(judged, failed),
            metadata=metadata,
        )


def _summary(judged: pd.DataFrame, failed: pd.DataFrame) -> str:
    if len(failed):
        return f"Fails for {list_first(failed.target, 20)}."
    return (
        f"Holds for all {len(judged)}." if len(judged) else "It applies to nothing in this study."
    )
