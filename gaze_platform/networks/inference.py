"""Running a network on the questions for which it has no stored prediction."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gaze_platform.engine.cluster import Cluster
from gaze_platform.engine.fingerprints import refuse_changes
from gaze_platform.engine.rejection import fault_of
from gaze_platform.errors import GazeError
from gaze_platform.io.files import Stamp
from gaze_platform.models.base import Model, load_model
from gaze_platform.models.custom_files import Search
from gaze_platform.models.followed import Followed
from gaze_platform.networks.cache import run_batches
from gaze_platform.networks.gpu import Gpu
from gaze_platform.networks.predictions import Pieces, write_piece
from gaze_platform.progress import Track
from gaze_platform.schemas.dataframes import among
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.models import ModelSettings
from gaze_platform.stimuli.regions import StimulusFiles

if TYPE_CHECKING:
    from gaze_platform.networks.model_files import ModelFiles


@dataclass(frozen=True)
class _Batch:
    """Pieces for which the model is loaded once, each with the stamps of its files."""

    name: str
    settings: ModelSettings
    stimuli: StimulusFiles
    folder: Path
    pieces: list[tuple[pd.DataFrame, dict[Path, Stamp]]]
    track: Track
    followed: Followed
    #: Whether it runs on a Dask worker, whose files outside the study may not be the runner's.
    remote: bool
    #: By their folders: other models whose predictions come from the same pass.
    peers: dict[Path, ModelSettings]

    def __call__(self, compute: Compute) -> list[Path | Search]:
        """Store the predictions. Gives the files that it read and only the runner may note."""
        model = load_model(self.settings, self.stimuli, compute)
        label, read = f"Running {self.name} on {model.device}", set[Path | Search]()
        total = sum(len(piece) for piece, _ in self.pieces)
        for _ in self.track(self._predicted(model, read), label, total):
            pass
        return [one for one in read if not self._may_note(one)]

    def _may_note(self, one: Path | Search) -> bool:
        path = one if isinstance(one, Path) else one.folder
        return not self.remote or path.is_relative_to(self.followed.root)

    def _predicted(self, model: Model, read: set[Path | Search]) -> Iterator[None]:
        shared: Any = model
        folders = [self.folder, *(f for f, other in self.peers.items() if shared.also_read(other))]
        for piece, stamps in self.pieces:
            predictions = []
            asked = piece[["question_id", "image_id", "question"]].reset_index(drop=True)
            if len(asked):
                for each in shared.predict_each(asked) if self.peers else zip(model.predict(asked)):
                    predictions.append(each)
                    yield
            if files := getattr(model, "read", None):
                refuse_changes(files.stamps)
                read |= (new := {*files.stamps, *files.searches()} - read)
                self.followed.note(filter(self._may_note, new))
                stamps = stamps | files.stamps
            refuse_changes(stamps)
            for number, folder in enumerate(folders):
                write_piece(folder, piece, [each[number] for each in predictions], model)


def predict_missing(
    model: "ModelFiles",
    rows: pd.DataFrame,
    name: str,
    gpu: Gpu,
    cluster: Cluster,
    progress: Track,
    shared: bool = True,
) -> tuple[Pieces, int]:
    """Predict those ``rows`` whose ``key`` is not stored. Gives all, and how many are new.

    With no rows at all the model is still loaded once, so that a fault in it shows before anyone
    has been recorded. Models that share its pass get their predictions for these questions too.
    """
    stored = Pieces(model.folder, rows.key)
    missing = rows[~among(rows.key, stored.places)]
    if missing.empty and stored.devices:
        return stored, 0
    pieces = [
        (p, model.stamps(p.image_id.unique())) for p in _pieces(missing, model.settings.piece)
    ]
    features = model.features(missing.image_id.unique(), gpu, cluster, progress)

    peers = {
        folder: settings
        for folder, settings in (model.peers() if shared else {}).items()
        if len(Pieces(folder, missing.key).places) < max(len(missing), 1)
    }

    def job(batch: list[tuple[pd.DataFrame, dict[Path, Stamp]]], track: Track) -> _Batch:
        images = [image_id for piece, _ in batch for image_id in piece.image_id.unique()]
        files = model.stimuli.files(images, features and features.of(images))
        remote = bool(cluster.address)
        return _Batch(
            name,
            model.settings,
            files,
            model.folder,
            batch,
            track,
            model.followed(fresh=True),
            remote,
            peers,
        )

    try:
        for read in run_batches(job, pieces, f"Running {name}", gpu, cluster, progress):
            model.followed().note(read)
    except GazeError as error:
        if not peers:
            raise
        # The fault may be a peer's, as when its gradients do not fit in memory. So try alone.
        fault_of(error, str)  # raises if the run is at fault, as with a full disk
        return predict_missing(model, rows, name, gpu, cluster, progress, shared=False)
    return Pieces(model.folder, rows.key), len(missing)


def _pieces(questions: pd.DataFrame, size: int) -> list[pd.DataFrame]:
    """Runs of about ``size`` rows, cut between images so that each image is read once."""
    firsts = np.flatnonzero(~questions.image_id.duplicated())
    starts = firsts[np.unique(firsts // size, return_index=True)[1]].tolist() or [0]
    return [questions.iloc[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]
