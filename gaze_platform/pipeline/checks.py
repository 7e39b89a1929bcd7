"""The figures that the data-quality checks judge.

Each table has a ``target`` and one column per figure, which is NaN where it does not apply. A
column ``<figure>_detail`` names the trials or questions behind that figure.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from gaze_platform.errors import list_first
from gaze_platform.gaze.signal import SIGNAL
from gaze_platform.gaze.trials import SLACK_MS
from gaze_platform.gaze.voting import MIN_SUBJECTS
from gaze_platform.pipeline.entries import Built
from gaze_platform.pipeline.run import Run
from gaze_platform.recordings.info import Calibration
from gaze_platform.schemas.ids import among

_NAMED = 30
_CALIBRATION = tuple(Calibration.model_fields)


def _judged(run: Run, group: str, **figures: pd.DataFrame) -> pd.DataFrame:
    assert run.validate is not None
    return run.validate(group, figures, run.settings.checks)


def _built(checks: pd.DataFrame, **others: pd.DataFrame) -> Built:
    at_fault = checks.target.where(checks.about != "study", checks.detail)
    failed = at_fault[~checks.passed].groupby(checks.check, sort=False)
    warnings = [f"Check {name} fails for {list_first(targets)}." for name, targets in failed]
    return Built({"checks": checks, **others}, {"warnings": warnings})


def _share(name: str, at_fault: Iterable[object], total: int, noun: str) -> dict[str, Any]:
    named = list(at_fault)
    detail = f"{noun} {list_first(named, _NAMED)}" if named else ""
    return {name: len(named) / total if total else np.nan, f"{name}_detail": detail}


def gaze(run: Run) -> Built:
    """Each session's signal. One that is wholly excluded, or has no trials, is not judged."""
    rows = [_session(run, key, t) for key, t in run.stored.trials.groupby("session", sort=False)]
    figures = [*SIGNAL, "on_image", "thin_trials", *_CALIBRATION]
    columns = ["target", "subject", "excluded", *figures, "thin_trials_detail"]
    sessions = pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(figures, float))
    exclusions = run.stored.exclusions
    dropped = set(exclusions.session[(exclusions.question_id == "") & exclusions.trial.isna()])
    sessions["excluded"] = sessions.excluded.astype(bool) | sessions.target.isin(dropped)
    keys = [key for key in run.study.sessions if key not in dropped]
    faults = [run.ledger.facts("filtered_gaze", key)["fault"] for key in keys]
    files = pd.DataFrame(
        {"target": keys, "readable": [float(not f) for f in faults], "readable_detail": faults}
    )
    checks = _judged(run, "gaze", files=files, sessions=sessions[~sessions.excluded])
    return _built(checks, sessions=sessions)


def _session(run: Run, key: str, trials: pd.DataFrame) -> dict[str, Any]:
    read = run.ledger.facts("raw_sessions", key)
    counted = ~trials.reason.str.startswith("excluded").to_numpy(bool)
    # A fixation is one sample, so in a fixations file only their time can be too little.
    least = 0 if read["of_fixations"] else run.settings.checks.min_kept_samples
    kept, kept_ms = trials.kept.to_numpy(), trials.kept_ms.to_numpy()
    thin = (kept < least) | (kept_ms < run.settings.method.min_gaze_ms - SLACK_MS)
    on_image = int(kept.sum() + trials.saccade.sum())
    calibration = read["info"]["calibration"] or {}
    spare_unit = "_deg" if calibration.get("accuracy_deg") is None else "_px"
    return {
        "target": key,
        "subject": trials.subject.iloc[0],
        "excluded": not counted.any(),
        "on_image": on_image / max(on_image + int(trials.off_image.sum()), 1),
        # Without a usable sample in its trials, a gaze file has lost all its signal.
        **({} if read["of_fixations"] else {"signal_lost": 1.0}),
        **run.ledger.facts("filtered_gaze", key)["signal"],
        **_share("thin_trials", trials.trial.to_numpy()[thin & counted], counted.sum(), "trial"),
        **{n: calibration.get(n) for n in _CALIBRATION if not n.endswith(spare_unit)},
    }


def agreement(run: Run) -> Built:
    """The subjects against the vote and each other, and the questions that have too few."""
    stored = run.stored
    subjects = stored.table("ground_truth", "agreement").rename(columns={"subject": "target"})
    pairs = stored.table("ground_truth", "pair_agreement")
    pairs["target"] = [f"{a} and {b}" for a, b in zip(pairs.subject, pairs.other, strict=True)]
    for table in (subjects, pairs):
        detail = [f"on {count} questions" for count in table.questions]
        table["agreement_detail"] = table["kappa_detail"] = detail
    ids = stored.questions.question_id
    viewers = ids.map(stored.ground.viewers.question_id.value_counts()).fillna(0)
    short, voted = ids[viewers < run.settings.checks.min_subjects], ids[viewers >= MIN_SUBJECTS]
    empty = voted[~among(voted, stored.ground.truth.question_id)]
    study = {
        "target": "study",
        **_share("short_questions", short, len(ids), "question"),
        **_share("empty_questions", empty, len(voted), "question"),
    }
    return _built(
        _judged(run, "agreement", subjects=subjects, pairs=pairs, study=pd.DataFrame([study]))
    )


def models(run: Run) -> Built:
    """Each model's weights, its coverage, and whether it follows the question."""
    figures = ["valid", "flat_questions", "coverage", "similarity"]
    columns = ["target", *figures, *(f"{name}_detail" for name in figures)]
    table = pd.DataFrame([_model(run, name) for name in run.settings.models], columns=columns)
    return _built(_judged(run, "models", models=table.astype(dict.fromkeys(figures, float))))


def _model(run: Run, name: str) -> dict[str, Any]:
    fault = run.ledger.facts("attention", name)["fault"]
    row = {"target": name, "valid": float(not fault), "valid_detail": fault}
    if fault:
        return row
    ids = run.stored.questions.question_id
    weights = run.stored.outputs[name].attention.groupby("question_id").weight
    spread = weights.agg(["min", "max", "size"])
    flat = spread.index[(spread["size"] > 1) & np.isclose(spread["min"], spread["max"], rtol=1e-3)]
    row |= _share("flat_questions", flat, len(spread), "question")
    row |= _share("coverage", ids[~among(ids, spread.index)], len(ids), "no attention for question")
    images = run.stored.table("attention", "similarity", name)
    alike = images.image_id[images.similarity > run.settings.checks.max_question_similarity]
    return row | {
        "coverage": 1 - row["coverage"],
        "similarity": images.similarity.mean(),
        "similarity_detail": _share("", alike, len(images), "alike on image")["_detail"],
    }
