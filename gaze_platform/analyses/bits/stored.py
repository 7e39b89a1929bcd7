"""The maps, fits and trials' bits that the steps store: writing them, and reading them back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gaze_platform.analyses.bits.comparisons import Baselines, Fits, TrialBits
from gaze_platform.analyses.bits.fit import FOLDS
from gaze_platform.analyses.bits.schemas import FITS, MAPS, TRIAL_BITS
from gaze_platform.metrics.lattice import Cells
from gaze_platform.schemas.dataframes import as_table, stacked

Tables = Mapping[str, pd.DataFrame]


def bits_table(named: Mapping[str, TrialBits]) -> pd.DataFrame:
    rows = (
        pd.DataFrame(
            {"model": name, "beyond": beyond, "row": bits.index, "bits": [*np.array(bits)]}
        )
        for name, own in named.items()
        for beyond, bits in own.items()
    )
    return stacked(rows, TRIAL_BITS)


def model_tables(name: str, bits: TrialBits, maps: Mapping[str, Cells], fits: Fits) -> Tables:
    return {
        "trial_bits": bits_table({name: bits}),
        "maps": as_table([(name, *each) for each in maps.items()], MAPS),
        "fits": as_table([(list(terms), own.ravel()) for terms, own in fits.items()], FITS),
    }


def read_bits(tables: Tables) -> dict[str, TrialBits]:
    named: dict[Any, Any] = {}
    for (name, beyond), rows in tables["trial_bits"].groupby(["model", "beyond"], sort=False):
        named.setdefault(name, {})[beyond] = pd.DataFrame(np.stack(rows.bits), rows.row.to_numpy())
    return named


def read_maps(tables: Tables) -> dict[str, Cells]:
    return dict(tables["maps"][["question_id", "map"]].to_numpy())


def read_fits(tables: Tables) -> Fits:
    return {tuple(terms): np.reshape(own, (FOLDS, -1)) for terms, own in tables["fits"].to_numpy()}


def read_baselines(tables: Tables) -> Baselines:
    rows = tables["baselines"].groupby("model", sort=False)
    return {str(name): dict(own[["image_id", "map"]].to_numpy()) for name, own in rows}
