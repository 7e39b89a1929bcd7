"""A network's predictions, stored in pieces and found again question by question.

They outlive the settings that they were made for, because they can take hours. A model that only
reads files is read again instead.
"""

import io
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gaze_platform.models.attention import LATTICE, on_lattice
from gaze_platform.models.base import Model, Prediction, answer_table, load_model
from gaze_platform.pipeline.entries import Built, Damaged, Entry
from gaze_platform.pipeline.fingerprints import fingerprint
from gaze_platform.pipeline.study import Study
from gaze_platform.schemas.ids import among
from gaze_platform.stimuli.regions import StimulusFiles


def question_keys(study: Study, name: str, questions: pd.DataFrame) -> list[str]:
    """The fingerprint of each row's prediction."""
    rows = zip(
        *(questions[c].tolist() for c in ("question_id", "image_id", "question")), strict=True
    )
    return [fingerprint(study.question_key(name, key, image), text) for key, image, text in rows]


def store_folder(study: Study, name: str) -> Path:
    return study.derived / "predictions" / study.model_key(name)


def write_piece(
    folder: Path, piece: pd.DataFrame, predictions: Iterable[Prediction], model: Model
) -> None:
    """Store the predictions for rows of ``question_id`` and ``key``."""
    given = {prediction.question_id: prediction for prediction in predictions}
    ordered = [given.get(key, Prediction(key)) for key in piece.question_id]
    keys = piece.key.tolist()
    tables = {
        "answers": answer_table(ordered).assign(key=keys),
        "attention": pd.DataFrame(
            {
                "weights": [_packed(p.weights) for p in ordered],
                "map": [_packed(_no_finer_than_read(p.map)) for p in ordered],
            }
        ),
    }
    facts = {"keys": keys, "device": model.device, "notes": list(model.notes)}
    Entry(folder, fingerprint(keys)).write(Built(tables, facts))


def _no_finer_than_read(cells: np.ndarray | None) -> np.ndarray | None:
    return on_lattice(cells) if cells is not None and cells.size > LATTICE**2 else cells


def _packed(values: np.ndarray | None) -> bytes:
    content = io.BytesIO()
    if values is not None:
        np.save(content, values, allow_pickle=False)
    return content.getvalue()


def _unpacked(content: bytes) -> np.ndarray | None:
    return np.load(io.BytesIO(content)).astype(float) if content else None


class Pieces:
    """The stored predictions for some keys."""

    def __init__(self, folder: Path, keys: Iterable[str]) -> None:
        wanted = set(keys)
        #: The piece and the row of each key that is stored.
        self.places: dict[str, tuple[Entry, int]] = {}
        self.devices: set[str] = set()
        self.notes: set[str] = set()
        for path in sorted(folder.glob("*.json")):
            entry = Entry(folder, path.stem)
            if manifest := entry.manifest():
                facts = manifest.facts
                found = {
                    key: (entry, row) for row, key in enumerate(facts["keys"]) if key in wanted
                }
                self.places |= found
                if found or not facts["keys"]:
                    self.devices.add(facts["device"])
                    self.notes.update(facts["notes"])

    def answers(self) -> pd.DataFrame:
        """``answer_table``'s rows, without reading any attention."""
        entries = dict.fromkeys(entry for entry, _ in self.places.values())
        rows = pd.concat([answer_table([]).assign(key=""), *(e.read("answers") for e in entries)])
        rows = rows[among(rows.key, self.places)].drop_duplicates("key", keep="last")
        return rows.drop(columns="key").reset_index(drop=True)

    def predictions(self, keys: Iterable[str]) -> Iterator[Prediction]:
        @lru_cache(maxsize=16)
        def rows(entry: Entry) -> list[tuple[Any, ...]]:
            table = entry.read("answers").join(entry.read("attention"))
            table = table[["question_id", "weights", "map", "answer", "confidence"]].astype(object)
            return list(table.where(table.notna(), None).itertuples(index=False, name=None))

        for key in keys:
            if key not in self.places:
                raise Damaged("A network's stored outputs are gone. Run again to compute them.")
            entry, row = self.places[key]
            question_id, weights, cells, answer, confidence = rows(entry)[row]
            yield Prediction(question_id, _unpacked(weights), _unpacked(cells), answer, confidence)


def read_predictions(
    study: Study, name: str, questions: pd.DataFrame, stimuli: StimulusFiles
) -> Iterator[Prediction]:
    """A model's prediction for each row, in order. A network's must have been computed."""
    settings = study.settings.models[name]
    if not settings.network:
        return load_model(settings, stimuli, study.settings.compute).predict(questions)
    keys = question_keys(study, name, questions)
    return Pieces(store_folder(study, name), keys).predictions(keys)
