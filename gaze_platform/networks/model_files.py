"""One model as a step gets it: a network's predictions are computed once, and then read back."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gaze_platform.engine.cluster import Cluster
from gaze_platform.engine.entries import Damaged, latest_entries
from gaze_platform.engine.fingerprints import FileDigests, fingerprint
from gaze_platform.engine.rejection import fault_of
from gaze_platform.errors import GazeError
from gaze_platform.io.files import Stamp
from gaze_platform.models.followed import Followed
from gaze_platform.models.hub.pinning import require_pin
from gaze_platform.networks.cache import network_folder, prune_versions
from gaze_platform.networks.gpu import Gpu
from gaze_platform.networks.study_stimuli import StudyStimuli
from gaze_platform.progress import Track
from gaze_platform.settings.hub import HubSettings, Pretrained, PythonSettings
from gaze_platform.settings.mcan import McanSettings
from gaze_platform.settings.models import ModelSettings, SavedSettings
from gaze_platform.settings.trust import require_trust

if TYPE_CHECKING:
    import pandas as pd

    from gaze_platform.engine.study import Study
    from gaze_platform.models.base import Prediction
    from gaze_platform.networks.pooling import PooledFeatures
    from gaze_platform.networks.predictions import Pieces
    from gaze_platform.stimuli.regions import Regions


class ModelFiles:
    def __init__(self, study: "Study", name: str) -> None:
        self._study, self._name = study, name
        self.settings, self.stimuli = study.settings.models[name], StudyStimuli(study)

    @cached_property
    def folder(self) -> Path:
        """Named for what decides all of its predictions. Its name and the device do not."""
        study, model = self._study, self.settings
        deciding = {key: value for key, value in model if key not in model.incidental}
        precision = study.settings.compute.precision if model.network else None
        only_for_mcan = precision == "int8" and not isinstance(model, McanSettings)
        deciding["precision"] = "float32" if only_for_mcan else precision
        deciding["features"] = self.stimuli.pooled if isinstance(model, McanSettings) else None
        code = model.implementation.partition(":")[0], "gaze_platform.networks.inference"
        return network_folder(study, deciding, model.files(), *code)

    def peers(self) -> dict[Path, ModelSettings]:
        """By their folders, the study's other models that can share its pass."""
        models = self._study.settings.models
        names = [name for name in models if self.settings.shares_a_pass_with(models[name])]
        found = {ModelFiles(self._study, name).folder: models[name] for name in names}
        return {folder: other for folder, other in found.items() if folder != self.folder}

    def followed(self, fresh: bool = False) -> Followed:
        """The files that its own code has read: as this run first saw them, or ``fresh``."""
        study = self._study
        digest = FileDigests(study.derived / "digests.json") if fresh else study.digest
        return Followed(self.folder, study.root, digest)

    def features(self, image_ids: Iterable[str], *resources: Any) -> "PooledFeatures | None":
        """The backbone's features, if it takes those."""
        wanted = isinstance(self.settings, McanSettings) and self.stimuli.pooled
        return self.stimuli.pool(image_ids, *resources) if wanted else None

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
        self, asked: "pd.DataFrame", recorded: "pd.DataFrame", *resources: Any
    ) -> dict[str, Any]:
        """Run a network ahead on all ``asked`` questions, with the resources of ``compute``.

        Gives its ``device``, its ``notes``, and how many questions it ``computed``. A fault on a
        question that is not ``recorded`` yet rejects nothing.
        """
        if isinstance(self.settings, SavedSettings):
            from gaze_platform.models.saved import SavedModel

            return SavedModel(self.settings.path).facts | {"computed": 0}
        if not self.settings.network:
            return {"device": "", "notes": [], "computed": 0}
        notes = []
        try:
            pieces, computed = self.compute(asked, *resources)
        except GazeError as error:
            fault = fault_of(error, self._study.redact)
            if len(recorded) in (0, len(asked)):
                raise
            pieces, computed = self.compute(recorded, *resources)
            notes.append(f"It fails on a selected question that is not recorded yet. {fault}")
        notes[:0] = map(self._study.redact, sorted(pieces.notes))
        facts = {"notes": notes, "computed": computed, "held_out": pieces.held_out}
        return facts | {"device": ", ".join(sorted(pieces.devices))}

    def compute(
        self, questions: "pd.DataFrame", gpu: Gpu, cluster: Cluster, progress: Track
    ) -> tuple["Pieces", int]:
        """A network's pieces for questions in order of image, and how many had to be computed."""
        from gaze_platform.models.hub.families import family_of
        from gaze_platform.networks.inference import predict_missing

        if isinstance(self.settings, PythonSettings) and self.settings.path.is_file():
            require_trust(self._study.root, self.settings.path)
        if isinstance(self.settings, Pretrained):
            require_pin(self.settings)
        if isinstance(self.settings, HubSettings):  # before torch is loaded or a card is waited for
            family_of(self.settings)
        self.followed().renew()
        found = predict_missing(
            self, questions.assign(key=self.keys(questions)), self._name, gpu, cluster, progress
        )
        prune_versions(self.folder)
        return found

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
        from gaze_platform.networks.predictions import Pieces, in_order

        try:
            if self.settings.network:
                keys = self.keys(questions)
                given = Pieces(self.folder, keys).predictions(keys, heads)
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
