import numpy as np
import pytest

from evoscope.tables import Table, read_table
from evoscope_engine.errors import InputError

TABLE = read_table(b"Title\n\nwho,a\nAnn,1\nBo,\nCy,3\nDi,3\nEd,4\n", "t.csv")


def test_summary():
    summary = TABLE.summary()
    assert summary["options"] == {
        "header_row": 3,
        "sheet": None,
        "decimal": ".",
        "separator": ",",
        "missing": [],
        "keep_summaries": False,
    }
    assert summary["first_lines"][:2] == [{"line": 1, "text": "Title"}, {"line": 3, "text": "who,a"}]
    assert summary["first_rows"][:2] == [["Ann", 1], ["Bo", None]]
    who, a = summary["columns"]
    assert (who["kind"], who["default_input"], who["histogram"]) == ("text", False, None)
    assert (a["min"], a["mean"], a["max"], a["missing"], a["missing_lines"]) == (1, 2.75, 4, 1, [5])
    assert a["histogram"] == {"edges": [1, 1.75, 2.5, 3.25, 4], "counts": [1, 0, 2, 1]}


def test_stored_form_keeps_everything():
    stored = Table.from_bytes(TABLE.to_bytes())
    assert stored.summary() == TABLE.summary()
    np.testing.assert_array_equal(stored.columns[1].values, [1, np.nan, 3, 3, 4])
    assert stored.lines.tolist() == [4, 5, 6, 7, 8]


def test_damaged_and_newer_stored_forms_are_refused():
    with pytest.raises(InputError, match="damaged"):
        Table.from_bytes(TABLE.to_bytes()[:-1])
    with pytest.raises(InputError, match="newer"):
        Table.from_bytes(TABLE.to_bytes().replace(b'"version": 2', b'"version": 99'))
