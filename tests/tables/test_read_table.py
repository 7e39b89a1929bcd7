"""Every way of saving a table gives the clean file's rows, or a message that names the cause."""

import gzip
import random

import numpy as np
import pandas as pd
import pytest

from gaze_platform.errors import GazeError
from gaze_platform.io import limits
from gaze_platform.io.files import write_csv
from gaze_platform.io.tables import cells, read_table
from gaze_platform.io.text import read_text
from gaze_platform.schemas.input_tables import EXCLUSIONS, GAZE, QUESTIONS, SELECTION, WEIGHTS
from gaze_platform.schemas.schema import Column, Schema
from gaze_platform.settings import load_settings

CLEAN = "time_s,x_px,y_px\n1000.5,1200.25,-3\n1000.75,,\n1001,7.125,8\n"
SAMPLES = [[1000.5, 1200.25, -3], [1000.75, np.nan, np.nan], [1001, 7.125, 8]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, schema=GAZE):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, schema)

    return read


def each_line(change):
    return "".join(change(n, line) + "\n" for n, line in enumerate(CLEAN.splitlines()))


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands points": EUROPEAN.replace("100", "1.00").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace(",", "\t").replace("100", "1,00").replace("1200", "1,200"),
    "thousands spaces": EUROPEAN.replace("100", "1\u00a000").replace("1200", "1\u202f200"),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "exponent": CLEAN.replace("1000.5", "1.0005E+03"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN[:-1],
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows title": ("Größe\n\n" + CLEAN).encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "header in words": CLEAN.replace("time_s,x_px,y_px", "Time (s), X PX ,y-px"),
    "numpy's header": "# " + CLEAN,
    "excel's separator line": "sep=;\n" + EUROPEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "index column": each_line(lambda n, line: f"{n or ''},{line}"),
    "R's row names": each_line(lambda n, line: f'"{n}",{line}' if n else line),
    "other order": each_line(lambda n, line: ",".join(line.split(",")[::-1])),
    "separator after each row": each_line(lambda n, line: line + "," * (n > 0)),
    "empty cells left off": CLEAN.replace(",,", ""),
    "words for missing": CLEAN.replace(",,", ",NA,n/a"),
    "other words for missing": CLEAN.replace(",,", ", None ,#N/A"),
    "infinity": CLEAN.replace(",,", ",inf,-1.#INF"),
    "a row of units": CLEAN.replace("y_px\n", "y_px\n[s],px,-\n"),
    "units in cells": CLEAN.replace("1000.5", "1000.5 s").replace("-3", "-3px"),
    "code fence": f"```csv\n{CLEAN}```",
    "zeros after a power cut": CLEAN + "\0" * 50,
}


@pytest.mark.parametrize("way", SAVED)
def test_each_way_of_saving_gives_the_same_rows(read, way):
    table = read(SAVED[way])
    assert list(table.rows) == ["time_s", "x_px", "y_px"]
    np.testing.assert_array_equal(table.rows.to_numpy(), SAMPLES)
    assert table.cut_rows == 0


@pytest.mark.parametrize("way", ["clean", "tabs", "decimal commas", "crlf", "cr cr lf", "gzip"])
def test_clean_files_are_parsed_once_by_pyarrow(read, way, monkeypatch):
    monkeypatch.delattr(cells.Body, "text")
    assert len(read(SAVED[way]).rows) == 3


