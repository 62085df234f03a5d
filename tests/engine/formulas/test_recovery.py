import pytest

from evoscope_engine.assessment.recovery import has_right_form
from evoscope_engine.formulas.parser import parse_formula

RANGES = {"a": (1.0, 5.0), "b": (1.0, 2.0), "c": (3.0, 10.0)}


@pytest.mark.parametrize(
    ("found", "truth", "right"),
    [
        ("a*b", "a*b", True),
        ("0.998*a*b^1.99", "a*b^2", True),
        ("1.01*a*exp(-0.97*b/c)", "a*exp(-b/c)", True),
        ("0.99*a*c/sqrt(c^2 - 1.02*b^2)", "a/sqrt(1 - b^2/c^2)", True),
        ("0.5001 - 0.499*cos(2*a)", "sin(a)^2", True),
        ("1.0000000000000002*a*b + 1e-17", "a*b", True),
        ("1.01*a*exp(-0.97*b/c) - 0.000138", "a*exp(-b/c)", False),
        ("0.99*a*b*c^0.002", "a*b", False),
        ("2*a*b", "2.01*a*b", False),
        ("0.99*a + 0.51*a*b^2/c^2", "a/sqrt(1 - b^2/c^2)", False),
        ("1.5", "a", False),
        ("log(a - 0.9) + 0.1", "log(a)", False),
    ],
)
def test_noise_in_a_constant_is_forgiven_but_not_a_needless_or_missing_part(found, truth, right):
    assert has_right_form(parse_formula(found, RANGES), parse_formula(truth, RANGES), RANGES) is right
