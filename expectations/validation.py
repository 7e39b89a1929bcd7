"""Running the suites through Great Expectations, and turning its verdicts into rows."""

import importlib
import json
import os
import warnings
from collections.abc import Iterator
from typing import Any

import pandas as pd

from gaze_platform.errors import GazeError
from gaze_platform.quality.suites import SUITES, Suite
from gaze_platform.quality.verdicts import check_rows, check_table
from gaze_platform.settings.checks import Checks


def validate(
    group: str, figures: dict[str, pd.DataFrame], limits: Checks
) -> tuple[pd.DataFrame, list[str]]:
    """One row per check and target that it applies to, with ``description`` and ``about``; and
    the ``record`` of each suite that had something to judge."""
    rows: list[tuple[object, ...]] = []
    records = []
    for suite in SUITES[group]:
        table = figures[suite.table].reset_index(drop=True)
        if expectations := list(_expectations(suite, table, limits)):
            judged = pd.DataFrame({c.name: table[c.figure] for c in suite.checks}, dtype=float)
            judged.insert(0, "target", table.target.astype(str))
            result, record = run_suite(f"{group}.{suite.table}", expectations, judged, "target")
            rows += check_rows(suite, table, limits, _failed(result))
            records.append(record)
    return check_table(rows), records


def great_expectations() -> Any:
    """The library. It takes seconds to import, and reads its telemetry setting as it does."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return importlib.import_module("great_expectations")


def _expectations(suite: Suite, table: pd.DataFrame, limits: Checks) -> Iterator[Any]:
    for check in suite.checks if len(table) else ():
        kinds, (low, high) = great_expectations().expectations, check.bounds(limits)
        about = {"column": check.name, "meta": {"check": check.name}, "notes": check.description}
        if table[check.figure].notna().any():
            yield kinds.ExpectColumnValuesToBeBetween(min_value=low, max_value=high, **about)
        if check.always and table[check.figure].hasnans:  # "between" passes over empty cells
            yield kinds.ExpectColumnValuesToNotBeNull(**about)


def _failed(validation: Any) -> set[tuple[str, str]]:
    """Pairs of a check and a target."""
    failed = set()
    for result in validation.results:
        name = result.expectation_config.meta["check"]
        rows = result.result.get("unexpected_index_list", [])
        if not result.success and not rows:
            raise GazeError(f"Great Expectations could not run {name}: {result.exception_info}")
        failed |= {(name, row["target"]) for row in rows}
    return failed


def run_suite(
    name: str, expectations: list[Any], table: pd.DataFrame, *ids: str
) -> tuple[Any, str]:
    """Validate a table. Gives the result, and a record for the Data Docs.

    The record is JSON: the ``suite``, the ``result``, and the ``page`` that Great Expectations
    writes of them. The columns ``ids`` name the rows that fail.
    """
    gx = great_expectations()
    from great_expectations.render.renderer import ValidationResultsPageRenderer

    # A context that is kept in files is not safe between processes.
    kinds = gx.data_context.types.base
    configuration = kinds.DataContextConfig(
        store_backend_defaults=kinds.InMemoryStoreBackendDefaults(),
        progress_bars=kinds.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    context = gx.get_context(project_config=configuration, mode="ephemeral")
    source = context.data_sources.add_pandas("study").add_dataframe_asset(name)
    batch = source.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": table})
    suite = gx.ExpectationSuite(name=name, expectations=expectations)
    form: dict[str, object] = {
        "result_format": "COMPLETE" if ids else "SUMMARY",
        "return_unexpected_index_query": False,
    }
    form |= {"unexpected_index_column_names": list(ids)} if ids else {}
    result = batch.validate(suite, result_format=form)
    del result.meta["batch_markers"]["ge_load_time"]  # so that the same inputs give the same files
    result.results.sort(key=lambda one: json.dumps(one.expectation_config.to_json_dict()))
    page = ValidationResultsPageRenderer().render(result)
    parts = {"suite": suite, "result": result, "page": page}
    return result, json.dumps({key: part.to_json_dict() for key, part in parts.items()})
