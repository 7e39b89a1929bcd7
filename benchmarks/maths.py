"""For ``whole_run``: the seconds from a study to the thesis's tables, with files and without."""

import sys
import time
from pathlib import Path

import pandas as pd

from gaze_platform.gaze import filtering, quantize, signal, trials, voting
from gaze_platform.metrics import agreement, scores
from gaze_platform.models.attention import attention_table
from gaze_platform.steps.reading import as_session
from gaze_platform.steps.regions import regions_by_image
from gaze_platform.store.cluster import Cluster
from gaze_platform.store.gpu import Gpu
from gaze_platform.store.model_files import ModelFiles
from gaze_platform.store.outputs import OutputStore
from gaze_platform.store.runner import Runner
from gaze_platform.store.study import open_study


def in_memory(store: OutputStore) -> float:
    """Rules 1 to 11 once more, on tables that are read already."""
    method, models = store.study.settings.method, store.split("attention").ok
    sessions = {key: as_session(raw) for key, raw in store.split("raw_sessions").ok.items()}
    questions, by_image = (
        store.tables("session_quality")["questions"],
        regions_by_image(store.tables("image_regions")),
    )
    regions = {row.question_id: by_image[row.image_id] for row in questions.itertuples()}
    given = {n: list(ModelFiles(store.study, n).predictions(questions, by_image)) for n in models}
    answers = {name: model["answers"] for name, model in models.items()}

    began, shown, dwells = time.perf_counter(), [], []
    for key, session in sessions.items():
        found = filtering.filter_session(session, method, None)
        signal.step_distances(found)
        boxes = [regions[question] for question in found.trials.question_id]
        dwells.append(quantize.quantize(found.kept, boxes, method.quantize).assign(session=key))
        shown.append(found.trials.assign(session=key))
    used = trials.choose_trials(
        pd.concat(shown, ignore_index=True).assign(barred=""), method.min_gaze_ms
    )
    signal.gaze_counts(used)
    ground = voting.vote(used, dwell := pd.concat(dwells, ignore_index=True), method)
    voting.consensus(ground, dwell)
    agreement.region_agreement(ground, pd.Series({key: len(r) for key, r in regions.items()}))
    hits = 0
    for name, predictions in given.items():
        attention = attention_table(predictions, regions, method.quantize)
        output = scores.ModelOutput(attention, answers[name])
        tables = scores.score_model(output, ground, questions, method.attended)
        hits += tables["precision"].hits.sum()
    seconds = time.perf_counter() - began
    if hits != store.tables("metric_tables")["precision"].hits.sum():
        raise SystemExit("The maths in memory and the run disagree.")
    return seconds


if __name__ == "__main__":
    with open_study(Path(sys.argv[1])) as study:
        start = time.perf_counter()
        whole = Runner(OutputStore(study), Gpu(study.settings.compute), Cluster(study.root))
        whole.build_with_upstream("metric_tables")
        print(time.perf_counter() - start, in_memory(whole.store))
