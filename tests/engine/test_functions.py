"""The contract of every registered function, built in or defined by a formula, and how definitions travel."""

import json

import numpy as np
import pytest
from pytest import approx

from evoscope_engine import InputError, Population, Problem, Search, StandardGP
from evoscope_engine.forests import forest_from_json, forest_to_json
from evoscope_engine.formulas.bounds import tree_bounds
from evoscope_engine.formulas.definitions import define_function
from evoscope_engine.formulas.derivatives import values_and_gradient
from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.intervals import find_hazards
from evoscope_engine.formulas.parser import parse_formula
from evoscope_engine.formulas.text import formula_text
from evoscope_engine.formulas.tree import tree_numbers
from evoscope_engine.kernels.forest import FIRST_UNARY
from evoscope_engine.model import Model
from evoscope_engine.packing import pack_forest, unpack_forest
from evoscope_engine.primitives import portable
from evoscope_engine.primitives.functions import FUNCTIONS, RECALLED
from evoscope_engine.registry import Plugin
from evoscope_engine.scoring.evaluation import Evaluator
from evoscope_engine.scoring.optimiser import make_sample, with_fitted_constants
from tests.engine.formulas.examples import DEFINED, defined_functions

A, B = {"a": 1.0}, {"b": 1.0}
LAB = Plugin("lab", "")
# Written apart from the records, so that a record cannot vouch for itself.
EXPECTED = {
    **{name: getattr(np, name) for name in "add exp log log10 sin cos tan tanh sqrt square abs".split()},  # noqa: SIM905
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,
    "neg": np.negative,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "min": np.minimum,
    "max": np.maximum,
    "inv": np.reciprocal,
    "aq": lambda a, b: a / np.hypot(1, b),
    "protected_div": np.divide,
    "protected_log": lambda a: np.log(np.abs(a)),
    "softsign": lambda a: a / (1 + np.abs(a)),
    "bump": lambda a, b: np.exp(-(a - b) * (a - b) / 2) + a / (1 + np.abs(a)) / (3 - b),
    "same": lambda a: a,
}
every_function = pytest.mark.parametrize("name", [*FUNCTIONS, *DEFINED])
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture(autouse=True)
def functions():
    with defined_functions():
        yield
    FUNCTIONS.forget("lab")
    RECALLED.clear()


def applied(name, first=A, second=B):
    return [name, *[first, second][: FUNCTIONS[name].arity]]


@every_function
def test_values_agree_in_every_form(name):
    X = np.random.default_rng(0).uniform(-2, 2, (300, 2))
    tree, columns = applied(name), dict(zip("ab", X.T, strict=True))
    expected = EXPECTED[name](*X.T[: FUNCTIONS[name].arity])

    for values in (
        evaluate_tree(tree, columns),
        evaluate_tree(tree, columns, portable=True),
        evaluate_tree(parse_formula(formula_text(tree), "ab"), columns),
        Evaluator(X, X[:, 0]).outputs(forest_from_json([tree], "ab"))[0],
    ):
        np.testing.assert_allclose(values, expected, rtol=1e-13, atol=1e-15)


@every_function
def test_derivatives_are_those_of_finite_differences(name):
    point, step = dict(zip("ab", np.random.default_rng(0).uniform(-2, 2, (2, 300)), strict=True)), 1e-7
    _, gradient = values_and_gradient(applied(name), point, "ab")

    for by in "ab"[: FUNCTIONS[name].arity]:
        above, below = (evaluate_tree(applied(name), point | {by: point[by] + s}) for s in (step, -step))
        defined = np.isfinite(above - below)
        slope = np.broadcast_to(gradient[by], 300)
        assert defined.sum() > 100
        assert slope[defined] == approx((above - below)[defined] / (2 * step), rel=1e-5, abs=1e-6)


@every_function
def test_the_optimiser_recovers_numbers_inside_it(name):
    X = np.random.default_rng(0).uniform(0.1, 0.9, (2, 200))

    def tree(off):
        first, second = (
            ["add", {"a": 0.7 + off}, ["mul", B, ["sin", {"b": 0.4 - off}]]],
            ["tanh", ["add", B, 0.25 + off]],
        )
        return applied(name, first, second)

    y = evaluate_tree(tree(0.0), dict(zip("ab", X, strict=True)))
    sample = make_sample(X, y, scaled=False, box=np.array([[0.1, 0.9]] * 2))

    _, (error,) = with_fitted_constants(forest_from_json([tree(0.03)], "ab"), sample, 30)

    assert error < 1e-12 * y.var()


