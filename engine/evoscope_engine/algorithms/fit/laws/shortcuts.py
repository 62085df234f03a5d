"""Simpler forms with nearly the same values, which no snapping of a number would reach."""

import math
from collections.abc import Iterator
from itertools import permutations

from evoscope_engine.algorithms.fit.laws.algebra import power
from evoscope_engine.algorithms.fit.laws.fitting import LOOSE
from evoscope_engine.algorithms.fit.laws.forms import (
    BRACKET,
    Base,
    Call,
    Factor,
    Form,
    Table,
    Term,
    bracket,
    call,
    replaced,
    sums,
)
from evoscope_engine.algorithms.fit.laws.variables import Variables

# A function's argument, or a term's share of its sum, is slight below this.
SLIGHT = 0.1


def shortcuts(form: Form, variables: Variables) -> Iterator[Form]:
    """Yield the form with logarithms joined, without a slight term, with a table as one number, or a series.

    So 6780000·cos(0.0003·x) - 6780000 becomes the parabola that it stands for.
    """
    for terms, put in sums(form):
        yield from map(put, _logarithms_joined(terms, variables))
        for place, term in enumerate(terms):
            # The other scales of a bracket are measured against this one, so it cannot be snapped to zero.
            if abs(term.scale) == 1 and _size((term,), variables) < SLIGHT * _size(terms, variables):
                yield put(replaced(terms, place))
            for position, factor in enumerate(term.factors):
                if simpler := _simpler(factor, variables):
                    rest = term.without(position)
                    yield put(
                        replaced(terms, place, *(rest.times(*own, scale=scale) for scale, own in simpler))
                    )


def _logarithms_joined(terms: Form, variables: Variables) -> Iterator[Form]:
    """Where two terms differ in little but a logarithm: a·log(x) - a·log(y) becomes a·log(x/y)."""
    logarithms = [
        (place, term.without(position), bracket(*base.arguments[0]))
        for place, term in enumerate(terms)
        for position, (base, exponent) in enumerate(term.factors)
        if isinstance(base, Call) and base.name == "log" and exponent == 1
    ]
    for (place, rest, above), (other, others_rest, below) in permutations(logarithms, 2):
        ratio = others_rest.scale / rest.scale
        sign = math.copysign(1.0, ratio)
        alike = rest.factors == others_rest.factors and abs(ratio - sign) < SLIGHT
        if alike and rest.scale >= others_rest.scale and variables.allows(sign):
            joined = rest.times((call("log", Term(1.0, ((above, 1.0), (below, sign)))), 1.0))
            yield replaced(replaced(terms, place, joined), other)


def _simpler(factor: Factor, variables: Variables) -> Form:
    base, exponent = factor
    if isinstance(base, Table):
        return (Term(LOOSE * sum(base.values) / len(base.values)),)
    if isinstance(base, int):
        if abs(exponent) > SLIGHT / 4 or base not in variables.positive or "log" not in variables.functions:
            return ()
        return Term(1.0), Term(exponent, ((call("log", Term(1.0, ((base, 1.0),))), 1.0),))
    argument = base.arguments[0]
    series = {
        "exp": (Term(1.0), *argument),
        "cos": (Term(1.0), Term(-0.5, ((bracket(*argument), 2.0),))),
        **dict.fromkeys(("sin", "tan", "tanh", "asin", "atan"), argument),
    }.get(base.name)
    slight = series and _size(argument, variables) < SLIGHT
    return (Term(1.0, ((bracket(*series), exponent),)),) if series and slight else ()


def _size(form: Form, variables: Variables) -> float:
    """Guess a form's magnitude from those of its variables."""

    def size(base: Base) -> float:
        if isinstance(base, Call):
            return _size(base.arguments[0], variables) if base.name == BRACKET else 1.0
        return max(map(abs, base.values)) if isinstance(base, Table) else variables.sizes[base]

    return sum(
        abs(scale) * math.prod(power(size(base), own) for base, own in factors) for scale, factors in form
    )
