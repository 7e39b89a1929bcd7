"""The checks as Dagster shows them. They warn, and never block an asset."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import dagster as dg

from gaze_platform.errors import list_first
from gaze_platform.quality.suites import NO_QUESTION, SUITES, Check

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 200


def _checks(group: str) -> list[Check]:
    return [check for suite in SUITES[group] for check in suite.checks]


def check_specs(group: str, asset: str) -> list[dg.AssetCheckSpec]:
    """One asset check for each check of a group."""
    return [
        dg.AssetCheckSpec(c.name, asset=asset, description=c.description) for c in _checks(group)
    ]


def check_results(group: str, rows: "pd.DataFrame") -> Iterator[dg.AssetCheckResult]:
    """Each check's result, from the group's rows of ``checks.csv``.

    One that applies to nothing in this study gives no result, and the UI shows it as skipped.
    """
    for check in _checks(group):
        judged = rows[(rows.check == check.name) & (rows.detail != NO_QUESTION)]
        if judged.empty:
            continue
        failed, figures = judged[~judged.passed], judged.observed.dropna()
        metadata: dict[str, Any] = {"judged": len(judged), "failed": len(failed)}
        if len(figures):
            metadata |= {name: float(figures.agg(name)) for name in ("mean", "min", "max")}
        metadata["expected"] = judged.expected.iloc[0]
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
            description=f"Fails for {list_first(failed.target, 20)}."
            if len(failed)
            else f"Holds for all {len(judged)}.",
            metadata=metadata,
        )
