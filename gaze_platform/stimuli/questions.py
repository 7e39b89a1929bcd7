"""Questions and their answers, from a table, JSON or JSON Lines; and ``selection.csv``."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from gaze_platform.errors import GazeError, list_first
from gaze_platform.io.image_files import ImageFiles
from gaze_platform.io.notes import note
from gaze_platform.io.tables import read_table
from gaze_platform.io.tables.header import key as plain_name
from gaze_platform.io.text import plain_text, read_bytes, read_json, read_json_lines
from gaze_platform.schemas.dataframes import as_table
from gaze_platform.schemas.input_tables import QUESTIONS, SELECTION
from gaze_platform.settings.stimuli import Stimuli

_JSON = re.compile(rb"(\xef\xbb\xbf)?[\s\[]*\{")
_TEXT = ["question_id", "image_id", "question", "answer_type"]
_COLUMNS = (*_TEXT, "answer", "answers")
#: What VQA v2, GQA and the benchmarks of vision-language models call each, the usual name first.
_KEYS = {
    "question_id": ("questionid", "qid", "questionindex", "id"),
    "image_id": ("imageid", "image", "imagename", "imgname", "imagefilename", "imagepath", "img"),
    "question": ("question", "query", "text", "prompt"),
    "answer_type": ("answertype",),
    "answers": ("answers", "answerset", "answer", "directanswers", "gtanswer", "label"),
}


def study_questions(stimuli: Stimuli, annotated: bool = True) -> pd.DataFrame:
    """``read_questions`` for a study. In free viewing each picture has a row, under its own id."""
    if stimuli.questions:
        return read_questions(stimuli.questions, stimuli.annotations if annotated else None)
    pictures = ImageFiles(stimuli.images).ids() if stimuli.images else []
    return _as_table([(key, key, "", "", []) for key in pictures])


def read_questions(path: Path, annotations: Path | None = None) -> pd.DataFrame:
    """One row per question, in the file's order.

    The columns are ``question_id``, ``image_id``, ``question``, ``answer_type`` (empty if not
    known) and ``answers``, the list of human answers. A table's further columns follow, as text.
    """
    is_json = ".json" in "".join(path.suffixes).lower() or _JSON.match(read_bytes(path))
    questions = _from_json(path) if is_json else _from_table(path)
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


def _from_json(path: Path) -> pd.DataFrame:
    roles_of = cache(lambda names: _roles(path, names))
    rows, further, unused = [], [], set[str]()
    for place, entry in _entries(path).items():
        try:
            roles = roles_of(tuple(entry))
            given = {"question_id": place} if isinstance(place, str) else {}
            given |= {role: entry.pop(name) for role, name in roles.items()}
            rows.append(_row(given, is_gqa=roles.get("image_id") == "imageId"))
        except (KeyError, TypeError, AttributeError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else "a value is no text"
            raise GazeError(
                f"{path}, entry {place}: not a question ({cause}). Give each a question_id, an "
                "image_id and a question."
            ) from error
        unused.update(n for n, v in entry.items() if isinstance(v, list | dict) or n in _COLUMNS)
        further.append(
            {n: _storable(v) for n, v in entry.items() if n not in unused and v is not None}
        )
    if unused:
        note(f"{path.name}: keys that are not used: {list_first(sorted(unused), 12)}.")
    columns = pd.DataFrame(further).drop(columns=list(unused), errors="ignore")
    return _as_table(rows).join(columns.fillna(""))


def _entries(path: Path) -> dict[Any, Any]:
    """Each question's entry: under its id where the file has it so, or else under its number."""
    values = read_json_lines(path)
    content = values[0] if len(values) == 1 else values or None
    if isinstance(content, dict):
        if isinstance(listed := content.get("questions", content.get("data")), list):
            content = listed
        elif isinstance(content.get("question"), dict | list):  # by column, as pandas saves it
            with suppress(ValueError):
                content = pd.DataFrame(content, dtype=object).to_dict("records")
        elif any(isinstance(value, str) for value in content.values()):  # a single line
            content = [content]
    if not isinstance(content, list | dict):
        raise GazeError(f"{path} holds no questions. Give a list of them, JSON Lines or a CSV.")
    return content if isinstance(content, dict) else dict(enumerate(content, 1))


def _row(given: dict[str, Any], is_gqa: bool) -> tuple[Any, ...]:
    listed = answers if isinstance(answers := given.get("answers"), list) else [answers]
    answers = [a["answer"] if isinstance(a, dict) else a for a in listed]
    answers = [_text(answer) for answer in answers if answer not in (None, "")]
    kind = _text(given.get("answer_type") or "")
    if is_gqa and answers and not kind:
        kind = _answer_type(max(answers, key=answers.count))
    return (*(_text(given[name]) for name in _TEXT[:3]), kind.casefold(), answers)


def _roles(path: Path, names: tuple[str, ...]) -> dict[str, str]:
    """Which key has each role. Where that is a guess, it is told."""
    spelled = {plain_name(name): name for name in names}
    found = {}
    for role, keys in _KEYS.items():
        if key := next((key for key in keys if key in spelled), None):
            found[role] = spelled[key]
            if key in ("text", "prompt", "label"):
                note(f"{path.name}: read the key {spelled[key]} as the {role.rstrip('s')}.")
    return found


def _answer_type(answer: str) -> str:
    """GQA has no answer types, so its answer decides which of VQA's three applies."""
    if answer.lower() in ("yes", "no"):
        return "yes/no"
    return "number" if answer.isdecimal() else "other"


def _storable(value: object) -> str:
    """JSON can spell half of an emoji, which no table can hold."""
    return str(value).encode(errors="replace").decode()


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, str | int | float) or value != value:
        raise TypeError(value)
    return plain_text(_storable(value)).strip()


def _annotated(questions: pd.DataFrame, path: Path) -> pd.DataFrame:
    seen: dict[str, object] = {}

    def shared(entry: dict[str, Any]) -> object:
        """Share one object between equal answers, to save memory: VQA v2 val has two million."""
        answer = entry.get("answer")
        is_answer = isinstance(answer, str) and "answer_id" in entry
        return seen.setdefault(entry["answer"], entry) if is_answer else entry

    content = read_json(path, shared)
    entries = content.get("annotations") if isinstance(content, dict) else content
    known, kinds = {}, {}
    listed: list[Any] = entries if isinstance(entries, list) else [None]
    for place, entry in enumerate(listed, 1):
        try:
            key = _text(entry["question_id"])
            known[key] = [_text(answer["answer"]) for answer in entry["answers"]]
            kinds[key] = _text(entry.get("answer_type", ""))
        except (KeyError, TypeError, AttributeError) as error:
            raise GazeError(
                f"{path}, entry {place}: not a VQA v2 annotation. The file needs a list, "
                "annotations, each with question_id, answer_type and answers."
            ) from error
    ids = questions.question_id.tolist()
    if ids and known.keys().isdisjoint(ids):
        raise GazeError(f"{path} annotates none of the questions. Give both files of one split.")
    own = zip(ids, questions.answer_type.tolist(), strict=True)
    return questions.assign(
        answer_type=[kinds.get(key) or kind for key, kind in own],
        answers=list(map(known.get, ids, questions.answers)),
    )


def read_selection(path: Path) -> pd.DataFrame:
    """The rows with all of the schema's columns. There are none if there is no file."""
    return as_table(read_table(path, SELECTION).whole() if path.exists() else [], SELECTION)
