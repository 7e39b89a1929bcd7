"""A network's predictions, stored in pieces and found again question by question.

A model that only reads files is read again instead.
"""

import io
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gaze_platform.engine.entries import Damaged, Entry
from gaze_platform.engine.fingerprints import fingerprint
from gaze_platform.engine.tables import Output
from gaze_platform.models.attention import LATTICE, on_lattice
from gaze_platform.models.base import Model, Prediction, answer_table


def write_piece(
    folder: Path, piece: pd.DataFrame, predictions: Iterable[Prediction], model: Model
) -> None:
    """Store the predictions for rows of ``question_id`` and ``key``."""
    ordered = list(in_order(predictions, piece.question_id))
    keys = piece.key.tolist()
    tables = {
        "answers": answer_table(ordered).assign(key=keys),
        "attention": pd.DataFrame(
            {
                "weights": [_packed(p.weights) for p in ordered],
                "map": [_packed(_no_finer_than_read(p.map)) for p in ordered],
                "given_shape": [_packed(None if p.map is None else p.map.shape) for p in ordered],
                "peaks": [_packed(p.peaks) for p in ordered],
            }
        ),
        "heads": pd.DataFrame({"heads": [_packed(p.heads) for p in ordered]}),
    }
    facts: dict[str, Any] = {"keys": keys, "device": model.device, "notes": list(model.notes)}
    facts["held_out"] = getattr(model, "held_out", None)
    Entry(folder, fingerprint(keys)).write(Output(tables, facts))


def _no_finer_than_read(cells: np.ndarray | None) -> np.ndarray | None:
    return on_lattice(cells) if cells is not None and cells.size > LATTICE**2 else cells


def _packed(values: ArrayLike | None) -> bytes:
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
        self.held_out: list[float] | None = None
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
                    self.held_out = facts["held_out"]

    def answers(self) -> pd.DataFrame:
        """``answer_table``'s rows, without reading any attention."""
        rows_of: dict[Entry, list[int]] = {}
        for entry, row in self.places.values():
            rows_of.setdefault(entry, []).append(row)
        each = (e.read("answers").drop(columns="key").iloc[rows] for e, rows in rows_of.items())
        return pd.concat([answer_table([]), *each], ignore_index=True)

    def predictions(self, keys: Iterable[str], heads: bool = False) -> Iterator[Prediction]:
        heads_of = lru_cache(maxsize=2)(lambda entry: entry.read("heads").heads)

        @lru_cache(maxsize=16)
        def rows(entry: Entry) -> list[dict[str, Any]]:
            table = (
                entry.read("answers")
                .drop(columns="key")
                .join(entry.read("attention"))
                .astype(object)
            )
            return table.where(table.notna(), None).to_dict("records")

        for key in keys:
            if key not in self.places:
                raise Damaged("A network's stored outputs are gone. Run again to compute them.")
            entry, row = self.places[key]
            stored = rows(entry)[row]
            arrays: dict[str, Any] = {
                n: _unpacked(stored[n]) for n in ("weights", "map", "given_shape", "peaks")
            }
            if arrays["given_shape"] is not None:
                arrays["given_shape"] = tuple(map(int, arrays["given_shape"]))
            arrays["heads"] = _unpacked(heads_of(entry)[row]) if heads else None
            yield Prediction(**stored | arrays)


def in_order(predictions: Iterable[Prediction], ids: Iterable[str]) -> Iterator[Prediction]:
    """Each question's prediction, found by its id. One that a model leaves out is empty."""
    given, early = iter(predictions), dict[str, Prediction]()
    for key in ids:
        while key not in early and (prediction := next(given, None)):
            early[prediction.question_id] = prediction
        yield early.pop(key, Prediction(key))
