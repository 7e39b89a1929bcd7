"""Running a network on hidden pictures, and the step that reads what it said."""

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
from gaze_platform.schemas.input_tables import QUESTION_ID
from gaze_platform.schemas.result_tables import IMAGES, MODEL
from gaze_platform.schemas.schema import Column, Schema, with_interval
from gaze_platform.settings.compute import Compute
from gaze_platform.settings.hub import HubSettings
from gaze_platform.settings.models import ModelSettings
from gaze_platform.steps.trial_maps import as_study_gaze

if TYPE_CHECKING:
    from gaze_platform.models.occlusion import Occluded
    from gaze_platform.stimuli.regions import StimulusFiles

PROBE = Schema(
    "probe",
    "How far a model's own answer falls when a fifth of the picture is hidden, or a difference",
    (
        MODEL,
        Column("hidden", "text", "What chose the fifth: attention, gaze or other-pictures"),
        Column("less", "text", "Empty; or the choice whose fall is subtracted, pair by pair"),
        Column("questions", "integer", "Questions with attention, an answer and gaze"),
        IMAGES,
        *with_interval(
            "fall",
            "The mean fall of the answer's log-probability, in nats",
            "95% interval, over images",
        ),
    ),
)
QUESTION_PROBE = Schema(
    "question_probe",
    "A model's own answer to one question, and its fall when a fifth of the picture is hidden",
    (
        MODEL,
        QUESTION_ID,
        Column("answer", "text", "On the whole picture; a classifier's is its top class"),
        Column("log_probability", "number", "Of that answer on the whole picture, in nats"),
        Column("fall_attention", "number", "Its fall without the fifth where the model attends"),
        Column("fall_gaze", "number", "Its fall without the fifth where people look"),
        Column("fall_other_pictures", "number", "The same, where they look on other pictures"),
    ),
)
#: Within a network's folder.
_FOLDER = "probe"


@source(per="model")
def probed(store: OutputStore, name: str) -> Input:
    """Whether `gaze probe` has stored anything for a model."""
    model = ModelFiles(store.study, name)
    stored = sorted(path.name for path in (model.folder / _FOLDER).glob("*.json"))
    return Input(bool(stored), key=stored)


@step(tables=(PROBE, QUESTION_PROBE), needs_network=True)
def probe(
    model_bits: Parts,
    trial_maps: Tables,
    model_files: dict[str, ModelFiles],
    probed: dict[str, bool] | None,
) -> Output:
    """What `gaze probe` has found: how far each answer falls without a fifth of its picture."""
    import pandas as pd

    from gaze_platform.analyses.probe.hiding import FALLS, mean_falls
    from gaze_platform.schemas.dataframes import as_table

    means, each, warnings = [], [], []
    for name in filter((probed or {}).get, model_bits.ok):
        wanted = _wanted(model_files[name], model_bits.ok[name], trial_maps)
        cache = Cache(model_files[name].folder / _FOLDER, wanted)
        if len(stored := cache.places) < len(wanted):
            warnings.append(
                f"The probe of {name} is left out: it is unfinished, or the gaze has changed, on "
                f'{counted(len(wanted) - len(stored), "question")}. Run "gaze probe" again.'
            )
            continue
        rows = [
            row._asdict() | metadata | dict(zip(FALLS.values(), metadata["falls"], strict=True))
            for row, metadata in zip(wanted.values(), cache.records(wanted), strict=True)
            if metadata
        ]
        means += [row | {"model": name} for row in mean_falls(pd.DataFrame(rows))] if rows else []
        each += [row | {"model": name} for row in rows]
    tables = {"probe": as_table(means, PROBE), "question_probe": as_table(each, QUESTION_PROBE)}
    return Output(tables, {"warnings": warnings})


def _wanted(model: ModelFiles, model_bits: Tables, trial_maps: Tables) -> dict[str, "Occluded"]:
    """What to hide for each question with today's gaze and attention, by the key of its result."""
    import numpy as np

    from gaze_platform.analyses.bits.stored import read_maps
    from gaze_platform.analyses.probe.hiding import masks
    from gaze_platform.models.occlusion import Occluded

    gaze, wanted = as_study_gaze(trial_maps), {}
    questions, hidden = gaze.index.by_image(), masks(gaze.trials, read_maps(model_bits))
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
            runner.build_with_upstream("model_bits")
            if fault := (own := store.tables("model_bits", name)).fault:
                raise GazeError(f"Model {name} is rejected. {fault}")
            wanted = _wanted(model, own, store.tables("trial_maps"))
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
    if not (model := study.settings.models[name]).can_be_probed:
        raise GazeError(
            f"{name} is of the kind {model.kind}, which cannot be shown another picture. Probe a "
            "model of the kind hub or python."
        )
    if isinstance(model, HubSettings) and "answer" not in family_of(model).has:
        raise GazeError(
            f"{model.name} gives no answer or class that could fall. Probe a model that answers "
            "questions, or a classifier."
        )