@every_function
def test_bounds_enclose_its_values_and_are_tight_for_opcodes(name):
    random = np.random.default_rng(0)
    low = random.normal(0, 1.5, (2, 400)).round(1)
    high = low + random.choice([0, 0.2, 1, 5], (2, 400))
    shares = np.reshape(np.meshgrid(*[np.linspace(0, 1, 41)] * 2), (2, 1, -1))
    inside = np.clip(low[..., None] + shares * (high - low)[..., None], low[..., None], high[..., None])
    values = portable.apply(name, *inside[: FUNCTIONS[name].arity])

    least, most = tree_bounds(applied(name), {"a": (low[0], high[0]), "b": (low[1], high[1])})

    sure = np.isfinite(least)
    smallest, largest = values[sure].min(axis=1), values[sure].max(axis=1)
    assert sure.sum() > 50
    assert (least[sure] <= smallest).all() and (largest <= most[sure]).all()
    if FUNCTIONS[name].body is None and name != "protected_log":
        assert most[sure] - least[sure] == approx(largest - smallest, rel=0.01, abs=0.07)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("tan(a)", "tan(a) has a pole where a is near 1.57."),
        ("inv(a - 1)", "1/(a - 1) has a pole where a is near 1."),
        ("asin(a)", "asin(a) is undefined where a is between 1 and 2."),
        ("bump(a, 2*a)", "a/(1 + abs(a))/(3 - 2*a) has a pole where a is near 1.5."),
        ("log10(a - 1)", "log(a - 1) is undefined where a is between 0 and 1."),
        ("aq(1, a) + atan(a) + log(max(a, 0.1)) + softsign(a - 1) + (a - 1)^3", None),
    ],
)
def test_hazards_are_found_inside_them(formula, message):
    hazards = find_hazards(parse_formula(formula, "a"), {"a": (0.0, 2.0)})

    assert [hazard.message for hazard in hazards] == [message] * bool(message)


def test_an_unknown_opcode_fails():
    forest = forest_from_json([["add", A, B]], "ab")
    forest.symbols[-1] = FIRST_UNARY - 1
    X = np.ones((8, 2))

    with pytest.raises(ValueError, match="unknown"):
        Evaluator(X, X[:, 0]).score(forest)
    for box in (np.empty((0, 2)), np.ones((2, 2))):
        with pytest.raises(ValueError, match="unknown"):
            with_fitted_constants(forest, make_sample(X.T, X[:, 0], box=box), 1)


@pytest.mark.parametrize(
    ("name", "formula", "reason"),
    [
        ("f", "a + x", "Unknown name 'x'"),
        ("f", "2", "must use its argument"),
        ("f", "f(a)", "Unknown function"),
        ("f", "+".join("a" * 40), "60 nodes"),
        ("f", np.tanh, "as text"),
        ("soft-sign", "a", "Bad function name"),
        ("ln", "a", "already"),
        ("exp", "a", "built in"),
    ],
)
def test_a_bad_definition_is_refused(name, formula, reason):
    with pytest.raises(InputError, match=reason):
        define_function(name, formula, LAB)


def test_a_run_does_not_depend_on_the_order_of_definition():
    problem, populations = Problem.builtin("poly10"), []
    for number, order in enumerate(("fg", "gf")):
        for letter in order:
            define_function(f"{letter}{number}", {"f": "a/(2 + a*a)", "g": "a*abs(a)"}[letter], LAB)
            forest_from_json([[f"{letter}{number}", 1.0]], [])
        functions = ["add", f"f{number}", f"g{number}"]
        search = Search(problem, StandardGP(population_size=30, generations=3, functions=functions), 1)
        list(search)
        populations.append(search.population().outputs())

    np.testing.assert_array_equal(*populations)


@pytest.mark.parametrize("fate", ["kept", "gone", "changed"])
def test_stored_trees_keep_their_meaning_whatever_becomes_of_the_plug_in(fate):
    problem = Problem.builtin("poly10")
    define_function("mine", "-a^2/(2 + softsign(a)) + pi*b", LAB)
    search = Search(problem, StandardGP(population_size=30, generations=3, functions=["add", "mine"]), 1)
    list(search)
    checkpoint, outputs = search.checkpoint(), search.population().outputs()
    model_file, predicted = json.dumps(search.model().to_json()), search.model().predict(problem.columns())
    assert "mine" in search.model().formula

    if fate != "kept":
        FUNCTIONS.forget("lab")
    if fate == "changed":
        define_function("mine", "a - b", LAB)

    stored = Population.from_checkpoint(checkpoint, problem)
    np.testing.assert_array_equal(stored.outputs(), outputs)
    np.testing.assert_array_equal(Population.from_json(stored.to_json(), problem).outputs(), outputs)
    np.testing.assert_array_equal(Model.from_json(model_file).predict(problem.columns()), predicted)
    assert ("mine(" in Model.from_json(model_file).formula) == (fate != "changed")
    assert ("mine" in FUNCTIONS) == (fate != "gone")


def test_a_packed_forest_comes_back_whole_or_is_refused():
    trees = [["softsign", ["sub", -0.0, 0.0]], {"b": 5e-324}, ["bump", ["exp", A], 2.5], 2.5]
    functions, arrays = pack_forest(forest_from_json(trees, "ab"))

    again = forest_to_json(unpack_forest(functions, arrays), "ab")

    assert again == trees and np.signbit(tree_numbers(again[0])).tolist() == [True, False]
    assert unpack_forest(*pack_forest(forest_from_json([], "ab"))).starts.tolist() == [0]
    for name in ("nodes", "lengths"):
        with pytest.raises(ValueError, match="no trees"):
            unpack_forest(functions, arrays | {name: arrays[name][::-1]})


def test_portable_linear_algebra_agrees_with_numpy():
    random = np.random.default_rng(0)
    matrix, y = random.normal(size=(50, 4)) * [1, 1e9, 1e-9, 1], random.normal(size=50)
    scales = np.abs(matrix).max(axis=0)

    assert portable.dot(matrix.T, matrix) == approx(matrix.T @ matrix)
    assert portable.least_squares(np.column_stack([matrix, 2 * matrix[:, 0]]), y) == approx(
        [*np.linalg.lstsq(matrix / scales, y)[0] / scales, 0], rel=1e-9, abs=0
    )
