import hashlib
import json
from dataclasses import replace

import numpy as np
import pytest

from evoscope_engine.errors import InputError
from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.model import Model
from evoscope_engine.problems.problem import PartialRows, Problem

X = np.arange(1.0, 10.0)
MATERIAL = ["steel", "oak", "brass"] * 3
SLOPES = {"steel": 5.0, "oak": 1.0, "brass": 3.0}
Y = X * [SLOPES[name] for name in MATERIAL]
# The levels are coded in the order of their mean target, so the slope is 1 + 2 * code.
TREE = ["mul", ["add", 1.0, {"material": 2.0}], {"x": 1.0}]


def materials(**others):
    return Problem.from_columns({"x": X, "material": MATERIAL}, Y, **others)


def test_what_a_tree_computes_from_codes_becomes_a_constant_for_each_level():
    problem = materials()
    model = Model.scored(TREE, problem)

    assert (model.formula, model.inputs, model.train_r2) == ("c1*x", ("x", "material"), 1)
    assert model.constants["c1"].values == SLOPES
    assert model.ranges == {"x": (1, 9)}
    np.testing.assert_array_equal(evaluate_tree(TREE, problem.coded_columns()), Y)


def test_a_model_takes_text_in_any_case_and_names_an_unseen_level():
    model = Model.from_json(json.dumps(Model.scored(TREE, materials()).to_json()))

    predicted = model.predict({"x": [2, 2, 2, 2], "material": ["oak", " Steel", None, np.nan]})
    np.testing.assert_array_equal(predicted, [2, 10, np.nan, np.nan])
    with pytest.raises(InputError, match=r"no constants for “tin” in “material”.*“brass”, “oak”, “steel”"):
        model.predict({"x": [1], "material": ["tin"]})
    with pytest.raises(InputError, match="Missing column: 'material'"):
        model.predict({"x": [1]})


def test_booleans_are_the_levels_that_a_spreadsheet_writes():
    problem = Problem.from_columns({"coated": [True, False, True, False]}, [2, 1, 2, 1])
    model = Model.scored(["add", {"coated": 1.0}, 1.0], problem)

    assert problem.categories == {"coated": ("FALSE", "TRUE")}
    assert model.predict({"coated": ["true", False]}).tolist() == [2, 1]


def test_a_level_that_only_test_rows_have_is_refused():
    with pytest.raises(InputError, match="No training row has 'b' in 'kind'"):
        Problem.from_columns({"kind": list("aaab")}, [1, 2, 3, 4], train_rows=3)


@pytest.mark.parametrize("weights", [[1.0] * 8, [0.0] + [1.0] * 8, [np.nan] * 9, [-1.0] * 9])
def test_bad_weights_are_refused(weights):
    with pytest.raises(InputError) as refusal:
        materials(weights=weights)
    assert refusal.value.field == "weights"


def gapped():
    problem = Problem.from_arrays(np.c_[X, -X], 2 * X, inputs=["x", "z"], train_rows=7, weights=X)
    rows = np.array([[20, np.nan], [np.nan, 1], [30, np.nan]])
    return replace(problem, partial=PartialRows(rows, np.array([40.0, 5, 60]), np.array([20.0, 1, 30]), 2))


def test_rows_with_gaps_count_for_a_formula_that_does_without_what_they_lack():
    wider = gapped().rows_for(["x"])

    assert (wider.inputs, wider.train_rows) == (("x",), 8)
    assert wider.X[:, 0].tolist() == wider.weights.tolist() == [1, 2, 3, 4, 5, 6, 7, 20, 8, 9, 30]
    assert len(gapped().rows_for(["x", "z"]).y) == 9
    assert Model.scored({"x": 2.0}, gapped()).ranges == {"x": (1, 20)}


@pytest.mark.parametrize("problem", [materials(weights=X, truth={"x": 1.0}), gapped()])
def test_everything_about_a_problem_is_stored(problem):
    again = Problem.from_bytes(problem.to_bytes())

    assert again.to_bytes() == problem.to_bytes()
    assert (again.categories, again.truth) == (problem.categories, problem.truth)
    np.testing.assert_array_equal(again.weights, problem.weights)
    assert len(again.rows_for(["x"]).y) == len(problem.rows_for(["x"]).y)


def test_a_plain_problem_has_the_bytes_of_version_1_and_a_true_formula_keeps_its_hash():
    problem = Problem.from_arrays(X, 2 * X, name="")
    header = (
        b'{"version": 1, "name": "", "inputs": ["x1"], "target": "y", "rows": 9, "train_rows": 9, '
        b'"changes": []}\n'
    )
    stored = header + X.tobytes() + (2 * X).tobytes()

    assert problem.to_bytes() == stored
    assert replace(problem, truth={"x1": 2.0}).data_hash == hashlib.sha256(stored).hexdigest()


def test_a_new_split_keeps_rows_whole_and_every_level_in_training():
    problem = materials(weights=X, train_rows=4).reordered(np.argsort(MATERIAL, kind="stable"))
    columns = problem.columns()

    assert set(columns["material"][:4]) == set(SLOPES)
    assert problem.weights.tolist() == columns["x"].tolist()
    assert problem.y.tolist() == (columns["x"] * [SLOPES[name] for name in columns["material"]]).tolist()
