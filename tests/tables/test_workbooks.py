import datetime
import io
import sys
import zipfile

import numpy as np
import openpyxl
import pytest

from evoscope.tables import ReadOptions, limits, read_table
from evoscope_engine.errors import InputError

ROWS = [["a", "b"], [1.234, 2], [3, 4.5], [5, 7]]
NUMBER = '<table:table-cell office:value-type="float" office:value="{}" table:number-columns-repeated="{}"/>'


def xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        if isinstance(rows, dict):
            for place, value in rows.items():
                sheet[place] = value
        else:
            for row in rows:
                sheet.append(row)
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


def archive(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, text in files.items():
            packed.writestr(name, text)
    return stream.getvalue()


def ods(*rows):
    body = "".join(
        f'<table:table-row table:number-rows-repeated="{n}">{c}</table:table-row>' for n, c in rows
    )
    return archive(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f'<office:spreadsheet><table:table table:name="S">{body}</table:table>'
            "</office:spreadsheet>",
        }
    )


def read(content, **options):
    return read_table(content, "book.xlsx", ReadOptions(**options))


def values(table):
    return np.column_stack([column.values for column in table.columns]).tolist()


def test_the_first_sheet_of_numbers_is_read_unless_another_is_chosen():
    content = xlsx(Empty=[], Cover=[["Boiler test"], ["Year", 2024]], Data=ROWS, More=[["c"], [9]])
    table = read(content)
    assert (table.options.sheet, table.sheets) == ("Data", ["Empty", "Cover", "Data", "More"])
    assert values(table) == ROWS[1:]
    assert values(read(content, sheet="More")) == [[9]]
    for sheet, cause in (("Empty", "is empty"), ("Nope", "does not exist")):
        with pytest.raises(InputError, match=cause) as caught:
            read(content, sheet=sheet)
        assert caught.value.field == "sheet"


def test_places_are_the_rows_that_the_spreadsheet_shows():
    rows = [[], [None, "Title"], [], *([None, *row] for row in ROWS), [None, 8, "#DIV/0!"]]
    table = read(xlsx(Data=rows))
    assert [column.name for column in table.columns] == ["a", "b"]
    assert (table.options.header_row, table.columns[1].missing_lines) == (4, (8,))
    assert table.first_lines[:2] == [(2, "Title"), (4, "a | b")]


def test_the_decimal_mark_concerns_only_numbers_stored_as_text():
    table = read(xlsx(Data=[*ROWS, ["1.234", "0,5"]]))
    assert values(table) == [*ROWS[1:], [1234, 0.5]]


def test_dates_are_not_numbers():
    days = [[datetime.datetime(2024, 1, day, 12), datetime.time(day), day] for day in (1, 2, 3)]
    table = read(xlsx(Data=[["when", "time", "y"], *days]))
    assert [column.kind for column in table.columns] == ["date", "date", "number"]


def test_repeated_cells_of_an_ods_file():
    content = ods((2, NUMBER.format(1.5, 2)), (1, NUMBER.format(4, 2)), (1_000_000, "<table:table-cell/>"))
    assert values(read(content)) == [[1.5, 1.5], [1.5, 1.5], [4, 4]]


@pytest.mark.skipif(sys.platform != "linux", reason="memory is limited on Linux only")
@pytest.mark.parametrize(
    "make",
    [
        lambda: xlsx(Data={"A1": 1, "XFD1048576": 2}),
        lambda: xlsx(Data={"A1": 1, "CA1000000": 2}),
        lambda: ods((1_000_000, NUMBER.format(1, 90))),
        lambda: ods((1_000_000, NUMBER.format(1, 16_000))),
        lambda: ods((1_000_000, f'<table:table-cell office:string-value="{"x" * 30_000}"/>')),
    ],
)
def test_a_small_workbook_that_would_explode_is_refused(make):
    with pytest.raises(InputError, match="cells"):
        read(make())


def test_unpacked_size_is_limited(monkeypatch):
    content = xlsx(Data=ROWS)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", len(content))
    with pytest.raises(InputError, match="unpacks to"):
        read(content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (xlsx(Data=ROWS)[:900], "cut short"),
        (xlsx(Data=[]), "empty"),
        (xlsx(Data=ROWS[:1]), "no rows"),
        (archive({"table.csv": "a\n1\n"}), "zip archive"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)
