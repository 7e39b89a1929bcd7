"""Words, answers, word vectors and VQA accuracy. None of it needs torch."""

import itertools
import json

import numpy as np
import pytest

from gaze_platform.errors import GazeError
from gaze_platform.models.answers import accuracy_by_type, vqa_accuracy
from gaze_platform.models.mcan.vocabulary import (
    SPECIAL,
    build_vocabulary,
    read_answers,
    read_glove,
    read_vocabulary,
    tokens_of,
    words_of,
)
from gaze_platform.settings.mcan import VOCABULARY_FILES
from gaze_platform.stimuli.questions import read_questions
from tests.support import shared
from tests.support.mcan import golden_json, golden_questions


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("What's the man's T-shirt, red/blue?", "whats the mans t shirt red blue"),
        ("3.5 (or *so*)!", "35 or so"),
        ("A&W $5 “x”", "a&w $5 “x”"),
    ],
)
def test_words(question, words):
    assert words_of(question) == words.split()


def test_words_past_the_fourteenth_are_numbered_but_not_read():
    long = " ".join("abcdefghijklmnop")
    words = build_vocabulary([long, "z a PAD"])
    assert words == ["PAD", "UNK", *"abcdefghijklmnop", "z", "pad"]
    numbers = {word: number for number, word in enumerate(words)}
    assert tokens_of(long, numbers) == list(range(2, 16))
    assert tokens_of("z quokka", numbers) == [18, 1]


def test_the_vocabulary_stops_at_the_first_missing_file(tmp_path):
    for name, word in zip(VOCABULARY_FILES, ("train", "val", "test", "genome"), strict=True):
        content = json.dumps({"questions": [{"question": word}]})
        (tmp_path / name).write_text(content, encoding="utf-8")
    assert read_vocabulary(tmp_path, SPECIAL, 6)[2:] == ["train", "val", "test", "genome"]
    with pytest.raises(GazeError, match="gives 6 words, but the checkpoint has 7"):
        read_vocabulary(tmp_path, SPECIAL, 7)
    (tmp_path / VOCABULARY_FILES[2]).unlink()
    assert read_vocabulary(tmp_path, SPECIAL, 6)[2:] == ["train", "val"]


@pytest.mark.parametrize("matches", range(11))
def test_accuracy_leaves_each_person_out_in_turn(matches):
    given = ["2"] * matches + ["3"] * (10 - matches)
    turns = [min(1, nine.count("2") / 3) for nine in itertools.combinations(given, 9)]
    assert vqa_accuracy("2", given) == pytest.approx(np.mean(turns))


@pytest.mark.parametrize(
    ("answer", "given", "accuracy"),
    [
        ("Yes", ["yes"] * 10, 0),  # the benchmark normalises only where people differ
        ("Two.", ["2"] * 9 + ["3"], 1),
        ("Yes", ["yes"], 1),
        ("no", ["yes"], 0),
    ],
)
def test_accuracy_at_its_edges(answer, given, accuracy):
    assert vqa_accuracy(answer, given) == accuracy


def test_accuracy_by_type_is_the_official_one():
    answers = {key: value["answer"] for key, value in golden_json("expected.json").items()}
    official = golden_json("expected_accuracy.json")
    found = accuracy_by_type(golden_questions(), answers)
    assert {kind: round(100 * value, 2) for kind, value in found.items()} == {
        "all": official["overall"],
        **official["per_answer_type"],
    }


@pytest.mark.parametrize(
    "content",
    [
        "the 1 2\ncafé 3 4\n",
        "\ufeffthe 1 2 \r\n\r\ncafé 3 4",
        "2 2\nthe 1 2\ncafé 3 4\n",
        "a 0 0\nthe end 9 9\nthe 1 2\ncafé 3 4\nthe 8 8\n",
    ],
    ids=["glove", "windows", "word2vec", "phrase and repeat"],
)
def test_word_vectors(tmp_path, content):
    (tmp_path / "glove.txt").write_bytes(content.encode())
    vectors = read_glove(tmp_path / "glove.txt", ["café", "quokka", "the"])
    assert vectors.tolist() == [[3, 4], [0, 0], [1, 2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a 1 2\nthe 1", "line 2: not a word and 2 numbers"),
        (b"the 1 nan", "line 1: not a word and 2 numbers"),
        (b"PK\x03\x04 \xff\xfe", "unpacked text file"),
        (b"der 1 2", "none of the questions' words"),
    ],
)
def test_bad_word_vectors(tmp_path, content, message):
    (tmp_path / "glove.txt").write_bytes(content)
    with pytest.raises(GazeError, match=message):
        read_glove(tmp_path / "glove.txt", ["the"])


@pytest.mark.real_data
def test_the_real_answer_list():
    answers = read_answers(shared("vqa-v2", "answer_dict.json"))
    assert (len(answers), answers[9], answers[125]) == (3129, "no", "")
    assert answers[:4] == ["net", "pitcher", "orange", "yes"]


@pytest.mark.real_data
def test_real_questions_begin_the_official_vocabulary():
    folder = shared("vqa-v2", "official-layout")
    questions = read_questions(
        folder / VOCABULARY_FILES[0], folder / "v2_mscoco_train2014_annotations.json"
    )
    assert build_vocabulary(questions.question)[2:7] == ["what", "is", "this", "photo", "taken"]
    assert questions.answers.map(len).tolist() == [10] * 5


@pytest.mark.real_data
def test_real_answers_are_mostly_in_the_real_list():
    folder = shared("vqa-v2", "train2014-subset")
    questions = read_questions(
        folder / "vqa_questions_valid.gzip", folder / "vqa_annotatons_valid.gzip"
    )
    counts = questions.answer_type.value_counts().to_dict()
    assert counts == {"other": 3082, "number": 2948, "yes/no": 2947}
    listed = set(read_answers(folder.parent / "answer_dict.json"))
    known = [max(given, key=given.count) in listed for given in questions.answers]
    assert np.mean(known) == pytest.approx(0.93, abs=0.01)
