import numpy as np
import pytest
from pydantic import ValidationError

from evoscope_engine.errors import InputError
from evoscope_engine.problems.generated import FormulaProblem


def described(**changes):
    return FormulaProblem(**{"formula": "x*y", "ranges": {"x": [0, 1], "y": [-2, 2]}} | changes)


def test_rows_follow_the_formula_within_the_ranges():
    problem = described(rows=50, test_rows=20).build()

    assert (problem.X.shape, problem.train_rows, problem.target) == ((70, 2), 50, "f")
    assert np.array_equal(problem.y, problem.X.prod(axis=1))
    assert np.all((problem.X >= [0, -2]) & (problem.X <= [1, 2]))


def test_only_the_seed_changes_the_training_rows():
    first = described(noise=0.1).build()
    same = described(noise=0.1, test_rows=0, ranges={"y": [-2, 2], "x": [0, 1]}).build()

    assert np.array_equal(first.X[:200], same.X) and np.array_equal(first.y[:200], same.y)
    assert described(noise=0.1, seed=1).build().data_hash != first.data_hash


def test_a_grid_takes_the_most_points_that_fit():
    problem = described(sampling="grid", rows=15, test_rows=0).build()

    assert problem.X.tolist() == [[x, y] for x in (0, 0.5, 1) for y in (-2, 0, 2)]
    assert (
        described(sampling="grid", rows=1000, ranges=dict.fromkeys("xyz", (0, 1))).build().train_rows == 1000
    )


def test_noise_is_relative_to_the_targets_spread():
    problem = described(formula="1e-6*x", rows=5000, noise=0.2).build()
    exact = 1e-6 * problem.X[:, 0]

    assert np.std(problem.y - exact) / np.std(exact) == pytest.approx(0.2, rel=0.05)


@pytest.mark.parametrize(
    "changes",
    [
        {"formula": "x*z"},
        {"ranges": {"x": [1, 1]}},
        {"ranges": {}},
        {"rows": 10**7},
        {"noise": np.nan},
        {"z": 1},
    ],
)
def test_invalid_settings_name_their_field(changes):
    with pytest.raises(ValidationError) as caught:
        described(**changes)

    assert [error["loc"][0] for error in caught.value.errors()] == list(changes)


@pytest.mark.parametrize(
    ("changes", "field", "message"),
    [
        ({"formula": "1/x", "sampling": "grid"}, "formula", "at x = 0"),
        ({"formula": "x - x", "noise": 1}, "formula", "constant"),
        ({"formula": "+".join(["sin(x*y)"] * 150), "rows": 10**6}, "formula", "at most"),
        ({"sampling": "grid", "rows": 3}, "rows", "needs 4 rows"),
        (
            {"rows": 10**6, "ranges": dict.fromkeys(["x", "y", *map(str, range(50))], (0, 1))},
            "rows",
            "at most",
        ),
    ],
)
def test_problems_that_cannot_be_built_say_why(changes, field, message):
    with pytest.raises(InputError, match=message) as caught:
        described(**changes).build()

    assert caught.value.field == field
