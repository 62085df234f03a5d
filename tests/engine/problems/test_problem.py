from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from evoscope_engine.errors import InputError
from evoscope_engine.formulas.parser import FormulaError
from evoscope_engine.problems.problem import Problem
from evoscope_engine.problems.schedule import ScheduledTarget, with_schedule

X = np.random.default_rng(0).uniform(-1, 1, (10, 2))
Y = X.sum(axis=1)
PROBLEM = Problem.from_arrays(X, Y, inputs=["a", "T (°C)\n"], train_rows=8)


def test_defaults_and_independence_from_the_callers_arrays():
    table = X.copy()
    problem = Problem.from_arrays(table, Y[:, None])
    table[:] = 0

    assert (problem.inputs, problem.train_rows) == (("x1", "x2"), 10)
    assert np.array_equal(problem.X, X) and np.array_equal(problem.y, Y)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": np.full(10, 0.1)}, "constant"),
        ({"y": np.zeros(10)}, "constant"),
        ({"y": [1] * 9 + [2], "train_rows": 9}, "constant on the training rows"),
        ({"y": Y * 1e200}, "Rescale"),
        ({"y": Y[:9]}, "each of the 10 rows"),
        ({"y": ["high"] * 10}, "must be numbers"),
        ({"y": np.where(np.arange(10) == 4, np.inf, Y)}, "row 5"),
        ({"X": np.where(X[6, 1] == X, np.nan, X)}, "'x2' .* row 7"),
        ({"X": np.empty((10, 0))}, "at least one column"),
        ({"train_rows": 2}, "Too few rows"),
        ({"train_rows": 11}, "only 10"),
        ({"inputs": ["a", "a"]}, "must differ"),
        ({"inputs": ["a"]}, "1 input names for 2"),
    ],
)
def test_unusable_data_is_refused_with_the_cause(changes, message):
    with pytest.raises(InputError, match=message):
        Problem.from_arrays(**{"X": X, "y": Y} | changes)


@pytest.mark.parametrize("y", [Y * 1e-100, Y * 1e100, Y + 1.7e9])
def test_tiny_huge_and_shifted_targets_are_not_constant(y):
    assert np.array_equal(Problem.from_arrays(X, y).y, y)


def test_stored_form_holds_everything_and_depends_only_on_content():
    problem = with_schedule(
        PROBLEM, [ScheduledTarget(generation=5, formula="a^2", response="reseed", share=0.2)]
    )

    again = Problem.from_bytes(problem.to_bytes())

    assert (again.inputs, again.train_rows, again.changes[0].share) == (problem.inputs, 8, 0.2)
    assert np.array_equal(again.X, X) and np.array_equal(again.changes[0].y, X[:, 0] ** 2)
    assert replace(again, X=np.asfortranarray(X)).to_bytes() == problem.to_bytes()
    assert replace(again, name="Other").data_hash == problem.data_hash != PROBLEM.data_hash


@pytest.mark.parametrize("stored", [b"", b"{}\n", PROBLEM.to_bytes()[:-8]], ids=len)
def test_damaged_bytes_are_refused(stored):
    with pytest.raises(InputError, match="damaged"):
        Problem.from_bytes(stored)


def test_a_schedule_is_sorted_and_takes_formulas_columns_and_the_first_target():
    steps = [
        ScheduledTarget(generation=30, column="y"),
        ScheduledTarget(generation=10, formula="2*a", response="restart"),
        ScheduledTarget(generation=20, column="later"),
    ]

    changes = with_schedule(PROBLEM, steps, {"later": -Y}).changes

    assert [(change.generation, change.label) for change in changes] == [
        (10, "2*a"),
        (20, "later"),
        (30, "y"),
    ]
    assert np.array_equal([change.y for change in changes], [2 * X[:, 0], -Y, Y])


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([{"formula": "log(a)"}], "generation 5: The formula is undefined on .* at a = -"),
        ([{"formula": "3"}], "constant"),
        ([{"column": "z"}], "no column 'z'"),
        ([{"column": "a"}], "is an input"),
        ([{"formula": "a"}] * 2, "Two targets"),
        ([{"formula": "a"}] * 101, "at most 100"),
    ],
)
def test_bad_schedules_are_refused(steps, message):
    with pytest.raises(InputError, match=message) as caught:
        with_schedule(PROBLEM, [ScheduledTarget(generation=5, **step) for step in steps])

    assert caught.value.field == "schedule"


def test_a_scheduled_formula_keeps_its_error_position():
    with pytest.raises(FormulaError) as caught:
        with_schedule(PROBLEM, [ScheduledTarget(generation=5, formula="a + q")])

    assert caught.value.position == 4


@pytest.mark.parametrize("fields", [{}, {"formula": "a", "column": "b"}])
def test_a_step_has_exactly_one_source(fields):
    with pytest.raises(ValidationError, match="either a formula or a column"):
        ScheduledTarget(generation=1, **fields)
