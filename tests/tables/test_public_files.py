import json

import numpy as np
import pandas as pd
import pytest

from evoscope.tables import read_table
from tests.shared import shared_file

BLANKS = {"sep": r"\s+"}
FILES = {
    "tower.csv": {},
    "real/Nikuradse_1.csv": {},
    "real/airfoil_self_noise.dat": {"sep": "\t", "header": None},
    "real/yacht_hydrodynamics.data": {**BLANKS, "comment": "#"},
    "real/winequality-red.csv": {"sep": ";"},
    "real/auto-mpg.data": {**BLANKS, "header": None, "na_values": "?"},
}


def read(path):
    return read_table(path.read_bytes(), path.name)


@pytest.mark.parametrize("name", FILES)
def test_agrees_with_pandas_when_that_is_told_the_format(name):
    path = shared_file(f"data/{name}")
    expected = pd.read_csv(path, **FILES[name]).select_dtypes("number")
    columns = [column for column in read(path).columns if column.kind == "number"]
    np.testing.assert_array_equal(np.column_stack([column.values for column in columns]), expected)
    if "header" not in FILES[name]:
        assert [column.name for column in columns] == list(expected)


def test_old_workbook():
    table = read(shared_file("data/real/Concrete_Data.xls"))
    assert (table.rows, [column.kind for column in table.columns]) == (1030, ["number"] * 9)
    assert table.columns[-1].name == "Concrete compressive strength(MPa, megapascals)"
    assert table.columns[-1].values.mean() == pytest.approx(35.82, abs=0.005)


def test_csv_spectrum():
    folder = shared_file("data/csv-spectrum")
    for path in (folder / "csvs").iterdir():
        expected = json.loads((folder / "json" / f"{path.stem}.json").read_text(encoding="utf-8"))
        table = read(path)
        names = [column.name for column in table.columns]
        shown = [[f"{c:g}" if isinstance(c, float) else c or "" for c in row] for row in table.first_rows]
        assert names == list(expected[0]), path.name
        assert shown == [[cell.replace("\r\n", "\n") for cell in row.values()] for row in expected], path.name
