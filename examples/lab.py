"""A lab's own asset, asset check and expectation: gaze run STUDY --definitions lab.py"""

import dagster as dg
import great_expectations as gx
import pandas as pd

from gaze_platform import expectation_check

Tables = dict[str, pd.DataFrame]


@dg.asset(group_name="lab")
def truth_sizes(ground_truth: Tables) -> dg.MaterializeResult:
    """How many regions a question's ground truth has."""
    sizes = ground_truth["ground_truth"].groupby("question_id").size()
    return dg.MaterializeResult(metadata={"median": float(sizes.median())})


@dg.asset_check(asset="session_quality", description="We planned for four subjects.")
def four_subjects(session_quality: Tables) -> dg.AssetCheckResult:
    trials = session_quality["trials"]
    count = trials.subject[trials.used].nunique()
    return dg.AssetCheckResult(
        passed=count >= 4, metadata={"observed": count, "expected": "4 or more"}
    )


few_lost_samples = expectation_check(
    "session_quality",
    "trials",
    gx.expectations.ExpectColumnValuesToBeBetween(
        column="lost", max_value=100, notes="A trial loses at most 100 samples."
    ),
    name="few_lost_samples",
)

defs = dg.Definitions(assets=[truth_sizes], asset_checks=[four_subjects, few_lost_samples])
