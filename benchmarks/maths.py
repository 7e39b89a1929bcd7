"""For ``whole_run``: the seconds from a study to the thesis's tables, with files and without."""

import sys
import time
from pathlib import Path

import pandas as pd

from gaze_platform.gaze import filtering, quantize, signal, trials, voting
from gaze_platform.metrics import agreement, scores
from gaze_platform.models.attention import attention_table
from gaze_platform.pipeline.cluster import Cluster
from gaze_platform.pipeline.gpu import Gpu
from gaze_platform.pipeline.ledger import Ledger
from gaze_platform.pipeline.run import Run
from gaze_platform.pipeline.stored import stored_session
from gaze_platform.pipeline.study import opened


def in_memory(run: Run) -> float:
    """Rules 1 to 11 once more, on tables that are read already."""
    stored, method = run.stored, run.settings.method
    sessions = {k: stored_session(run.ledger.entry("raw_sessions", k)) for k in stored.sessions}
    questions = stored.questions
    regions = {row.question_id: stored.regions[row.image_id] for row in questions.itertuples()}
    given = {name: list(stored.predictions(name)) for name in stored.outputs}

    began, shown, dwells = time.perf_counter(), [], []
    for key, session in sessions.items():
        found = filtering.filter_session(session, method, None)
        signal.step_distances(found)
        boxes = [regions[question] for question in found.trials.question_id]
        dwells.append(quantize.quantize(found.kept, boxes, method.quantize).assign(session=key))
        shown.append(found.trials.assign(session=key))
    used = trials.choose_trials(pd.concat(shown, ignore_index=True), regions, method.min_gaze_ms)
    signal.gaze_counts(used)
    ground = voting.vote(used, dwell := pd.concat(dwells, ignore_index=True), method)
    voting.consensus(ground, dwell)
    agreement.region_agreement(ground, pd.Series({key: len(r) for key, r in regions.items()}))
    hits = 0
    for name, predictions in given.items():
        attention = attention_table(predictions, regions, method.quantize)
        output = scores.ModelOutput(attention, stored.outputs[name].answers)
        tables = scores.score_model(output, ground, questions, method.attended)
        hits += tables["precision"].hits.sum()
    seconds = time.perf_counter() - began
    if hits != stored.table("metric_tables", "precision").hits.sum():
        raise SystemExit("The maths in memory and the run disagree.")
    return seconds


if __name__ == "__main__":
    with opened(Path(sys.argv[1])) as study:
        start = time.perf_counter()
        whole = Run(Ledger(study), Gpu(study.settings.compute), Cluster(study.root))
        whole.ensure("metric_tables")
        print(time.perf_counter() - start, in_memory(whole))
