"""Running the suites through Great Expectations, and turning its verdicts into rows."""

import importlib
import os
import warnings
from collections.abc import Iterator
from typing import Any

import pandas as pd

from expectations.suites import SUITES, Suite
from gaze_platform.errors import GazeError
from gaze_platform.schemas.result_tables import CHECKS
from gaze_platform.settings.checks import Checks


def validate(group: str, figures: dict[str, pd.DataFrame], limits: Checks) -> pd.DataFrame:
    """One row per check and target that it applies to, with ``description`` and ``about``."""
    rows = [row for suite in SUITES[group] for row in _rows(suite, figures[suite.table], limits)]
    table = pd.DataFrame(rows, columns=[*CHECKS.names, "description", "about"])
    return table.astype({"passed": bool, "observed": float})


def _rows(suite: Suite, table: pd.DataFrame, limits: Checks) -> Iterator[tuple[object, ...]]:
    if table.empty:
        return
    table = table.reset_index(drop=True)
    failed = _failed_rows(suite, table, limits)
    for check in suite.checks:
        details = table.get(f"{check.figure}_detail", pd.Series("", table.index))
        expected = check.expected(limits)
        found = zip(table.target, table[check.figure], details, strict=True)
        for row, (target, observed, detail) in enumerate(found):
            if check.always or not pd.isna(observed):
                named = "" if pd.isna(detail) else detail
                verdict = (row not in failed[check.name], observed, expected, named)
                yield check.name, target, *verdict, check.description, suite.about


def great_expectations() -> Any:
    """The library. It takes seconds to import, and reads its telemetry setting as it does."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return importlib.import_module("great_expectations")


def _failed_rows(suite: Suite, table: pd.DataFrame, limits: Checks) -> dict[str, set[int]]:
    gx = great_expectations()
    expectations: list[Any] = []
    for check in suite.checks:
        low, high = check.bounds(limits)
        about = {"column": check.figure, "meta": {"check": check.name}}
        if table[check.figure].notna().any():
            between = gx.expectations.ExpectColumnValuesToBeBetween
            expectations.append(between(min_value=low, max_value=high, **about))
        if check.always:  # "between" passes over empty cells
            expectations.append(gx.expectations.ExpectColumnValuesToNotBeNull(**about))
    failed: dict[str, set[int]] = {check.name: set() for check in suite.checks}
    if not expectations:
        return failed

    # A context that is kept in files is not safe between processes.
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = gx.data_context.types.base.ProgressBarsConfig(globally=False)
    source = context.data_sources.add_pandas("study").add_dataframe_asset(suite.table)
    figures = table[list(dict.fromkeys(check.figure for check in suite.checks))].astype(float)
    batch = source.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": figures})
    suite_of_gx = gx.ExpectationSuite(name=suite.table, expectations=expectations)
    for result in batch.validate(suite_of_gx, result_format="COMPLETE").results:
        name = result.expectation_config.meta["check"]
        rows = result.result.get("unexpected_index_list", [])
        if not result.success and not rows:
            raise GazeError(f"Great Expectations could not run {name}: {result.exception_info}")
        failed[name].update(rows)
    return failed
