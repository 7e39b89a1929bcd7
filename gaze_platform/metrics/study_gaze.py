"""The used gaze of a whole study, as the step ``trial_maps`` stores it and all analyses read it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from gaze_platform.errors import GazeError
from gaze_platform.metrics import blind
from gaze_platform.metrics.lattice import CELLS, Sparse, TrialMaps, as_trial_maps, part_shares
from gaze_platform.metrics.region_index import RegionIndex
from gaze_platform.models.base import Prediction
from gaze_platform.recordings.sessions import numbers_in
from gaze_platform.settings.method import Time, time_windows
from gaze_platform.stimuli.regions import from_rows

Tables = Mapping[str, pd.DataFrame]


def gaze_matrices(
    trials: pd.DataFrame, filtered: Mapping[str, Tables], time: Time | None
) -> pd.DataFrame:
    """The ``MATRICES`` of the used ``trials``, from each session's ``filtered_gaze``."""
    ends = time_windows(time).values() if time else ()
    shares = [sparse.csr_array((0, (1 + len(ends)) * CELLS))]
    times = [sparse.csr_array((0, blind.CELLS**2), dtype=np.int64)]
    for key, own in trials.groupby("session", sort=False):
        if len(used := np.flatnonzero(own.used)):
            kept, spans = filtered[str(key)]["kept"], None
            if isinstance(time, list):
                spans = since_onset_s(kept, own) + np.outer([0, 1], kept.duration_ms / 1000)
            elif time == "fixations" and len(kept):
                spans = np.add(_fixation_numbers(kept, filtered[str(key)], str(key)), [[-1], [0]])
            shares.append(part_shares(kept, len(own), ends, spans)[used])
            times.append(blind.cell_times(kept, len(own))[used])
    matrices = {"shares": shares, "cell_times": times}
    return pd.DataFrame({n: [packed(sparse.vstack(own, "csr"))] for n, own in matrices.items()})


def since_onset_s(kept: pd.DataFrame, trials: pd.DataFrame) -> np.ndarray:
    """For each of a session's samples, the time since its picture appeared."""
    onset_s = numbers_in(trials, "shown_s").fillna(trials.start_s).to_numpy()
    return (kept.time_s.to_numpy() - onset_s[kept.trial - 1]).round(6)


def _fixation_numbers(kept: pd.DataFrame, filtered: Tables, session: str) -> np.ndarray:
    """For each sample, which of its trial's fixations on the picture it is in, from 1."""
    if "fixations" not in filtered:
        raise GazeError(
            f'[groups] has time = "fixations", but the filter finds none in session {session}. Set '
            'filter = "ivt" under [method], or give the time in seconds, such as [0.5, 1, 2].'
        )
    fixation = pd.Series(filtered["fixations"].start_s.searchsorted(kept.time_s, "right"))
    return fixation.groupby(kept.trial.to_numpy()).rank("dense").to_numpy()


class StudyGaze:
    """The tables of ``trial_maps``, read back."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        #: The used rows of ``trials.csv``, the known questions with a trial, and regions by image.
        self.used, self.questions = tables["used"], tables["questions"]
        self.regions = from_rows(tables["regions"])
        self.index = RegionIndex(self.questions, self.regions)

    @cached_property
    def trials(self) -> TrialMaps:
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
        images = rows.question_id.map(image_of).astype(str)  # pandas 2 maps no rows to floats
        return as_trial_maps(rows.assign(image_id=images), unpacked(shares))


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
