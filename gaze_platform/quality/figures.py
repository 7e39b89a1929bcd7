"""The figures that the data-quality checks judge.

Each table has a ``target`` and one column per figure, which is NaN where it does not apply. A
column ``<figure>_detail`` names the trials or questions behind that figure.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from gaze_platform.errors import list_first
from gaze_platform.gaze.signal import SIGNAL
from gaze_platform.gaze.trials import SLACK_MS
from gaze_platform.gaze.unusable import calibration_errors
from gaze_platform.gaze.voting import MIN_SUBJECTS
from gaze_platform.models.sinks import named_sinks
from gaze_platform.quality.outcomes import SET_ASIDE, Outcome, outcome_of, used_instead
from gaze_platform.quality.suites import NO_QUESTION
from gaze_platform.recordings.info import Calibration
from gaze_platform.schemas.dataframes import among
from gaze_platform.settings.checks import Checks

Tables = Mapping[str, pd.DataFrame]
#: Attention that correlates by more than this is the same, but for rounding.
SAME = 1 - 1e-6
_NAMED = 30
_CALIBRATION = tuple(Calibration.model_fields)
#: With so few subjects, each has a large part in the vote, and none can stand out from the rest.
_FEW_SUBJECTS = 4


def _share(name: str, at_fault: Iterable[object], total: int, noun: str) -> dict[str, Any]:
    named = list(at_fault)
    detail = f"{noun} {list_first(named, _NAMED)}" if named else ""
    return {name: len(named) / total if total else np.nan, f"{name}_detail": detail}


def of_files(faults: Mapping[str, str]) -> pd.DataFrame:
    readable = [float(not fault) for fault in faults.values()]
    return pd.DataFrame(
        {"target": list(faults), "readable": readable, "readable_detail": list(faults.values())}
    )


def of_sessions(
    trials: pd.DataFrame, metadata: Mapping[str, Any], limits: Checks, min_gaze_ms: float
) -> pd.DataFrame:
    """The figures of each session that has trials.

    It has its ``Outcome`` too. ``metadata`` is from reading and filtering each session.
    """
    degrees, pixels = calibration_errors(
        trials, {k: metadata[k]["info"] for k in trials.session.unique()}
    )
    kinds = [reason.partition(":")[0] for reason in trials.reason]
    trials = trials.assign(
        accuracy_deg=degrees,
        accuracy_px=pixels,
        kind=pd.Series(kinds, trials.index, object),
        instead=used_instead(trials),
    )
    rows = [
        _session(key, own, metadata[key], limits, min_gaze_ms)
        for key, own in trials.groupby("session", sort=False)
    ]
    figures = [*SIGNAL, "on_image", "thin_trials", *_CALIBRATION]
    columns = ["target", "subject", "date", *Outcome._fields, *figures, "thin_trials_detail"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(figures, float))


def _session(
    key: str, trials: pd.DataFrame, metadata: Any, limits: Checks, min_gaze_ms: float
) -> dict[str, Any]:
    judged = ~np.isin(trials.kind.to_numpy(), SET_ASIDE)
    # A fixation counts as one sample, so a trial of fixations is judged by its duration alone.
    least = 0 if metadata["of_fixations"] else limits.min_kept_samples
    kept, kept_ms = trials.kept.to_numpy(), trials.kept_ms.to_numpy()
    thin = (kept < least) | (kept_ms < min_gaze_ms - SLACK_MS)
    on_image = int(kept.sum() + trials.saccade.sum())
    calibration = dict(metadata["info"]["calibration"] or {})
    for name in ("accuracy_deg", "accuracy_px"):  # the worst, where trials have their own
        calibration[name] = trials[name].max()
    spare_unit = "_deg" if np.isnan(calibration["accuracy_deg"]) else "_px"
    return {
        "target": key,
        "subject": trials.subject.iloc[0],
        "date": str(metadata["info"].get("started_at") or "")[:16].replace("T", " "),
        **outcome_of(key, trials, limits.max_thin_trials)._asdict(),
        "on_image": on_image / max(on_image + int(trials.off_image.sum()), 1),
        **{name: metadata.get(name) for name in SIGNAL},
        **_share("thin_trials", trials.trial.to_numpy()[thin & judged], judged.sum(), "trial"),
        **{n: calibration.get(n) for n in _CALIBRATION if not n.endswith(spare_unit)},
    }


def of_agreement(
    ground: Tables, ids: pd.Series, limits: Checks
) -> tuple[dict[str, pd.DataFrame], Checks]:
    """The figures of ``subjects``, ``pairs`` and ``study``, and the limits that hold for them.

    ``ids`` are the recorded questions.
    """
    subjects = ground["agreement"].rename(columns={"subject": "target"})
    pairs = ground["pair_agreement"]
    if len(subjects) <= _FEW_SUBJECTS:
        pairs["target"] = [f"{a} and {b}" for a, b in zip(pairs.subject, pairs.other, strict=True)]
    else:  # each subject is judged once, by the median of their pairs
        each = pd.concat([pairs.assign(target=pairs[side]) for side in ("subject", "other")])
        pairs = each.groupby("target")[["questions", "agreement", "kappa"]].median().reset_index()
        # How far people agree depends on the task and the regions. So a default limit fails only
        # those who are also that far below the median subject.
        for prefix, table in (("min_", subjects), ("min_pair_", pairs)):
            for name in ("agreement", "kappa"):
                if (limit := getattr(limits, prefix + name)) == getattr(Checks(), prefix + name):
                    least = np.nan_to_num(table[name].median() - limit).clip(0, limit).round(2)
                    limits = limits.model_copy(update={prefix + name: float(least)})
    for table in (subjects, pairs):
        detail = [f"on {count:.0f} questions" for count in table.questions]
        table["agreement_detail"] = table["kappa_detail"] = detail
    viewers = ids.map(ground["viewers"].question_id.value_counts()).fillna(0)
    short, voted = ids[viewers < limits.min_subjects], ids[viewers >= MIN_SUBJECTS]
    empty = voted[~among(voted, ground["ground_truth"].question_id)]
    study = {
        "target": "study",
        **_share("short_questions", short, len(ids), "question"),
        **_share("empty_questions", empty, len(voted), "question"),
    }
    return {"subjects": subjects, "pairs": pairs, "study": pd.DataFrame([study])}, limits


def of_models(
    models: pd.DataFrame, outputs: Mapping[str, Tables], ids: pd.Series, limits: Checks
) -> pd.DataFrame:
    """The figures of each model. ``outputs`` has the attention of those that are not rejected."""
    rows = [
        _model(outputs[name], ids, limits) | {"target": name, "valid": 1.0, "valid_detail": ""}
        if name in outputs
        else {"target": name, "valid": 0.0, "valid_detail": message}
        for name, message in zip(models.model, models.message, strict=True)
    ]
    figures = ["valid", "flat_questions", "coverage", "similarity", "sinks"]
    columns = ["target", *figures, *(f"{name}_detail" for name in figures)]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(figures, float))


def _model(output: Tables, ids: pd.Series, limits: Checks) -> dict[str, Any]:
    attention, images = output["attention"], output["similarity"]
    weights = attention[among(attention.question_id, ids)].groupby("question_id").weight
    spread = weights.agg(["min", "max", "size"])
    flat = spread.index[(spread["size"] > 1) & np.isclose(spread["min"], spread["max"], rtol=1e-3)]
    row = _share("flat_questions", flat, len(spread), "question")
    row |= _share("coverage", ids[~among(ids, spread.index)], len(ids), "no attention for question")
    alike = images.image_id[images.similarity > limits.max_question_similarity]
    detail = _share("", alike, len(images), "alike on image")["_detail"]
    is_blind = images.similarity.mean() > SAME and output["answers"].answer.isna().all()
    return row | {
        "coverage": 1 - row["coverage"],
        "similarity": images.similarity.mean(),
        "similarity_detail": NO_QUESTION if is_blind else detail,
        "sinks": output["sinks"].sink_share.max(),
        "sinks_detail": named_sinks(output["sinks"], limits.max_sink_share),
    }
