"""Text in any system's encoding, ids in any spelling, and columns of the user's own."""

import unicodedata

import pandas as pd
import pytest

from gaze_platform.errors import GazeError
from gaze_platform.io.image_files import ImageFiles
from gaze_platform.io.notes import collected_notes
from gaze_platform.io.tables import read_table
from gaze_platform.io.text import read_text
from gaze_platform.schemas.input_tables import QUESTIONS, REGIONS
from gaze_platform.settings.stimuli import Stimuli
from gaze_platform.stimuli.questions import read_questions, study_questions

HEADER = "question_id,image_id,question\r\n"
TEXTS = [
    ("cp1251", "Где красный квадрат?"),
    ("cp1250", "Gdzie jest żółty kwadrat?"),
    ("cp1250", "Kde je červený čtverec?"),
    ("cp1253", "Πού είναι το κόκκινο τετράγωνο;"),
    ("cp874", "สี่เหลี่ยมสีแดงอยู่ที่ไหน"),
    ("cp932", "赤い四角はどこにありますか"),
    ("gbk", "红色的正方形在哪里"),
    ("cp1252", "Wie viele Äpfel liegen auf dem Tisch?"),
    ("cp1252", "Où est le carré rouge ?"),
    ("cp1252", "¿Dónde está el niño?"),
    ("cp1252", "What’s on the café’s “menu”?"),
    ("cp1252", "Is it 5 € or £4?"),
    ("cp1252", "Is it over 20°?"),
    ("cp1252", "Eyetracker timestamp [\N{MICRO SIGN}s]"),
    ("cp1252", "sì"),
    ("cp1250", "Łukasz"),
]


@pytest.mark.parametrize(("code_page", "question"), TEXTS)
def test_a_questions_file_in_the_systems_code_page(tmp_path, code_page, question):
    for encoding in (code_page, "utf-8", "utf-8-sig", "utf-16"):
        (tmp_path / "q.csv").write_bytes(f'{HEADER}1,a,"{question}"\r\n'.encode(encoding))
        assert read_questions(tmp_path / "q.csv").question.tolist() == [question], encoding


@pytest.mark.parametrize(("encoding", "told"), [("cp1250", 1), ("utf-8", 0), ("utf-16", 0)])
def test_a_guessed_code_page_is_told_with_a_word_as_it_came_out(tmp_path, encoding, told):
    (tmp_path / "q.csv").write_bytes(f"{HEADER}1,a,Gdzie jest żółty kwadrat?".encode(encoding))
    with collected_notes() as notes:
        read_questions(tmp_path / "q.csv")
    expected = (
        "q.csv is not Unicode, so its code page was guessed: windows-1250, which gives 'żółty'. If "
        "that is misspelt, save the file as UTF-8 (in Excel: CSV UTF-8)."
    )
    assert notes == [expected] * told


def test_the_only_accent_of_a_large_file_in_utf_8_may_be_anywhere(tmp_path):
    text = "1,2,3\n" * 100_000 + "é\n" + "1,2,3\n" * 100_000
    (tmp_path / "big.csv").write_bytes(text.encode())
    assert read_text(tmp_path / "big.csv") == text


@pytest.mark.parametrize("in_table", ["NFC", "NFD"])
@pytest.mark.parametrize("on_disk", ["NFC", "NFD"])
def test_an_id_has_one_spelling(tmp_path, in_table, on_disk):
    picture = tmp_path / unicodedata.normalize(on_disk, "café.png")
    picture.touch()
    given = unicodedata.normalize(in_table, "café")
    (tmp_path / "q.csv").write_text(f"{HEADER}1,{given},?\n", encoding="utf-8")
    (tmp_path / "q.json").write_text(
        f'[{{"question_id": 1, "image_id": "{given}", "question": "?"}}]', encoding="utf-8"
    )
    for name in ("q.csv", "q.json"):
        assert read_questions(tmp_path / name).image_id.tolist() == ["caf\xe9"]
    assert ImageFiles(tmp_path).find("caf\xe9").samefile(picture)


def test_in_free_viewing_each_picture_stands_for_itself(tmp_path):
    for name in ("b.png", "COCO_val2014_000000000042.jpg", "notes.txt"):
        (tmp_path / name).touch()
    questions = study_questions(Stimuli(images=tmp_path))
    assert questions.to_numpy().tolist() == [["42", "42", "", "", []], ["b", "b", "", "", []]]
    with pytest.raises(ValueError, match="needs questions; or, for free viewing, images"):
        Stimuli()


def test_further_columns_are_kept_as_text(tmp_path):
    content = ",Task,question_id,image_id,question,chart_id,note,note\n0,007,1,a,?,1E+05,x,y\n"
    (tmp_path / "q.csv").write_text(content, encoding="utf-8")
    further = read_questions(tmp_path / "q.csv").iloc[:, 5:]
    assert further.to_dict("records") == [{"Task": "007", "chart_id": "1E+05"}]
    assert list(read_table(tmp_path / "q.csv", QUESTIONS).rows) == QUESTIONS.names[:3]
    stored = {"question_id": [1], "image_id": 2, "question": "?", "level": 3, "boxes": [[1, 2]]}
    pd.DataFrame(stored, index=[7]).to_parquet(tmp_path / "q.parquet")
    assert read_questions(tmp_path / "q.parquet").iloc[:, 5:].to_dict("list") == {"level": ["3"]}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Total,,,9,9", r"line 3: this is a row of totals \('Total'\)"),
        (",,,9,9", "line 3: image_id is empty in the last row. Delete it if it is a row of totals"),
    ],
)
def test_a_row_of_totals_is_called_that(tmp_path, row, message):
    (tmp_path / "r.csv").write_text(f"image_id,x1,y1,x2,y2\na,0,0,9,9\n{row}\n", encoding="utf-8")
    with pytest.raises(GazeError, match=message):
        read_table(tmp_path / "r.csv", REGIONS)
