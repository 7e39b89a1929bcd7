"""The HDF5 files in which pysaliency keeps MIT1003, CAT2000 and the rest of its collection."""

import io
import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.image_files import image_id_of
from gaze_platform.recordings.formats.export import Scanpaths
from gaze_platform.recordings.formats.public_sets import from_searches
from gaze_platform.stimuli.images import image_size

#: The files by which its folders are known.
SIGN = "fixations*.hdf5"
#: Where a data set has no durations, its fixations weigh equally, as in the saliency benchmarks.
_NOMINAL_MS = 250
#: COCO-Search18's ``task`` is a place in this list.
_TARGETS = (
    *("bottle", "bowl", "car", "chair", "clock", "cup", "fork", "keyboard", "knife", "laptop"),
    *("microwave", "mouse", "oven", "potted plant", "sink", "stop sign", "toilet", "tv"),
)
#: A scanpath's attributes that are read, with their names here.
_ATTRIBUTES = {"task": "task", "target_present": "present", "correct_response": "correct"}
Pictures = dict[str, Path | Callable[[], bytes]]


def read(folder: Path) -> Scanpaths:
    """A data set's folder, if it has one file of fixations."""
    first, *others = files = sorted(folder.glob(SIGN))
    if others:
        raise GazeError(
            f"{folder} has {list_first(f.name for f in files)}. Give the one to import."
        )
    return read_file(first)


def read_file(path: Path) -> Scanpaths:
    """A file of fixations, with the file of stimuli that lies beside it or a folder up."""
    import h5py

    folder = path.absolute().parent
    names = [path.name.replace("fixations", "stimuli", 1), "stimuli.hdf5"]
    paired = (place / name for place in (folder, folder.parent) for name in names)
    stimuli = next((file for file in paired if file.is_file() and not file.samefile(path)), None)
    if stimuli is None:
        raise GazeError(
            f"{path} is an HDF5 file. If it is pysaliency's, give its fixations.hdf5, with its "
            "stimuli.hdf5 beside it. Otherwise save the table in it as CSV."
        )
    try:
        with h5py.File(path) as scanpaths, h5py.File(stimuli) as shown:
            trials, fixations = _scanpaths(scanpaths)
            pictures = _pictures(stimuli, shown)
            numbers = trials.pop("n").to_numpy(np.uint32)
            trials["image_id"] = np.array(list(pictures))[numbers]
            if search := "task" in trials and ("present" in trials or "Search18" in folder.name):
                trials["task"] = [_TARGETS[int(float(number))] for number in trials.task]
            if "category" in shown:
                trials["category"] = _texts(shown["category"][()])[numbers]
    except (OSError, LookupError, ValueError, TypeError) as error:
        raise GazeError(
            f"{path} and {stimuli.name} are not pysaliency's fixations and stimuli ({error!r}). "
            "Write both again with its to_hdf5."
        ) from error
    notes = []
    if "duration_ms" not in fixations:
        fixations["duration_ms"] = _NOMINAL_MS
        notes.append(f"it has no durations, so each fixation counts as {_NOMINAL_MS} ms.")
    # These two were crowdsourced, and have no usable subject ids: iSUN gives everyone the same
    # number, and SALICON gives each scanpath its own.
    crowd = re.search("iSUN|SALICON", "/".join(folder.parts[-2:]))
    one_id = trials.subject.nunique() == 1
    if crowd or (one_id and trials.image_id.value_counts().median() > 2 and "task" not in trials):
        trials["subject"] = trials.groupby("image_id").cumcount()
        notes.append("it does not tell people apart, so each picture's scanpaths are numbered.")
    trials["subject"] = [f"s{number:02}" for number in trials.subject]
    if trials.pop("unordered").all() and one_id:
        # Toronto lists each picture's fixations from top to bottom, which must not pass for time.
        trials["subject"] = "pooled"
        fixations = fixations.sample(frac=1, random_state=0).sort_values("trial", kind="stable")
        notes.append(
            "it pools all people's fixations, in no order, so they count as one subject, and "
            "there is no comparison between people or over time."
        )
    name = folder.name + path.stem.removeprefix("fixations").replace("_", "-")
    if search:
        marks = trials.reindex(columns=["present", "correct"]).replace({"True": "1", "False": "0"})
        found = from_searches(path, trials.assign(**marks.astype(float)), fixations)
        return replace(
            found, format="pysaliency", name=name, pictures=pictures, notes=(*notes, *found.notes)
        )
    trials["question_id"] = trials.image_id + ("-" + trials.task if "task" in trials else "")
    citation = " ".join([f"{name}, as pysaliency provides it.", *map(str.capitalize, notes)])
    if "task" in trials:
        notes.append("its tasks have no wording, so models get none. Add it to the questions.")
    return Scanpaths(
        path,
        # SALICON's people moved a mouse over blurred pictures.
        "mouse" if crowd and crowd[0] == "SALICON" else "pysaliency",
        trials.drop(columns="image_id"),
        fixations,
        trials[["question_id", "image_id"]].drop_duplicates(),
        name=name,
        pictures=pictures,
        citation=citation,
        groups=tuple(trials.columns.intersection(["task", "category"])),
        notes=(*notes, "its files name no paper. Add that to stimuli.citation in study.toml."),
    )


