"""A model's answers to all of a study's questions, for ``gaze select``.

A network's outputs are stored where ``gaze run`` finds them, so neither command repeats the work.
"""

import logging
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from gaze_platform.engine.cluster import Cluster
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.runner import Runner
from gaze_platform.engine.study import Study, open_study
from gaze_platform.networks.cache import Machines, prune_versions
from gaze_platform.networks.gpu import Gpu
from gaze_platform.networks.model_files import ModelFiles
from gaze_platform.progress import Track

if TYPE_CHECKING:
    import pandas as pd


def all_answers(root: Path, name: str, track: Track) -> tuple["pd.DataFrame", list[str]]:
    """Every question of a study with a model's ``answer`` and ``confidence``, and its notes."""
    from gaze_platform.models.base import answer_table
    from gaze_platform.networks.predictions import as_prediction

    with open_study(root, logging.getLogger(__name__).warning) as study:
        study.require_model(name)
        compute = study.settings.compute
        questions, model = _questions(study), ModelFiles(study, name)
        with closing(Cluster(study.root, compute.scheduler)) as cluster:
            machines = Machines(Gpu(compute), cluster, track)
            if "regions" in model.settings.reads:
                model.stimuli.detect(questions.image_id.unique(), machines)
            if model.settings.network:
                cache, _ = model.compute(questions, machines)
                prune_versions(model.folder)
                records = cache.records(cache.places, ("weights", "map", "heads", "peaks"))
                answers, notes = answer_table(map(as_prediction, records)), model.notes(cache)
                del cache  # frees its index of all questions
            else:
                each = track(model.predictions(questions, {}), f"Reading {name}", len(questions))
                answers, notes = answer_table(each), []
    in_order = questions[["question_id"]].merge(answers, on="question_id", how="left")
    return questions.assign(**in_order.drop(columns="question_id")), notes


def _questions(study: Study) -> "pd.DataFrame":
    """The question bank in Arrow's compact form, since it is held while the network runs.

    The store is local to this function, because it keeps an index of all questions in memory.
    """
    import pandas as pd
    import pyarrow as pa

    store = OutputStore(study)
    with closing(Runner(store, Gpu(study.settings.compute), Cluster(study.root, None))) as runner:
        runner.build("question_bank")
    bank = store.tables("question_bank")["questions"]
    packed = bank[["question_id", "image_id", "question", "answer_type", "answers"]].astype(
        {"answers": pd.ArrowDtype(pa.list_(pa.string()))}
    )
    pa.default_memory_pool().release_unused()  # Arrow would otherwise keep the freed memory
    return packed
