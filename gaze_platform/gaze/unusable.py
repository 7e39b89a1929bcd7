"""The reasons for leaving a trial out that do not depend on the filter."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gaze_platform.recordings.info import NOT_GAZE, POOLED, Calibration, unusable_calibration
from gaze_platform.recordings.sessions import numbers_in
from gaze_platform.settings.checks import Checks

_ERRORS = ("accuracy_deg", "accuracy_px")


def unusable_trials(
    trials: pd.DataFrame,
    infos: Mapping[str, Mapping[str, Any]],
    excluded: Mapping[int, str],
    copies: Mapping[str, str],
    image_faults: Mapping[str, str],
    limits: Checks,
) -> pd.Series:
    """For each of a study's trials, why it is not used; empty if there is no such reason.

    ``infos`` has each session's ``session.json``, ``excluded`` the user's reason by row, ``copies``
    each copy's original, and ``image_faults`` has every known question, with its image's fault.
    """
    reason = pd.Series("", trials.index, dtype=object)

    def leave_out(kind: str, why: pd.Series) -> None:
        """The first reason that applies to a trial stands."""
        why = why.reindex(trials.index).astype(object)
        applies = (reason == "") & why.notna() & (why != "")
        reason[applies] = [f"{kind}{text}" for text in why[applies]]

    given = {row: why or "no reason given" for row, why in excluded.items()}
    leave_out("excluded: ", pd.Series(given, dtype=object))
    fault = trials.question_id.map(image_faults)
    leave_out("", pd.Series("unknown question", trials.index[fault.isna()]))
    leave_out("copy: of session ", trials.session.map(copies))
    tryouts = {key: info["source"] for key, info in infos.items() if info["source"] in NOT_GAZE}
    if (~trials.session[reason == ""].isin(list(tryouts))).any():
        leave_out("tryout: the study has people's gaze, and this is ", trials.session.map(tryouts))
    pooled = trials.session.isin([key for key, info in infos.items() if info["source"] == POOLED])
    if (~pooled[reason == ""]).any():
        leave_out("pooled: ", pooled.map({True: "the study has single people's gaze too"}))
    leave_out("no regions: ", fault)
    for name, errors in zip(_ERRORS, calibration_errors(trials, infos), strict=True):
        figures = {e: Calibration.model_validate({name: e}) for e in errors.dropna().unique()}
        faults = {error: unusable_calibration(own, limits) for error, own in figures.items()}
        leave_out("unusable: ", errors.map(faults))
    share = (trials.lost_ms + trials.frozen_ms) / trials.judged_ms.where(trials.judged_ms > 0)
    too_high = share[share > limits.max_trial_loss + 1e-9]
    leave_out("unusable: ", too_high.map("{:.0%} of its time is lost or frozen".format))
    return reason.astype(str)


def calibration_errors(
    trials: pd.DataFrame, infos: Mapping[str, Mapping[str, Any]]
) -> tuple[pd.Series, pd.Series]:
    """Each trial's mean error in degrees, or else in pixels: its own figure, or its session's."""
    errors = []
    for name in _ERRORS:
        of_session = {key: (info["calibration"] or {}).get(name) for key, info in infos.items()}
        errors.append(numbers_in(trials, name).fillna(trials.session.map(of_session).astype(float)))
    return errors[0], errors[1].where(errors[0].isna(), np.nan)
