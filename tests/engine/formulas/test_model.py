import json
import pickle

import numpy as np
import pytest
from sklearn.metrics import r2_score

from evoscope_engine.errors import InputError
from evoscope_engine.formulas.parser import FormulaError, parse_formula
from evoscope_engine.formulas.tree import MAX_DEPTH, check_tree, tree_depth, tree_inputs, tree_size
from evoscope_engine.model import Model
from evoscope_engine.problems.problem import Problem

X = np.random.default_rng(0).uniform(1, 2, (60, 3))
Y = X[:, 0] * X[:, 1] + X[:, 2]
PROBLEM = Problem.from_arrays(X, Y, inputs=["a", "b", "c"], train_rows=40)
TREE = ["add", ["mul", {"b": 1.0}, {"a": 1.0}], 1.5]


def test_tree_measures():
    assert (tree_size(TREE), tree_depth(TREE), tree_inputs(TREE)) == (5, 3, ("b", "a"))


@pytest.mark.parametrize(
    "tree",
    [[], ["sinh", 1], ["add", 1], [["exp"], 1], "x", None, True, np.nan, 10**400, {}, {"a": "1"}, {"z": 1}],
)
def test_malformed_trees_are_refused(tree):
    with pytest.raises(InputError):
        check_tree(["exp", tree], ["a"])


def test_a_tree_that_contains_itself_is_refused():
    tree = ["exp"]
    tree.append(tree)

    with pytest.raises(InputError, match=f"{MAX_DEPTH} levels"):
        check_tree(tree)


@pytest.mark.parametrize("scale", [1, 1e-6, 1e25, 1e-140, 1e140])
def test_scores_match_scikit_learn_at_any_scale(scale):
    model = Model.scored(["mul", scale, TREE], PROBLEM.with_target(scale * Y), np.arange(30, 40))
    predicted = X[:, 0] * X[:, 1] + 1.5

    expected = [r2_score(Y[rows], predicted[rows]) for rows in np.split(np.arange(60), [30, 40])]
    assert [model.train_r2, model.validation_r2, model.test_r2] == pytest.approx(expected, rel=1e-12)


def test_inputs_and_ranges_come_from_the_training_rows():
    model = Model.scored(TREE, PROBLEM)

    assert model.inputs == ("a", "b")
    assert model.ranges["b"] == (X[:40, 1].min(), X[:40, 1].max())
    assert model.validation_r2 is None


@pytest.mark.parametrize("text", ["log(-1)", "a/0", "exp(exp(99))", "1e200*a"])
def test_undefined_scores_are_none(text):
    model = Model.scored(parse_formula(text, ["a"]), PROBLEM)

    assert (model.train_r2, model.test_r2) == (None, None)
    json.dumps(model.to_json(), allow_nan=False)


def test_predicting_goes_by_name():
    model = Model.scored(TREE, PROBLEM)

    assert model.predict({"note": ["x", "y"], "b": [2, 3], "a": [1, 2]}).tolist() == [3.5, 7.5]
    assert Model.scored(2.0, PROBLEM).predict({"z": [0, 0, 0]}).tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [1]}, "Missing column: 'b'"),
        ({"a": [1], "b": [1, 2]}, "'a' has 1 values but 'b' has 2"),
        ({"a": ["one"], "b": [1]}, "'a' holds something other"),
        ({"a": [[1]], "b": [1]}, "flat list"),
    ],
)
def test_unusable_columns_are_named(columns, message):
    with pytest.raises(InputError, match=message):
        Model.scored(TREE, PROBLEM).predict(columns)


def test_a_saved_model_loads_unchanged():
    model = Model.scored(["mul", 1 / 3, TREE], PROBLEM)

    assert Model.from_json(json.dumps(model.to_json())) == model


@pytest.mark.parametrize(
    "stored", ["", "[]", "{}", "[" * 100_000, b"\xff", '{"version": 1, "inputs": 3}'], ids=len
)
def test_other_files_are_not_models(stored):
    with pytest.raises(InputError, match="not an Evoscope model"):
        Model.from_json(stored)


def test_a_newer_model_file_is_refused():
    with pytest.raises(InputError, match="newer"):
        Model.from_json(Model.scored(TREE, PROBLEM).to_json() | {"version": 3})


def test_errors_keep_their_details_between_processes():
    error = pickle.loads(pickle.dumps(FormulaError("No.", "schedule", 7)))

    assert (str(error), error.field, error.position) == ("No.", "schedule", 7)
