"""The Dagster definitions. They are the same for every study; ``GAZE_STUDY`` names the folder."""

import dagster as dg

from assets.external import EXTERNAL
from assets.job import ASSETS, score_study
from expectations.asset_checks import checks
from resources.compute import cluster, gpu
from resources.pipeline import pipeline
from resources.progress import progress
from resources.study import study
from sensors.study_changes import study_changes


def with_resources(**given: object) -> dg.Definitions:
    """The definitions. ``gaze run`` brings its own ``study``, ``progress`` and ``checks``."""
    resources = {
        "study": study,
        "gpu": gpu,
        "cluster": cluster,
        "progress": progress,
        "checks": checks,
    }
    resources |= {name: dg.ResourceDefinition.hardcoded_resource(r) for name, r in given.items()}
    return dg.Definitions(
        assets=[*EXTERNAL, *ASSETS],
        jobs=[score_study],
        sensors=[study_changes],
        resources={**resources, "pipeline": pipeline},
        # A process per step would import everything again, and could not share the study's lock.
        executor=dg.in_process_executor,
    )


defs = with_resources()
