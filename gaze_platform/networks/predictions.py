"""Running a model on questions, and turning its predictions into records and back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gaze_platform.engine.fingerprints import refuse_changes
from gaze_platform.models.attention import LATTICE, on_lattice
from gaze_platform.models.base import Prediction, load_model
from gaze_platform.models.custom_files import Search
from gaze_platform.networks.cache import Record, Shard
from gaze_platform.networks.read_log import ReadLog
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.models import ModelSettings
from gaze_platform.stimuli.regions import StimulusFiles


@dataclass(frozen=True)
class Inference:
    """The work of predicting. A shard's inputs are rows of question_id, image_id and question."""

    settings: ModelSettings
    stimuli: StimulusFiles
    log: ReadLog
    #: By their folders: other models whose predictions come from the same pass.
    peers: dict[Path, ModelSettings]
    #: Whether it runs on a Dask worker, whose files outside the study may not be the runner's.
    remote: bool

    def __call__(self, shards: list[Shard], compute: Compute) -> Iterator[set[Path | Search]]:
        """Yields the files that it has read, and that only the runner may log."""
        model: Any = load_model(self.settings, self.stimuli, compute)
        folders = [self.log.folder, *(f for f, peer in self.peers.items() if model.also_read(peer))]
        read: set[Path | Search] = set()
        for shard, made in zip(shards, _predicted(model, shards), strict=True):
            asked, new = shard.inputs, set[Path | Search]()
            if files := getattr(model, "read", None):
                refuse_changes(files.stamps)
                read |= (new := {*files.stamps, *files.searches()} - read)
                self.log.add(filter(self._may_log, new))
                shard = replace(shard, stamps=shard.stamps | files.stamps)
            about = {"device": model.device, "notes": list(model.notes)}
            about |= {name: getattr(model, name, None) for name in ("held_out", "described")}
            for number, folder in enumerate(folders):
                own = in_order((each[number] for each in made), asked.question_id)
                shard.store(folder, list(map(_as_record, own)), **about)
            yield {one for one in new if not self._may_log(one)}

    def _may_log(self, one: Path | Search) -> bool:
        path = one if isinstance(one, Path) else one.folder
        return not self.remote or path.is_relative_to(self.log.root)


def _predicted(model: Any, shards: list[Shard]) -> Iterator[list[Sequence[Prediction]]]:
    """For each shard and question: the model's own prediction, and then those of its peers."""
    if hasattr(model, "predict_each"):  # which keeps the order, and makes batches of its own size
        made = model.predict_each(pd.concat(shard.inputs for shard in shards))
        return (list(islice(made, len(shard.keys))) for shard in shards)
    return (list(zip(model.predict(shard.inputs))) if shard.keys else [] for shard in shards)


def _as_record(prediction: Prediction) -> Record:
    """A map is stored no finer than it is read."""
    record = {name: value for name, value in vars(prediction).items() if value is not None}
    if (cells := prediction.map) is not None:
        record["given_shape"] = prediction.given_shape or cells.shape
        record["map"] = on_lattice(cells) if cells.size > LATTICE**2 else cells
    return record


def as_prediction(record: Record) -> Prediction:
    fields: Record = {
        n: v.astype(float) if isinstance(v, np.ndarray) else v for n, v in record.items()
    }
    if "given_shape" in fields:
        fields["given_shape"] = tuple(fields["given_shape"])
    return Prediction(**fields)


def in_order(predictions: Iterable[Prediction], ids: Iterable[str]) -> Iterator[Prediction]:
    """Each question's prediction, found by its id. One that a model leaves out is empty."""
    given, early = iter(predictions), dict[str, Prediction]()
    for key in ids:
        while key not in early and (prediction := next(given, None)):
            early[prediction.question_id] = prediction
        yield early.pop(key, Prediction(key))
