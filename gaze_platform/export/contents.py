"""A copy of a study with all that its numbers rest on, and nothing else.

Every file is written anew from what scoring reads of it. So no note, no pupil size and no metadata
of a picture travels by accident.
"""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomlkit

from gaze_platform.engine.outputs import OutputStore
from gaze_platform.errors import GazeError
from gaze_platform.gaze.filtering import mean_steps_px
from gaze_platform.gaze.trials import cut_into_trials
from gaze_platform.io.files import write_csv, write_text
from gaze_platform.io.tables import read_table
from gaze_platform.io.tables.header import key as column_key
from gaze_platform.models.base import training_notes
from gaze_platform.models.saved import save_outputs
from gaze_platform.networks.model_files import ModelFiles
from gaze_platform.progress import Track
from gaze_platform.recordings.importing.staging import with_further, write_numbers
from gaze_platform.recordings.info import Calibration, SessionInfo
from gaze_platform.recordings.sessions import Session
from gaze_platform.report.methods import description
from gaze_platform.report.results import Results
from gaze_platform.schemas import input_tables as inputs
from gaze_platform.schemas.dataframes import among
from gaze_platform.steps.each_session import as_session
from gaze_platform.stimuli.images import open_image
from gaze_platform.stimuli.regions import to_rows

#: The further columns of a trials file that scoring reads, beside those in ``[groups]``.
_READ = ("accuracy_deg", "accuracy_px", "typing_s", "answered_s", "shown_s")
#: A path up to its root, or its last drive, empty or hidden folder, or step upwards.
_PATH_START = re.compile(r"^(.*/)?([^/]*:[^/]*|\.[^/]*|)/")
_AS_GIVEN = (
    "The study tried other readings with its own pictures and networks, and what it withheld is "
    "not in this bundle."
)


