"""What the study is given. Dagster does not make these, but shows their files."""

import inspect
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import dagster as dg

from assets.describing import columns
from assets.partitions import DATA_VERSION
from gaze_platform.engine.fingerprints import fingerprint
from gaze_platform.engine.outputs import OutOfDate, OutputStore
from gaze_platform.engine.step import SOURCES
from gaze_platform.schemas import input_tables
from gaze_platform.schemas.schema import Schema
from gaze_platform.steps import sources

_LISTED = 300


def _external(
    source: object, group: str, schema: Schema | None = None, key: str = ""
) -> dg.AssetSpec:
    name = key or getattr(source, "__name__", "")
    return dg.AssetSpec(
        name, description=inspect.getdoc(source), group_name=group, metadata=columns(schema)
    )


EXTERNAL = [
    _external(sources.recordings, "sessions", input_tables.GAZE),
    _external(sources.questions, "stimuli", input_tables.QUESTIONS),
    _external(sources.selection, "stimuli", input_tables.SELECTION),
    _external(sources.images, "stimuli"),
    _external(sources.regions, "stimuli", input_tables.REGIONS),
    _external(sources.areas, "stimuli", input_tables.AREAS),
    _external(sources.subjects, "gaze", input_tables.SUBJECTS),
    _external(sources.exclusions, "ground_truth", input_tables.EXCLUSIONS),
    _external(sources.model_files, "attention", key="checkpoints"),
    _external(sources.model_files, "attention"),
]
SHOWN = [spec.key.path[0] for spec in EXTERNAL]
_reported: WeakKeyDictionary[OutputStore, set[str]] = WeakKeyDictionary()


def report(instance: dg.DagsterInstance, store: OutputStore) -> None:
    """Tell Dagster of each input that has changed, as soon as a run knows its files."""
    study, done = store.study, _reported.setdefault(store, set())
    for key in [key for key in SHOWN if key not in done]:
        name = "model_files" if key == "checkpoints" else key
        parts = store.parts(SOURCES[name].per)
        if name == "model_files":
            parts = [p for p in parts if (study.settings.models[p].kind == "mcan") == (key != name)]
        with suppress(OutOfDate):
            given = [store.input(name, part) for part in parts]
            version = fingerprint([each.key for each in given])
            if latest_version(instance, key) != version:
                paths = dict.fromkeys(path for each in given for path in each.files if path)
                files = {study.plain(p, redacted=True): study.digest(p) for p in paths}
                files = {path: digest for path, digest in files.items() if digest != "missing"}
                metadata: dict[str, Any] = {
                    "files": len(files),
                    "digests": dict(list(files.items())[:_LISTED]),
                }
                event = dg.AssetMaterialization(
                    key, metadata=metadata, tags={DATA_VERSION: version}
                )
                instance.report_runless_asset_event(event)
            done.add(key)


def latest_version(instance: dg.DagsterInstance, key: str) -> str:
    """The data version that the UI shows for an asset."""
    latest = instance.get_latest_materialization_event(dg.AssetKey(key))
    event = latest and latest.asset_materialization
    return (event.tags or {}).get(DATA_VERSION, "") if event else ""
