"""The rows of ``checks.csv``."""

from collections.abc import Iterable, Iterator

import pandas as pd

from gaze_platform.quality.suites import SUITES, Suite
from gaze_platform.schemas.result_tables import CHECKS
from gaze_platform.settings.checks import Checks


def check_rows(
    suite: Suite, table: pd.DataFrame, limits: Checks, failed: set[tuple[str, str]]
) -> Iterator[tuple[object, ...]]:
    """A row for each check and each target that it applies to.

    ``failed`` has the name of the check and the target for each failure.
    """
    for check in suite.checks:
        details = table.get(f"{check.figure}_detail", pd.Series("", table.index))
        expected = check.expected(limits)
        found = zip(table.target, table[check.figure], details, strict=True)
        for target, observed, detail in found:
            if check.always or not pd.isna(observed):
                named = "" if pd.isna(detail) else detail
                verdict = ((check.name, target) not in failed, observed, expected, named)
                yield check.name, target, *verdict, check.description, suite.about


def check_table(rows: Iterable[tuple[object, ...]]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=[*CHECKS.names, "description", "about"])
    return table.astype({"passed": bool, "observed": float})


def validate_plainly(
    group: str, figures: dict[str, pd.DataFrame], limits: Checks
) -> tuple[pd.DataFrame, list[str]]:
    """Judge the figures as Great Expectations does, without the seconds that its import takes.

    The second value is empty, because there are no validation records for the Data Docs.
    """
    rows: list[tuple[object, ...]] = []
    for suite in SUITES[group]:
        table, failed = figures[suite.table], set()
        for check in suite.checks if len(table) else ():
            values = table[check.figure].astype(float)
            failing = values.clip(*check.bounds(limits)) != values  # as an empty one is, too
            failed |= {(check.name, target) for target in table.target[failing]}
        rows += check_rows(suite, table, limits, failed) if len(table) else ()
    return check_table(rows), []
