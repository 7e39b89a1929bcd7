"""``results/provenance.json``: the settings, versions and files that the results came from."""

import json
import platform
from pathlib import Path

from gaze_platform.pipeline.entries import Built
from gaze_platform.pipeline.fingerprints import code_version, files_under, sha256, versions
from gaze_platform.pipeline.run import Run
from gaze_platform.settings import FORMAT

_LIBRARIES = (
    "gaze-platform",
    "dagster",
    "great-expectations",
    "numpy",
    "pandas",
    "pillow",
    "pyarrow",
    "scipy",
    "torch",
    "transformers",
)


def provenance(run: Run) -> Built:
    """It holds no time, so that the same inputs give the same file."""
    study = run.study
    present = sorted(
        path for path in _inputs(run) if study.digest(path) not in ("missing", "unreadable")
    )
    content = {
        "format": FORMAT,
        "versions": {"python": platform.python_version(), **versions(*_LIBRARIES)},
        "code": code_version(),
        "settings": study.plain(study.settings),
        # A fingerprint knows an .npz file by its inner checksums, which sha256sum cannot check.
        "inputs": {
            study.plain(path): sha256(path) if path.suffix == ".npz" else study.digest(path)
            for path in present
        },
    }
    text = json.dumps(content, indent=2) + "\n"
    return Built(facts={"inputs": len(present)}, files={"provenance.json": text})


def _inputs(run: Run) -> set[Path]:
    study, settings, asked = run.study, run.settings, run.ledger.asked()
    stimuli = settings.stimuli
    paths = [study.root / name for name in ("study.toml", "exclusions.csv", "selection.csv")]
    paths += [path for path in (stimuli.questions, stimuli.annotations) if path]
    paths += [path for files in study.sessions.values() for path in files.paths]
    if isinstance(stimuli.regions, Path) and stimuli.regions.is_file():
        paths.append(stimuli.regions)
    for image_id in set(asked.values()):
        paths += study.image_files("picture", image_id) + study.image_files("regions", image_id)
    for model in settings.models.values():
        paths += model.files() + [path for pair in asked.items() for path in model.files_of(*pair)]
    paths += settings.detector.files() if settings.detector else []
    return {file for path in set(paths) for file in files_under(path)}
