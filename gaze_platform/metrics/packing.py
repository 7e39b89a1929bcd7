"""Sparse matrices as cells of a table, which is all that a step can store."""

import io

from scipy import sparse

from gaze_platform.metrics.blind import Sparse


def packed(matrix: Sparse | None) -> bytes:
    content = io.BytesIO()
    if matrix is not None:
        sparse.save_npz(content, matrix, compressed=False)
    return content.getvalue()


def unpacked(content: bytes) -> Sparse | None:
    return sparse.load_npz(io.BytesIO(content)) if content else None
