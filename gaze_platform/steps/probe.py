"""The occlusion test. Only ``gaze probe`` runs a network; the graph reads what that stored."""

import logging
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gaze_platform.engine.cluster import Cluster
from gaze_platform.engine.entries import prune
from gaze_platform.engine.fingerprints import fingerprint
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.runner import Runner
from gaze_platform.engine.step import Input, source, step
from gaze_platform.engine.study import Study, open_study
from gaze_platform.engine.tables import Output, Parts, Tables
from gaze_platform.errors import GazeError, counted
from gaze_platform.networks.cache import Cache, Machines, Shard
from gaze_platform.networks.gpu import Gpu
from gaze_platform.networks.model_files import ModelFiles
from gaze_platform.progress import Track
from gaze_platform.schemas.model_tables import PROBE, QUESTION_PROBE
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.hub import HubSettings, PythonSettings
from gaze_platform.settings.models import ModelSettings
from gaze_platform.steps.judging import as_pooled

if TYPE_CHECKING:
    from gaze_platform.metrics.pooled import Pooled
    from gaze_platform.models.occlusion import Occluded
    from gaze_platform.stimuli.regions import StimulusFiles

#: Within a network's folder.
_FOLDER = "probe"


@source(per="model")
def probed(store: OutputStore, name: str) -> Input:
    """Whether `gaze probe` has stored anything for a model."""
    model = ModelFiles(store.study, name)
    stored = sorted(path.name for path in (model.folder / _FOLDER).glob("*.json"))
    return Input(bool(stored), key=stored)


@step(tables=(PROBE, QUESTION_PROBE))
def probe(
    model_scores: Parts,
    pooled_gaze: Tables,
    session_quality: Tables,
    image_regions: Tables,
    model_files: dict[str, ModelFiles],
    probed: dict[str, bool],
) -> Output:
    """What `gaze probe` has found: how far each answer falls without a fifth of its picture."""
    import pandas as pd

    from gaze_platform.metrics.probe import FALLS, mean_falls
    from gaze_platform.schemas.dataframes import as_table

    means, questions, warnings = [], [], []
    for name in filter(probed.get, model_scores.ok):
        pooled = as_pooled(pooled_gaze, session_quality, image_regions)
        wanted = _wanted(model_files[name], pooled)
        cache = Cache(model_files[name].folder / _FOLDER, wanted)
        if len(stored := cache.places) < len(wanted):
            warnings.append(
                f"The probe of {name} is left out: it is unfinished, or the gaze has changed, on "
                f'{counted(len(wanted) - len(stored), "question")}. Run "gaze probe" again.'
            )
            continue
        rows = [
            row._asdict() | facts | dict(zip(FALLS.values(), facts["falls"], strict=True))
            for row, facts in zip(wanted.values(), cache.records(wanted), strict=True)
            if facts
        ]
        means += [row | {"model": name} for row in mean_falls(pd.DataFrame(rows))] if rows else []
        questions += [row | {"model": name} for row in rows]
    tables = {
        "probe": as_table(means, PROBE),
        "question_probe": as_table(questions, QUESTION_PROBE),
    }
    return Output(tables, {"warnings": warnings})


def _wanted(model: ModelFiles, pooled: "Pooled") -> dict[str, "Occluded"]:
    """What to hide for each question with today's gaze and attention, by the key of its result."""
    import numpy as np

    from gaze_platform.metrics.bits.layers import map_layer, weights_layer
    from gaze_platform.metrics.probe import masks
    from gaze_platform.metrics.variants import STUDY
    from gaze_platform.models.attention import region_weights
    from gaze_platform.models.occlusion import Occluded

    questions, layers, wanted = pooled.layout.by_image(), {}, {}
    predictions = model.predictions(questions, pooled.regions)
    for given, image_id in zip(predictions, questions.image_id, strict=True):
        regions = pooled.regions[image_id]
        if given.map is not None:
            layers[given.question_id] = map_layer(given.map)
        elif (weights := region_weights(given, regions, "smallest")) is not None:
            layers[given.question_id] = weights_layer(weights, regions)
    hidden = masks(pooled.views[STUDY], layers)
    for row, key in zip(questions.itertuples(), model.keys(questions), strict=True):
        if (own := hidden.get(row.question_id)) is not None:
            name = fingerprint(key, np.packbits(own).tobytes().hex())
            wanted[name] = Occluded(row.question_id, row.image_id, row.question, own)
    return wanted


def run_probe(root: Path, name: str, track: Track) -> None:
    """Run a model on the hidden pictures for which nothing is stored yet."""
    from gaze_platform.metrics.intervals import MIN_IMAGES

    with open_study(root, logging.getLogger(__name__).warning) as study:
        _require_answers(study, name)
        compute, store, model = study.settings.compute, OutputStore(study), ModelFiles(study, name)
        cluster = Cluster(study.root, compute.scheduler)
        with closing(Runner(store, Gpu(compute), cluster, track)) as runner:
            runner.build_with_upstream("pooled_gaze", "region_features")
            runner.build("attention", [name])
            if fault := store.tables("attention", name).fault:
                raise GazeError(f"Model {name} is rejected. {fault}")
            upstream = map(store.tables, ("pooled_gaze", "session_quality", "image_regions"))
            wanted = _wanted(model, as_pooled(*upstream))
            if (images := len({row.image_id for row in wanted.values()})) < MIN_IMAGES:
                raise GazeError(
                    f"The probe needs gaze and attention on {MIN_IMAGES} pictures, and {name} has "
                    f'both on {images}. Record or import more; "gaze run" shows what is used.'
                )
            _probe_missing(model, wanted, Machines(runner.gpu, cluster, track), f"Probing {name}")


def _probe_missing(
    model: ModelFiles, wanted: dict[str, "Occluded"], machines: Machines, label: str
) -> None:
    folder = model.folder / _FOLDER
    stored, missing = Cache(folder, wanted).places, dict[str, dict[str, "Occluded"]]()
    for key, row in wanted.items():
        if key not in stored:
            missing.setdefault(row.image_id, {})[key] = row
    shards = [Shard([*own], [*own.values()], model.stamps([i])) for i, own in missing.items()]
    work = partial(_occlude, model.settings, model.stimuli.files(missing), folder)
    machines.run(work, shards, label)
    prune(folder, {entry.key for entry, _ in Cache(folder, wanted).places.values()})


def _occlude(
    settings: ModelSettings,
    stimuli: "StimulusFiles",
    folder: Path,
    shards: list[Shard],
    compute: Compute,
) -> Iterator[None]:
    """A shard is one picture's questions."""
    from gaze_platform.models.base import load_model
    from gaze_platform.models.occlusion import occlude
    from gaze_platform.stimuli.images import open_image

    model = load_model(settings, stimuli, compute)
    for shard in shards:
        picture = open_image(stimuli.required_picture(shard.inputs[0].image_id))
        shard.store(folder, occlude(model, picture, shard.inputs))  # type: ignore[arg-type]
        yield


def _require_answers(study: Study, name: str) -> None:
    from gaze_platform.models.hub.families import family_of

    study.require_model(name)
    if not isinstance(model := study.settings.models[name], HubSettings | PythonSettings):
        raise GazeError(
            f"{name} is of the kind {model.kind}, which cannot be shown another picture. Probe a "
            "model of the kind hub or python."
        )
    if isinstance(model, HubSettings) and "answer" not in family_of(model).has:
        raise GazeError(
            f"{model.name} gives no answer or class that could fall. Probe a model that answers "
            "questions, or a classifier."
        )
