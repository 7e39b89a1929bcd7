"""Word vectors from a text file, in GloVe's layout or word2vec's."""

import codecs
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gaze_platform.errors import GazeError
from gaze_platform.stimuli.features import Floats


def read_glove(path: Path, words: Sequence[str]) -> Floats:
    """A row per word: zeros for one that the file lacks, as in the official code."""
    if not path.is_file():
        raise GazeError(f"{path} cannot be read: it is not a file. Correct train.glove.")
    wanted = {word.encode(errors="replace"): row for row, word in enumerate(words)}
    found: dict[int, Floats] = {}
    width = 0
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            word, *rest = line.removeprefix(codecs.BOM_UTF8).split(maxsplit=1) or [b""]
            if not rest or (width and word not in wanted):
                continue
            fields = rest[0].split()
            if not width and len(fields) == 1 and word.isdigit():  # word2vec's count and width
                continue
            width = width or len(fields)
            try:
                vector = np.array(fields[-width:], dtype=np.float32)
                if len(vector) < width or not np.isfinite(vector).all():
                    raise ValueError
            except ValueError as error:
                raise GazeError(
                    f"{path}, line {number}: not a word and {width} numbers. Give a whole, "
                    "unpacked text file of vectors, such as glove.6B.300d.txt."
                ) from error
            if word in wanted and len(fields) == width:  # more fields: a phrase that starts so
                found.setdefault(wanted[word], vector)
    if not found:
        raise GazeError(f"{path} has none of the questions' words. Give a text file of vectors.")
    vectors = np.zeros((len(words), width), dtype=np.float32)
    vectors[list(found)] = list(found.values())
    return vectors
