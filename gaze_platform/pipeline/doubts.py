"""Input that is allowed, but is likelier a slip, and then changes the numbers."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

import pandas as pd

from gaze_platform.errors import list_first
from gaze_platform.gaze.trials import excluded_by
from gaze_platform.pipeline.run import Run


def doubts(run: Run, trials: pd.DataFrame) -> list[str]:
    """A sentence or two on each. ``trials`` are all of the study's, with ``used``."""
    return [*_voting_twice(run, trials[trials.used]), *_exclusions(run, trials)]


def _alike(named: Iterable[tuple[Hashable, str]]) -> list[str]:
    groups = defaultdict(list)
    for trait, name in named:
        groups[trait].append(name)
    return [" and ".join(names) for names in groups.values() if len(names) > 1]


def _voting_twice(run: Run, used: pd.DataFrame) -> Iterator[str]:
    if subjects := _alike((name.casefold(), name) for name in used.subject.unique()):
        yield (
            f"Subjects {list_first(subjects)} differ only in case, and vote as different people. "
            "If they are one person, give their sessions one name."
        )
    files = (run.study.sessions[key] for key in used.session.unique())
    if copies := _alike((run.study.digest((f.gaze + f.fixations)[0]), f.key) for f in files):
        yield (
            f"Sessions {list_first(copies)} have the very same gaze. If one is a copy, list it in "
            "exclusions.csv."
        )


def _exclusions(run: Run, trials: pd.DataFrame) -> Iterator[str]:
    rows = run.stored.exclusions
    matches = excluded_by(trials, rows)
    # A session that waits or is rejected has no trials to match.
    unread = {*run.study.sessions, *run.study.waiting}.difference(run.stored.sessions)
    if len(idle := rows.index[~rows.index.isin(matches.line) & ~rows.session.isin(unread)]):
        yield (
            f"exclusions.csv, line {list_first(idle)}: no trial matches, so this excludes nothing. "
            "Compare its session, question_id and trial with results/trials.csv."
        )
    by_number = matches[
        matches.line.isin(rows.index[rows.trial.notna() & (rows.question_id == "")])
    ]
    if len(by_number):
        found = zip(by_number.line, trials.question_id[by_number.row], strict=True)
        yield (
            "exclusions.csv names trials by number alone, which counts from 1 in order of time and "
            "may not be your own: "
            f"{list_first(f'line {line} is question {q}' for line, q in found)}. Fill in "
            "question_id to confirm."
        )
