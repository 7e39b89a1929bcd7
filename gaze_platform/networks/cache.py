"""The one cache of networks' outputs: ``derived/networks/<settings>/<version>/``.

Predictions, boxes, features and the probe's passes are all stored as *records* under a key, a few
to a *shard*. They can take hours, so they outlive the settings that they were made for: a model
that is renamed, or taken out and put back, finds them again.
"""

import io
import json
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gaze_platform.engine.cluster import Cluster
from gaze_platform.engine.code import versions
from gaze_platform.engine.entries import Damaged, Entry, prune
from gaze_platform.engine.fingerprints import fingerprint, refuse_changes
from gaze_platform.engine.study import Study
from gaze_platform.engine.tables import Output
from gaze_platform.io.files import Stamp
from gaze_platform.networks.gpu import Gpu
from gaze_platform.progress import Track, silent
from gaze_platform.settings.compute import Compute

if TYPE_CHECKING:
    from gaze_platform.settings.base import Network

#: One output: plain data and NumPy arrays, by name.
Record = dict[str, Any]
#: Loads a network once, stores each shard's records, and yields once for each shard.
Work = Callable[[list["Shard"], Compute], Iterable[Any]]
#: On a cluster, a lost worker costs little and progress shows if each gets several jobs.
_JOBS_PER_WORKER = 4


def cache_folder(study: Study, network: "Network", **deciding: object) -> Path:
    """Where the outputs for these settings, these weights and these libraries are kept."""
    given = {key: value for key, value in network if key not in network.incidental} | deciding
    # A setting that is not given is left out, so that adding one in a release moves nothing.
    settings = {key: value for key, value in study.plain(given).items() if value is not None}
    version = network.version, versions(*network.libraries), study.digests(*network.files())
    return study.derived / "networks" / fingerprint(settings) / fingerprint(version)


def prune_versions(folder: Path) -> None:
    """Delete the outputs that those in ``folder`` replace. Call it only once those are whole."""
    if folder.exists():
        prune(folder.parent, {folder.name})


@dataclass(frozen=True)
class Shard:
    """Work whose records are stored together: the most that a killed run loses."""

    keys: list[str]
    #: What the network is given for them.
    inputs: Any
    #: Of the files that it reads for them.
    stamps: dict[Path, Stamp]

    def store(self, folder: Path, records: Sequence[Record], **about: object) -> None:
        """Store a record for each key, and what there is to say ``about`` all of them."""
        import numpy as np
        import pandas as pd

        def packed(values: np.ndarray | None) -> bytes:
            content = io.BytesIO()
            if values is not None:
                np.save(content, values, allow_pickle=False)
            return content.getvalue()

        refuse_changes(self.stamps)
        arrays = {name for own in records for name in own if isinstance(own[name], np.ndarray)}
        plain = [{name: own[name] for name in own if name not in arrays} for own in records]
        # Each kind of array has a file of its own, so that a large one need not be read.
        columns = {name: [packed(own.get(name)) for own in records] for name in sorted(arrays)}
        columns["plain"] = [json.dumps(plain, default=np.generic.item).encode()]
        tables = {name: pd.DataFrame({"bytes": column}) for name, column in columns.items()}
        _entry(folder, self.keys).write(Output(tables, {"keys": self.keys, **about}))


def _entry(folder: Path, keys: list[str]) -> Entry:
    return Entry(folder, fingerprint(keys))


class Cache:
    """What a folder holds for some keys. If each was stored ``singly``, no other shard is read."""

    def __init__(self, folder: Path, keys: Iterable[str], singly: bool = False) -> None:
        wanted = set(keys)
        #: The shard and the row of each key that is stored.
        self.places: dict[str, tuple[Entry, int]] = {}
        #: What was said about each of those shards, and about any that is empty.
        self.about: list[dict[str, Any]] = []
        self._tables: dict[Entry, list[str]] = {}
        entries = (
            [_entry(folder, [key]) for key in sorted(wanted)]
            if singly
            else [Entry(folder, path.stem) for path in sorted(folder.glob("*.json"))]
        )
        for entry in entries:
            if manifest := entry.manifest():
                stored = manifest.metadata.pop("keys")
                found = {key: (entry, row) for row, key in enumerate(stored) if key in wanted}
                if found or not stored:
                    self.places |= found
                    self.about.append(manifest.metadata)
                    self._tables[entry] = list(manifest.rows)

    def records(self, keys: Iterable[str], without: Container[str] = ()) -> Iterator[Record]:
        """The record of each key in turn, ``without`` the arrays of some names."""
        import numpy as np

        @lru_cache(maxsize=4)
        def read(entry: Entry) -> tuple[list[Record], dict[str, list[bytes]]]:
            names = [name for name in self._tables[entry] if name not in without]
            columns = {name: entry.read(name)["bytes"].tolist() for name in names}
            return json.loads(columns.pop("plain")[0]), columns

        for key in keys:
            if key not in self.places:
                raise Damaged("A network's stored outputs are gone. Run again to compute them.")
            entry, row = self.places[key]
            plain, arrays = read(entry)
            yield plain[row] | {
                name: np.load(io.BytesIO(own[row])) for name, own in arrays.items() if own[row]
            }


@dataclass(frozen=True)
class PerImage:
    """Records that were stored singly, by their images' ids. It can be sent to a worker."""

    folder: Path
    keys: Mapping[str, str]

    def stored(self) -> set[str]:
        found = Cache(self.folder, self.keys.values(), singly=True).places
        return {image_id for image_id, key in self.keys.items() if key in found}

    def record(self, image_id: str) -> Record:
        key = [self.keys[image_id]]
        return next(Cache(self.folder, key, singly=True).records(key))


@dataclass(frozen=True)
class Machines:
    """Where networks run: on this machine's device, or on those of a Dask cluster's workers."""

    gpu: Gpu
    cluster: Cluster
    progress: Track

    def run(self, work: Work, shards: list[Shard], label: str) -> list[Any]:
        """Do the work on all shards, and give what it has yielded."""
        if not shards:
            return []
        if not self.cluster.address:
            return self.gpu.run(partial(_run, work, shards, label, self.progress))
        count = min(len(shards), self.cluster.dask.workers() * _JOBS_PER_WORKER)
        each = (partial(_run, work, shards[start::count], label, silent) for start in range(count))
        done = self.cluster.map(partial(self.gpu.run, job) for job in each)
        return [one for own in self.progress(done, f"{label} on the cluster", count) for one in own]


def _run(work: Work, shards: list[Shard], label: str, track: Track, compute: Compute) -> list[Any]:
    yielded = []

    def keys_done() -> Iterator[str]:
        for shard, result in zip(shards, work(shards, compute), strict=True):
            yielded.append(result)
            yield from shard.keys

    total = sum(len(shard.keys) for shard in shards)
    for _ in track(keys_done(), f"{label} on {compute.device}", total):
        pass
    return yielded
