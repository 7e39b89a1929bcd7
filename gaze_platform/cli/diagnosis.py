"""What ``gaze doctor`` checks. Each probe returns a detail, or raises an error with the fix."""

import os
import platform
import shutil
import sys
import sysconfig
from collections.abc import Callable
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import NamedTuple

from gaze_platform.errors import GazeError, counted, list_first, printable
from gaze_platform.models.device import choose_device
from gaze_platform.recorder.launch import prepare
from gaze_platform.recorder.trackers.tobii import import_sdk
from gaze_platform.recorder.window import list_monitors
from gaze_platform.settings import Settings, load_settings, trust
from gaze_platform.settings.hub import Pretrained
from gaze_platform.settings.models import ModelSettings

#: Windows' limit on a path, and the longest paths within PyTorch and within a study.
_MAX_PATH, _LONGEST_IN_TORCH, LONGEST_IN_STUDY = 259, 167, 120


class Finding(NamedTuple):
    """Whether a task can be done. If it cannot, ``detail`` says what to do."""

    task: str
    can: bool
    detail: str
    stops_scoring: bool = False


def _probe(task: str, probe: Callable[[], str], stops_scoring: bool = False) -> Finding:
    try:
        return Finding(task, True, printable(probe()), stops_scoring)
    except GazeError as error:
        return Finding(task, False, printable(str(error)), stops_scoring)


def of_machine() -> list[Finding]:
    """The findings that need no study."""
    system = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    probes: dict[str, Callable[[], str]] = {
        "Score studies": lambda: f"{_installed('dagster')}; {system}",
        "Open the recorder": lambda: list_first(list_monitors(), limit=9),
        "Record with a Tobii": lambda: f"SDK {import_sdk().__version__}",
        "Run networks": _torch,
        "Use a GPU": _gpu,
        "Run pretrained models": lambda: f"{_torch()}, {_installed('transformers', 'hub')}",
        "Use a cluster": partial(_installed, "distributed", "dask"),
    }
    return [_probe(task, probe) for task, probe in probes.items()]


def of_study(root: Path) -> list[Finding]:
    """The findings on a study. It loads no model, so it runs no code and downloads nothing."""
    try:
        settings = load_settings(root)
    except GazeError as error:
        return [Finding("Score this study", False, printable(str(error)), stops_scoring=True)]
    probes = {"Score this study": partial(_study, root, settings)}
    for name, model in settings.models.items():
        probes[f"Run {printable(name)}"] = partial(_model, root, model, settings)
    scoring = [_probe(task, probe, stops_scoring=True) for task, probe in probes.items()]
    return [_probe("Record this study", partial(_recording, root)), *scoring]


def _installed(package: str, extra: str = "") -> str:
    try:
        return f"{package} {version(package)}"
    except PackageNotFoundError:
        target = f'".[{extra}]"' if extra else "."
        raise GazeError(
            f"{package} is not installed. In the clone: pip install -c constraints.txt -e {target}"
        ) from None


def _torch() -> str:
    try:
        import torch
    except (ImportError, OSError) as error:
        raise GazeError(f"PyTorch cannot be loaded ({error}). {_torch_advice()}") from error
    return f"torch {torch.__version__}"


def _torch_advice() -> str:
    if (platform.system(), platform.machine()) == ("Darwin", "x86_64"):
        return (
            "It has no build for Intel Macs. On Apple's own chips, use an arm64 Python. Otherwise "
            "record here and run networks on another machine; maps and tables need none."
        )
    install = "In the clone: pip install -c constraints.txt torch"
    return _path_fault(Path(sysconfig.get_path("platlib")), _LONGEST_IN_TORCH) or install


def _gpu() -> str:
    build = _torch()
    if (device := choose_device("auto")) != "cpu":
        return device
    import torch

    if not shutil.which("nvidia-smi"):
        raise GazeError("No NVIDIA driver or Apple GPU is found, so networks run on the CPU.")
    if torch.version.cuda is None:
        raise GazeError(
            f"{build} was built without CUDA, as pip's is on Windows. Uninstall it, and install "
            "the same version with the command from https://pytorch.org/get-started/locally/"
        )
    raise GazeError(f"{build} finds no card. Update the driver for CUDA {torch.version.cuda}.")


def _has_long_paths() -> bool:
    if sys.platform == "win32":
        import winreg

        place = r"SYSTEM\CurrentControlSet\Control\FileSystem"
        try:
            with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, place) as key:
                return bool(winreg.QueryValueEx(key, "LongPathsEnabled")[0])
        except OSError:
            return False
    return True


def _path_fault(folder: Path, longest_within: int) -> str:
    room = _MAX_PATH - longest_within - 1
    if len(str(folder)) <= room or _has_long_paths():
        return ""
    return (
        f"{folder} has {len(str(folder))} characters, and Windows leaves it {room}. Use a folder "
        "with a shorter path, or have an administrator turn on long paths (LongPathsEnabled)."
    )


def _recording(root: Path) -> str:
    settings, agenda, _ = prepare(root)
    hint = "" if settings.screen else "; with no [screen], calibrations are measured in pixels"
    return f"{counted(len(agenda.questions), 'question')}, each with its picture{hint}"


def _study(root: Path, settings: Settings) -> str:
    if not os.access(root, os.W_OK):
        raise GazeError(f"{root} cannot be written to. Change its permissions, or copy the study.")
    if fault := _path_fault(root, LONGEST_IN_STUDY):
        raise GazeError(fault)
    if settings.compute.scheduler:
        _installed("distributed", "dask")
    if any(isinstance(table, Pretrained) for table in dict(settings).values()):
        _torch()  # its regions or their features come from a network
        _installed("transformers", "hub")
    stimuli = settings.stimuli
    _require_files(stimuli.questions, stimuli.annotations, stimuli.images, stimuli.regions)
    return "its settings can be read, and its stimuli are there"


def _model(root: Path, model: ModelSettings, settings: Settings) -> str:
    _require_files(*model.files(), getattr(model, "path", None))
    if not model.network:
        return "it only reads files"
    if (code := model.code_file()) and not trust.is_trusted(root, code):
        raise GazeError(f'{code} is not trusted. Read it, then run "gaze trust" on the study.')
    _torch()
    if isinstance(model, Pretrained):
        _installed("transformers", "hub")
    return f"on {choose_device(settings.compute.device)}"


def _require_files(*paths: object) -> None:
    if missing := [path for path in paths if isinstance(path, Path) and not path.exists()]:
        raise GazeError(f"{list_first(missing)} does not exist. Add it, or correct study.toml.")
