"""Where every row that was read went."""

import pandas as pd

#: In the order in which the method decides them. They add up to a session's rows.
FATES = {
    "duplicates": ("Duplicate", "repeats an earlier time stamp"),
    "between_trials": ("Between trials", "falls in no trial"),
    "lost": ("Lost", "has no position"),
    "off_image": ("Off image", "lies beside the picture"),
    "saccade": ("Saccade", "removed by the filter"),
    "kept_unused": ("Kept, trial unused", "kept, but its trial does not vote"),
    "kept_used": ("Kept and used", "counts towards the ground truth"),
}


def fates(sessions: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """By session that is ok: its ``rows``, a count per fate, its ``trials`` and those ``used``."""
    ok = sessions[sessions.status == "ok"].set_index("session")
    kept_used = trials.kept.where(trials.used, 0)
    counts = trials[["session", "lost", "off_image", "saccade", "used"]].assign(
        kept_used=kept_used, kept_unused=trials.kept - kept_used, trials=1
    )
    within = counts.groupby("session").sum().reindex(ok.index, fill_value=0)
    return ok[["rows", "duplicates", "between_trials"]].join(within).astype("int64")


def unused_reasons(trials: pd.DataFrame) -> pd.DataFrame:
    """Per kind of ``reason``, the most frequent first: its ``trials``, and ``examples`` of them."""
    unused = trials[~trials.used]
    kinds = unused.groupby(unused.reason.map(lambda reason: reason.partition(":")[0]))
    rows = [
        (kind, len(rows), [f"{r.session} trial {r.trial}" for r in rows.head(3).itertuples()])
        for kind, rows in kinds
    ]
    table = pd.DataFrame(rows, columns=["reason", "trials", "examples"])
    return table.sort_values("trials", ascending=False, kind="stable")