REFUSED = {
    "": "is empty",
    "1,2,3\n": "line 1: there is no column time_s, x_px, y_px",
    "time_s,x_px,X px,y_px\n": "columns 2, 3 are all named x_px",
    CLEAN.replace("7.125", "about 7"): "line 4: x_px = 'about 7' is not a number",
    CLEAN.replace("7.125", "#DIV/0!"): "line 4: x_px = '#DIV/0!' is not a number",
    CLEAN.replace("1001", ""): "line 4: time_s is empty",
    CLEAN.replace("1001", "inf"): "line 4: time_s = 'inf' is no usable number",
    CLEAN.replace("1000.5", "1000,5"): "line 2: .* has 4 fields, and the header has 3",
    CLEAN.replace(",-3", ""): "line 2: .* has 2 fields",
    CLEAN.replace(",-3", ',"-3'): "line 2: this row cannot be split",
    "time_s;x_px;y_px\n1;1.234;5\n": "line 2: x_px = '1.234' reads two ways",
    "time_s;x_px;y_px\n1;1,234;5\n": "line 2: x_px = '1,234' reads two ways",
    'time_s,x_px,y_px\n1,"1,234",5\n': "line 2: x_px = '1,234' reads two ways",
    "time_s;x_px;y_px\n12.345;216,5;5\n": "line 2: time_s = '12.345' reads two ways",
    # What a German spreadsheet makes of 4144.889907.
    "time_s;x_px;y_px\n4.144.889.907;960.0;5\n": "time_s = '4.144.889.907' is not a number",
    CLEAN.replace("y_px\n", "y_px\nms,px,px\n"): "line 2: time_s = 'ms' is not a number",
    CLEAN.replace("1001", "1001 ms"): "line 4: time_s = '1001 ms' is not a number",
    "n,time_s,x_px,y_px\n1,1,2,3\n2,2,2,3\nTotal,3,4,6\n": "last row is a row of totals",
    "PK\x03\x04": "workbook",
}


@pytest.mark.parametrize("content", REFUSED)
def test_faults_are_named(read, content):
    with pytest.raises(GazeError, match=f"table.csv.*{REFUSED[content]}"):
        read(content)


def test_rows_are_indexed_by_their_line(read):
    content = 'Title\n\nquestion_id,image_id,question\n1,a,"Two\nlines?"\n\n2,b, "One, only?"\n'
    rows = read(content, QUESTIONS).rows
    assert rows.question.to_dict() == {4: "Two\nlines?", 7: "One, only?"}
    assert read("Title\n" + CLEAN).rows.index.tolist() == [3, 4, 5]


def test_ids_and_answers_are_text(read):
    content = "question_id,image_id,question,answer\n007,1,,none\n7,1,,NA\nNA,1,,\n42.0,1,,2.0\n"
    rows = read(content, QUESTIONS).rows
    assert rows.question_id.tolist() == ["007", "7", "NA", "42"]
    assert rows.answer.tolist() == ["none", "NA", "", "2.0"]


@pytest.mark.parametrize("spoilt", ["1.31E+08", '"1,31E+08"', "1e+05", '"42,000"'])
def test_an_id_that_a_spreadsheet_reformatted_is_refused(read, spoilt):
    with pytest.raises(GazeError, match=r"line 3: question_id = .* formatted as text"):
        read(f"question_id\n1\n{spoilt}\n", SELECTION)


def test_spellings_of_an_answer_type_are_one_group(read):
    content = "question_id,image_id,question,answer_type\n1,1,Is\u00a0it?,Yes/No.\n2,1,,Colour\n"
    rows = read(content, QUESTIONS).rows
    assert (rows.answer_type.tolist(), rows.question[2]) == (["yes/no", "Colour"], "Is it?")


def test_text_copied_with_its_code_fence_keeps_its_line_numbers(tmp_path):
    (tmp_path / "study.toml").write_bytes(b"```toml\rformat = 1\r\n```\n")
    assert read_text(tmp_path / "study.toml") == "\nformat = 1\n"


def test_settings_copied_from_a_web_page(tmp_path):
    content = '[stimuli]\nquestions\u00a0=\u00a0"a\u00a0b.csv"\nregions = "grid:2x2"\n'
    (tmp_path / "study.toml").write_text(content, encoding="utf-8")
    assert load_settings(tmp_path).stimuli.questions.name == "a\u00a0b.csv"


def test_a_slip_in_an_optional_name_does_not_exclude_a_whole_session(read):
    with pytest.raises(GazeError, match="'question' meant to be question_id"):
        read("session,question\np01,42\n", EXCLUSIONS)


