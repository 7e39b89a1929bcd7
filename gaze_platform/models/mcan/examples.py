"""The training data: questions with soft targets, and the features of their images."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import pandas as pd

from gaze_platform.errors import GazeError, list_first
from gaze_platform.models.answers import normalise
from gaze_platform.models.mcan.checkpoint import Split, question_hashes
from gaze_platform.models.mcan.model import SEEN_REGIONS, read_seen
from gaze_platform.models.mcan.vocabulary import tokens_of, words_of
from gaze_platform.settings.mcan import Training
from gaze_platform.stimuli.features import Floats, RegionFeatures
from gaze_platform.stimuli.questions import read_questions

#: The target of an answer that 0, 1, 2, 3, or 4 and more people gave.
_SCORES = (0, 0.3, 0.6, 0.9, 1)
_KEPT_FEATURE_BYTES = 1 << 30


class Example(NamedTuple):
    tokens: list[int]
    features: Floats
    targets: Floats  # [answers]


def usable(questions: pd.DataFrame) -> pd.DataFrame:
    """The questions that have words and a human answer."""
    pairs = zip(questions.question, questions.answers, strict=True)
    return questions[np.array([bool(given and words_of(text)) for text, given in pairs], bool)]


def require_features(files: RegionFeatures, image_ids: Iterable[str], setting: str) -> None:
    """Fail now, not hours into an epoch."""
    if missing := [key for key in dict.fromkeys(image_ids) if key not in files]:
        raise GazeError(
            f"{setting} has no features for image {list_first(missing)}. Add them, or take those "
            "images' questions out."
        )


class Examples:
    """The questions of ``[models.NAME.train]``. ``left_out`` lacked words or an answer.

    ``features_of`` gives the features of the images with these ids.
    """

    def __init__(
        self, training: Training, features_of: Callable[[list[str]], RegionFeatures]
    ) -> None:
        pairs = zip_longest(training.questions, training.annotations)
        rows = pd.concat([read_questions(*pair) for pair in pairs], ignore_index=True)
        kept = usable(rows)
        names = [path.name for path in training.questions]
        if kept.empty:
            raise GazeError(
                f"{list_first(training.questions)} has no question with words and an answer. Set "
                "train.annotations, or give the questions an answer column."
            )
        self.left_out = len(rows) - len(kept)
        self.questions: list[str] = kept.question.tolist()
        self._images: list[str] = kept.image_id.tolist()
        plain = cache(normalise)
        self._given = [[plain(answer) for answer in given] for given in kept.answers]
        # Data with one answer per question would otherwise never have a target above 0.3.
        self._full_score = _SCORES[min(4, max(map(len, self._given)))]
        self.split = Split(names, question_hashes(self._images, self.questions))

        files = features_of(list(dict.fromkeys(self._images)))
        require_features(
            files, self._images, "train.regions" if training.regions else "stimuli.regions"
        )
        self.feature_width = width = files.features(self._images[0]).shape[1]
        # Small data is read once; VQA's is far too large, and streams through.
        self._seen = lru_cache(_KEPT_FEATURE_BYTES // (SEEN_REGIONS * max(width, 1) * 4))(
            lambda image_id: read_seen(files, image_id, width)
        )

    def __len__(self) -> int:
        return len(self.questions)

    def digest(self) -> str:
        """Changes with the questions, their order and their answers."""
        digest = hashlib.sha256(self.split.keys.tobytes())
        for given in self._given:
            digest.update(ascii(given).encode())
        return digest.hexdigest()

    def frequent_answers(self, min_count: int) -> list[str]:
        """The answers that are the commonest for ``min_count`` questions or more, in file order."""
        counts = Counter(max(given, key=given.count) for given in self._given)
        answers = [answer for answer, count in counts.items() if count >= min_count]
        if len(answers) < 2:
            raise GazeError(
                f"Fewer than two answers are the commonest answer to {min_count} or more training "
                "questions. Lower train.min_answer_count, or add questions."
            )
        return answers

    def reader(
        self, words: Sequence[str], answers: Sequence[str]
    ) -> Callable[[Iterable[int]], list[Example]]:
        """A function from rows to their examples, for a network with these words and answers."""
        word_numbers = {word: number for number, word in enumerate(words)}
        answer_numbers = {answer: number for number, answer in enumerate(answers)}

        def read(rows: Iterable[int]) -> list[Example]:
            # ``collate`` shares work between questions that hold the same array. Always give it one
            # array per image, so that rounding does not depend on what the cache has dropped.
            seen = cache(self._seen)
            return [
                Example(
                    tokens_of(self.questions[row], word_numbers),
                    seen(self._images[row]).features,
                    soft_targets(self._given[row], answer_numbers) / self._full_score,
                )
                for row in rows
            ]

        return read


def soft_targets(given: Sequence[str], numbers: Mapping[str, int]) -> Floats:
    """A score per answer in ``numbers``, from one question's normalised human answers."""
    targets = np.zeros(len(numbers), dtype=np.float32)
    for answer in numbers.keys() & given:
        targets[numbers[answer]] = _SCORES[min(4, given.count(answer))]
    return targets
