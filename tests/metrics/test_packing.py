"""Stored matrices and long CSV files come back as they were."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from gaze_platform.engine import runner
from gaze_platform.metrics.study_gaze import packed, unpacked
from gaze_platform.schemas.schema import Column, Schema


@pytest.mark.parametrize("seed", range(12))
def test_a_matrix_keeps_its_shape_its_type_and_every_digit(seed):
    rng = np.random.default_rng(seed)
    shape = seed % 4, rng.integers(1, 9)
    values = rng.integers(2**62, size=shape) if seed % 3 else rng.normal(size=shape)
    values *= rng.random(shape) < 0.4
    found = unpacked(packed(sparse.csr_array(values)))
    np.testing.assert_array_equal(found.toarray(), values, strict=True)


def test_a_csv_file_in_pieces_has_one_header_and_all_rows(monkeypatch):
    monkeypatch.setattr(runner, "_CSV_ROWS", 2)
    schema = Schema("t", "", (Column("n", "integer", ""),))
    assert runner._csv(pd.DataFrame({"n": range(5)}), schema) == b"n\n0\n1\n2\n3\n4\n"
    assert runner._csv(pd.DataFrame({"n": []}), schema) == b"n\n"
