"""What it costs to state a form, in nats: the less likely a person is to write something, the dearer it is.

A number that is in these tables is *simple*, and stays as it is when a form is fitted. Any other is *free*.
"""

import math
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from evoscope_engine.algorithms.fit.laws.forms import BRACKET, PERIODIC, Form, Table, Term
from evoscope_engine.primitives import portable

TERM, BRACKETS, FUNCTION, WAVE, VARIABLE = 1.0, 1.0, 2.5, 3.0, 0.5
LINEAR_INPUT = 0.8
# A wave whose length is fitted has many ways to match noise, as has any number inside a function.
FREE_WAVE, INNER_NUMBER = 3.0, 0.5
# An angle is mostly an input itself, or a multiple or difference of inputs.
COMPOSITE_ANGLE = 3.0
# A fraction within a denominator costs this much more.
NESTED_FRACTION = 1.8
# A free exponent costs this much more than a free scale.
FREE_EXPONENT = 3.0
# And a nat more for each unit by which it exceeds this.
LARGE_EXPONENT = 5.0
# A simple scale is charged this share of its price, which is the odds against finding it by chance.
SIMPLE_SCALE_SHARE = 0.6
LEAST_NUMBER_PRICE = 1.25
# The share of a shape's price that is charged, by the share of the variance that it leaves unexplained.
SHAPE_SHARES = {0.01: 1.0, 0.08: 0.4, 0.7: 0.4, 0.9: 1.0}
ENOUGH_ROWS = 300


@cache
def _log(count: int) -> float:
    return float(portable.log(float(count)))


class Fraction(NamedTuple):
    """above / below · π^pis"""

    price: float
    above: int
    below: int
    pis: int


@cache
def simple_scales() -> dict[float, Fraction]:
    small = [*range(1, 13), 15, 16, 20, 24, 32]
    ratios = [(above, below, pis) for above in small for below in small for pis in range(-2, 3)]
    ratios += [ratio for whole in range(13, 101) for ratio in ((whole, 1, 0), (1, whole, 0))]
    table = {}
    for above, below, pis in ratios:
        price = 1.5 * _log(above * below) + 2.0 * abs(pis) + (above * below > 1 or pis != 0)
        if math.gcd(above, below) == 1 and (price < 10.5 or above * below in (above, below)):
            top, bottom = above * math.prod([math.pi] * pis), below * math.prod([math.pi] * -pis)
            table[top / bottom] = table[-top / bottom] = Fraction(price, above, below, pis)
    return table


_EXPONENTS = {
    **{whole / 1: 2.0 + whole / 3 for whole in range(4, 13)},
    **dict.fromkeys((0.1, 0.3, 0.7, 0.9), 6.0),
    **dict.fromkeys((0.2, 0.4, 0.6, 0.8, 1.25, 1.75, 4 / 3, 5 / 3), 5.2),
    **dict.fromkeys((0.25, 0.75, 1 / 3, 2 / 3, 2.5, 3.5), 4.5),
    1.0: 0.0,
    2.0: 1.2,
    0.5: 1.6,
    3.0: 2.3,
    1.5: 3.2,
}
SIMPLE_EXPONENTS = {0.0: 0.0} | _EXPONENTS | {-value: price + 0.3 for value, price in _EXPONENTS.items()}


class Price(NamedTuple):
    nats: float  # for all but the free numbers
    numbers: int


def price(form: Form, variables: int) -> Price:
    """`variables` is how many there are to choose from."""
    if chosen := _linear_inputs(form):
        # The linear model is no find among thousands of shapes: only its inputs have to be named.
        ways = sum(_log(variables - taken) - _log(taken + 1) for taken in range(chosen))
        nats, numbers = zip(*(_scale_price(term.scale) for term in form), strict=True)
        return Price(TERM + ways + LINEAR_INPUT * chosen + sum(nats), sum(numbers))
    return _sum_price(form, variables)


def term_price(term: Term, variables: int) -> Price:
    nats, numbers = _scale_price(term.scale)
    named = 0
    for base, exponent in term.factors:
        nats += SIMPLE_EXPONENTS.get(exponent, FREE_EXPONENT + max(abs(exponent) - LARGE_EXPONENT, 0.0))
        numbers += exponent not in SIMPLE_EXPONENTS
        if isinstance(base, int):
            named += 1
            nats += naming_price(variables, named)
        elif isinstance(base, Table):
            nats += FUNCTION + sum(_scale_price(value)[0] for value in base.values)
            numbers += sum(_scale_price(value)[1] for value in base.values)
        else:
            nats += BRACKETS if base.name == BRACKET else WAVE if base.name in PERIODIC else FUNCTION
            if base.name == BRACKET and exponent < 0 and exponent.is_integer():
                nats += NESTED_FRACTION * sum(
                    each < 0 for own in base.arguments[0] for _, each in own.factors
                )
            for argument in base.arguments:
                inner = _sum_price(argument, variables)
                nats += inner.nats + INNER_NUMBER * inner.numbers
                if base.name in PERIODIC:
                    composite = any(len(own.factors) > 1 for own in argument)
                    nats += FREE_WAVE * (inner.numbers > 0) + COMPOSITE_ANGLE * composite
                numbers += inner.numbers
    return Price(TERM + nats, numbers)


def naming_price(variables: int, place: int = 1) -> float:
    """The order of a product's variables says nothing, so later ones cost less."""
    return VARIABLE + max(_log(variables) - _log(place), 0.0)


def number_price(error: float, rows: int, numbers: int) -> float:
    """A free number costs the more, the more precisely the data fix it (Hansen and Yu's gMDL, 2001)."""
    evidence = max(1 - error, 1e-9) / error * max(rows - numbers, 1) / max(numbers, 1)
    return max(float(portable.log(evidence)) / 2, LEAST_NUMBER_PRICE)


def shape_share(error: float, rows: int) -> float:
    """The full price picks the true law, and keeps noise from passing for one.

    A table with a clear pattern and much scatter has no law to pick, and a fuller formula predicts it better,
    if there are enough rows to test it on.
    """
    for (low, first), (high, last) in pairwise(SHAPE_SHARES.items()):
        if low <= error < high:
            share = first + (last - first) * (error - low) / (high - low)
            return 1 - (1 - share) * min(rows / ENOUGH_ROWS, 1.0)
    return 1.0


def description_length(error: float, rows: int, cost: Price) -> float:
    """Return the nats for a form and for its errors. `error` is a positive share of the best constant's."""
    if cost.numbers >= rows or not error < math.inf:
        return math.inf
    misfit = rows / 2 * float(portable.log(error * rows / (rows - cost.numbers)))
    return misfit + cost.nats + cost.numbers * (number_price(error, rows, cost.numbers) - 0.5)


def _sum_price(form: Form, variables: int) -> Price:
    nats, numbers = 0.0, 0
    for place, term in enumerate(form, 1):
        own = term_price(term, variables)
        nats, numbers = nats + own.nats - min(_log(place), TERM / 2), numbers + own.numbers
    return Price(nats, numbers)


def _scale_price(scale: float) -> tuple[float, int]:
    simple = simple_scales().get(scale)
    return (SIMPLE_SCALE_SHARE * simple.price, 0) if simple else (0.0, int(scale != 0))


def _linear_inputs(form: Form) -> int:
    """Count the inputs of a linear model; any other form has none."""
    factors = [term.factors for term in form if term.factors]
    linear = all(len(each) == 1 and isinstance(each[0][0], int) and each[0][1] == 1 for each in factors)
    return len(factors) * linear
