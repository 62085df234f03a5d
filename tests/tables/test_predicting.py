"""Predicting for a file gives the user's own rows back."""

import csv
import io
from datetime import date

import pytest
from openpyxl import Workbook

from evoscope.analysis.models.table_prediction import table_csv, table_summary
from evoscope.tables import ReadOptions
from evoscope_engine.errors import InputError
from evoscope_engine.formulas.categories import CategoryConstant
from evoscope_engine.model import Model

DOUBLE = Model({"x": 2.0}, ("x",), ranges={"x": (-5, 10)})
BY_KIND = Model(
    ["mul", {"c1": 1.0}, {"x": 1.0}],
    ("x", "kind"),
    ranges={"x": (0, 10)},
    constants={"c1": CategoryConstant("kind", {"304": 2.0, "none": 3.0})},
)


def predicted(content, model=DOUBLE, separator=",", **options):
    content = content.encode() if isinstance(content, str) else content
    text = table_csv(model, None, content, "new", ReadOptions(**options)).decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text), delimiter=separator))


def test_every_cell_comes_back_as_it_was():
    rows = [
        ["part", "order", "who", "day", "x", "price", "ok"],
        ["000801", "202603150000000017", "Zoë, B.", "15/03/2026", "1.50", "1,234", "TRUE"],
        ["000802", "202603150000000018", 'a "b"\nc', "2026-03-16 10:00", "-2", "$5", "-"],
    ]
    file = io.StringIO()
    csv.writer(file).writerows(rows)

    added = [["predicted y", "remark"], ["3.0", ""], ["-4.0", ""]]
    assert predicted(file.getvalue()) == [own + new for own, new in zip(rows, added, strict=True)]


def test_text_is_still_kept_from_running_as_a_formula():
    assert predicted("x,note\n1,=1+1\n2,-A1\n")[1:] == [["1", "'=1+1", "2.0", ""], ["2", "'-A1", "4.0", ""]]


def test_a_telephone_number_runs_nothing_and_stays_as_it_was():
    assert predicted("x,phone\n1,+49 30 123-4\n")[1][1] == "+49 30 123-4"


def test_a_file_with_decimal_commas_gets_them_back():
    assert predicted("n;x\na;0,25\n", separator=";")[1] == ["a", "0,25", "0,5", ""]


@pytest.mark.parametrize(
    ("cell", "remark"),
    [
        ("abc", "“abc” in x is no number"),
        ("", "missing: x"),
        ("-999", "“-999” in x is no usable number"),
        ('"1,5"', "“1,5” in x is no usable number"),
    ],
)
@pytest.mark.parametrize("place", [0, 1, 3])
def test_one_bad_cell_is_named_and_the_other_rows_are_predicted(cell, remark, place):
    cells = ["0.5", "1.5", "2.5"]
    cells.insert(place, cell)
    _, *rows = predicted("n,x\n" + "".join(f"{n},{each}\n" for n, each in enumerate(cells)))

    assert rows.pop(place)[2:] == ["", remark]
    assert [row[2] for row in rows] == ["1.0", "3.0", "5.0"]


def test_a_doubt_in_a_needed_column_is_still_asked_about():
    with pytest.raises(InputError, match="Choose the decimal mark"):
        predicted("n;x\na;1,250\n")


def test_load_cases_are_all_predicted_and_other_rows_are_returned_without():
    assert [row[2] for row in predicted("case,x\nNominal,2\nMin,1\nMax,3\n")[1:]] == ["4.0", "2.0", "6.0"]
    rows = predicted("Title\n\nn,x\n-,mm\na,1\nb,2\nc,3,4,5\nSource: log\n")
    assert [row[2] for row in rows] == ["predicted y", "", "2.0", "4.0", "", ""]
    assert rows[4] == ["c", "3", "", "not read as a row of data", "4", "5"]


def test_a_category_is_taken_as_text_and_an_unseen_name_costs_only_its_row():
    rows = predicted("KIND,x\n304,1\nNone,1\ngold,1\n,1\n", BY_KIND)[1:]
    assert [row[2] for row in rows] == ["2.0", "3.0", "", ""]
    assert rows[2][3] == "“gold” in kind was not in the training rows, which had 304 and none"


def test_one_column_does_not_stand_in_for_two_names():
    with pytest.raises(InputError, match="no column “X”"):
        predicted("x,z\n1,2\n", Model(["add", {"x": 1.0}, {"X": 1.0}], ("x", "X")))


def test_a_workbook_is_opened_at_the_sheet_that_has_the_inputs():
    book, file = Workbook(), io.BytesIO()
    for n in range(5):
        book.active.append([n, n])
    for name, x in (("March", 1.5), ("April", 4)):
        sheet = book.create_sheet(name)
        sheet.append(["order", "part", "day", "x"])
        sheet.append([202603150000000000, "000801", date(2026, 3, 15), x])
    book.save(file)

    assert predicted(file.getvalue())[1] == ["202603150000000000", "000801", "2026-03-15", "1.5", "3.0", ""]
    chosen = table_summary(DOUBLE, None, file.getvalue(), "new", ReadOptions(sheet="April"))
    assert (chosen.shown[0].prediction, chosen.sheets) == (8, ["Sheet", "March", "April"])


def test_a_bad_cell_beside_text_is_named_in_the_first_and_the_last_row():
    rows = predicted("x,who\nbad,Ann\n2,Ann\n3,Ann\n4,Ann\noops,Ann\n,Ann\n")[1:]
    remarks = ["“bad” in x is no number", "", "", "", "“oops” in x is no number", "missing: x"]
    assert [row[3] for row in rows] == remarks


def test_one_far_value_is_predicted_and_flagged():
    assert predicted("x\n1.5\n2.5\n3.5\n4.5\n-1000\n")[-1][1:] == ["-2000.0", "outside the training range: x"]
