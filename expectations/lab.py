"""A lab's own expectations and asset checks, and their way into ``checks.csv``."""

import json
from collections.abc import Iterable
from typing import Any

import dagster as dg

from gaze_platform.errors import GazeError, list_first

_RECORD = "great_expectations"


def expectation_check(
    asset: str, table: str, expectation: Any, name: str
) -> dg.AssetChecksDefinition:
    """An asset check that runs a Great Expectations ``expectation`` on one table of an asset.

    Add it to the ``asset_checks`` of a lab's ``Definitions``. Its result reaches the UI,
    ``checks.csv``, ``quality.html`` and the Data Docs.
    """

    @dg.asset_check(
        asset=asset, name=name, description=expectation.description or expectation.notes
    )
    def check(tables):  # type: ignore[no-untyped-def]  # Dagster would check an annotation
        from expectations.validation import run_suite

        if table not in tables:
            raise GazeError(f"{asset} has no table {table}. It has: {list_first(tables, 20)}.")
        validation, record = run_suite(f"lab.{name}", [expectation.copy()], tables[table])
        (outcome,) = validation.results
        if not outcome.result and not outcome.success:
            raise GazeError(f"Great Expectations could not run {name}: {outcome.exception_info}")
        observed = outcome.result.get("observed_value", outcome.result.get("unexpected_count"))
        config = outcome.expectation_config
        wanted = [f"{key}={value}" for key, value in config.kwargs.items() if key != "batch_id"]
        metadata = {
            "observed": float(observed) if isinstance(observed, int | float) else str(observed),
            "expected": f"{config.type}({', '.join(wanted)})",
            "detail": list_first(outcome.result.get("partial_unexpected_list", []), 20),
            _RECORD: dg.MetadataValue.json(json.loads(record)),
        }
        return dg.AssetCheckResult(
            passed=bool(outcome.success), severity=dg.AssetCheckSeverity.WARN, metadata=metadata
        )

    return check


def latest_results(
    instance: dg.DagsterInstance, specs: Iterable[dg.AssetCheckSpec]
) -> list[dict[str, Any]]:
    """The rows of ``checks.csv`` for a lab's checks. One that is still to run has none."""
    rows = []
    for spec in specs:
        record = instance.get_latest_asset_check_evaluation_record(spec.key)
        if record is None:
            continue
        row: dict[str, Any] = {
            "check": spec.name,
            "target": spec.asset_key.to_user_string(),
            "about": "asset",
        }
        row |= {"description": spec.description or "", "expected": "", "validation": ""}
        if isinstance(evaluation := record.evaluation, dg.AssetCheckEvaluation):
            said = {name: value.value for name, value in evaluation.metadata.items()}
            observed = said.get("observed")
            rows.append(
                row
                | {
                    "passed": evaluation.passed,
                    "observed": observed if isinstance(observed, int | float) else None,
                    "expected": str(said.get("expected", "")),
                    "detail": str(said.get("detail") or evaluation.description or ""),
                    "validation": json.dumps(said[_RECORD]) if _RECORD in said else "",
                }
            )
        elif _has_crashed(instance, record.run_id, spec):
            detail = "The check itself failed. Its run in the UI says why."
            rows.append(row | {"passed": False, "observed": None, "detail": detail})
    return rows


def _has_crashed(instance: dg.DagsterInstance, run_id: str, spec: dg.AssetCheckSpec) -> bool:
    failures = instance.all_logs(run_id, of_type=dg.DagsterEventType.STEP_FAILURE)
    return any((event.step_key or "").endswith(spec.name) for event in failures)
