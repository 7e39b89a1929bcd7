"""A model's answers to all of a study's questions, for ``gaze select``. It shares the store."""

import logging
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from gaze_platform.errors import GazeError, list_first
from gaze_platform.progress import Track
from gaze_platform.store.cluster import Cluster
from gaze_platform.store.gpu import Gpu
from gaze_platform.store.model_files import ModelFiles
from gaze_platform.store.outputs import OutputStore
from gaze_platform.store.runner import Runner
from gaze_platform.store.study import open_study

if TYPE_CHECKING:
    import pandas as pd


def all_answers(root: Path, name: str, track: Track) -> tuple["pd.DataFrame", list[str]]:
    """Every question of a study with a model's ``answer`` and ``confidence``, and its notes."""
    from gaze_platform.models.base import answer_table

    with open_study(root, logging.getLogger(__name__).warning) as study:
        models, compute = study.settings.models, study.settings.compute
        if name not in models:
            known = list_first(models, 20) or "none"
            raise GazeError(f"{root / 'study.toml'} has no [models.{name}]. Its models: {known}.")
        store, gpu, model = OutputStore(study), Gpu(compute), ModelFiles(study, name)
        with closing(Runner(store, gpu, Cluster(study.root, compute.scheduler))) as runner:
            runner.build("question_bank")
            questions = store.tables("question_bank")["questions"]
            if "regions" in model.settings.reads:
                model.stimuli.detect(questions.image_id.unique(), gpu, track)
            if model.settings.network:
                pieces, _ = model.compute(questions, gpu, runner.cluster, track)
                answers, notes = pieces.answers(), sorted(map(study.redact, pieces.notes))
            else:
                each = track(model.predictions(questions, {}), f"Reading {name}", len(questions))
                answers, notes = answer_table(each), []
    return questions[["question_id", "image_id", "question", "answer_type", "answers"]].merge(
        answers, on="question_id", how="left"
    ), notes
