"""Questions and their human answers, from VQA v2 JSON, GQA JSON or a table."""

from pathlib import Path
from typing import Any

import pandas as pd

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.tables import read_table
from gaze_platform.io.text import plain_text, read_bytes, read_json
from gaze_platform.schemas.input_tables import QUESTIONS
from gaze_platform.settings.stimuli import Stimuli
from gaze_platform.stimuli.image_files import ImageFiles

_TEXT = ["question_id", "image_id", "question", "answer_type"]


def study_questions(stimuli: Stimuli, annotated: bool = True) -> pd.DataFrame:
    """``read_questions`` for a study. In free viewing each picture has a row, under its own id."""
    if stimuli.questions:
        return read_questions(stimuli.questions, stimuli.annotations if annotated else None)
    assert stimuli.images
    return _as_table([(key, key, "", "", []) for key in ImageFiles(stimuli.images).ids()])


def read_questions(path: Path, annotations: Path | None = None) -> pd.DataFrame:
    """One row per question, in the file's order.

    The columns are ``question_id``, ``image_id``, ``question``, ``answer_type`` (empty if not
    known) and ``answers``, the list of human answers. A table's further columns follow, as text.
    """
    is_json = ".json" in "".join(path.suffixes).lower() or read_bytes(path).startswith(b"{")
    questions = _as_table(_from_json(path)) if is_json else _from_table(path)
    repeated = questions.question_id[questions.question_id.duplicated()]
    if len(repeated):
        raise GazeError(
            f"{path}: question {list_first(repeated.unique())} is listed more than once. "
            "Give each question its own id."
        )
    return _annotated(questions, annotations) if annotations else questions


def _as_table(rows: list[tuple[Any, ...]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=[*_TEXT, "answers"]).astype(dict.fromkeys(_TEXT, str))


def _from_table(path: Path) -> pd.DataFrame:
    rows = read_table(path, QUESTIONS, further=True).whole().reset_index(drop=True)
    known = rows.reindex(columns=QUESTIONS.names, fill_value="").itertuples(index=False)
    questions = _as_table([(*row[:4], [row.answer] if row.answer else []) for row in known])
    return questions.join(rows.drop(columns=[*QUESTIONS.names, "answers"], errors="ignore"))


def _from_json(path: Path) -> list[tuple[Any, ...]]:
    content = read_json(path)
    if isinstance(content, dict) and isinstance(content.get("questions"), list):
        content = content["questions"]
    if not isinstance(content, list | dict):
        raise GazeError(f"{path} holds no questions. Give a VQA v2 or GQA question file, or a CSV.")
    vqa = isinstance(content, list)
    rows = []
    for place, entry in content.items() if isinstance(content, dict) else enumerate(content, 1):
        try:
            rows.append(_vqa_row(entry) if vqa else _gqa_row(str(place), entry))
        except (KeyError, TypeError, AttributeError) as error:
            raise GazeError(
                f"{path}, entry {place}: not a question. VQA v2 has a list, questions, each with "
                "question_id, image_id and question; GQA has imageId and question under each id."
            ) from error
    return rows


def _vqa_row(entry: dict[str, Any]) -> tuple[Any, ...]:
    return _text(entry["question_id"]), _text(entry["image_id"]), _text(entry["question"]), "", []


def _gqa_row(question_id: str, entry: dict[str, Any]) -> tuple[Any, ...]:
    given = entry.get("answer_set") or ([entry["answer"]] if "answer" in entry else [])
    answers = [_text(answer) for answer in given]
    kind = _answer_type(max(answers, key=answers.count)) if answers else ""
    return _text(question_id), _text(entry["imageId"]), _text(entry["question"]), kind, answers


def _answer_type(answer: str) -> str:
    """GQA has no answer types, so its answer decides which of VQA's three applies."""
    if answer.lower() in ("yes", "no"):
        return "yes/no"
    return "number" if answer.isdecimal() else "other"


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, str | int):
        raise TypeError(value)
    return plain_text(str(value)).strip()


def _annotated(questions: pd.DataFrame, path: Path) -> pd.DataFrame:
    seen: dict[str, object] = {}

    def shared(entry: dict[str, Any]) -> object:
        """Share one object between equal answers, to save memory: VQA v2 val has two million."""
        answer = entry.get("answer")
        is_answer = isinstance(answer, str) and "answer_id" in entry
        return seen.setdefault(entry["answer"], entry) if is_answer else entry

    content = read_json(path, shared)
    entries = content.get("annotations") if isinstance(content, dict) else content
    known = {}
    listed: list[Any] = entries if isinstance(entries, list) else [None]
    for place, entry in enumerate(listed, 1):
        try:
            answers = [_text(answer["answer"]) for answer in entry["answers"]]
            known[_text(entry["question_id"])] = (_text(entry.get("answer_type", "")), answers)
        except (KeyError, TypeError, AttributeError) as error:
            raise GazeError(
                f"{path}, entry {place}: not a VQA v2 annotation. The file needs a list, "
                "annotations, each with question_id, answer_type and answers."
            ) from error
    ids = questions.question_id.tolist()
    if ids and known.keys().isdisjoint(ids):
        raise GazeError(f"{path} annotates none of the questions. Give both files of one split.")
    own = zip(questions.answer_type.tolist(), questions.answers, strict=True)
    merged = [known.get(key, given) for key, given in zip(ids, own, strict=True)]
    return questions.assign(
        answer_type=[kind for kind, _ in merged], answers=[answers for _, answers in merged]
    )
