import numpy as np
import pytest
from hypothesis import given

from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.intervals import find_hazards
from evoscope_engine.formulas.parser import parse_formula
from evoscope_engine.formulas.simplify import simplify
from evoscope_engine.formulas.text import formula_text
from evoscope_engine.formulas.tree import check_tree, subtrees, tree_size
from tests.engine.formulas.examples import quick, random_tree, trees


def parsed(text):
    return parse_formula(text, "abtu")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2*(3*a) + exp(0)", "6*a + 1"),
        ("(a + b) - b", "a"),
        ("a + 1 + 2", "a + 3"),
        ("a*b + 2*b*a", "3*a*b"),
        ("5 + 2*(3*a + 1.5*b*a + 1)", "6*a + 3*b*a + 7"),
        ("2*(sin(a) + cos(b) + exp(a)) + 1", "2*(sin(a) + cos(b) + exp(a)) + 1"),
        ("2*a/(4*b)", "0.5*a/b"),
        ("a*(3/b)", "3*a/b"),
        ("a*a*2 + 3*a^2", "5*a^2"),
        ("-(-sin(a))", "sin(a)"),
        ("sin(a) - sin(a) + b", "b"),
        ("abs(-2*abs(a))", "2*abs(a)"),
        ("protected_div(a, 0) + protected_div(b, 2)", "0.5*b + 1"),
    ],
)
def test_what_is_simplified(text, expected):
    assert formula_text(simplify(parsed(text))) == expected


@pytest.mark.parametrize(
    "text", ["a/a", "0*log(a)", "1/a - 1/a", "exp(log(a))", "sqrt(a)^2", "1/(1/a)", "b + 1/(1/0)", "0/a"]
)
def test_hazards_are_never_hidden(text):
    assert find_hazards(simplify(parsed(text)), {"a": (-1, 1), "b": (-1, 1)})


@pytest.mark.parametrize(
    "text",
    [
        "0.3*(t - 1.7e9) + 0.123",
        "(t - 1.7e9) + 1e-3*a",
        "(t - 1.7e9) + 0.123",
        "0.3*(t - u) + a",
        "0.7*(0.3*(t - 1.7e9) + a) + 0.1*(t - 1.7e9)",
        "exp(0.3*(t - 1.7e9))*(t - 1.7e9)^2/7",
        "0.3*(0.001*t - 1.7e6) + a",
    ],
)
def test_shifted_inputs_keep_their_precision(text):
    a, t, u = np.random.default_rng(0).uniform(1, 10, (3, 50))
    columns = {"a": a, "t": t + 1.7e9, "u": u + 1.7e9}
    tree = parsed(text)

    assert evaluate_tree(simplify(tree), columns) == pytest.approx(evaluate_tree(tree, columns), rel=1e-13)


def test_random_trees_keep_their_values_and_undefined_points():
    random = np.random.default_rng(0)
    columns = dict(zip("ab", random.uniform(-2, 2, (2, 20)), strict=True))
    before = after = 0
    for _ in range(500):
        tree = random_tree(random, 5)
        simpler = simplify(tree)
        # Huge intermediate values would turn any last-bit difference into a large one.
        tame = ~np.any([np.abs(evaluate_tree(node, columns)) > 1e4 for node in subtrees(tree)], axis=0)
        expected, actual = evaluate_tree(tree, columns)[tame], evaluate_tree(simpler, columns)[tame]
        np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-9, err_msg=formula_text(tree))
        before, after = before + tree_size(tree), after + tree_size(simpler)

    assert after < 0.9 * before


@quick
@given(trees(["a", "b"]))
def test_extreme_numbers_give_a_valid_tree_that_is_no_larger(tree):
    assert tree_size(check_tree(simplify(tree))) <= tree_size(tree)
