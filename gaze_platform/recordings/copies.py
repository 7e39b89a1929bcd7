"""Finding sessions that hold the same samples, however their files were saved."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import zip_longest

import numpy as np
import pandas as pd

from gaze_platform.errors import list_first
from gaze_platform.io.files import without_conflict_mark
from gaze_platform.recordings.files import natural_order
from gaze_platform.recordings.names import subject_key
from gaze_platform.recordings.sessions import Session

#: The samples that stand for a session: the first few, and then ever fewer.
_SAMPLED = np.unique((1.25 ** np.arange(80)).astype(int)) - 1
#: Two people, or two frozen trackers, can share fewer positions than this by chance.
_TELLING_POSITIONS = 3
_SLACK_S = 1.5e-3
_LAYOUT = ["image_left_px", "image_top_px", "image_width_px", "image_height_px"]


def sampled_positions(samples: pd.DataFrame) -> list[float]:
    """Positions from all through a session. Only sessions that share them are compared in full."""
    seen = samples[["x_px", "y_px"]].dropna().to_numpy()
    moves = np.flatnonzero(np.diff(seen, axis=0).any(axis=1))
    telling = len(moves) + 1 >= _TELLING_POSITIONS
    return seen[_SAMPLED[len(seen) > _SAMPLED]].ravel().tolist() if telling else []


def find_copies(
    sampled: Mapping[str, list[float]], read: Callable[[str], Session]
) -> tuple[dict[str, str], dict[str, str]]:
    """The original of each true copy, and why each session that contradicts another is rejected.

    ``sampled`` has each readable session's ``sampled_positions``. A copy may stop short of its
    original, as one does that was taken during the recording.
    """
    read = lru_cache(maxsize=4)(read)
    copies: dict[str, str] = {}
    faults: dict[str, str] = {}
    for group in _with_same_samples(sampled, read):
        original, *others = sorted(group, key=lambda key: _originality(key, read(key)))
        if all(_same_trials(read(original), read(other)) for other in others):
            copies |= dict.fromkeys(others, original)
        else:
            faults |= dict.fromkeys(
                group,
                f"Sessions {list_first(group, last=' and ')} have the same samples, but other "
                "subjects or trials. Keep the one that is right, and move the rest out of "
                "recordings/.",
            )
    for key in sampled:
        original = without_conflict_mark(key)
        unrelated = copies.get(key, key) != copies.get(original, original)
        if original in sampled and unrelated and key not in faults:
            faults[key] = faults[original] = (
                f"Session {key} is a sync program's other version of {original}, and differs from "
                "it. Keep the one that is right, and move the other out of recordings/."
            )
    faults |= {copy: faults[original] for copy, original in copies.items() if original in faults}
    return {copy: original for copy, original in copies.items() if copy not in faults}, faults


def _with_same_samples(
    sampled: Mapping[str, list[float]], read: Callable[[str], Session]
) -> Iterator[list[str]]:
    keys = sorted(filter(sampled.get, sampled), key=lambda key: len(sampled[key]))
    table = np.array(list(zip_longest(*(sampled[key] for key in keys), fillvalue=np.nan))).T
    free = np.ones(len(keys), bool)
    for at in filter(free.__getitem__, range(len(keys))):
        free[at], own = False, sampled[keys[at]]  # the shortest of those that are left
        near = np.flatnonzero(free & (np.abs(table[:, len(own) - 1] - own[-1]) <= 0.51))
        near = near[(np.abs(table[near, : len(own)] - own) <= 0.51).all(axis=1)]
        if same := [row for row in near if _same_samples(read(keys[at]), read(keys[row]))]:
            free[same] = False
            yield sorted((keys[row] for row in (at, *same)), key=natural_order)


def _seen(session: Session) -> np.ndarray:
    """Rows of time, x and y, without those of lost eyes, which a copy may lack."""
    rows = session.samples[["time_s", "x_px", "y_px"]].to_numpy()
    return rows[~np.isnan(rows[:, 1])]


def _same_samples(first: Session, second: Session) -> bool:
    """Whether the shorter is the start of the longer, apart from a clock offset and rounding."""
    a, b = _seen(first), _seen(second)
    a, b = a[: len(b)], b[: len(a)]
    decimals = next(
        (d for d in range(3) if any((r[:, 1:] == r[:, 1:].round(d)).all() for r in (a, b))), 3
    )
    return bool(
        np.abs(a[:, 1:] - b[:, 1:]).max() <= 0.501 * 10.0**-decimals
        and np.ptp(a[:, 0] - b[:, 0]) <= _SLACK_S
        and len(np.unique(a[:, 1] + 1j * a[:, 2])) >= _TELLING_POSITIONS
    )


def _originality(key: str, session: Session) -> tuple[object, ...]:
    """A sort key that puts the original first: most samples, a ``session.json``, shortest name."""
    described = bool(session.info.model_dump(exclude_defaults=True))
    return -len(_seen(session)), not described, len(key), natural_order(key)


def _same_trials(original: Session, copy: Session) -> bool:
    whole, part = _seen(original), _seen(copy)
    a, b = original.trials, copy.trials
    a = a[: len(b)] if len(part) < len(whole) else a
    times, words = ["start_s", "end_s"], ["question_id", "answer"]
    return (
        a[words].to_numpy().tolist() == b[words].to_numpy().tolist()
        and list(map(subject_key, a.subject)) == list(map(subject_key, b.subject))
        and np.allclose(a[_LAYOUT], b[_LAYOUT], rtol=0, atol=0.51)
        and np.allclose(a[times] - whole[0, 0], b[times] - part[0, 0], rtol=0, atol=_SLACK_S)
    )
