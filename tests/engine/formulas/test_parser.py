import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.parser import MAX_LENGTH, FormulaError, parse_formula
from evoscope_engine.formulas.text import formula_text, name_text
from evoscope_engine.formulas.tree import MAX_DEPTH, check_tree
from tests.engine.formulas.examples import AWKWARD_NAMES, HOSTILE_NAMES, quick, trees

NAMES = AWKWARD_NAMES + HOSTILE_NAMES
COLUMNS = {name: np.random.default_rng(seed).normal(size=8) for seed, name in enumerate(NAMES)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2*x", 7),
        ("12/x/2", 2),
        ("1 - x - 2", -4),
        ("-x^2", -9),
        ("-2**2", -4),
        ("2^x^2", 512),
        ("2^-x*4", 0.5),
        ("1/-x*3", -1),
        ("x - -x + +1", 7),
        ("ln(x) + log(x)", 2 * math.log(3)),
        ("cos(pi) + π", math.pi - 1),
        ("1.5e1 + .5 + 2. + 1E-1", 17.6),
        ("2 × x − 6 ÷ x · 2", 2),
        ("protected_div(1, x - 3) + protected_log(-x) + pow(x, 3)", 28 + math.log(3)),
        ("\"x\" + 'x' +\n`x`", 9),
    ],
)
def test_formulas_mean_what_they_do_in_mathematics(text, expected):
    assert evaluate_tree(parse_formula(text, ["x"]), {"x": [3.0]}) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("text", "position", "advice"),
    [
        ("2*presure + 1", 2, "Did you mean pressure?"),
        ("1 + sinn(x)", 4, "Did you mean sin?"),
        ("X + 1", 0, "Did you mean x?"),
        ("2x", 1, "operator such as * missing"),
        ("x(1 + x)", 0, "To multiply"),
        ("2*(x + 1", 2, "never closed"),
        ("x + 1)", 5, "No bracket is open"),
        ("x +", 3, "ends too early"),
        ("x * / 2", 4, "Unexpected '/'"),
        ("1,5*x", 1, "decimal mark"),
        ("exp(x, 2)", 0, "takes 1, not 2"),
        ("exp + 1", 0, "needs brackets"),
        ("e^x", 0, "exp(x)"),
        ("y = 2*x", 0, "right-hand side"),
        ("x = 2", 2, "right-hand side"),
        ("x + 1e999", 4, "range of float64"),
        ("x + 1e-999", 4, "range of float64"),
        ('x + "T (°C)', 4, "never closed"),
        ("2*T (°C) +", 10, "ends too early"),
        ("x % 2", 2, "Unexpected '%'"),
        ("c1*x", 0, "Unknown name"),
        ("__import__('os').getcwd()", 0, "Unknown function"),
        ("x.real", 1, "Unexpected '.'"),
        ("  ", 0, "empty"),
    ],
)
def test_a_mistake_is_located_and_explained(text, position, advice):
    with pytest.raises(FormulaError) as caught:
        parse_formula(text, ["x", "pressure", "T (°C)", "yield_%"])

    assert caught.value.position == position
    assert advice in str(caught.value)


def test_columns_win_over_constants_and_functions():
    tree = parse_formula("log(log) + pi", ["log", "pi"])

    assert tree == ["add", ["log", {"log": 1.0}], {"pi": 1.0}]


@pytest.mark.parametrize(
    "text",
    [
        "x" + " " * MAX_LENGTH,
        "(" * 9000,
        "-" * 9000 + "x",
        "x^" * 9000 + "x",
        "exp(" * 9000,
        "x+" * 9000 + "x",
    ],
    ids=["length", "brackets", "signs", "powers", "calls", "terms"],
)
def test_limits_are_refusals_and_never_recursion_errors(text):
    with pytest.raises(FormulaError, match=r"limit|too deeply"):
        parse_formula(text, ["x"])


@pytest.mark.parametrize("function", ["sub", "div", "pow"])
def test_the_deepest_tree_reads_back(function):
    tree = {"x": -2.0}
    for _ in range(MAX_DEPTH - 1):
        tree = [function, 3.0, tree]

    again = parse_formula(formula_text(tree), ["x"])

    np.testing.assert_array_equal(evaluate_tree(again, {"x": [0.5]}), evaluate_tree(tree, {"x": [0.5]}))


@quick
@given(trees(NAMES))
def test_text_reads_back_to_the_same_values(tree):
    again = parse_formula(formula_text(tree), NAMES)

    np.testing.assert_array_equal(evaluate_tree(again, COLUMNS), evaluate_tree(tree, COLUMNS))


@quick
@given(st.lists(st.integers(0, 0x3FF).map(chr) | st.sampled_from("\"'`"), min_size=1).map("".join))
def test_any_name_can_be_written(name):
    assert parse_formula(name_text(name), [name]) == {name: 1.0}


def test_fuzzed_text_gives_a_valid_tree_or_a_located_error():
    generator = random.Random(1)
    words = [*"xx1290.e++--*/^(()), \"'`=%\\\0é²٣", "**", "sin(", "pow(", "pi", "1e", "x+", "x*", "c1"]
    accepted = 0
    for _ in range(10_000):
        text = "".join(generator.choices(words, k=generator.randint(1, 8)))
        try:
            check_tree(parse_formula(text, ["x"]), ["x"])
            accepted += 1
        except FormulaError as error:
            assert 0 <= error.position <= len(text)

    assert accepted > 200


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("2*T (°C) + yield_%", '2*"T (°C)" + "yield_%"'),
        ("T(°C)/flow  rate²", '"T (°C)"/"flow rate"^2'),
        ("2·“T (°C)” − x₁", '2*"T (°C)" - x1'),
        ("x² + x2 + (x + 1)⁻¹ + m²", 'x^2 + x2 + (x + 1)^-1 + "m²"'),
        ("x-x1 + T (°C)", 'x - x1 + "T (°C)"'),
        ("√x*√(x + 1)", "sqrt(x)*sqrt(x + 1)"),
        ("plog(x) + pdiv(x, 2) + arctan(x)", "protected_log(x) + protected_div(x, 2) + atan(x)"),
        ("k (1/s) = 2*x", "2*x"),
    ],
)
def test_a_formula_can_be_typed_as_pages_show_it(typed, meant):
    names = ["x", "x1", "x2", "x-x1", "m²", "T (°C)", "flow rate", "yield_%"]

    assert parse_formula(typed, names, target="k (1/s)") == parse_formula(meant, names)


def test_pi_is_written_by_name_unless_a_column_has_that_name():
    assert formula_text(["div", {"x": np.pi}, -np.pi]) == "pi*x/(-pi)"
    assert formula_text({"pi": np.pi}) == '3.141592653589793*"pi"'


def test_a_free_constant_can_have_its_subscript():
    assert parse_formula("c₁ + c²", ["c"], free_constants=True) == [
        "add",
        {"c1": 1.0},
        ["square", {"c": 1.0}],
    ]
