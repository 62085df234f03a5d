import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evoscope.tables import ReadOptions, Table, limits, read_table
from evoscope_engine.errors import InputError

NAN = np.nan
CLEAN = "T (°C),p,y\n-3.5,1234.5,1\n4.25,12345.25,7\n0.5,999,3\n"
EXPECTED = {"T (°C)": [-3.5, 4.25, 0.5], "p": [1234.5, 12345.25, 999], "y": [1, 7, 3]}
HEADER, DATA = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def read(text, **options):
    return read_table(text.encode() if isinstance(text, str) else text, "t.csv", ReadOptions(**options))


def numbers(table):
    return {column.name: column.values.tolist() for column in table.columns if column.numeric}


def refusal(text, **options):
    with pytest.raises(InputError) as caught:
        read(text, **options)
    return str(caught.value), caught.value.field


SPELLINGS = {
    "clean": CLEAN,
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "blanks": CLEAN.replace(",", "   "),
    "no-break blanks": CLEAN.replace(",", "\u00a0 "),
    "blanks and decimal commas": GERMAN.replace(";", " "),
    "aligned with tabs": CLEAN.replace(",1\n", "\t\t1\n").replace(",", "\t"),
    "commented header": "# made by a script\n# " + CLEAN.replace(",", " "),
    "comment between rows": CLEAN.replace("\n0.5", "\n# recalibrated, 3 times\n0.5"),
    "markdown": "```\n| T (°C) | p | y |\n|---|---|---|\n"
    + "".join(f"| {line.replace(',', ' | ')} |\n" for line in DATA.split())
    + "```\n",
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234,5", "1.234,5").replace("12345,", "12.345,"),
    "thousands blanks": GERMAN.replace("1234,5", "1\u00a0234,5").replace("12345,", "12 345,"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "swiss": CLEAN.replace("1234.5", "1'234.5"),
    "currency": CLEAN.replace("999", "$999"),
    "minus sign": CLEAN.replace("-", "−"),
    "accounting": CLEAN.replace("-3.5", "(3.5)"),
    "trailing minus": CLEAN.replace("-3.5", "3.5-"),
    "fortran": CLEAN.replace("999", "9.99D+02"),
    "percent": CLEAN.replace("0.5", "50%"),
    "declared separator": "sep=;\n" + GERMAN,
    "blanks after separators": CLEAN.replace(",", ", "),
    "trailing separators": CLEAN.replace("\n", ",\n") + ",,,\n",
    "title": "Boiler test, run 3\n\n" + CLEAN,
    "padded title": "Boiler test,,\n" + CLEAN,
    "export details": "Exported:,2024-01-31\nRate,5\nOperator,Ann\n" + CLEAN,
    "group names": "Inputs,,Output\n" + CLEAN,
    "units": f"{HEADER}\n°C,kPa,-\n{DATA}",
    "repeated header": CLEAN.replace("\n0.5", f"\n{HEADER}\n0.5"),
    "totals": CLEAN + "Total,14578.75,11\nMean,4859.58,3.67\n",
    "footnote": CLEAN + "\nSource: the log book\n",
    "second table": CLEAN + "\na,b,c\n1,2,3\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_numbers(spelling):
    table = read(SPELLINGS[spelling])
    assert numbers(table) == EXPECTED
    assert len(table.columns) == 3
    assert numbers(read(SPELLINGS[spelling], **table.options.model_dump())) == EXPECTED


def test_notes_locate_what_was_set_aside():
    notes = read(f"Boiler\n\n{HEADER}\n°C,kPa,-\n{DATA}Total,14578.75,11\n").notes
    assert notes == [
        "Set aside line 1 above the table: “Boiler”.",
        "Set aside line 4 as units or labels: “°C | kPa | -”.",
        "Set aside line 8 as totals or statistics: “Total | 14578.75 | 11”.",
    ]


@pytest.mark.parametrize(
    ("text", "cell"),
    [('a,b\n"1,234",5\n7,8\n', "1,234"), ("a;b\n1,234;5\n7;8\n", "1,234"), ("a;b\n1.234;5\n7;8\n", "1.234")],
)
def test_an_ambiguous_number_is_asked_about(text, cell):
    message, field = refusal(text)
    assert field == "decimal"
    assert f"“{cell}” on line 2" in message
    readings = {mark: numbers(read(text, decimal=mark))["a"][0] for mark in ".,"}
    assert readings.pop(cell[1]) == 1.234
    assert list(readings.values()) == [1234]


@pytest.mark.parametrize(("late", "first"), [("0,5", 1.234), ("0.5", 1234)])
def test_one_late_number_settles_the_whole_file(late, first):
    table = read("a;b\n1,234;5\n" + "7;8\n" * 25_000 + f"1;{late}\n")
    assert (table.columns[0].values[0], table.columns[1].values[-1]) == (first, 0.5)


def test_two_decimal_marks_are_asked_about():
    message, field = refusal("a;b\n1.5;2\n3;4,5\n")
    assert field == "decimal"
    assert "“1.5” on line 2" in message
    assert "“4,5” on line 3" in message


def test_text_has_no_say_in_the_decimal_mark():
    assert numbers(read("a;note\n1,5;new\n2,5;2.1\n3,5;old\n4,5;old\n")) == {"a": [1.5, 2.5, 3.5, 4.5]}


def test_missing_and_flawed_cells_are_counted_and_located():
    cells = ["1", "", "NA", "#DIV/0!", "ca. 5", "inf", "1_0", *["2"] * 10]
    table = read("a,b\n" + "".join(f"{cell},1\n" for cell in cells))
    column = table.columns[0]
    np.testing.assert_array_equal(column.values, [1, *[NAN] * 6, *[2] * 10])
    assert (column.missing, column.missing_lines) == (6, (3, 4, 5, 6, 7))
    assert "“ca. 5” on line 6, “inf” on line 7 and “1_0” on line 8" in table.notes[0]


@pytest.mark.parametrize("first", ["error", "", "n/a"])
@pytest.mark.parametrize("header", ["name,y", "x,y", "name,x,y"])
def test_a_flaw_in_the_first_row_does_not_make_it_the_header(header, first):
    start = header.replace("name", "Ann").replace("x", "1").removesuffix("y")
    table = read(f"{header}\n" + "".join(f"{start}{y}\n" for y in (first, 2, 3, 5, 8)))
    assert table.options.header_row == 1
    np.testing.assert_array_equal(table.columns[-1].values[-5:], [NAN, 2, 3, 5, 8])


def test_numbers_in_the_first_row_are_names_only_if_they_rise():
    assert read("8,ca. 0.3,7.5\n" + "1,2,3\n" * 4).options.header_row == 0
    assert list(numbers(read("y,400,410\n1,2,3\n4,5,6\n"))) == ["y", "400", "410"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1,5\n2,5\n", {"x": [1.5, 2.5]}),
        ("Results, boiler\nx,y\n1,2\n", {"x": [1], "y": [2]}),
        ("a,b,note\n1,2\n3,4\n5,6,new\n", {"a": [1, 3, 5], "b": [2, 4, 6]}),
        ("a,b\n1,2,new\n3,4\n5,6\n7,8\n", {"a": [3, 5, 7], "b": [4, 6, 8]}),
        ("1,2,\n3,4,5\n6,7,8\n", {"x1": [1, 3, 6], "x2": [2, 4, 7], "x3": [NAN, 5, 8]}),
        ("'a','b'\n'1','2'\n", {"a": [1], "b": [2]}),
        ("date time v\n2024-01-01 10:00 1\n", {"v": [1]}),
        ("# of cars,%C\n1,2\n", {"# of cars": [1], "%C": [2]}),
        ("kind,y\nmean,1\nmax,2\nmean,3\nmax,4\n", {"y": [1, 2, 3, 4]}),
        ("Details,Values\nname,y\nA,1\nB,2\n", {"y": [1, 2]}),
        ("Device,X\nRate,5\n\nname,y\nA,1\nB,2\nC,3\n", {"y": [1, 2, 3]}),
    ],
)
def test_files_that_invite_a_misreading(text, expected):
    np.testing.assert_equal(numbers(read(text)), expected)


def test_aligned_names_may_contain_blanks():
    assert list(numbers(read("wind speed   power out\n1.5          2\n"))) == ["wind speed", "power out"]


def test_a_spreadsheet_day_count_is_a_date():
    assert [column.kind for column in read("Date,rpm\n45293,45293\n").columns] == ["date", "number"]


def test_kinds_of_column():
    table = read(
        ",sample_id,zip,day,who,nothing,x,refractive index\n"
        "0,17,08123,2024-01-31,Ann,,1,1.33\n1,17,10115,1 Feb 2024,Bo,,2,1.5\n"
        "2,4,20095,02/02/2024,Max,,3,1.4\n"
    )
    kinds = ["identifier"] * 3 + ["date", "text", "empty", "number", "number"]
    assert [column.kind for column in table.columns] == kinds
    assert table.first_rows[0] == ["0", "17", "08123", "2024-01-31", "Ann", None, 1, 1.33]
    assert table.rows == 3


def test_names_are_made_distinct():
    table = read("a,a,a_2,,a b,a_b\n1,2,3,4,5,6\n")
    assert [column.name for column in table.columns] == ["a", "a_3", "a_2", "x4", "a b", "a_b"]


def test_row_names_from_r_do_not_shift_the_columns():
    assert numbers(read('"a" "b"\n"1" 5 6\n"2" 7 8\n')) == {"x1": [1, 2], "a": [5, 7], "b": [6, 8]}


def test_the_header_row_can_be_chosen():
    text = "400,410\n1,2\n3,5\n"
    assert numbers(read(text)) == {"x1": [400, 1, 3], "x2": [410, 2, 5]}
    assert numbers(read(text, header_row=1)) == {"400": [1, 3], "410": [2, 5]}
    assert numbers(read("a,b\n1,2\n", header_row=0)) == {"x1": [1], "x2": [2]}
    assert refusal(text, header_row=9)[1] == "header_row"


def test_ragged_rows_never_shift_cells():
    table = read("a,b,c\n1,2\n" + "4,5,6\n" * 20 + "7,8,5,9\n")
    np.testing.assert_array_equal(table.columns[2].values, [NAN, *[6] * 20])
    assert "line 23" in table.notes[0]
    assert "line 2;" in table.notes[1]
    assert numbers(read("a b c\n1 3\n" + "4 5 6\n" * 20))["b"] == [5] * 20


def test_an_unlabelled_row_of_sums_is_set_aside():
    rows = "a,b\n1.5,2\n2.5,9\n4,1\n7,3\n"
    assert numbers(read(rows + "15,15\n")) == numbers(read(rows))
    assert read("a,b\n0,0\n1,2\n2,4\n3,6\n").rows == 4


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \r\n\n", "empty"),
        (b",,\n,,\n", "empty"),
        (b"a,b,c\n", "no rows"),
        (bytes(range(256)) * 4, "binary"),
        (b"%PDF-1.7\n", "PDF"),
        (b'[{"a": 1}]', "JSON"),
        (b"<html><table>", "HTML"),
        (b'a,b\n1,"x\n2,y\n3,z\n', "Line 2 has a quotation mark"),
        (b"a,b\n1,5,2,5\n3,5,4,5\n", "has 2 names"),
        (b"wind speed power\n1 2\n3 4\n", "has 3 names"),
    ],
)
def test_a_refusal_names_its_cause(content, cause):
    assert cause in refusal(content)[0]


