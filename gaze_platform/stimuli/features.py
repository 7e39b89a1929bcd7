"""Bottom-up region boxes and features: a folder of ``.npz`` files, or one TSV."""

import base64
import codecs
import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.files import write_text
from gaze_platform.io.image_files import ImageFiles, region_endings

Floats = NDArray[np.float32]
Boxes = NDArray[np.float64]

_FIELDS = "image_id, image_w, image_h, num_boxes, boxes, features"
#: A bottom-up TSV starts with an id, three numbers and base64, or with its header. A table of boxes
#: has neither.
_TSV_START = re.compile(rb"(\t[0-9.\"]+){3}\t(b'|\")?[A-Za-z0-9+/]{22}|\tboxes\tfeatures")
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")


class DamagedArchive(GazeError):
    """An ``.npz`` file cannot be read. Its stored checksums may be the same after a repair."""


class RegionFeatures(Protocol):
    """Each method raises ``GazeError`` for an image that is missing or unreadable.

    Several threads may read at once.
    """

    @property
    def origin(self) -> str:
        """The backbone and the settings that made them; empty for those that came as files."""

    def features(self, image_id: str) -> Floats:
        """One row per box: [regions, feature width]."""

    def __contains__(self, image_id: str) -> bool:
        """Whether the image is there, without reading it."""


class FeatureFiles(RegionFeatures, Protocol):
    """Features that come with their boxes."""

    def boxes(self, image_id: str) -> tuple[float, float, Boxes]:
        """The image's width, its height, and its boxes [regions, 4]."""


def is_bottom_up(path: Path) -> bool:
    """Whether ``stimuli.regions`` names features, as opposed to only boxes."""
    if not path.is_file():
        return path.is_dir() and region_endings(path) == (".npz",)
    if path.name.lower().endswith((".npz", *_ARCHIVES)):
        return True
    with path.open("rb") as file:
        return bool(_TSV_START.search(file.read(1024)))


def index_folder(root: Path) -> Path:
    """Where every command keeps a study's indexes, so that a TSV is scanned only once."""
    return root / "derived" / "indexes"


def open_features(path: Path, cache: Path) -> FeatureFiles:
    """Open the features at ``path``; an index may be kept in the folder ``cache``."""
    if path.is_dir():
        return _NpzFolder(path)
    if not path.exists():
        raise GazeError(f"{path} does not exist. Correct the path in study.toml.")
    if path.name.lower().endswith(_ARCHIVES):
        raise GazeError(f"{path} is an archive. Unpack it, and name the folder or TSV inside.")
    if path.suffix.lower() == ".npz":
        raise GazeError(f"{path} holds a single image. Name the folder of all the .npz files.")
    if not is_bottom_up(path):
        raise GazeError(
            f"{path} holds no bottom-up features. Name a folder of .npz files, or a TSV with the "
            f"fields {_FIELDS}."
        )
    return _Tsv(path, cache)


def _finite(features: NDArray[Any], place: object) -> Floats:
    features = features.astype(np.float32, copy=False)
    if not np.isfinite(features).all():
        raise GazeError(f"{place}: some features are NaN or infinite. Extract them again.")
    return features


