"""Words and answers as numbers, and words as GloVe's vectors."""

import codecs
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from gaze_platform.errors import GazeError
from gaze_platform.io.text import read_json
from gaze_platform.settings.mcan import VOCABULARY_FILES
from gaze_platform.stimuli.features import Floats

MAX_WORDS = 14
UNKNOWN = 1
SPECIAL = ("PAD", "UNK")
#: openvqa reserves one more number, which moves every word up by one.
OPENVQA_SPECIAL = (*SPECIAL, "CLS")

_PUNCTUATION = str.maketrans("-/", "  ", ".,'!?\"()*#:;")
_RELEASED_WORDS = 20570
_RELEASED_QUESTIONS = dict(zip(VOCABULARY_FILES, (443_757, 214_354, 447_793), strict=False))


def words_of(question: str) -> list[str]:
    """A question's words, split as the official code splits them."""
    return question.lower().translate(_PUNCTUATION).split()


def tokens_of(question: str, numbers: Mapping[str, int]) -> list[int]:
    """The numbers of a question's first 14 words."""
    return [numbers.get(word, UNKNOWN) for word in words_of(question)[:MAX_WORDS]]


def build_vocabulary(questions: Iterable[str], special: tuple[str, ...] = SPECIAL) -> list[str]:
    """The special entries, then each word in order of first appearance."""
    return [*special, *dict.fromkeys(word for text in questions for word in words_of(text))]


def read_vocabulary(path: Path, special: tuple[str, ...], rows: int) -> list[str]:
    """The words of a checkpoint with ``rows`` embeddings: from a JSON file or VQA's folder.

    They may stop short of ``rows``: words are numbered as they appear, so those of the first
    files keep their numbers without the later files.
    """
    if path.is_dir():
        released = rows == _RELEASED_WORDS + len(special)
        words = build_vocabulary(_official_questions(path, released), special)
        whole = all((path / name).exists() for name in VOCABULARY_FILES)
    else:
        words, whole = _in_order(read_json(path)), False
        if not words:
            raise GazeError(
                f"{path} is not a vocabulary. Give a JSON object of each word and its number, from "
                f"0, or the folder that holds {' and '.join(VOCABULARY_FILES[:2])}."
            )
        start = tuple(word for word in words[:3] if word in OPENVQA_SPECIAL)
        if start != special:
            raise GazeError(
                f"{path} starts with {', '.join(words[:3])}, but the checkpoint's code base "
                f"reserves exactly {', '.join(special)}, so every word would be misread. Give the "
                "vocabulary that it was trained with, or the folder of VQA's question files."
            )
    if len(words) > rows or (whole and len(words) < rows):
        raise GazeError(
            f"{path} gives {len(words):,} words, but the checkpoint has {rows:,}. Give the "
            "vocabulary that it was trained with."
        )
    return words


def _official_questions(folder: Path, released: bool) -> Iterator[str]:
    for name in VOCABULARY_FILES:
        path = folder / name
        if not path.exists():
            if name not in VOCABULARY_FILES[:2]:
                return  # a later file would get the numbers of this one's words
            raise GazeError(
                f"{path} does not exist. MCAN numbers its words by reading VQA v2's train "
                "questions and then its val questions: put both files there."
            )
        try:
            questions = [str(entry["question"]) for entry in read_json(path)["questions"]]
        except (KeyError, TypeError) as error:
            raise GazeError(f"{path} is not a VQA question file. Fetch it again.") from error
        expected = _RELEASED_QUESTIONS.get(name, len(questions))
        if released and len(questions) != expected:
            raise GazeError(
                f"{path} has {len(questions):,} questions, not the {expected:,} from which the "
                "released weights' words were numbered. Put the unchanged file there."
            )
        yield from questions


def read_answers(path: Path) -> list[str]:
    """The answers in the order of the network's outputs, from an ``answer_dict.json``."""
    content = read_json(path)
    answers = _in_order(content[0] if isinstance(content, list) and content else content)
    if not answers:
        raise GazeError(
            f"{path} is not a list of answers. Give MCAN's answer_dict.json, or a JSON object of "
            "each answer and its number, from 0."
        )
    return answers


def _in_order(numbers: object) -> list[str]:
    """The keys of a mapping onto 0, 1, 2 and so on; nothing if it is anything else."""
    if not isinstance(numbers, dict) or not all(type(n) is int for n in numbers.values()):
        return []
    in_order = sorted(numbers, key=numbers.__getitem__)
    return in_order if sorted(numbers.values()) == list(range(len(numbers))) else []


def read_glove(path: Path, words: Sequence[str]) -> Floats:
    """Reads word2vec's layout too. A word that the file lacks gets zeros, as in MCAN's code."""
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
