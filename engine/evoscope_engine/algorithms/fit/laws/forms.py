"""A *form* is a formula as a sum of terms, each a number times powers of variables, brackets and functions.

Written so, a formula has few spellings, and each of its numbers has a plain role: a scale or an exponent.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

BRACKET = "()"
PERIODIC = ("sin", "cos")


class Call(NamedTuple):
    """A function of forms, or with the name BRACKET a form itself."""

    name: str
    arguments: tuple["Form", ...]


class Table(NamedTuple):
    """A number for each level of a category."""

    variable: int
    values: tuple[float, ...]


# A plain integer is a variable's number.
Base: TypeAlias = int | Call | Table
Factor: TypeAlias = tuple[Base, float]


class Term(NamedTuple):
    scale: float
    factors: tuple[Factor, ...] = ()

    def times(self, *factors: Factor, scale: float = 1.0) -> "Term":
        return Term(self.scale * scale, self.factors + factors)

    def without(self, place: int) -> "Term":
        return Term(self.scale, self.factors[:place] + self.factors[place + 1 :])


Form: TypeAlias = tuple[Term, ...]
# Given a replacement for one of a form's sums, it returns the whole form.
Putter: TypeAlias = Callable[[Form], Form]


def call(name: str, *terms: Term) -> Call:
    return Call(name, (terms,))


def bracket(*terms: Term) -> Call:
    return Call(BRACKET, (terms,))


def scaled(form: Form, scale: float) -> Form:
    return form if scale == 1 else tuple(Term(term.scale * scale, term.factors) for term in form)


def replaced(items: tuple[Any, ...], place: int, *new: Any) -> tuple[Any, ...]:
    return items[:place] + new + items[place + 1 :]


def all_terms(form: Form) -> Iterator[Term]:
    for term in form:
        yield term
        for base, _ in term.factors:
            if isinstance(base, Call):
                for argument in base.arguments:
                    yield from all_terms(argument)


def variables_of(form: Form) -> set[int]:
    bases = (base for term in all_terms(form) for base, _ in term.factors if not isinstance(base, Call))
    return {base.variable if isinstance(base, Table) else base for base in bases}


def with_numbers(form: Form, scale: Callable[[float], float], exponent: Callable[[float], float]) -> Form:
    """Pass each scale and each exponent through a function."""

    def changed(base: Base) -> Base:
        if isinstance(base, Call):
            return Call(base.name, tuple(with_numbers(each, scale, exponent) for each in base.arguments))
        return Table(base.variable, tuple(map(scale, base.values))) if isinstance(base, Table) else base

    return tuple(
        Term(scale(term.scale), tuple((changed(base), exponent(power)) for base, power in term.factors))
        for term in form
    )


def sums(form: Form, put: Putter = lambda whole: whole) -> Iterator[tuple[Form, Putter]]:
    """Yield the form itself and each sum inside it."""
    yield form, put
    for place, term in enumerate(form):
        for position, (base, _) in enumerate(term.factors):
            for index, argument in enumerate(base.arguments if isinstance(base, Call) else ()):
                yield from sums(argument, _putter(form, put, place, position, index))


def _putter(form: Form, put: Putter, place: int, position: int, index: int) -> Putter:
    def inside(argument: Form) -> Form:
        scale, factors = form[place]
        base, exponent = factors[position]
        assert isinstance(base, Call)
        changed = Call(base.name, replaced(base.arguments, index, argument))
        return put(replaced(form, place, Term(scale, replaced(factors, position, (changed, exponent)))))

    return inside


def is_pair(base: Base) -> bool:
    """Say whether this is the plain sum or difference of two variables."""
    if not isinstance(base, Call) or base.name != BRACKET or len(base.arguments[0]) != 2:
        return False
    return all(
        abs(scale) == 1 and len(factors) == 1 and factors[0][1] == 1 and isinstance(factors[0][0], int)
        for scale, factors in base.arguments[0]
    )


def parts(form: Form) -> int:
    """Count terms, functions and tables. A product of powers is one part, and so is a pair."""
    return sum(
        1 + sum((base[0] != BRACKET) - is_pair(base) for base, _ in term.factors if not isinstance(base, int))
        for term in all_terms(form)
    )


def is_tidy(form: Form) -> bool:
    return all((2 * exponent).is_integer() for term in all_terms(form) for _, exponent in term.factors)
