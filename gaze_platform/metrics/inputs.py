"""What the verdict and the sweep are given."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gaze_platform.metrics.layout import Layout
from gaze_platform.metrics.scores import ModelOutput
from gaze_platform.models.base import Prediction
from gaze_platform.progress import Track
from gaze_platform.settings.method import Method
from gaze_platform.stimuli.regions import Regions


@dataclass(frozen=True)
class ScoringInputs:
    """The questions, regions and model outputs."""

    #: The known questions with a trial: question_id, image_id, answer_type and answers.
    questions: pd.DataFrame
    #: By image id.
    regions: Mapping[str, Regions]
    method: Method
    #: By model.
    outputs: Mapping[str, ModelOutput]
    #: Gives a model's prediction for each of some rows of ``questions``, in their order.
    predictions: Callable[[str, pd.DataFrame], Iterable[Prediction]]

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.questions, self.regions)

    @cached_property
    def weights(self) -> dict[str, NDArray[np.float64]]:
        """Each model's attention per slot, in order of name."""
        return {
            name: self.layout.weights(self.outputs[name].attention) for name in sorted(self.outputs)
        }

    def maps(self, track: Track, label: str) -> Iterator[tuple[int, dict[str, np.ndarray]]]:
        """Each question on which a model has a map, with those maps. One image's come together."""
        order = np.argsort(self.layout.image, kind="stable")
        rows = self.layout.questions.iloc[order]
        streams = [self.predictions(name, rows) for name in self.weights]
        each = zip(order.tolist(), *streams, strict=True)
        for question, *given in track(each, label, len(order)):
            named = zip(self.weights, given, strict=True)
            if maps := {name: p.map for name, p in named if p.map is not None}:
                yield question, maps
