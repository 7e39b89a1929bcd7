"""Attention as the thesis kept it: a pickle of question id to weights.

A pickle can name any function to call. Here it gets only stand-ins for NumPy's, which copy
numbers out of bytes and do nothing else.
"""

import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaze_platform.errors import GazeError
from gaze_platform.io.limits import MAX_REGIONS

_MAX_GLIMPSES = 8
_ADVICE = "Save a dict of question id to a list or a NumPy array; for a tensor, .cpu().numpy()."


class _Refused(Exception):
    """The pickle asks for something that is not plain data."""


class _Dtype:
    def __init__(self, code: str, *flags: object) -> None:
        if not re.fullmatch(r"[biuf]\d{1,2}|U\d{1,4}", code):
            raise _Refused("an array of objects or records")
        self.code = code

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.code = (">" if state[1] == ">" else "<") + self.code


class _Array:
    def __init__(self, *empty: object) -> None:
        self.values: NDArray[Any] = np.zeros(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, dtype, fortran, content = state
        self.values = _from_buffer(content, dtype, shape, "F" if fortran else "C").values


def _from_buffer(content: Any, dtype: _Dtype, shape: Any, order: Any) -> _Array:
    array = _Array()
    raw = _bytes(content) if isinstance(content, str) else content  # Python 2 wrote text
    array.values = np.frombuffer(raw, dtype=str(dtype.code)).reshape(shape, order=order)
    return array


def _scalar(dtype: _Dtype, content: Any) -> Any:
    return _from_buffer(content, dtype, (), "C").values.item()


def _bytes(text: str = "", encoding: str = "latin1") -> bytes:
    return text.encode("latin1")


def _dict(*factory_or_items: Any) -> dict[Any, Any]:
    return dict(*[given for given in factory_or_items if isinstance(given, list)])


_STAND_INS = {
    "numpy.dtype": _Dtype,
    "numpy.ndarray": _Array,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": _from_buffer,
    "_codecs.encode": _bytes,
    "builtins.bytes": _bytes,
    "builtins.list": None,  # only as a defaultdict's factory
    "collections.OrderedDict": _dict,
    "collections.defaultdict": _dict,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        full = f"{module}.{name}".replace("._core.", ".core.").replace("__builtin__", "builtins")
        if full not in _STAND_INS:
            raise _Refused(f"a Python object ({module}.{name})")
        return _STAND_INS[full]


def read_attention_pickle(path: Path) -> dict[str, NDArray[np.float64]]:
    """Each question's weights as stored, averaged over glimpses."""
    attention = {}
    for part in _parts(path):
        if not isinstance(part, dict):
            raise GazeError(f"{path} does not hold a dict. {_ADVICE}")
        for key, stored in part.items():
            if type(key) is float and key.is_integer():
                key = int(key)
            if type(key) not in (str, int):
                raise GazeError(f"{path} has a {type(key).__name__} for a question id. {_ADVICE}")
            question_id = str(key).strip()
            if question_id in attention:
                raise GazeError(f"{path} holds question {question_id} twice. Keep one.")
            attention[question_id] = _weights(stored, f"{path}, question {question_id}")
    return attention


def _parts(path: Path) -> list[object]:
    """Every pickle in the file: a script may have appended one per batch."""
    try:
        with path.open("rb") as file:
            parts = [_Unpickler(file, encoding="latin1").load()]
            while file.peek(1):
                parts.append(_Unpickler(file, encoding="latin1").load())
            return parts
    except _Refused as error:
        raise GazeError(
            f"{path} holds {error}, which is never loaded: it could run code. {_ADVICE}"
        ) from error
    except OSError as error:
        raise GazeError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except Exception as error:  # a damaged pickle can raise anything
        raise GazeError(f"{path} is not a whole pickle of plain data. {_ADVICE}") from error


def _weights(stored: object, place: str) -> NDArray[np.float64]:
    try:
        weights = _numbers(stored, depth=3).squeeze()
    except (ValueError, OverflowError) as error:
        raise GazeError(f"{place}: its weights are not an array of numbers. {_ADVICE}") from error
    if weights.ndim < 2:
        return np.atleast_1d(weights)
    fewer, more = min(weights.shape), max(weights.shape)
    if weights.ndim > 2 or not 0 < fewer <= _MAX_GLIMPSES or fewer == more:
        raise GazeError(
            f"{place}: the shape {weights.shape} is not regions by glimpses. Give one weight per "
            'region, or give maps as kind = "maps".'
        )
    if (weights < 0).any():  # the average could hide it
        raise GazeError(f"{place}: a weight is negative. Give the softmax, not its logits.")
    return weights.mean(axis=weights.shape.index(fewer))


def _numbers(stored: object, depth: int) -> NDArray[np.float64]:
    if isinstance(stored, _Array) and np.asarray(stored.values).dtype.kind in "biuf":
        return np.array(stored.values, dtype=float)
    if not (isinstance(stored, list | tuple) and depth):
        raise ValueError(type(stored))
    if all(isinstance(item, int | float) for item in stored):
        return np.array(stored, dtype=float)
    rows, size = [], 0
    for item in stored:  # lists can repeat each other, so a small file can describe a huge array
        rows.append(_numbers(item, depth - 1))
        size += rows[-1].size + 1
        if size > 2 * MAX_REGIONS * _MAX_GLIMPSES:
            raise ValueError(size)
    return np.stack(rows)
