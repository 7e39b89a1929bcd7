"""When an answer is correct: by VQA's rule among many human answers, and else by its meaning."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import groupby

import numpy as np
import pandas as pd

#: From so many human answers on, VQA's rule holds.
_MANY = 5

_MARKS = ';/[]"{}()=+\\_-><@`,?!'
_DIGIT_COMMA_DIGIT = re.compile(r"\d,\d")
_FULL_STOP = re.compile(r"\.(?!\d)")
_ARTICLES = {"a", "an", "the"}
_NUMBERS = """
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety
"""
_CONTRACTIONS = """
    'ow's'at 'twas ain't aren't can't could've couldn't couldn't've didn't doesn't don't hadn't
    hadn't've hasn't haven't he'd he'd've he's how'd how'll how's isn't it'd it'd've it'll ma'am
    might've mightn't mightn't've must've mustn't needn't not've o'clock oughtn't shan't she'd've
    should've shouldn't shouldn't've somebody'd've somebody'll somebody's someone'd someone'd've
    someone'll someone's something'd something'd've something'll that's there'd there'd've
    there're there's they'd they'd've they'll they're they've wasn't we'd've we've weren't what'll
    what're what's what've when's where'd where's where've who'd who'd've who'll who's who've
    why'll why're why's won't would've wouldn't wouldn't've y'all y'all'd've y'all'll you'd
    you'd've you'll you're you've
"""
_REWRITES = {
    **{word: str(number) for number, word in enumerate(_NUMBERS.split()[:11])},
    **{
        word[:place] + word[place + 1 :]: word
        for word in _CONTRACTIONS.split()
        for place, letter in enumerate(word)
        if letter == "'"
    },
    "none": "0",
    "somebody'd": "somebodyd",  # the benchmark has this one the wrong way round
}
_VALUES = dict(zip(_NUMBERS.split(), (*range(20), *range(20, 100, 10)), strict=True)) | {"none": 0}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_NUMERALS = {*_VALUES, *_SCALES}
_LEAD_IN = re.compile(
    r"^\W*(?:(?:the|my|correct|final|right) )*"
    r"(?:answer(?: is\b|:)|it's|(?:it|that|this|there) is\b|there are\b|i think\b)(?=.*\w)"
)
#: A pattern, and what is written in its place, in this order.
_SPELLINGS = {
    "[−–]": "-",
    "\N{FRACTION SLASH}": "/",
    r"\b(?:an?|the) +(?!and\b|or\b)(?=\w)": "",
    r"(?<=\d),(?=\d{3}\b)": "",
    r"(?<!\w)-([$€£¥])": r"\1-",
    r"\b(?:minus|negative) (?=\w)": "-",
    r"(?:<=|\bat most\b)": "≤",
    r"(?:>=|\bat least\b)": "≥",
    r"\b(?:less|fewer) than\b": "<",
    r"\b(?:more|greater) than\b": ">",
    r"\bper ?cent\b": "%",
    r"\b(?:dollars?|usd)\b": "$",
    r"\b(?:euros?|eur)\b": "€",
    r"\b(hundred|thousand) and\b": r"\1",
    r"(?<=\w)-(?=\w)| - |(?<!\w)\+(?=\d)": " ",
}
#: A number, a word, or a sign that is no punctuation.
_TOKEN = re.compile(
    r"(\d{1,99}/[1-9]\d{0,99}|\d{0,99}\.?\d{1,99})|([^\W\d_]+|[^\s.,;:!?。…'\"“”‘`*_()\[\]])"
)
_BOUNDS, _UNITS = {*"-<>≤≥"}, {*"%$€£¥°"}


@lru_cache(maxsize=1 << 16)
def normalise(answer: str) -> str:
    """Strip punctuation and articles, write numbers as digits, and repair contractions."""
    has_thousands = bool(_DIGIT_COMMA_DIGIT.search(answer))
    replacements = {
        ord(mark): "" if has_thousands or f"{mark} " in answer or f" {mark}" in answer else " "
        for mark in _MARKS
    }
    # The benchmark removes only the first 32 full stops.
    words = _FULL_STOP.sub("", answer.translate(replacements), count=32).lower().split()
    return " ".join(_REWRITES.get(word, word) for word in words if word not in _ARTICLES)


@lru_cache(maxsize=1 << 16)
def _meaning(answer: str) -> tuple[tuple[str, ...], frozenset[str]]:
    """An answer's words and numbers, each in one spelling; and its units, such as % and $."""
    text = " ".join(unicodedata.normalize("NFKC", answer).casefold().split())
    text = _LEAD_IN.sub("", text.replace("’", "'"))
    for pattern, plain in _SPELLINGS.items():
        text = re.sub(pattern, plain, text)
    tokens = [Fraction(number) if number else word for number, word in _TOKEN.findall(text)]
    words: list[str] = []
    for word in _with_numbers(token for token in tokens if token not in _UNITS):
        if words and words[-1][-1] in _BOUNDS and (word[0].isdigit() or word in _BOUNDS):
            word = words.pop() + word  # -5 and <5 do not hold the answer 5
        words.append(word)
    return tuple(words), frozenset(_UNITS.intersection(tokens))


