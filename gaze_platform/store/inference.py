"""Running a network on the questions for which it has no stored prediction."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gaze_platform.models.base import Model, load_model
from gaze_platform.progress import Track, silent
from gaze_platform.schemas.ids import among
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.models import ModelSettings
from gaze_platform.stimuli.regions import StimulusFiles
from gaze_platform.store.cluster import Cluster
from gaze_platform.store.fingerprints import Stamp, refuse_changes
from gaze_platform.store.gpu import Gpu
from gaze_platform.store.predictions import Pieces, write_piece

if TYPE_CHECKING:
    from gaze_platform.store.model_files import ModelFiles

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


def predict_missing(
    model: "ModelFiles", rows: pd.DataFrame, name: str, gpu: Gpu, cluster: Cluster, progress: Track
) -> tuple[Pieces, int]:
    """``rows`` are questions with their ``key``.

    With none at all the model is still loaded once, so that a fault in it shows before anyone has
    been recorded.
    """
    stored = Pieces(model.folder, rows.key)
    missing = rows[~among(rows.key, stored.places)]
    if missing.empty and stored.devices:
        return stored, 0
    pieces = [
        (p, model.stamps(p.image_id.unique())) for p in _pieces(missing, model.settings.piece)
    ]
    remote = bool(cluster.address)
    count = min(len(pieces), cluster.workers() * _BATCHES_PER_WORKER if remote else 1)
    jobs = []
    for batch in (pieces[start::count] for start in range(count)):
        files = model.stimuli.files(i for piece, _ in batch for i in piece.image_id.unique())
        track = silent if remote else progress
        jobs.append(
            partial(gpu.run, _Batch(name, model.settings, files, model.folder, batch, track))
        )
    done = cluster.map(jobs)
    list(progress(done, f"Running {name} on the cluster", count) if remote else done)
    return Pieces(model.folder, rows.key), len(missing)


def _pieces(questions: pd.DataFrame, size: int) -> list[pd.DataFrame]:
    """Runs of about ``size`` rows, cut between images so that each image is read once."""
    firsts = np.flatnonzero(~questions.image_id.duplicated())
    starts = firsts[np.unique(firsts // size, return_index=True)[1]].tolist() or [0]
    return [questions.iloc[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]
