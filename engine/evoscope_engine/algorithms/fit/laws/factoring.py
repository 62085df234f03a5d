"""Where a form's powers and scales stand: inside its brackets or before them, whichever reads more simply.

So m·x·√(1 + y²/x²) becomes m·√(x² + y²), and a·b + a·c becomes a·(b + c).
"""

from evoscope_engine.algorithms.fit.laws.algebra import plain, power, table_of
from evoscope_engine.algorithms.fit.laws.forms import BRACKET, Base, Call, Factor, Form, Table, Term, bracket
from evoscope_engine.algorithms.fit.laws.prices import NESTED_FRACTION, SIMPLE_EXPONENTS, simple_scales
from evoscope_engine.algorithms.fit.laws.variables import Variables
from evoscope_engine.primitives import portable

# An exponent this near to a simple one is likely to be snapped to it.
NEAR = 0.06
FACTOR_PRICE, FREE_PRICE = 2.0, 7.0
# People like √(1 - v²/c²) better than √(c² - v²)/c.
RATIO_UNDER_ROOT = -1.0
# Taking factors out of a sum must save this much.
WORTH_BRACKETS = 1.0


def factored(form: Form, variables: Variables) -> Form:
    """Return the plain form, with the same values."""
    return plain(_sum(plain(form, variables.unsigned), variables, collect=True), variables.unsigned)


def _sum(form: Form, variables: Variables, collect: bool) -> Form:
    form = tuple(_term(term, variables) for term in form)
    if collect and len(form) > 1:
        outside: dict[Base, float] = {}
        inside, saved = _powers_moved(form, 1.0, outside, variables)
        if saved > WORTH_BRACKETS:
            inside, scale = _scale_moved(inside, 1.0)
            return (Term(scale, (*outside.items(), (bracket(*inside), 1.0))),)
    return form


def _term(term: Term, variables: Variables) -> Term:
    if all(isinstance(base, int) for base, _ in term.factors):
        return term
    scale = term.scale
    outside: dict[Base, float] = {
        base: exponent for base, exponent in term.factors if not isinstance(base, Call)
    }
    calls: list[Factor] = []
    for base, exponent in term.factors:
        if not isinstance(base, Call):
            continue
        inside, *rest = (_sum(each, variables, base.name != BRACKET) for each in base.arguments)
        if base.name == BRACKET and len(inside) > 1:
            inside, moved = _scale_moved(_powers_moved(inside, exponent, outside, variables)[0], exponent)
            scale *= moved
        elif base.name == "log" and len(inside) == 1 and exponent.is_integer():
            inside, moved = _root_taken(inside[0], variables)
            scale *= power(moved, exponent)
        calls.append((Call(base.name, (inside, *rest)), exponent))
    return Term(scale, (*outside.items(), *calls))


def _powers_moved(
    form: Form, exponent: float, outside: dict[Base, float], variables: Variables
) -> tuple[Form, float]:
    """Move powers between the terms of form^exponent and `outside`. Return the terms and the price saved."""
    tables = [dict(term.factors) for term in form]
    saved = 0.0
    for base in dict.fromkeys(base for table in tables for base in table if not isinstance(base, Table)):
        inner, outer = [table.get(base, 0.0) for table in tables], outside.get(base, 0.0)
        if base in variables.positive:
            shifts = [*inner, -outer / exponent]
        elif exponent.is_integer() and (min(inner) > 0 or max(inner) < 0):
            shifts = [min(inner, key=abs)]
        else:
            continue
        dividing = [_dividing_price(table, base, exponent) for table in tables]
        prices = {}
        for shift in dict.fromkeys((0.0, *shifts)):
            extras = [extra for each, extra in zip(inner, dividing, strict=True) if each - shift < -NEAR]
            prices[shift] = _price(outer + shift * exponent) + sum(_price(each - shift) for each in inner)
            # What divides every term is no ratio.
            prices[shift] += sum(extras if len(extras) < len(inner) else map(abs, extras))
        best = min(prices, key=prices.__getitem__)
        if best:
            saved += prices[0.0] - prices[best]
            outside[base] = 0.0 if best == -outer / exponent else _tidy(outer + best * exponent)
            for table, each in zip(tables, inner, strict=True):
                table[base] = _tidy(each - best)
    return tuple(
        Term(term.scale, tuple(table.items())) for term, table in zip(form, tables, strict=True)
    ), saved


def _dividing_price(term: dict[Base, float], base: Base, exponent: float) -> float:
    """Return what it costs besides for a base to divide a term of a bracket that has this exponent."""
    if exponent.is_integer():
        return NESTED_FRACTION * (exponent < 0)
    is_ratio = any(own > NEAR for other, own in term.items() if other != base)
    return RATIO_UNDER_ROOT if is_ratio else NESTED_FRACTION


def _price(exponent: float) -> float:
    if not exponent:
        return 0.0
    if exponent in SIMPLE_EXPONENTS:
        return FACTOR_PRICE + SIMPLE_EXPONENTS[exponent]
    half = round(2 * exponent) / 2
    near = abs(exponent - half) < NEAR and half in SIMPLE_EXPONENTS
    return _price(half) + 0.1 + abs(exponent - half) if near else FACTOR_PRICE + FREE_PRICE


def _tidy(exponent: float) -> float:
    """Keep a sum of simple exponents simple, although fifths and thirds round."""
    nearest = round(exponent * 60) / 60
    return nearest if abs(nearest - exponent) < 1e-15 else exponent


def _scale_moved(form: Form, exponent: float) -> tuple[Form, float]:
    """Give one term of form^exponent the scale ±1, and return the factor that makes up for it."""
    simple = simple_scales()

    def price(pivot: Term) -> float:
        ratios = (simple.get(term.scale / pivot.scale) for term in form)
        # People write x + 0.4, but 1 + 0.4·x², and begin with a positive term.
        lone = [exponent for _, exponent in pivot.factors if exponent] == [1.0]
        habit = 0.0 if lone else 0.2 if any(exponent for _, exponent in pivot.factors) else 0.1
        habit += 0.01 * (pivot.scale < 0) - 0.3 * (abs(pivot.scale) == 1)
        return habit + sum(ratio.price if ratio else 2 * FREE_PRICE for ratio in ratios)

    pivot = min((term for term in form if not table_of(term)), key=price, default=Term(1.0))
    divisor = abs(pivot.scale)
    if exponent.is_integer() and all(term.scale < 0 for term in form):
        divisor = -divisor
    return tuple(Term(term.scale / divisor, term.factors) for term in form), power(divisor, exponent)


def _root_taken(term: Term, variables: Variables) -> tuple[Form, float]:
    """Write log(term) as a multiple of the logarithm of a term whose largest exponent is 1."""
    if term.scale <= 0 or not all(base in variables.unsigned for base, _ in term.factors):
        return (term,), 1.0
    exponents = [exponent for _, exponent in term.factors]
    if 1.0 in exponents:
        return (term,), 1.0
    largest = max(exponents, key=abs)
    factors = tuple((base, exponent / largest) for base, exponent in term.factors)
    return (Term(float(portable.power(term.scale, 1 / largest)), factors),), largest
