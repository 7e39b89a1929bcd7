"""From the models that ``gaze bench`` is given to a scored study of each set."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import tomlkit

from gaze_platform.analyses.bits.findings import BEYOND
from gaze_platform.bench.known import Scores, scores_of
from gaze_platform.engine.cluster import Cluster
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.runner import Runner
from gaze_platform.engine.study import open_study
from gaze_platform.errors import GazeError
from gaze_platform.io.files import write_text
from gaze_platform.io.text import read_text, read_toml
from gaze_platform.models.hub.families import family_of
from gaze_platform.networks.gpu import Gpu
from gaze_platform.progress import Track
from gaze_platform.settings import checked_settings, trust
from gaze_platform.settings.hub import HubSettings
from gaze_platform.settings.models import ModelSettings
from gaze_platform.steps import STEPS


def named_models(given: Iterable[str], frame: str | None = None) -> dict[str, ModelSettings]:
    """The settings of each pretrained model, Python file, and model in a TOML file, by name."""
    found: dict[str, ModelSettings] = {}
    for text in given:
        for name, model in _models(text, frame).items():
            if found.setdefault(name, model) != model:
                raise GazeError(f"Two models are named {name}. Name them in a TOML of [models].")
            if name in BEYOND:
                raise GazeError(f"A model cannot be named {name}, as a baseline is. Rename it.")
            if isinstance(model, HubSettings):
                family_of(model)  # so that a mistyped name stops the command before any work
    return found


def _models(text: str, frame: str | None) -> Mapping[str, ModelSettings]:
    path = Path(text).expanduser().absolute()
    ending = "" if path.is_dir() else path.suffix.lower()
    if ending in (".py", ".toml") and not path.is_file():
        raise GazeError(f"{text} does not exist. Check its path.")
    if ending == ".toml":
        if not (models := read_toml(path).get("models")):
            raise GazeError(f"{text} has no model. Give each a table [models.NAME].")
    elif ending == ".py":
        models = {path.stem: {"kind": "python", "path": str(path), "frame": frame}}
    else:
        models = {path.resolve().name if path.exists() else text: {"kind": "hub", "name": text}}
    root = path.parent if ending == ".toml" else Path.cwd()
    return checked_settings({"stimuli": {"images": "."}, "models": models}, root, text).models


def add_models(root: Path, models: Mapping[str, ModelSettings], trusted: Iterable[Path]) -> None:
    """Put them in a study's settings, in place of any of the same names. The others stay."""
    before = read_text(root / "study.toml")
    settings: Any = tomlkit.parse(before)
    tables = settings.setdefault("models", tomlkit.table(is_super_table=True))
    for name, model in models.items():
        own = model.model_dump(mode="json", exclude_unset=True, exclude_none=True)
        if tables.get(name) != own:
            tables[name] = own
    if (text := tomlkit.dumps(settings)) != before:
        write_text(root / "study.toml", text)
    for path in trusted:
        trust.grant(root, path)


def score(
    root: Path, validate: object, track: Track, wanted: Collection[str] = STEPS
) -> tuple[Scores, list[str]]:
    """Do what ``gaze run`` would, in this process. Gives the trials' bits, and the faults."""
    with open_study(root, print) as study:
        store, compute = OutputStore(study), study.settings.compute
        cluster = Cluster(study.root, compute.scheduler)
        with closing(Runner(store, Gpu(compute), cluster, track, validate)) as runner:
            runner.build_with_upstream(*wanted)
        whole = (store.metadata(name) for name in wanted if STEPS[name].per == "study")
        faults = dict.fromkeys(fault for metadata in whole for fault in metadata.get("faults", []))
        return scores_of(store), list(faults)
