import csv
import io

import numpy as np
import pytest

from evoscope.tables import csv_bytes


def parsed(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+a", "-a", "@SUM(A1)", " =1", "\t=1", "\r=1"])
def test_text_cannot_become_a_formula(text):
    assert parsed(csv_bytes([text], [[text]])) == [[f"'{text}"]] * 2


def test_numbers_stay_numbers_in_full_precision():
    row = [-1 / 3, np.float64(-2.5), np.int64(-4), None, np.nan, 'a,"b"\nc']
    assert parsed(csv_bytes(["T (°C)"], [row])) == [["T (°C)"], [repr(-1 / 3), "-2.5", "-4", "", "", row[-1]]]
