"""Sparse matrices as cells of a table, which is all that a step can store.

The bytes are four numbers (rows, columns, entries, and whether the values are whole), and then the
three arrays of the CSR format. SciPy's own ``.npz`` files take twenty times as long to read.
"""

import numpy as np
from scipy import sparse

from gaze_platform.metrics.blind import Sparse


def packed(matrix: Sparse | None) -> bytes:
    if matrix is None:
        return b""
    whole = matrix.dtype.kind == "i"
    head = np.array([*matrix.shape, matrix.nnz, whole], "<i8")
    values = matrix.data[: matrix.nnz].astype("<i8" if whole else "<f8")
    places = np.concatenate([matrix.indices[: matrix.nnz], matrix.indptr]).astype("<i4")
    return b"".join(array.tobytes() for array in (head, values, places))


def unpacked(content: bytes) -> Sparse | None:
    if not content:
        return None
    rows, columns, entries, whole = np.frombuffer(content, "<i8", 4).tolist()
    values = np.frombuffer(content, "<i8" if whole else "<f8", entries, 32).copy()
    places = np.frombuffer(content, "<i4", offset=32 + 8 * entries)
    arrays = values, places[:entries].copy(), places[entries:].copy()
    return sparse.csr_array(arrays, shape=(rows, columns))
