"""The data-quality checks. Each step measures figures, and Great Expectations judges them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

from gaze_platform.engine.step import step
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.errors import list_first
from gaze_platform.networks.model_files import ModelFiles
from gaze_platform.quality.suites import NO_QUESTION
from gaze_platform.settings.checks import Checks
from gaze_platform.steps.trial_maps import is_pooled

if TYPE_CHECKING:
    import pandas as pd


class Validate(Protocol):
    """Gives a group's rows of ``checks.csv``, and each suite with its result as JSON."""

    def __call__(
        self, group: str, figures: dict[str, "pd.DataFrame"], limits: Checks
    ) -> tuple["pd.DataFrame", list[str]]: ...


def _output(judged: tuple["pd.DataFrame", list[str]], **others: "pd.DataFrame") -> Output:
    import pandas as pd

    checks, validations = judged
    at_fault = checks.target.where(checks.about != "study", checks.detail)
    layers_named = checks.target + " (" + checks.detail + ")"
    at_fault = at_fault.where(checks.check != "attention_sinks", layers_named)
    failed = at_fault[~checks.passed & (checks.detail != NO_QUESTION)].groupby(
        checks.check, sort=False
    )
    warnings = [f"Check {name} fails for {list_first(targets)}." for name, targets in failed]
    stored = pd.DataFrame({"validation": validations}, dtype=str)
    return Output({"checks": checks, "validations": stored, **others}, {"warnings": warnings})


@step(checks="gaze")
def gaze_checks(
    session_quality: Tables,
    raw_sessions: Parts,
    filtered_gaze: Parts,
    *,
    checks: Checks,
    min_gaze_ms: float,
    validate: Validate,
) -> Output:
    """Each session's signal. One that is replaced, or left out on purpose, is not judged."""
    from gaze_platform.quality import figures
    from gaze_platform.quality.outcomes import LEFT_OUT, REPLACED

    metadata = {
        key: {**raw_sessions.parts[key].metadata, **s.metadata}
        for key, s in filtered_gaze.parts.items()
    }
    excluded, faults = session_quality.metadata["excluded"], session_quality.metadata["rejected"]
    sessions = figures.of_sessions(session_quality["trials"], metadata, checks, min_gaze_ms)
    files = figures.of_files({key: faults.get(key, "") for key in metadata if key not in excluded})
    judged = {"files": files, "sessions": sessions[~sessions.outcome.isin([REPLACED, LEFT_OUT])]}
    return _output(validate("gaze", judged, checks), sessions=sessions)


@step(checks="agreement")
def agreement_checks(
    ground_truth: Tables, session_quality: Tables, *, checks: Checks, validate: Validate
) -> Output:
    """The subjects against the vote and each other, and the questions that have too few."""
    from gaze_platform.quality import figures

    ids = session_quality["questions"].question_id.iloc[: 0 if is_pooled(session_quality) else None]
    return _output(validate("agreement", *figures.of_agreement(ground_truth, ids, checks)))


@step(checks="models")
def model_checks(
    metric_tables: Tables,
    attention: Parts,
    alignment: Tables,
    session_quality: Tables,
    model_files: Mapping[str, ModelFiles],
    *,
    checks: Checks,
    validate: Validate,
) -> Output:
    """Each model's weights and coverage, whether it follows the question, and misalignments."""
    from gaze_platform.quality import figures

    ids = session_quality["questions"].question_id
    models = figures.of_models(metric_tables["models"], attention.ok, ids, checks)
    for name, own in model_files.items():  # those that are known to get the picture alone
        if getattr(own.settings, "by", "") == "image" or getattr(own.settings, "kind", "") == "hub":
            models.loc[
                (models.target == name) & (models.similarity > figures.SAME), "similarity"
            ] = None
    inputs = alignment["alignment"].rename(columns={"message": "scored_detail"})
    return _output(validate("models", {"models": models, "inputs": inputs}, checks))


def all_checks(*groups: Tables) -> "pd.DataFrame":
    """The rows of ``checks.csv``, with each check's ``description`` and what it is ``about``."""
    from gaze_platform.schemas.dataframes import stacked

    rows = [group["checks"] for group in groups]
    return stacked(rows, rows[0].dtypes.to_dict())
