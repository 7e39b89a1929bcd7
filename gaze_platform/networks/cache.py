"""Where networks' outputs are kept: ``derived/networks/<settings>/<version>/``.

They can take hours, so they outlive the settings that they were made for: a model that is renamed,
or taken out and put back, finds them again. Those of other weights or other code are deleted.
"""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from gaze_platform.engine.code import code_version
from gaze_platform.engine.fingerprints import fingerprint
from gaze_platform.engine.pruning import prune
from gaze_platform.progress import Track, silent

if TYPE_CHECKING:
    from gaze_platform.engine.cluster import Cluster
    from gaze_platform.engine.study import Study
    from gaze_platform.networks.gpu import Gpu
    from gaze_platform.settings.compute import Compute

T = TypeVar("T")
R = TypeVar("R")
#: On a cluster, a lost worker costs little and progress shows if each gets several batches.
_BATCHES_PER_WORKER = 4


def network_folder(study: "Study", settings: object, files: list[Path], *modules: str) -> Path:
    """For a network with these settings and weights, which these modules run and store."""
    version = fingerprint(study.digests(*files), code_version(*modules))
    return study.derived / "networks" / fingerprint(study.plain(settings)) / version


def prune_versions(folder: Path) -> None:
    """Delete the outputs that those in a ``network_folder`` replace."""
    prune(folder.parent, {folder.name})


def run_batches(
    job: Callable[[list[T], Track], Callable[["Compute"], R]],
    items: list[T],
    label: str,
    gpu: "Gpu",
    cluster: "Cluster",
    progress: Track,
) -> Iterable[R]:
    """Run work that needs a network: as one job on this machine, or a few per Dask worker."""
    if not items:
        return []
    if not cluster.address:
        # A run that may be interrupted needs a process that it can kill: a pass can take minutes.
        if cluster.watch:
            return [cluster.run_apart(partial(gpu.run, job(items, silent)))]
        return [gpu.run(job(items, progress))]
    count = min(len(items), cluster.dask.workers() * _BATCHES_PER_WORKER)
    jobs = [partial(gpu.run, job(items[start::count], silent)) for start in range(count)]
    return progress(cluster.map(jobs), f"{label} on the cluster", count)
