from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given

from evoscope_engine.formulas import layout
from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.numbers import rounded
from evoscope_engine.formulas.parser import parse_formula
from evoscope_engine.formulas.text import formula_text
from evoscope_engine.formulas.tree import tree_numbers
from evoscope_engine.formulas.typeset import formula_mathml
from evoscope_engine.primitives.functions import FUNCTIONS
from tests.engine.formulas.examples import (
    AWKWARD_NAMES,
    HOSTILE_NAMES,
    quick,
    random_tree,
    trees,
    weighted_sum,
)

TAGS = {"span", "wbr", "math", "mi", "mn", "mo", "mrow", "mfrac", "msub", "msup", "msqrt"}


def element(tree, ranges=None):
    return ElementTree.fromstring(formula_mathml(tree, ranges).replace("<wbr>", "<wbr/>"))


def shown(text):
    return "".join(element(parse_formula(text, "abt")).itertext())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.23456789*a + -2*b", "1.235·a−2·b"),
        ("1.23456e-6*a*b + 1e-30", "1.235×10−6·a·b+1×10−30"),
        ("1e25*a", "1×1025·a"),
        ("a - (b - 1)", "a−(b−1)"),
        ("-log(a)", "−ln(a)"),
        ("0.123456*(t - 1700000123.5)", "0.1235·(t−1700000123.5)"),
        ("t - 1.7e9", "t−1.7×109"),
    ],
)
def test_what_is_shown(text, expected):
    assert shown(text) == expected


@pytest.mark.parametrize("width", [layout.UNBROKEN_WIDTH, 6])
def test_the_layout_says_what_the_tree_does(width, monkeypatch):
    monkeypatch.setattr(layout, "UNBROKEN_WIDTH", width)
    readable = layout.Notation(
        name=str,
        subscript="{}{}",
        number="{}",
        function=str,
        fraction="(({})/({}))",
        power="{}^({})",
        root="sqrt({})",
        bars="abs({})",
        tall_brackets="({})",
        signs={sign: sign for sign in "+-×·/,()π"} | {"negative": "-"},
    )
    random = np.random.default_rng(0)
    columns = dict(zip("ab", random.uniform(-2, 2, (2, 10)), strict=True))
    for _ in range(300):
        tree = random_tree(random, 4, [name for name in FUNCTIONS if "protected" not in name])
        expected = evaluate_tree(tree, columns)
        actual = evaluate_tree(parse_formula("".join(layout.lay_out(tree, readable)), "ab"), columns)
        tame = ~(np.abs(expected) > 1e9)

        np.testing.assert_allclose(actual[tame], expected[tame], rtol=1e-7, atol=1e-7, err_msg=str(tree))


@quick
@given(trees(AWKWARD_NAMES + HOSTILE_NAMES[1:-2]))
def test_markup_is_well_formed_and_no_number_is_rounded_to_zero(tree):
    ranges = dict.fromkeys(AWKWARD_NAMES, (-1.0, 1.0))

    assert {node.tag for node in element(tree, ranges).iter()} <= TAGS
    assert [n == 0 for n in tree_numbers(rounded(tree, 4, ranges))] == [n == 0 for n in tree_numbers(tree)]


def test_names_are_shown_distinctly_and_as_text():
    names = [*AWKWARD_NAMES, *HOSTILE_NAMES, "a  b"]
    inner = {formula_mathml({name: 1.0}).split("<math", 1)[1] for name in names}

    assert len(inner) == len(names)
    assert not any("<img" in markup or "\u202e" in markup for markup in inner)


@pytest.mark.parametrize(
    "text",
    ["0.00123456789*t - 2098765.1", "1.23456789e-6*t^2 - 4197.5312*t + 3.5679e12", "sin(0.0123456789*t)"],
)
def test_rounding_keeps_a_formula_of_timestamps_true(text):
    tree, ranges = parse_formula(text, "t"), {"t": (1.7e9, 1.7e9 + 1000)}
    columns = {"t": np.linspace(*ranges["t"], 100)}
    exact = evaluate_tree(tree, columns)

    displayed = evaluate_tree(parse_formula(formula_text(tree, 4, ranges), "t"), columns)

    assert np.abs(displayed - exact).max() < 0.01 * np.ptp(exact)


def test_only_the_numbers_that_need_more_digits_get_them():
    tree = parse_formula("0.123456789*(t - 1700000123.456) + 9.87654321*a", "at")

    text = formula_text(tree, 4, {"t": (1.7e9, 1.7e9 + 1000), "a": (0, 1)})

    assert text == "0.1235*(t - 1700000120) + 9.877*a"


def test_a_long_sum_can_break_even_inside_brackets_and_divisions():
    total = weighted_sum([f"input{number}" for number in range(40)] + ["a very long name " * 5])

    runs = element(["add", ["mul", 0.5, ["div", total, ["exp", total]]], 1.0]).findall("math")

    assert max(len("".join(run.itertext())) for run in runs) <= layout.UNBROKEN_WIDTH + 1