def test_a_title_that_names_a_column_is_not_the_header(read):
    rows = read("Session\nsession,question_id,trial\np01\np02,,3\n", EXCLUSIONS).rows
    assert rows.session.tolist() == ["p01", "p02"]
    assert rows.trial.tolist() == [pd.NA, 3]


def test_a_header_alone_is_an_empty_table_of_the_right_kinds(read):
    for ending in ("", "\n", "\n,,\n"):
        rows = read("question_id,region,weight" + ending, WEIGHTS).whole()
        assert (len(rows), rows.region.dtype, rows.weight.dtype) == (0, "Int64", float)


def test_whole_numbers_and_truth_values(read):
    schema = Schema("t", "", (Column("n", "integer", ""), Column("used", "boolean", "")))
    assert read("n,used\n3.0,TRUE\n4,no\n", schema).rows.to_numpy().tolist() == [[3, 1], [4, 0]]
    with pytest.raises(GazeError, match=r"line 2: n = '3\.5' is not a whole number"):
        read("n,used\n3.5,true\n", schema)


def test_a_recording_killed_at_any_byte_never_gives_a_shortened_position(read):
    head = "time_s,x_px,y_px,pupil_mm\n0.5,100.5,200.5,3.1\n"
    row = "0.75,300.25,400.25,3.2"
    for length in range(1, len(row) + 1):
        table = read(head + row[:length])
        whole = row[:length].count(",") == 3
        assert table.cut_rows == (not whole)
        assert table.rows.y_px.tolist() == [200.5, 400.25][: 1 + whole]
    with pytest.raises(GazeError, match="last row is cut off"):
        read(head + "0.7").whole()


def test_a_file_cut_inside_a_character_or_a_quote_keeps_its_other_rows(read):
    content = 'question_id,image_id,question\né,1,"Where, then?"\n2,1,"Où, alors?"'.encode()
    table = read(content[: content.rindex(b"\xb9")], QUESTIONS)
    assert (table.rows.question_id.tolist(), table.cut_rows) == (["é"], 1)


def test_any_text_survives_writing_and_reading(tmp_path):
    rng = random.Random(6)
    texts = ["".join(rng.choices("a=+-@'\",;\t\n #é", k=6)).strip() for _ in range(300)]
    table = pd.DataFrame({"question_id": "q", "image_id": "i", "question": texts})
    write_csv(tmp_path / "q.csv", table, QUESTIONS)
    assert read_table(tmp_path / "q.csv", QUESTIONS).whole().question.tolist() == texts


def test_parquet(tmp_path):
    path = tmp_path / "weights.parquet"
    stored = {"Question ID": [131089001.0, 7.0], "region": [0, 1], "weight": [0.5, np.inf]}
    pd.DataFrame(stored | {"answer": pd.Categorical(["NA", None])}).to_parquet(path)
    rows = read_table(path, WEIGHTS).rows
    assert rows.question_id.tolist() == ["131089001", "7"]
    assert rows.answer.tolist() == ["NA", ""]
    np.testing.assert_array_equal(rows.weight, [0.5, np.nan])
    pd.DataFrame(stored | {"region": [0, None]}).to_parquet(path)
    with pytest.raises(GazeError, match="row 2: region is empty"):
        read_table(path, WEIGHTS)


def test_limits(read, monkeypatch):
    monkeypatch.setattr(cells, "MAX_ROWS", 10)
    monkeypatch.setattr(limits, "MAX_ROWS", 10)
    with pytest.raises(GazeError, match="limit of 10 rows"):
        read(CLEAN + "1,2,3\n" * 20)
    monkeypatch.setattr("gaze_platform.io.text._HELD_BYTES", 10)
    assert len(read(SAVED["gzip"]).rows) == 3
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 500)
    for content in (b"1" * 501, gzip.compress(b"1" * 501)):
        with pytest.raises(GazeError, match="limit of 500 bytes"):
            read(content)
