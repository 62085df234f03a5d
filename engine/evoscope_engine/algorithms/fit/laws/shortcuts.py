"""Simpler forms with nearly the same values, which no snapping of a number would reach."""

import math
from collections.abc import Iterator

from evoscope_engine.algorithms.fit.laws.algebra import power
from evoscope_engine.algorithms.fit.laws.fitting import LOOSE
from evoscope_engine.algorithms.fit.laws.forms import Call, Form, Table, Term, bracket, call, replaced, sums
from evoscope_engine.algorithms.fit.laws.variables import Variables

# Of an argument this small, a function may be no more than the start of its series.
SLIGHT = 0.1


def shortcuts(form: Form, variables: Variables) -> Iterator[Form]:
    """Yield the form with a table as one number, or a function or power as the start of its series.

    So 6780000·cos(0.0003·x) - 6780000 becomes the parabola that it stands for.
    """
    for terms, put in sums(form):
        for place, term in enumerate(terms):
            for position, (base, exponent) in enumerate(term.factors):
                if base in variables.positive and abs(exponent) < SLIGHT / 4 and "log" in variables.functions:
                    rest, logarithm = term.without(position), call("log", Term(1.0, ((base, 1.0),)))
                    yield put(replaced(terms, place, rest, rest.times((logarithm, 1.0), scale=exponent)))
                if isinstance(base, Table):
                    simpler: Form = (Term(LOOSE * sum(base.values) / len(base.values)),)
                elif isinstance(base, Call) and _is_slight(base.arguments[0], variables):
                    simpler = _series(base.name, base.arguments[0])
                else:
                    continue
                if simpler:
                    yield put(
                        replaced(terms, place, term.without(position).times((bracket(*simpler), exponent)))
                    )


def _series(name: str, argument: Form) -> Form:
    if name == "exp":
        return (Term(1.0), *argument)
    if name == "cos":
        return Term(1.0), Term(-0.5, ((bracket(*argument), 2.0),))
    return argument if name in ("sin", "tan", "tanh", "asin", "atan") else ()


def _is_slight(form: Form, variables: Variables) -> bool:
    """Judge a sum of products of powers by its variables' typical magnitudes."""
    total = 0.0
    for scale, factors in form:
        sizes = [
            power(variables.sizes[base], own) if isinstance(base, int) else math.inf for base, own in factors
        ]
        total += abs(scale) * math.prod(sizes)
    return total < SLIGHT
