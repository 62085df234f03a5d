import numpy as np
import pytest
from hypothesis import given

from evoscope_engine.errors import InputError
from evoscope_engine.formulas.bounds import tree_bounds
from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.intervals import find_hazards
from evoscope_engine.formulas.parser import parse_formula
from evoscope_engine.formulas.tree import subtrees
from tests.engine.formulas.examples import quick, random_tree, trees

RANGES = {"a": (-1, 2), "b": (1, 3), "t": (1.7e9, 1.7e9 + 1000), "k": (5, 5)}


def hazards(text):
    return find_hazards(parse_formula(text, RANGES), RANGES)


@pytest.mark.parametrize(
    "text",
    [
        "a/b + log(b)",
        "sqrt(b - 1) + sqrt(log(b))",
        "1/(a*a + 1e-6)",
        "1/(a^2 - 2*a + 1.001)",
        "exp(1/(a^2 - 2*a + 1.1))",
        "log(a*b - a + 2.1)",
        "1/(1.01 + sin(a*t))",
        "a^3 + b^a + b^-2 + (b - 1)^0.5",
        "protected_log(a) + protected_div(a, 0)",
        "1/k",
        "3",
    ],
)
def test_safe_formulas_are_proven_safe(text):
    assert hazards(text) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("b + 1/(a - 0.3)", "1/(a - 0.3) has a pole where a is near 0.3."),
        ("1/a^2", "1/a^2 has a pole where a is near 0."),
        ("b/(a*a - 0.25)", "b/(a*a - 0.25) has a pole where a is near -0.5 or near 0.5."),
        ("tanh(1/a)", "1/a has a pole where a is near 0."),
        ("exp(log(a))", "log(a) is undefined where a is between -1 and 0."),
        ("log(b - 1)", "log(b - 1) has a pole where b is near 1."),
        ("a^0.5", "a^0.5 is undefined where a is between -1 and 0."),
        ("a^-2", "a^(-2) has a pole where a is near 0."),
        ("exp(355*b)", "exp(355*b) overflows where b is between 2 and 3."),
        ("1/(t - 1700000500)", "1/(t - 1700000500) has a pole where t is near 1700000500."),
        ("protected_div(1, a)", "protected_div(1, a) has a pole where a is near 0."),
        ("1/(k - 5)", "1/(k - 5) has a pole across the range of k."),
        ("a + log(-1)", "log(-1) is undefined for all inputs."),
        ("sqrt(a - a)", "sqrt(a - a) may be undefined across the range of a."),
    ],
)
def test_a_hazard_says_what_and_where(text, message):
    assert [hazard.message for hazard in hazards(text)] == [message]


def test_separate_hazards_are_each_reported_once():
    assert [hazard.kind for hazard in hazards("(1/a + 1/a + sqrt(a))/(b - 2)")] == [
        "pole",
        "undefined",
        "pole",
    ]


def test_a_missing_range_is_named():
    with pytest.raises(InputError, match="'z'"):
        find_hazards({"z": 1.0}, RANGES)


@np.errstate(all="ignore")
def test_bounds_enclose_every_value():
    random = np.random.default_rng(0)
    enclosed = 0
    for _ in range(600):
        tree = random_tree(random, 4)
        low, high = np.sort(random.normal(0, 2, (2, 2, 30)).round(1), axis=0)
        inside = np.clip(low + (high - low) * random.uniform(-0.2, 1.2, (20, 2, 30)), low, high)
        values = np.array([evaluate_tree(tree, {"a": a, "b": b}, portable=True) for a, b in inside[:5]])
        least, most = tree_bounds(tree, {"a": (low[0], high[0]), "b": (low[1], high[1])})
        slack = 1e-14 * np.abs(values)

        assert np.all(np.isnan(least) | ((least - slack <= values) & (values <= most + slack))), tree
        enclosed += np.isfinite(least).mean()

    assert enclosed > 300


def test_no_failure_on_a_dense_grid_is_missed():
    random = np.random.default_rng(1)
    a, b = (axis.ravel() for axis in np.meshgrid(np.linspace(-1, 2, 49), np.linspace(1, 3, 33)))
    failing = 0
    for _ in range(200):
        tree = random_tree(random, 4)
        if not all(np.isfinite(evaluate_tree(node, {"a": a, "b": b})).all() for node in subtrees(tree)):
            failing += 1
            assert find_hazards(tree, RANGES), tree

    assert 30 < failing < 170


@quick
@given(trees(["a", "t"]))
def test_extreme_numbers_are_handled(tree):
    ranges = {"a": (-1e300, 1e300), "t": (0, 1e-300)}
    corners = {"a": [-1e300, 0, 1e300], "t": [0, 1e-300, 1e-300]}

    assert find_hazards(tree, ranges) or np.isfinite(evaluate_tree(tree, corners)).all()


@pytest.mark.parametrize(
    "span", [(-1.797e308, 1.7976931348623157e308), (1e308, 1.797e308), (-1e-160, 3e-160), (0.0, 5e-324)]
)
def test_extreme_ranges_are_described(span):
    random = np.random.default_rng(0)
    ranges = {"a": span, "b": (0.0, span[1])}
    messages = [hazard.message for _ in range(25) for hazard in find_hazards(random_tree(random, 3), ranges)]

    assert messages and not any("inf" in message or "nan" in message for message in messages)
