"""The step that judges the models against the blind map, baselines and people."""

from collections.abc import Iterator

import pandas as pd

from gaze_platform.metrics.assessment import assess
from gaze_platform.metrics.inputs import ScoringInputs
from gaze_platform.pipeline.entries import Built
from gaze_platform.pipeline.run import Run


def evidence(run: Run) -> ScoringInputs:
    """The stored questions, regions and models."""
    stored, method = run.stored, run.settings.method
    return ScoringInputs(
        stored.questions, stored.regions, method, stored.outputs, stored.predictions
    )


def verdict(run: Run) -> Built:
    """The verdict, comparisons, agreement between subjects, and scores with no threshold."""
    stored = run.stored
    sessions = stored.ground.viewers.session.unique().tolist()

    def kept() -> Iterator[tuple[str, pd.DataFrame]]:
        for key in run.track(sessions, "Pooling gaze", len(sessions)):
            yield key, stored.kept(key)

    return Built(assess(evidence(run), stored.ground, kept, run.track))