class _NpzFolder:
    origin = ""

    def __init__(self, folder: Path) -> None:
        self._files = ImageFiles(folder, (".npz",))

    def __contains__(self, image_id: str) -> bool:
        return bool(self._files.matches(image_id))

    @contextmanager
    def _opened(self, image_id: str, *keys: str) -> Iterator[tuple[Path, Any, Boxes]]:
        """The image's file, its arrays and its boxes."""
        path = self._files.find(image_id)
        if path is None:
            raise GazeError(
                f"{self._files.folder} has no .npz file for image {image_id}. Add it, named "
                f"{image_id}.npz or as COCO names the image, or correct the id."
            )
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
                if lacking := [key for key in ("bbox", *keys) if key not in arrays]:
                    raise GazeError(
                        f"{path} has no array {list_first(lacking)}, only {list_first(arrays, 8)}. "
                        "Save x (the features), bbox, image_w and image_h in it."
                    )
                boxes = arrays["bbox"].astype(float)
                if boxes.ndim != 2 or boxes.shape[1] != 4:
                    raise GazeError(
                        f"{path}: bbox has the shape {boxes.shape}. Give one row of x1, y1, x2, y2 "
                        "per region."
                    )
                yield path, arrays, boxes
        except GazeError:
            raise
        except Exception as error:  # zipfile and NumPy raise a dozen kinds for a damaged file
            raise DamagedArchive(
                f"{path} cannot be read as arrays of numbers ({error}). Fetch or save it again."
            ) from error

    def boxes(self, image_id: str) -> tuple[float, float, Boxes]:
        with self._opened(image_id, "image_w", "image_h") as (_, arrays, boxes):
            return float(arrays["image_w"].item()), float(arrays["image_h"].item()), boxes

    def features(self, image_id: str) -> Floats:
        with self._opened(image_id, "x") as (path, arrays, boxes):
            stored = arrays["x"]
            if stored.ndim != 2 or len(boxes) not in stored.shape:
                raise GazeError(
                    f"{path}: x has the shape {stored.shape}, but there are {len(boxes)} boxes. "
                    "Give one row or one column of features per box."
                )
            # MCAN's files have a column per region. The later extractor, which adds "info", has
            # a row; that only has to decide when x is square.
            in_rows = stored.shape[1] != len(boxes) or (
                len(stored) == len(boxes) and "info" in arrays.files
            )
            return _finite(stored if in_rows else stored.T, path)


class _Tsv:
    """A file of tens of gigabytes, so it is scanned once and then read by offset."""

    origin = ""

    def __init__(self, path: Path, cache: Path) -> None:
        self._path = path
        status = path.stat()
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        name = hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]
        index = cache / f"tsv-{name}.json"
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads(index.read_bytes())
            if stored["stamp"] == stamp:
                self._lines: dict[str, list[list[int]]] = stored["lines"]
                return
        self._lines = self._scan()
        with suppress(GazeError):  # the index only saves time
            write_text(index, json.dumps({"stamp": stamp, "lines": self._lines}))

    def _scan(self) -> dict[str, list[list[int]]]:
        """Each image's lines, as their number, offset and length."""
        lines: dict[str, list[list[int]]] = {}
        offset = 0
        with self._path.open("rb", buffering=1 << 22) as file:
            for number, line in enumerate(file, 1):
                first = line[:1024].removeprefix(codecs.BOM_UTF8).partition(b"\t")[0]
                if image_id := first.decode(errors="replace").strip().strip('"'):
                    lines.setdefault(image_id, []).append([number, offset, len(line)])
                offset += len(line)
        return lines

    def __contains__(self, image_id: str) -> bool:
        return image_id in self._lines

    @contextmanager
    def _line(self, image_id: str) -> Iterator[tuple[str, list[bytes], Boxes]]:
        """Where the image's line is, its fields and its boxes."""
        found = self._lines.get(image_id)
        if found is None:
            raise GazeError(
                f"{self._path} has no line for image {image_id}. Add it, or correct the id."
            )
        texts = set()
        with self._path.open("rb") as file:
            for _, offset, length in found:
                file.seek(offset)
                texts.add(file.read(length).strip())
        place = f"{self._path}, line {list_first(number for number, _, _ in found)}"
        if len(texts) > 1:
            raise GazeError(f"{place}: image {image_id} is there more than once. Keep one line.")
        fields = [field.strip(b' "') for field in texts.pop().split(b"\t")]
        try:
            if len(fields) != 6:
                raise ValueError(f"it has {len(fields)} fields")
            yield place, fields, _decoded(fields[4]).reshape(int(fields[3]), 4).astype(float)
        except ValueError as error:
            raise GazeError(
                f"{place} is not a whole line of {_FIELDS} ({error}). If the file was cut short, "
                "fetch it again."
            ) from error

    def boxes(self, image_id: str) -> tuple[float, float, Boxes]:
        with self._line(image_id) as (_, fields, boxes):
            return float(fields[1]), float(fields[2]), boxes

    def features(self, image_id: str) -> Floats:
        with self._line(image_id) as (place, fields, boxes):
            return _finite(_decoded(fields[5]).reshape(len(boxes), -1), place)


def _decoded(field: bytes) -> Floats:
    # The original extractor, run under Python 3, writes b'...' around the base64.
    text = field[2:-1] if field.startswith(b"b'") else field
    return np.frombuffer(base64.b64decode(text), dtype="<f4")
