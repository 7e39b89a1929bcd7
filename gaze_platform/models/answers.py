"""When a model's answer counts as correct, by the VQA benchmark's normalisation."""

import re
from collections.abc import Iterable
from functools import lru_cache

_MARKS = ';/[]"{}()=+\\_-><@`,?!'
_DIGIT_COMMA_DIGIT = re.compile(r"\d,\d")
_FULL_STOP = re.compile(r"\.(?!\d)")
_ARTICLES = {"a", "an", "the"}
_NUMBERS = "zero one two three four five six seven eight nine ten"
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
    **{word: str(number) for number, word in enumerate(_NUMBERS.split())},
    **{
        word[:place] + word[place + 1 :]: word
        for word in _CONTRACTIONS.split()
        for place, letter in enumerate(word)
        if letter == "'"
    },
    "none": "0",
    "somebody'd": "somebodyd",  # the benchmark has this one the wrong way round
}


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


def is_correct(answer: str | None, human_answers: Iterable[str]) -> bool | None:
    """Whether min(3, n) of the n human answers equal the model's; None if a side is missing."""
    humans = [normalise(human) for human in human_answers]
    if not isinstance(answer, str) or not humans:
        return None
    return humans.count(normalise(answer)) >= min(3, len(humans))
