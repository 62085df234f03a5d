import numpy as np
import pytest

from evoscope.tables import TableSelection, read_table, table_problem
from evoscope_engine.errors import InputError
from evoscope_engine.problems.schedule import ScheduledTarget

LINES = [f"{n},Ann,{n},{'' if n == 3 else n * n},1,{2 * n},{-n}" for n in range(1, 22)]
TABLE = read_table("\n".join(["id,who,speed,load,flat,yield,later", *LINES]).encode(), "t.csv")


def problem(schedule=(), target="yield", **selection):
    return table_problem(TABLE, TableSelection(target=target, **selection), "Boiler", schedule)


def test_default_inputs_and_notes():
    made, notes = problem()
    assert (made.inputs, made.train_rows, len(made.y)) == (("speed", "load", "later"), 15, 20)
    assert notes == [
        "“id” is not an input: it is an identifier.",
        "“who” is not an input: it holds text.",
        "“flat” is not an input: it is constant.",
        "Left out 1 of 21 rows while searching, for missing cells. It counts in fitting and scoring any "
        "formula that does without the missing input.",
        "“load” is missing on line 4.",
    ]


def test_gaps_in_unused_columns_cost_no_rows():
    made, notes = problem(inputs=["speed", "id"], split="in_order", test_share=0)
    assert (made.y.tolist(), made.train_rows, notes) == (list(range(2, 43, 2)), 21, [])


def test_a_random_split_keeps_rows_whole_and_follows_its_seed():
    first, again, other = (problem(split_seed=seed)[0] for seed in (1, 1, 2))
    np.testing.assert_array_equal(first.y, 2 * first.X[:, 0])
    assert first.y.tolist() == again.y.tolist() != other.y.tolist()
    assert sorted(first.y) == problem(split="in_order")[0].y.tolist()


def test_a_scheduled_column_is_a_target_and_not_an_input():
    made, _ = problem([ScheduledTarget(generation=5, column="later")])
    assert made.inputs == ("speed", "load")
    np.testing.assert_array_equal(made.changes[0].y, -made.X[:, 0])


@pytest.mark.parametrize(
    ("selection", "cause", "field"),
    [
        ({"target": "yeild"}, "Did you mean “yield”", "target"),
        ({"target": "who"}, "holds text", "target"),
        ({"target": "flat"}, "constant", "target"),
        ({"inputs": ["sped"]}, "Did you mean “speed”", "inputs"),
        ({"inputs": ["yield"]}, "is the target", "inputs"),
        ({"test_share": 0.9}, "Too few rows", "test_share"),
    ],
)
def test_refusals(selection, cause, field):
    with pytest.raises(InputError, match=cause) as caught:
        problem(**selection)
    assert caught.value.field == field
