"""The bits alone, for many sets of maps on the same gaze."""

import os
import sys
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock

from gaze_platform.analyses.bits import comparisons, stored
from gaze_platform.analyses.bits.estimates import estimate
from gaze_platform.analyses.bits.fit import FOLDS
from gaze_platform.analyses.bits.groups import WHOLE
from gaze_platform.analyses.bits.tables import figures
from gaze_platform.bench.sets import SETS
from gaze_platform.engine.draft import Draft
from gaze_platform.engine.study import open_study
from gaze_platform.errors import GazeError
from gaze_platform.metrics.intervals import MIN_IMAGES
from gaze_platform.metrics.lattice import SIDE, map_cells
from gaze_platform.networks.study_stimuli import StudyStimuli
from gaze_platform.notebook.attention import read_models
from gaze_platform.progress import silent
from gaze_platform.quality.verdicts import validate_plainly
from gaze_platform.settings.models import By, Frame
from gaze_platform.steps.trial_maps import as_study_gaze


class Scorer:
    """A study's gaze, or a frozen set's, read once to train on and to score maps against.

    ``source`` is a study's folder, or ``"osie-100"``, ``"taskvis"`` or ``"winograd"``. ``data`` is
    a copy of that set's repository, in place of the download. No model of the study is run.

    Attributes
    ----------
    questions
        A row for each question with gaze: ``question_id``, ``image_id``, ``question``, the file of
        its ``picture``, and its ``fold``.
    gaze
        For each row, the shares of people's time in 32 × 32 cells over the whole picture, [y, x].
    folds
        For each row, its fold, from 0 to 4. The questions on one picture share theirs.
    """

    def __init__(
        self, source: str | os.PathLike[str], *, data: str | os.PathLike[str] | None = None
    ) -> None:
        root = Path(source).expanduser()
        if isinstance(source, str) and source in SETS and (data or not root.exists()):
            root = SETS[source].cache / "study"
            print(SETS[source].notice, file=sys.stderr)
            with FileLock(root.with_suffix(".lock")):  # several processes may train at once
                SETS[source].make_study(root, Path(data).expanduser() if data else None, silent)
        elif data:
            raise GazeError(f"data is a copy of a frozen set, so name one: {', '.join(SETS)}.")
        with open_study(root, print) as study:
            draft = Draft(study, validate_plainly)
            if study.settings.detector and not draft.is_built("image_regions"):
                raise GazeError(f'{root} lacks the boxes of its detector. Use "gaze run" first.')
            draft.build("trial_maps")
            for fault in draft.metadata("session_quality")["faults"]:
                warnings.warn(fault, stacklevel=2)
            draft.build("baseline_maps")
            gaze = as_study_gaze(draft.tables("trial_maps"))
            self._baselines = stored.read_baselines(draft.tables("baseline_maps"))
            picture = StudyStimuli(study).files().picture
        self._trials = trials = gaze.trials
        if trials.images < MIN_IMAGES:
            raise GazeError(f"{root} has gaze on {trials.images} images; {MIN_IMAGES} are needed.")
        rows = trials.rows[["question_id", "image_id"]].assign(fold=trials.image % FOLDS)
        rows = rows.drop_duplicates().merge(gaze.questions[["question_id", "question"]])
        self.questions = rows.assign(picture=rows.image_id.map(picture))
        self.gaze = np.reshape(list(trials.by_question().values()), (-1, SIDE, SIDE))
        self.folds = rows.fold.to_numpy(copy=True)
        self._asked = rows
        self._regions = {row.question_id: gaze.regions[row.image_id] for row in rows.itertuples()}

    def __call__(
        self, maps: Mapping[Any, Any], *, frame: Frame | None = None, by: By | None = None
    ) -> pd.DataFrame:
        """The bits of these maps, as ``evaluate`` gives them, with a row for each ``beyond``.

        ``maps`` has an array or a tensor by question id, or else by image id. Only the questions
        that have one are scored, so give a held-out fold's alone. ``frame`` and ``by`` are as in
        ``evaluate``: maps that were trained on ``gaze`` have the frame ``"stretch"``.
        """
        if not isinstance(maps, Mapping):
            raise GazeError(f"maps is a {type(maps).__name__}. Give a dict from ids to maps.")
        arrays = {
            key: own.detach().cpu().double().numpy() if hasattr(own, "detach") else own
            for key, own in maps.items()
        }
        given = read_models({"maps": arrays}, {}, self._asked, self._regions, by, frame)["maps"]
        cells = {key: map_cells(own.map) for key, own in given.items() if own.map is not None}
        bits = comparisons.model_bits(self._trials, cells, self._baselines)
        means = {beyond: estimate(self._trials, WHOLE.bits(own)) for beyond, own in bits.items()}
        if not (rows := {beyond: figures(mean) for beyond, mean in means.items() if mean}):
            raise GazeError(f"The maps are of fewer than {MIN_IMAGES} images. Give more.")
        columns = ["bits", "bits_low", "bits_high", "shown", "questions", "images", "subjects"]
        return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("beyond")