@pytest.mark.parametrize(
    ("limit", "unit"),
    [("MAX_BYTES", "MB"), ("MAX_ROWS", "rows"), ("MAX_COLUMNS", "columns"), ("MAX_CELLS", "cells")],
)
def test_limits(monkeypatch, limit, unit):
    monkeypatch.setattr(limits, limit, 2)
    message, field = refusal(CLEAN)
    assert f"{unit}; the limit is" in message
    assert field == "file"


FLOATS = st.floats(allow_nan=False, allow_infinity=False)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(FLOATS, FLOATS, FLOATS), min_size=1, max_size=4), st.sampled_from(",;\t| "))
def test_written_floats_come_back_exactly(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("a", "b", "c"), *rows])
    table = read(text.getvalue(), decimal=".", keep_summaries=True)
    assert list(zip(*numbers(table).values(), strict=True)) == rows
    json.dumps(table.summary(), allow_nan=False)


PIECES = [*',,;\t\n\n\n "#.-%a', "1", "23", "456", "e9", "Total", "NA", "\0", "²", "mean", "\x1c", "\x85"]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.sampled_from([None, None, 0, 1, 2]))
def test_any_text_is_read_or_refused_in_words(text, header_row):
    try:
        table = read(text, header_row=header_row)
    except InputError as error:
        assert error.field in {"file", "decimal", "header_row", "separator"}
        return
    stored = Table.from_bytes(table.to_bytes())
    assert json.dumps(stored.summary(), allow_nan=False) == json.dumps(table.summary())
