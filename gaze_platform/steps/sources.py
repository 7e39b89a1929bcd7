"""What a study is given. Each source lists its files, whose contents go into the fingerprints."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from gaze_platform.engine.code import LIBRARIES, package_version, versions
from gaze_platform.engine.fingerprints import sha256
from gaze_platform.engine.outputs import OutputStore
from gaze_platform.engine.step import SOURCES, Input, source
from gaze_platform.engine.study import Study
from gaze_platform.errors import printable
from gaze_platform.io.files import conflicted_copies
from gaze_platform.networks.model_files import ModelFiles
from gaze_platform.networks.study_stimuli import StudyStimuli
from gaze_platform.recordings.files import natural_order
from gaze_platform.settings import revisions
from gaze_platform.settings.trust import is_trusted

#: How many images have their regions shown while nothing is recorded or selected.
_PREVIEWED = 100


def shown_images(store: OutputStore, _: str = "") -> list[str]:
    """The ids of the images that are recorded or selected."""
    return sorted(set(store.metadata("shown_questions")["images"].values()))


def region_images(store: OutputStore, _: str = "") -> list[str]:
    """Those ids, or until there are any, the first of the study's."""
    return shown_images(store) or first_images(store.metadata("question_bank"))


def first_images(question_bank: Mapping[str, Any]) -> list[str]:
    return sorted(set(question_bank["images"].values()), key=natural_order)[:_PREVIEWED]


@source(per="session")
def recordings(store: OutputStore, session: str) -> Input:
    """`recordings/`: a trials file and a gaze or fixations file for each session."""
    files = store.study.sessions[session]
    return Input(files, files.paths)


@source()
def questions(store: OutputStore, _: str) -> Input:
    """`stimuli.questions` and `stimuli.annotations`: each question, its image and its answers."""
    stimuli = store.study.settings.stimuli
    # In free viewing each picture stands for a question.
    pictures = None if stimuli.questions else store.study.image_ids()
    return Input(stimuli, [stimuli.questions, stimuli.annotations], pictures)


@source()
def selection(store: OutputStore, _: str) -> Input:
    """`selection.csv`: the questions that people are shown. `gaze select` writes it."""
    path = store.study.root / "selection.csv"
    return Input(path, [path])


@source()
def exclusions(store: OutputStore, _: str) -> Input:
    """`exclusions.csv`: the subjects, sessions and trials to leave out."""
    path = store.study.root / "exclusions.csv"
    return Input(path, [path, *conflicted_copies(path)])


@source()
def subjects(store: OutputStore, _: str) -> Input:
    """`subjects.csv`: each subject's columns, such as expertise, for `[groups]`."""
    return Input(path := store.study.root / "subjects.csv", [path])


@source()
def areas(store: OutputStore, _: str) -> Input:
    """`stimuli.areas`: labelled parts of the pictures."""
    return Input(path := store.study.settings.stimuli.areas, [path], bool(path))


@source()
def images(store: OutputStore, _: str) -> Input:
    """`stimuli.images`: the pictures."""
    study = store.study
    return Input(StudyStimuli(study), study.files_of_images(["picture"], region_images(store)))


@source()
def regions(store: OutputStore, _: str) -> Input:
    """`stimuli.regions`: boxes, a grid or bottom-up features. A `[detector]` may find them."""
    study, stimuli = store.study, StudyStimuli(store.study)
    files = study.files_of_images(["regions"], region_images(store))
    files += study.settings.detector.files() if study.settings.detector else []
    if isinstance(table := study.settings.stimuli.regions, Path) and not table.is_dir():
        files.append(table)
    return Input(stimuli, files, stimuli.regions_key)


@source()
def backbone(store: OutputStore, _: str) -> Input:
    """`[features]`: the pretrained network that gives MCAN its features."""
    features, stimuli = store.study.settings.features, StudyStimuli(store.study)
    return Input(stimuli, features.files() if features else [], store.study.plain(stimuli.pooled))


@source(per="model")
def model_files(store: OutputStore, name: str) -> Input:
    """A model's checkpoint, table, maps or code."""
    study, asked = store.study, store.metadata("shown_questions")["images"]
    model = ModelFiles(study, name)
    settings = model.settings
    files = settings.files() + [path for pair in asked.items() for path in settings.files_of(*pair)]
    files += study.files_of_images(settings.reads, shown_images(store))
    folders = [value.is_dir() for _, value in settings if isinstance(value, Path)]
    trusted = (code := settings.code_file()) and is_trusted(study.root, code)
    version = study.plain(model.folder)
    return Input(model, files, [version, model.stimuli.regions_key, folders, trusted])


@source()
def study_name(store: OutputStore, _: str) -> Input:
    """The name of the study's folder, which is the report's title."""
    name = printable(store.study.root.name)
    return Input(name, key=name)


@source()
def lab_checks(store: OutputStore, _: str) -> Input:
    """The latest results of the checks in a lab's own definitions."""
    return Input(store.study.lab["checks"], key=store.study.lab["checks"])


@source()
def study_files(store: OutputStore, _: str) -> Input:
    """`study.toml`, and the files of all other sources. A step gets ``_describe``."""
    others = {name: given.per for name, given in SOURCES.items() if name != "study_files"}
    inputs = [store.input(name, part) for name, per in others.items() for part in store.parts(per)]
    files = {store.study.root / "study.toml", *(f for given in inputs for f in given.files if f)}
    models = [store.input("model_files", name).value for name in store.parts("model")]
    files |= {path for m in models if isinstance(m, ModelFiles) for path in m.read_log().files()}
    files.add(store.study.root / revisions.FILE)
    software = package_version(), versions(*LIBRARIES), store.study.plain(store.study.settings)
    return Input(partial(_describe, store.study, sorted(files)), sorted(files), software)


def _describe(study: Study, files: list[Path]) -> dict[str, object]:
    """The ``settings`` and the hashes of the ``inputs``, without what may not be shared."""
    hashes: dict[str, str] = {}
    for path in files:
        if (digest := study.digest(path)) not in ("missing", "unreadable"):
            name = study.plain(path, redacted=True)
            name += f" ({len(hashes)})" if name in hashes else ""  # from two outside folders
            # A fingerprint knows an .npz file by its inner checksums, which sha256sum cannot check.
            hashes[name] = sha256(path) if path.suffix == ".npz" else digest
    return {"settings": study.plain(study.settings, redacted=True), "inputs": hashes}
