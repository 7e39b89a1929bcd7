"""The used gaze of a whole study, as the step ``trial_maps`` stores it and all analyses read it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from gaze_platform.metrics import blind
from gaze_platform.metrics.lattice import (
    CELLS,
    THIRDS,
    Sparse,
    TrialMaps,
    as_trial_maps,
    third_shares,
)
from gaze_platform.metrics.region_index import RegionIndex
from gaze_platform.models.base import Prediction
from gaze_platform.stimuli.regions import from_rows


def gaze_matrices(trials: pd.DataFrame, kept: Callable[[str], pd.DataFrame]) -> pd.DataFrame:
    """The ``MATRICES`` of the used ``trials``. ``kept`` gives a session's kept samples."""
    thirds = [sparse.csr_array((0, len(THIRDS) * CELLS))]
    times = [sparse.csr_array((0, blind.CELLS**2), dtype=np.int64)]
    for key, own in trials.groupby("session", sort=False):
        if len(used := np.flatnonzero(own.used)):
            thirds.append(third_shares(samples := kept(str(key)), len(own))[used])
            times.append(blind.cell_times(samples, len(own))[used])
    matrices = {"shares": thirds, "cell_times": times}
    return pd.DataFrame({n: [packed(sparse.vstack(own, "csr"))] for n, own in matrices.items()})


class StudyGaze:
    """The tables of ``trial_maps``, read back."""

    def __init__(self, tables: Mapping[str, pd.DataFrame]) -> None:
        self._tables = tables
        #: The used rows of ``trials.csv``, the known questions with a trial, and regions by image.
        self.used, self.questions = tables["used"], tables["questions"]
        self.regions = from_rows(tables["regions"])
        self.index = RegionIndex(self.questions, self.regions)

    @cached_property
    def trials(self) -> TrialMaps:
        """With each third of a trial's time as a part."""
        return self.on_lattice(self.used, self._tables["matrices"].shares[0])

    @cached_property
    def cell_times(self) -> Sparse:
        """A row for each of ``used``."""
        return unpacked(self._tables["matrices"].cell_times[0])

    def maps(
        self, predict: Callable[..., Iterable[Prediction]]
    ) -> Iterator[tuple[int, np.ndarray]]:
        """A model's own maps, by the question's number. Those of one image come together."""
        for given in predict(self.index.by_image(), self.regions):
            if given.map is not None:
                yield self.index.ids.get_loc(given.question_id), given.map

    def on_lattice(self, trials: pd.DataFrame, shares: bytes) -> TrialMaps:
        """Any of the study's trials, with their packed shares of the cells."""
        rows = trials[["session", "trial", "subject", "question_id"]]
        image_of = dict(zip(self.questions.question_id, self.questions.image_id, strict=True))
        return as_trial_maps(rows.assign(image_id=rows.question_id.map(image_of)), unpacked(shares))


def packed(matrix: Sparse) -> bytes:
    """A sparse matrix as a cell of a table. SciPy's own files take twenty times as long to read.

    The bytes are four numbers (rows, columns, entries, and whether the values are whole), and then
    the three arrays of the CSR format.
    """
    whole = matrix.dtype.kind == "i"
    head = np.array([*matrix.shape, matrix.nnz, whole], "<i8")
    values = matrix.data[: matrix.nnz].astype("<i8" if whole else "<f8")
    places = np.concatenate([matrix.indices[: matrix.nnz], matrix.indptr]).astype("<i4")
    return b"".join(array.tobytes() for array in (head, values, places))


def unpacked(content: bytes) -> Sparse:
    rows, columns, entries, whole = np.frombuffer(content, "<i8", 4).tolist()
    values = np.frombuffer(content, "<i8" if whole else "<f8", entries, 32).copy()
    places = np.frombuffer(content, "<i4", offset=32 + 8 * entries)
    arrays = values, places[:entries].copy(), places[entries:].copy()
    return sparse.csr_array(arrays, shape=(rows, columns))
