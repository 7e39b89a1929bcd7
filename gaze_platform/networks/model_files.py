"""One model as a step gets it: a network's predictions are computed once, and then read back."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gaze_platform.engine.entries import Damaged, latest_entries
from gaze_platform.engine.fingerprints import FileDigests, fingerprint
from gaze_platform.engine.rejection import fault_of
from gaze_platform.engine.study import Study
from gaze_platform.errors import GazeError, counted, list_first
from gaze_platform.io.files import Stamp
from gaze_platform.models.downloads import require_pin
from gaze_platform.networks.cache import Cache, Machines, Shard, cache_folder, prune_versions
from gaze_platform.networks.read_log import ReadLog, current_folder
from gaze_platform.networks.study_stimuli import StudyStimuli
from gaze_platform.settings.hub import Pretrained
from gaze_platform.settings.models import ModelSettings, SavedSettings
from gaze_platform.settings.trust import require_trust

if TYPE_CHECKING:
    import pandas as pd

    from gaze_platform.models.base import Prediction
    from gaze_platform.stimuli.regions import Regions


class ModelFiles:
    def __init__(self, study: Study, name: str) -> None:
        self._study, self._name = study, name
        self.settings, self.stimuli = study.settings.models[name], StudyStimuli(study)

    @cached_property
    def folder(self) -> Path:
        """Named for what decides all of its predictions. Its name and the device do not."""
        study, model = self._study, self.settings
        precision = study.settings.compute.precision
        version = cache_folder(
            study,
            model,
            precision=precision if precision in model.precisions else "float32",
            features=self.stimuli.pooled if model.uses_features else None,
        )
        return current_folder(version, study.root, study.digest)

    def peers(self) -> dict[Path, ModelSettings]:
        """By their folders, the study's other models that can share its pass."""
        models = self._study.settings.models
        names = [name for name in models if self.settings.shares_a_pass_with(models[name])]
        found = {ModelFiles(self._study, name).folder: models[name] for name in names}
        return {folder: other for folder, other in found.items() if folder != self.folder}

    def read_log(self, fresh: bool = False) -> ReadLog:
        """The files that its own code has read: as this run first saw them, or ``fresh``."""
        study = self._study
        digest = FileDigests(study.derived / "digests.json") if fresh else study.digest
        return ReadLog(self.folder, study.root, digest)

    def question_key(self, question_id: str, image_id: str) -> list[object]:
        """What, beside its wording, decides the prediction for one question."""
        own = self._study.digests(*self.settings.files_of(question_id, image_id))
        return [
            question_id,
            own,
            *(self.stimuli.key(w, image_id) for w in sorted(self.settings.reads)),
        ]

    def keys(self, questions: "pd.DataFrame") -> list[str]:
        """Under which each question's prediction is stored."""
        rows = questions[["question_id", "image_id", "question"]].to_numpy().tolist()
        return [fingerprint(self.question_key(key, image), text) for key, image, text in rows]

    def prepare(
        self, asked: "pd.DataFrame", recorded: "pd.DataFrame", machines: Machines
    ) -> dict[str, Any]:
        """Run a network ahead on all ``asked`` questions.

        Gives its ``device``, its ``notes``, and how many questions it ``computed``. A fault on a
        question that is not ``recorded`` yet rejects nothing.
        """
        if isinstance(self.settings, SavedSettings):
            from gaze_platform.models.saved import SavedModel

            return SavedModel(self.settings.path).metadata | {"computed": 0}
        if not self.settings.network:
            return {"device": "", "notes": [], "computed": 0}
        notes = []
        try:
            cache, computed = self.compute(asked, machines)
            prune_versions(self.folder)
        except GazeError as error:
            fault = fault_of(error, self._study.redact)
            if len(recorded) in (0, len(asked)):
                raise
            cache, computed = self.compute(recorded, machines)
            notes.append(f"It fails on a selected question that is not recorded yet. {fault}")
        ran = [shard.get("described") or {} for shard in cache.about]
        return {
            "described": {
                name: " or ".join(sorted({own[name] for own in ran if name in own}))
                for name in sorted(set().union(*ran))
            },
            "notes": [*self.notes(cache), *notes],
            "computed": computed,
            "held_out": cache.about[-1]["held_out"],
            "device": ", ".join(sorted({shard["device"] for shard in cache.about})),
        }

    def notes(self, cache: Cache) -> list[str]:
        """What the network had to say while it made these predictions."""
        notes = {note for own in cache.about for note in own["notes"]}
        if "picture" in self.settings.reads:
            records = list(cache.records(cache.places, ("weights", "map", "heads", "peaks")))
            if faults := [own["fault"] for own in records if "fault" in own]:
                lost = counted(len(faults), "question")
                notes.add(f"It has no attention for {lost}. {list_first(sorted(set(faults)), 3)}")
            if cut := sum(own["cut_off"] for own in records):
                total = counted(len(records) - len(faults), "answer")
                notes.add(f"{cut:,} of its {total} were cut off at max_answer_tokens.")
        return sorted(map(self._study.redact, notes))

    def compute(self, questions: "pd.DataFrame", machines: Machines) -> tuple[Cache, int]:
        """A network's records for questions in order of image, and how many of them are new.

        With no questions at all it is still loaded once, so that a fault in it shows before anyone
        has been recorded.
        """
        from gaze_platform.schemas.dataframes import among

        keys = self.keys(questions)
        if (code := self.settings.code_file()) and code.is_file():
            require_trust(self._study.root, code)
        if (cache := Cache(self.folder, keys)).about and len(cache.places) == len(keys):
            return cache, 0
        if isinstance(self.settings, Pretrained):
            require_pin(self.settings)
        rows = questions[["question_id", "image_id", "question"]].assign(key=keys)
        missing = rows[~among(rows.key, cache.places)]
        peers = {
            folder: settings
            for folder, settings in self.peers().items()
            if len(Cache(folder, missing.key).places) < max(len(missing), 1)
        }
        try:
            self._predict(missing, peers, machines)
        except GazeError as error:
            if not peers:
                raise
            # The fault may be a peer's, as when its gradients do not fit in memory. So try alone.
            fault_of(error, str)  # raises if the run is at fault, as with a full disk
            self._predict(missing, {}, machines)
        return Cache(self.folder, keys), len(missing)

    def _predict(
        self, rows: "pd.DataFrame", peers: dict[Path, ModelSettings], machines: Machines
    ) -> None:
        from gaze_platform.networks.predictions import Inference

        shards = [
            Shard(own.pop("key").tolist(), own, self.stamps(own.image_id.unique()))
            for own in _cut_between_images(rows, self.settings.shard_size)
        ]
        images, features = rows.image_id.unique(), None
        if self.settings.uses_features and self.stimuli.pooled:
            features = self.stimuli.pool(images, machines)
        files, remote = self.stimuli.files(images, features), bool(machines.cluster.address)
        work = Inference(self.settings, files, self.read_log(fresh=True), peers, remote)
        read = machines.run(work, shards, f"Running {self._name}")
        self.read_log().add(one for own in read for one in own)

    def stamps(self, image_ids: Iterable[str]) -> dict[Path, Stamp]:
        """Of the files that it reads for these images."""
        study = self._study
        own = [study.root / path for path, _ in study.digests(*self.settings.files())]
        return study.digest.stamps_of(
            [*own, *study.files_of_images(self.settings.reads, image_ids)]
        )

    def predictions(
        self, questions: "pd.DataFrame", regions: Mapping[str, "Regions"], heads: bool = False
    ) -> Iterator["Prediction"]:
        """The prediction for each row, in their order. ``regions`` are those read already.

        A network's ``heads`` are large, and so are read only if they are asked for.
        """
        from gaze_platform.models.base import load_model
        from gaze_platform.models.saved import SavedModel
        from gaze_platform.networks.predictions import as_prediction, in_order

        try:
            if self.settings.network:
                keys = self.keys(questions)
                records = Cache(self.folder, keys).records(keys, () if heads else ("heads",))
                given: Iterable[Prediction] = map(as_prediction, records)
            elif isinstance(self.settings, SavedSettings):
                given = SavedModel(self.settings.path).predictions(questions.question_id, heads)
            else:
                files = self.stimuli.files(questions.image_id.unique()).with_regions(regions)
                given = load_model(self.settings, files, self._study.settings.compute).predict(
                    questions
                )
            yield from in_order(given, questions.question_id)
        except Damaged:
            # The next run then builds this model's attention again, and computes what is gone.
            if entry := latest_entries(self._study.derived / "attention").get(self._name):
                entry.discard()
            raise


def _cut_between_images(rows: "pd.DataFrame", size: int) -> Iterator["pd.DataFrame"]:
    """Runs of about ``size`` rows, so that each image is read once. No rows give one empty run."""
    import numpy as np

    firsts = np.flatnonzero(~rows.image_id.duplicated())
    starts = firsts[np.unique(firsts // size, return_index=True)[1]].tolist() or [0]
    for start, stop in zip(starts, [*starts[1:], None], strict=True):
        yield rows.iloc[start:stop].reset_index(drop=True)
