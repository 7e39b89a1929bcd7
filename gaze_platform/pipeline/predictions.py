"""Running a network on the questions for which it has no stored prediction."""

import logging
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError, list_first
from gaze_platform.models.base import Model, answer_table, load_model
from gaze_platform.pipeline.cluster import Cluster
from gaze_platform.pipeline.detection import detect_missing
from gaze_platform.pipeline.fingerprints import Stamp, refuse_changes
from gaze_platform.pipeline.gpu import Gpu
from gaze_platform.pipeline.ledger import Ledger
from gaze_platform.pipeline.prediction_store import (
    Pieces,
    question_keys,
    read_predictions,
    store_folder,
    write_piece,
)
from gaze_platform.pipeline.run import Run
from gaze_platform.pipeline.study import opened
from gaze_platform.progress import Track, silent
from gaze_platform.schemas.ids import among
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.models import ModelSettings
from gaze_platform.stimuli.regions import StimulusFiles

#: On a cluster, a lost worker costs little and progress shows if each gets several batches.
_BATCHES_PER_WORKER = 4


@dataclass(frozen=True)
class _Batch:
    """Pieces for which the model is loaded once, each with the stamps of its files."""

    name: str
    settings: ModelSettings
    stimuli: StimulusFiles
    folder: Path
    pieces: list[tuple[pd.DataFrame, dict[Path, Stamp]]]
    track: Track

    def __call__(self, compute: Compute) -> None:
        model = load_model(self.settings, self.stimuli, compute)
        label = f"Running {self.name} on {model.device}"
        for _ in self.track(self._predicted(model), label, sum(len(p) for p, _ in self.pieces)):
            pass

    def _predicted(self, model: Model) -> Iterator[None]:
        for piece, stamps in self.pieces:
            predictions = []
            asked = piece[["question_id", "image_id", "question"]].reset_index(drop=True)
            for prediction in model.predict(asked) if len(asked) else ():
                predictions.append(prediction)
                yield
            refuse_changes(stamps)
            write_piece(self.folder, piece, predictions, model)


def predict_missing(run: Run, name: str, questions: pd.DataFrame) -> tuple[Pieces, int]:
    """A network's pieces for these questions, and how many of them had to be computed.

    ``questions`` are in order of image. With none at all the model is still loaded once, so that
    a fault in it shows before anyone has been recorded.
    """
    study, settings = run.study, run.settings.models[name]
    folder, keys = store_folder(study, name), question_keys(study, name, questions)
    stored = Pieces(folder, keys)
    rows = questions.assign(key=keys)
    missing = rows[~among(rows.key, stored.places)]
    if missing.empty and stored.devices:
        return stored, 0
    own = [study.root / path for path, _ in study.digests(*settings.files())]
    pieces = []
    for piece in _pieces(missing, settings.piece):
        images = piece.image_id.unique()
        read = [f for what in settings.reads for i in images for f in study.image_files(what, i)]
        pieces.append((piece, study.digest.stamps_of([*own, *read])))
    remote = bool(run.cluster.address)
    count = min(len(pieces), run.cluster.workers() * _BATCHES_PER_WORKER if remote else 1)
    jobs = []
    for batch in (pieces[start::count] for start in range(count)):
        images = [i for piece, _ in batch for i in piece.image_id.unique()]
        stimuli = run.stored.stimuli_for(images)
        work = _Batch(name, settings, stimuli, folder, batch, silent if remote else run.track)
        jobs.append(partial(run.gpu.run, work))
    done = run.cluster.map(jobs)
    list(run.track(done, f"Running {name} on the cluster", count) if remote else done)
    return Pieces(folder, keys), len(missing)


def _pieces(questions: pd.DataFrame, size: int) -> list[pd.DataFrame]:
    """Runs of about ``size`` rows, cut between images so that each image is read once."""
    firsts = np.flatnonzero(~questions.image_id.duplicated())
    starts = firsts[np.unique(firsts // size, return_index=True)[1]].tolist() or [0]
    return [questions.iloc[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]


def all_answers(root: Path, name: str, track: Track) -> tuple[pd.DataFrame, list[str]]:
    """Every question of a study with a model's ``answer`` and ``confidence``, and its notes."""
    with opened(root, logging.getLogger(__name__).warning) as study:
        settings = study.settings
        if name not in settings.models:
            known = list_first(settings.models, 20) or "none"
            raise GazeError(f"{root / 'study.toml'} has no [models.{name}]. Its models: {known}.")
        with closing(Cluster(study.root, settings.compute.scheduler)) as cluster:
            run = Run(Ledger(study), Gpu(settings.compute), cluster, track)
            run.ensure("questions")
            questions, model = run.stored.bank(), settings.models[name]
            if "regions" in model.reads:
                detect_missing(run, questions.image_id.unique())
            if model.network:
                pieces, _ = predict_missing(run, name, questions)
                answers, notes = pieces.answers(), sorted(pieces.notes)
            else:
                stimuli = run.stored.stimuli_for(questions.image_id.unique())
                predictions = read_predictions(study, name, questions, stimuli)
                answers = answer_table(track(predictions, f"Reading {name}", len(questions)))
                notes = []
    return questions.merge(answers, on="question_id", how="left"), notes
