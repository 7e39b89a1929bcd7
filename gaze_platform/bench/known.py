"""Each trial's bits on a frozen set: those of a study, and those that we ship.

``python -m benchmarks.known_models`` makes ``known.json`` and ``known.parquet`` anew.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from gaze_platform.analyses.bits.groups import WHOLE
from gaze_platform.analyses.bits.stored import read_bits
from gaze_platform.engine.fingerprints import fingerprint
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.steps.trial_maps import as_study_gaze

FOLDER = Path(__file__).parent
TRIAL = ["image_id", "question_id", "subject"]
#: A trial's bits are shipped as whole thousandths.
SCALE = 1000


@dataclass(frozen=True)
class Scores:
    """What some models, the baselines and people explain of one set."""

    #: A row for each trial, indexed by ``TRIAL``, and a column for each name and comparison.
    bits: pd.DataFrame
    #: By name: its ``kind``; and a model's ``label``, ``revision`` and ``settings``.
    about: dict[str, dict[str, Any]]
    #: A digest of the questions' wording.
    wording: str


def scores_of(store: OutputStore) -> Scores:
    """Those of a study that is up to date."""
    study, gaze = store.study, as_study_gaze(store.tables("trial_maps"))
    named = read_bits(store.tables("reference_bits"))
    about: dict[str, Any] = {n: {"kind": "people" if n == "people" else "baseline"} for n in named}
    for name in sorted(study.settings.models.keys() - named.keys()):
        given = study.plain(study.settings.models[name], redacted=True)
        about[name] = {"kind": "model"} | {k: given.pop(k, "") for k in ("label", "revision")}
        about[name]["settings"] = {k: value for k, value in given.items() if value is not None}
        named |= read_bits(own) if (own := store.tables("model_bits", name)) else {}
    columns = {(n, b): WHOLE.bits(bits) for n, own in named.items() for b, bits in own.items()}
    trials = pd.MultiIndex.from_frame(gaze.trials.rows[TRIAL])
    table = pd.DataFrame(columns, gaze.trials.rows.index).set_axis(trials)
    wording = sorted(gaze.questions[["question_id", "question"]].to_numpy().tolist())
    return Scores(table, about, fingerprint(wording))


def record() -> dict[str, Any]:
    """How the shipped table was made. ``method`` counts the changes to the method's numbers."""
    return json.loads((FOLDER / "known.json").read_bytes())


def shipped(name: str) -> Scores:
    rows = pd.read_parquet(FOLDER / "known.parquet", filters=[("set", "==", name)])
    bits = rows.pivot(index=TRIAL, columns=["model", "beyond"], values="bits") / SCALE
    return Scores(bits, **record()["sets"][name])
