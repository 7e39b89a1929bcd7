"""The probe's passes through a network. Each question's is stored, so a stopped probe resumes."""

from dataclasses import dataclass
from pathlib import Path

from gaze_platform.engine.entries import Entry
from gaze_platform.engine.fingerprints import refuse_changes
from gaze_platform.engine.tables import Output
from gaze_platform.io.files import Stamp
from gaze_platform.models.base import load_model
from gaze_platform.models.occlusion import Occluded, occlude
from gaze_platform.progress import Track
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.models import ModelSettings
from gaze_platform.stimuli.images import open_image
from gaze_platform.stimuli.regions import StimulusFiles

#: One picture's questions, each under the place of its result, and the stamps of their files.
Picture = tuple[dict[Entry, Occluded], dict[Path, Stamp]]


@dataclass(frozen=True)
class Probing:
    """Pictures for which the model is loaded once. It can be sent to a worker."""

    name: str
    settings: ModelSettings
    stimuli: StimulusFiles
    pictures: list[Picture]
    track: Track

    def __call__(self, compute: Compute) -> None:
        model = load_model(self.settings, self.stimuli, compute)
        label = f"Probing {self.name} on {model.device}, pictures"
        for questions, stamps in self.track(self.pictures, label, len(self.pictures)):
            rows = list(questions.values())
            picture = open_image(self.stimuli.required_picture(rows[0].image_id))
            found = occlude(model, picture, rows)  # type: ignore[arg-type]
            refuse_changes(stamps)
            for entry, facts in zip(questions, found, strict=True):
                entry.write(Output(facts=facts))