def _with_numbers(tokens: Iterable[str | Fraction]) -> Iterator[str]:
    """Each number as one word, also if it is several, as in "two hundred one" or "1.5 million"."""
    for numeric, run in groupby(tokens, lambda t: isinstance(t, Fraction) or t in _NUMERALS):
        if not numeric:
            yield from map(str, run)
            continue
        numbers: list[list[Fraction]] = []
        room = 0  # a smaller value than this continues the number
        for token in run:
            if scale := _SCALES.get(str(token)):
                *numbers, parts = numbers or [[Fraction(1)]]
                less = sum((part for part in parts if part < scale), Fraction())
                numbers.append([*(part for part in parts if part >= scale), less * scale])
                room = scale
                continue
            value = Fraction(_VALUES.get(str(token), token))
            if isinstance(token, Fraction) or not 0 < value < room:
                numbers.append([])
            numbers[-1].append(value)
            room = 10 if token in _VALUES and value >= 20 else 0
        yield from (str(sum(parts)) for parts in numbers)


def _matches(answer: str, right: str) -> bool | None:
    """None if the answer has other words too, or if only one of the two names a unit."""
    (said, units), (wanted, wanted_units) = _meaning(answer), _meaning(right)
    if not said or not wanted:
        return answer.strip() == right.strip()
    if said == wanted:
        return units == wanted_units or (False if units and wanted_units else None)
    return None if any(said[at : at + len(wanted)] == wanted for at in range(len(said))) else False


def is_correct(answer: str | None, human_answers: Iterable[str]) -> bool | None:
    """None where a side is missing, or where the answer is undecided."""
    humans = [human for human in human_answers if human.strip()]
    if not isinstance(answer, str) or not humans:
        return None
    if len(humans) >= _MANY:
        return bool(answer.strip()) and list(map(normalise, humans)).count(normalise(answer)) >= 3
    matches = {_matches(answer, human) for human in humans}
    return True in matches or (None if None in matches else False)


def marked(answers: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
    """For each row of ``questions``: whether a model's answer is ``correct``, or ``undecided``.

    The model's own column ``correct`` decides. An answer that it was trained on is neither right
    nor wrong, since it may be mere recall.
    """
    said = answers.reindex(columns=["question_id", "answer", "correct", "cut_off", "trained_on"])
    own = said.set_index("question_id").reindex(questions.question_id).set_axis(questions.index)
    by_rule = pd.Series(list(map(is_correct, own.answer, questions.answers)), own.index, "boolean")
    correct = own.correct.astype("boolean").fillna(by_rule.mask(own.cut_off.eq(True)))
    unseen = ~own.trained_on.eq(True)
    comparable = unseen & own.answer.notna() & np.fromiter(map(len, questions.answers), bool)
    return pd.DataFrame(
        {"correct": correct.where(unseen), "undecided": comparable & correct.isna()}
    )


def vqa_accuracy(answer: str, human_answers: Sequence[str]) -> float:
    """VQA accuracy (Antol et al. 2015), by the rules of the 2021 evaluation code.

    That is min(1, matches / 3), averaged over each way to leave one human answer out. Three human
    answers or fewer could never give 1 that way, so there it is the share that match.
    """
    count = len(human_answers)
    answer, *given = (
        text.replace("\n", " ").replace("\t", " ").strip() for text in (answer, *human_answers)
    )
    if len(set(given)) > 1 or count <= 3:
        answer, given = normalise(answer), [normalise(text) for text in given]
    matches = given.count(answer)
    if count <= 3:
        return matches / count
    return (matches * min(3, matches - 1) + (count - matches) * min(3, matches)) / (3 * count)


def accuracy_by_type(questions: pd.DataFrame, answers: Mapping[str, str]) -> dict[str, float]:
    """The mean accuracy of ``answers`` (by question id) for each answer type, and for ``all``."""
    pairs = zip(questions.question_id, questions.answers, strict=True)
    scores = pd.Series([vqa_accuracy(answers[key], given) for key, given in pairs], dtype=float)
    by_type = scores.groupby(questions.answer_type.to_numpy()).mean()
    return {**by_type.to_dict(), "all": float(scores.mean())}