@dataclass
class Contents:
    store: OutputStore
    results: Results
    #: Filled as the sessions are written: the columns of their trials that are not empty.
    columns: dict[str, None] = field(default_factory=dict)

    @cached_property
    def sessions(self) -> list[str]:
        """The sessions that are ok, except for those that are excluded or misaligned."""
        every, trials = self.results["sessions"], self.results["trials"]
        out = trials.reason.str.startswith(("excluded", "misaligned"))
        unused = out | trials.reason.str.startswith("unknown question")
        whole = unused.groupby(trials.session).all() & out.groupby(trials.session).any()
        left_out = {*whole.index[whole], *self.store.metadata("session_quality")["excluded"]}
        return [key for key in every.session[every.status == "ok"] if key not in left_out]

    @cached_property
    def trials(self) -> pd.DataFrame:
        return self.results["trials"][among(self.results["trials"].session, self.sessions)]

    @cached_property
    def excluded(self) -> pd.DataFrame:
        """The trials of those sessions that are excluded one by one."""
        return self.trials[self.trials.reason == "excluded"]

    @cached_property
    def questions(self) -> pd.DataFrame:
        asked = self.results.questions
        return asked[among(asked.question_id, self.trials.question_id)]

    @cached_property
    def images(self) -> list[str]:
        return [key for key in self.questions.image_id.unique() if key in self.results.regions]

    def write(self, folder: Path, pictures: bool, track: Track) -> None:
        for key in track(self.sessions, "Sessions", len(self.sessions)):
            self._write_session(folder / "recordings", key)
        if len(self.excluded):
            rows = self.excluded[["session", "question_id", "trial"]]
            write_csv(folder / "exclusions.csv", rows, inputs.EXCLUSIONS)
        stimuli = self._write_stimuli(folder)
        for image_id in track(self.images, "Pictures", len(self.images)) if pictures else ():
            self._write_picture(folder / "images", image_id)
        stimuli |= {"images": "images"} if (folder / "images").exists() else {}
        for name, text in self.results.brought("bundled"):
            write_text(folder / name, text)
        names = track(self.results.models, "Models’ outputs", len(self.results.models))
        models = {name: self._write_model(folder, n, name) for n, name in enumerate(names, 1)}
        write_text(folder / "study.toml", self._settings(stimuli, models))

    def _with_groups(self, table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
        """The table with only the columns ``names`` and those named in ``[groups]``."""
        wanted = {column_key(n.removeprefix("own_")) for n in self.results.settings.groups.by}
        return table[[c for c in table if c in names or column_key(c) in wanted]]

    def _write_session(self, folder: Path, key: str) -> None:
        files = self.store.study.sessions[key]
        trials = read_table(files.trials[0], inputs.TRIALS, further=True).rows
        trials = self._with_groups(trials, [*inputs.TRIALS.names, *_READ])
        # The study's spelling of a name may come from a session that is left out.
        trials = trials.assign(
            subject=next(iter(self.trials.subject[self.trials.session == key]), "")
        )
        schema = inputs.FIXATIONS if files.fixations else inputs.GAZE
        samples = read_table((files.gaze + files.fixations)[0], schema).rows
        info = SessionInfo.model_validate(self.store.metadata("raw_sessions", key)["info"])
        if len(numbers := self.excluded.trial[self.excluded.session == key]):
            session = as_session(self.store.tables("raw_sessions", key))
            trials, samples = _without_trials(trials, samples, session, numbers)
            info.mean_step_px = {} if session.of_fixations else mean_steps_px(session)
        write_csv(folder / f"{key}.trials.csv", trials, with_further(inputs.TRIALS, trials))
        self.columns |= dict.fromkeys(name for name in trials if (trials[name] != "").any())
        write_numbers(folder / f"{key}.{schema.name}.csv", samples)
        read: Any = dict.fromkeys(SessionInfo.model_fields, True)
        read["calibration"] = set(Calibration.model_fields)
        text = info.model_dump_json(include=read, exclude_defaults=True, indent=2)
        write_text(folder / f"{key}.session.json", text + "\n")

    def _write_stimuli(self, folder: Path) -> dict[str, str]:
        """Write the questions and regions, and return the settings for ``[stimuli]``."""
        asked = self._with_groups(self.questions.drop(columns="answers"), inputs.QUESTIONS.names)
        write_csv(folder / "questions.csv", asked, with_further(inputs.QUESTIONS, asked))
        regions = to_rows({key: self.results.regions[key] for key in self.images})
        write_csv(folder / "regions.csv", regions, inputs.REGIONS)
        selection = self.results.selection
        if len(chosen := selection[among(selection.question_id, asked.question_id)]):
            write_csv(folder / "selection.csv", chosen, inputs.SELECTION)
        stimuli = {"questions": "questions.csv", "regions": "regions.csv"}
        stimuli |= {"areas": "areas.csv"} if self.results.settings.stimuli.areas else {}
        annotations = [
            {"question_id": row.question_id, "answer_type": row.answer_type}
            | {"answers": [{"answer": answer} for answer in row.answers]}
            for row in self.questions.itertuples()
            if len(row.answers)
        ]
        if annotations:
            write_text(folder / "annotations.json", json.dumps({"annotations": annotations}))
            stimuli["annotations"] = "annotations.json"
        return stimuli | {"citation": self.results.settings.stimuli.citation}

    def _write_picture(self, folder: Path, image_id: str) -> None:
        try:
            if (path := self.results.picture(image_id)) is None:
                return
            picture = open_image(path)
        except GazeError:  # the study drew this image on a blank too
            return
        picture.info.clear()
        # An id may be a path. Its end finds the picture too, and stays within the folder.
        stem = folder / _PATH_START.sub("", image_id.replace("\\", "/"))
        stem.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix.lower() in (".jpg", ".jpeg"):
            picture.save(f"{stem}.jpg", quality=92)
        else:
            picture.save(f"{stem}.png", compress_level=3)

    def _write_model(self, folder: Path, number: int, name: str) -> dict[str, object]:
        """Write a model's outputs, and return its settings."""
        path = f"models/{number}-{re.sub(r'[^A-Za-z0-9]+', '-', name)[:40]}".rstrip("-")
        model, metadata = ModelFiles(self.store.study, name), self.results.model_metadata[name]
        rows = self.questions[among(self.questions.image_id, self.images)]
        scan = getattr(model.settings, "scan", False)
        said_again = training_notes(self.store.tables("attention", name)["answers"])
        save_outputs(
            folder / path,
            model.predictions(rows, self.results.regions, heads=scan),
            device=metadata["device"],
            notes=[note for note in metadata["notes"] if note not in said_again],
            held_out=metadata.get("held_out"),
        )
        table = {"kind": "saved", "path": path, "description": description(self.results, name)}
        table |= {"label": model.settings.label} if model.settings.label else {}
        return table | {"witness": model.settings.is_reference(), "scan": scan}

    def _settings(self, stimuli: dict[str, str], models: dict[str, Any]) -> str:
        settings = self.results.settings
        # Defaults are written out too, so that a later release's defaults cannot change a number.
        tables = settings.model_dump(
            mode="json", include={"screen", "method", "groups", "checks"}, exclude_none=True
        )
        meant = ["gaze", "regions", *models, *self.trials.subject.unique()]
        tables["checks"]["as_given"] = tomlkit.item(meant).comment(_AS_GIVEN)
        content = {"format": settings.format, "stimuli": stimuli, **tables}
        return tomlkit.dumps(content | ({"models": models} if models else {}))


def _without_trials(
    trials: pd.DataFrame, samples: pd.DataFrame, session: Session, numbers: pd.Series
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A session's two files without what the subject did in some trials, or between any.

    The trials' rows stay, so that the others keep their numbers. So do the time stamps of gaze,
    whose median interval is each sample's duration.
    """
    in_order = np.lexsort([trials.end_s, trials.start_s])
    own = [name for name in trials if name == "answer" or name not in inputs.TRIALS.names]
    trials = trials.copy()
    trials.loc[trials.index[in_order[numbers - 1]], own] = ""
    inside = cut_into_trials(session.samples, session.trials, session.of_fixations)
    time_s = samples["start_s" if session.of_fixations else "time_s"]
    shared = time_s.isin(inside.time_s[~inside.trial.isin(numbers)])
    if session.of_fixations:
        return trials, samples[shared]
    return trials, samples.assign(x_px=samples.x_px.where(shared), y_px=samples.y_px.where(shared))
