"""A backbone's features for each region: in the graph, and for ``gaze train``."""

import logging
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from gaze_platform.engine.cluster import Cluster
from gaze_platform.engine.rejection import fault_of
from gaze_platform.engine.step import step
from gaze_platform.engine.study import open_study
from gaze_platform.engine.tables import Output, Tables
from gaze_platform.errors import GazeError, counted
from gaze_platform.networks.cache import Machines
from gaze_platform.networks.gpu import Gpu
from gaze_platform.networks.study_stimuli import PooledFeatures, StudyStimuli
from gaze_platform.progress import Track
from gaze_platform.settings.stimuli import Stimuli


@step()
def region_features(
    image_regions: Tables, backbone: StudyStimuli, *, gpu: Gpu, cluster: Cluster, progress: Track
) -> Output:
    """With a `[features]` table: a pretrained backbone's features for each region, for MCAN."""
    if not backbone.pooled:
        return Output()
    try:
        images = image_regions["regions"].image_id.unique()
        found = backbone.pool(images, Machines(gpu, cluster, progress))
    except GazeError as error:  # MCAN meets it again, and is rejected alone
        fault = fault_of(error, backbone.redact)
        return Output(metadata={"error": fault}, transient_error=fault)
    return Output(metadata={"images": len(found.keys.keys() - found.faults.keys())})


def pool_for_training(root: Path, track: Track) -> Callable[[Stimuli, list[str]], PooledFeatures]:
    """Gives the features of any pictures. The study is locked only while they are made."""

    def pool(stimuli: Stimuli, image_ids: list[str]) -> PooledFeatures:
        with open_study(root, logging.getLogger(__name__).warning) as study:
            compute, pictures = study.settings.compute, StudyStimuli(study.with_stimuli(stimuli))
            with closing(Cluster(study.root, compute.scheduler)) as cluster:
                found = pictures.pool(image_ids, Machines(Gpu(compute), cluster, track))
        if faults := list(found.faults.values()):
            raise GazeError(
                f"{faults[0]} In all, {counted(len(faults), 'image')} cannot be used. Mend "
                "them, or take their questions out."
            )
        return found

    return pool