def _scanpaths(file: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trials, with ``n`` for the picture, and the fixations. Durations are in seconds."""
    file = file.get("scanpaths", file)
    if "x" in file:  # a list of fixations
        given = {"n": "n", "subject": "subjects" if "subjects" in file else "subject"}
        rows = pd.DataFrame({name: file[own][()].astype(int) for name, own in given.items()})
        # A clock that goes back shows a subject's second scanpath on a picture.
        first = rows.diff().ne(0).any(axis=1) | (np.diff(file["t"][()], prepend=0) < 0)
        fixations = pd.DataFrame({"trial": first.cumsum() - 1, "x": file["x"], "y": file["y"]})
        trials, duration_s = rows[first].reset_index(drop=True), file.get("duration")
        more = {name: file[name][()][first] for name in _ATTRIBUTES if name in file}
        trials["unordered"] = not np.any(file["t"])
    else:  # a row for each scanpath, filled up with NaN
        old, more = "train_xs" in file, file.get("scanpath_attributes", {})
        xs, ys = (file[f"train_{name}" if old else name][()] for name in ("xs", "ys"))
        n, subject = (
            (file["train_ns"], file["train_subjects"]) if old else (file["n"], more["subject"])
        )
        trials = pd.DataFrame({"n": n[()], "subject": subject[()].astype(int)})
        trials["unordered"] = False
        filled = ~np.isnan(xs)
        if "lengths" in file and not old:
            filled = np.arange(xs.shape[1]) < file["lengths"][()][:, None]
        fixations = pd.DataFrame({"trial": np.nonzero(filled)[0], "x": xs[filled], "y": ys[filled]})
        each = file.get("scanpath_fixation_attributes" if old else "fixation_attributes", {})
        duration_s = each["durations"][()][filled] if "durations" in each else file.get("duration")
    for name in (name for name in _ATTRIBUTES if name in more):
        trials[_ATTRIBUTES[name]] = _texts(more[name][()])
    if duration_s is not None:
        fixations["duration_ms"] = (np.asarray(duration_s) * 1000).round(6)
    return trials, fixations


def _pictures(path: Path, file: Any) -> Pictures:
    """In the file's order. Where names repeat, as in CAT2000, their folders tell them apart."""
    if "filenames" not in file:
        return {str(n): partial(_as_png, path, str(n)) for n in range(file.attrs["size"])}
    files = [path.parent / name.replace("\\", "/") for name in _texts(file["filenames"][()])]
    for picture, shape in zip(files, file["shapes"], strict=True):
        if picture.is_file() and (size := image_size(picture)) != (shape[1], shape[0]):
            raise GazeError(
                f"{picture} is {size[0]}x{size[1]}, and {path} has its fixations on "
                f"{shape[1]}x{shape[0]}. Put the picture back as people saw it."
            )
    ids = [image_id_of(picture) for picture in files]
    if len(set(ids)) < len(ids):
        top = os.path.commonpath(files)
        ids = ["-".join(picture.relative_to(top).with_suffix("").parts) for picture in files]
    if len(set(ids)) < len(ids):
        raise GazeError(
            f"{path} lists two pictures under one name. Rename one, and write it again."
        )
    return dict(zip(ids, files, strict=True))


def _as_png(path: Path, name: str) -> bytes:
    import h5py

    try:
        with h5py.File(path) as file:
            Image.fromarray(file[name][()]).save(png := io.BytesIO(), "PNG")
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise GazeError(
            f"{path}: stimulus {name} is no picture of 8-bit pixels ({error})."
        ) from error
    return png.getvalue()


def _texts(values: np.ndarray) -> np.ndarray:
    return np.array([v.decode() if isinstance(v, bytes) else str(v) for v in values], object)
