"""The plain spelling of a form: like terms and factors merged, constants folded, needless brackets gone.

Values stay as they were wherever the form is defined.
"""

import math
from collections.abc import Collection

from evoscope_engine.algorithms.fit.laws.forms import (
    BRACKET,
    PERIODIC,
    Base,
    Call,
    Factor,
    Form,
    Table,
    Term,
    scaled,
)
from evoscope_engine.primitives import portable

_ODD, _EVEN = {"sin", "tan", "tanh", "asin", "atan"}, {"cos", "abs"}
# A sine, advanced by each number of quarter turns.
_QUARTERS = (("sin", 1.0), ("cos", 1.0), ("sin", -1.0), ("cos", -1.0))


class Undefined(ArithmeticError):
    """The form has a number that is not finite, or cannot be written with the functions allowed."""


def power(base: float, exponent: float) -> float:
    if exponent == 1 or base == 1:
        return base
    return 1 / base if exponent == -1 else float(portable.power(base, exponent))


def plain(form: Form, unsigned: Collection[int]) -> Form:
    """`unsigned` holds the variables that are never negative."""
    merged: dict[tuple[Factor, ...], float] = {}
    for term in form:
        for scale, factors in _Product(term, unsigned).terms() if term.scale else ():
            merged[factors] = merged.get(factors, 0.0) + scale
    if not math.isfinite(sum(merged.values())):
        raise Undefined
    terms = tuple(Term(scale, factors) for factors, scale in merged.items() if scale)
    return _tables_merged(terms) if any(map(table_of, terms)) else terms


def table_of(term: Term) -> Table | None:
    """Return the table that stands for the term's scale, if there is one."""
    return term.factors[0][0] if term.factors and isinstance(term.factors[0][0], Table) else None


def _tables_merged(form: Form) -> Form:
    """Add up terms that differ only in their scales, of which some depend on one category."""
    tables: dict[tuple[int, tuple[Factor, ...]], tuple[float, ...]] = {}
    others = []
    for term in sorted(form, key=lambda term: table_of(term) is None):
        if table := table_of(term):
            key, values = (table.variable, term.factors[1:]), table.values
        elif key := next((key for key in tables if key[1] == term.factors), None):  # type: ignore[assignment]
            values = (term.scale,) * len(tables[key])
        else:
            others.append(term)
            continue
        tables[key] = tuple(map(sum, zip(values, tables.get(key, (0.0,) * len(values)), strict=True)))
    merged = [
        Term(1.0, ((Table(variable, values), 1.0), *rest)) if len(set(values)) > 1 else Term(values[0], rest)
        for (variable, rest), values in tables.items()
    ]
    return tuple(term for term in (*merged, *others) if term.scale)


class _Product:
    """One term, while its factors are gathered."""

    def __init__(self, term: Term, unsigned: Collection[int]) -> None:
        self.unsigned = unsigned
        self.scale = term.scale
        self.variables: dict[int, float] = {}
        self.calls: dict[Call, float] = {}
        self.tables: dict[int, tuple[float, ...]] = {}
        # The sum under the one exponential.
        self.growth: Form = ()
        for base, exponent in term.factors:
            self.multiply(base, exponent)
        if self.growth:
            self.settle_growth()

    def terms(self) -> Form:
        calls = [factor for factor in self.calls.items() if factor[1]]
        if len(calls) > 1:
            calls.sort(key=repr)
        factors: list[Factor] = [*sorted(factor for factor in self.variables.items() if factor[1]), *calls]
        scale = self.scale
        for variable, values in sorted(self.tables.items(), reverse=True):
            if not math.isfinite(sum(values)):
                raise Undefined
            if len(set(values)) == 1:
                scale *= values[0]
            else:
                factors.insert(0, (Table(variable, values), 1.0))
        if table := table_of(Term(scale, tuple(factors[:1]))):
            factors[0], scale = (Table(table.variable, tuple(scale * v for v in table.values)), 1.0), 1.0
        if len(factors) == len(calls) == 1 and calls[0][0].name == BRACKET and calls[0][1] == 1:
            return plain(scaled(calls[0][0].arguments[0], scale), self.unsigned)
        return (Term(scale, tuple(factors)),)

    def multiply(self, base: Base, exponent: float, ready: bool = False) -> None:
        """Take in a factor. A `ready` one has plain arguments already."""
        if isinstance(base, int):
            self.variables[base] = self.variables.get(base, 0.0) + exponent
        elif isinstance(base, Table):
            earlier = self.tables.get(base.variable, (1.0,) * len(base.values))
            self.tables[base.variable] = tuple(
                old * power(new, exponent) for old, new in zip(earlier, base.values, strict=True)
            )
        elif exponent:
            arguments = (
                base.arguments if ready else tuple(plain(each, self.unsigned) for each in base.arguments)
            )
            self.apply(base.name, arguments, exponent)

    def apply(self, name: str, arguments: tuple[Form, ...], exponent: float) -> None:
        inside = arguments[0]
        if (folded := _folded(name, arguments)) is not None:
            self.multiply(folded, exponent)
        elif name == "exp":
            self.growth += scaled(inside, exponent)
        elif name == "pow" and (fixed := _constant(arguments[1])) is not None:
            self.apply(BRACKET, (inside,), fixed * exponent)
        elif name == "pow" and (fixed := _constant(inside)) is not None:
            self.growth += scaled(arguments[1], exponent * float(portable.log(fixed)))
        elif name == "pow" and (root := self.lone_power(inside)) is not None:
            term = Term(power(inside[0].scale, 1 / root[1]), ((root[0], 1.0),))
            self.multiply(Call(name, ((term,), scaled(arguments[1], root[1]))), exponent)
        elif name == BRACKET and len(inside) == 1 and self.opens(inside[0], exponent):
            self.scale *= power(inside[0].scale, exponent)
            for base, inner in inside[0].factors:
                self.multiply(base, inner * exponent, ready=True)
        else:
            if exponent.is_integer() and (name in _ODD or name in _EVEN):
                name, inside, sign = _upright(name, inside)
                self.scale *= sign if exponent % 2 else 1.0
            base = Call(name, (inside, *arguments[1:]))
            self.calls[base] = self.calls.get(base, 0.0) + exponent

    def lone_power(self, form: Form) -> Factor | None:
        """Return the factor of a form that is a positive multiple of one variable's power, other than 1."""
        lone = len(form) == len(form[0].factors) == 1 and form[0].scale > 0
        base, exponent = form[0].factors[0] if lone else (-1, 1.0)
        return (base, exponent) if base in self.unsigned and exponent != 1 else None

    def opens(self, term: Term, exponent: float) -> bool:
        """Say whether a power of this term is the product of its factors' powers."""
        if exponent.is_integer():
            return True
        doubtful = [inner for base, inner in term.factors if not self.never_negative(base, inner)]
        # A lone odd power must be positive wherever the term's root is defined.
        return term.scale > 0 and (not doubtful or (len(doubtful) == 1 and doubtful[0] % 2 == 1))

    def never_negative(self, base: Base, exponent: float) -> bool:
        if isinstance(base, Table):
            return min(base.values) >= 0
        known = base in self.unsigned if isinstance(base, int) else base.name in ("exp", "abs")
        return known or not exponent.is_integer()

    def settle_growth(self) -> None:
        """Take constants and logarithms out of the exponential."""
        growth, self.growth = plain(self.growth, self.unsigned), ()
        for term in growth:
            base, exponent = term.factors[0] if len(term.factors) == 1 else (None, 0.0)
            if (folded := _folded("exp", ((term,),))) is not None:
                self.multiply(folded, 1.0)
            elif isinstance(base, Call) and base.name == "log" and exponent == 1:
                self.apply(BRACKET, base.arguments, term.scale)
            else:
                self.growth += (term,)
        if self.growth:
            self.calls[Call("exp", (self.growth,))] = 1.0


def _constant(form: Form) -> float | None:
    return None if any(term.factors for term in form) else sum((term.scale for term in form), 0.0)


def _folded(name: str, arguments: tuple[Form, ...]) -> Table | None:
    """Return a function's values, if its arguments depend on one category at most.

    A plain constant is a table of one value, for no variable.
    """
    variable, columns = -1, list[tuple[float, ...]]()
    for form in arguments:
        if (constant := _constant(form)) is not None:
            columns.append((constant,))
        elif len(form) == len(form[0].factors) == 1 and (table := table_of(form[0])):
            if variable not in (-1, table.variable):
                return None
            variable = table.variable
            columns.append(table.values)
        else:
            return None
    rows = ([column[level % len(column)] for column in columns] for level in range(max(map(len, columns))))
    return Table(
        variable, tuple(row[0] if name == BRACKET else float(portable.apply(name, *row)) for row in rows)
    )


def _upright(name: str, inside: Form) -> tuple[str, Form, float]:
    """Rewrite an odd or even function with a positive first term and a small phase, and return the sign."""
    sign = 1.0
    if next(term.scale for term in inside if term.factors) < 0:
        inside, sign = scaled(inside, -1.0), -1.0 if name in _ODD else 1.0
    phase = sum(term.scale for term in inside if not term.factors)
    if name in PERIODIC and (quarters := round(phase / (math.pi / 2))):
        phase -= quarters * (math.pi / 2)
        name, turn = _QUARTERS[(quarters + (name == "cos")) % 4]
        inside, sign = (
            tuple(term for term in inside if term.factors) + (Term(phase),) * bool(phase),
            sign * turn,
        )
    return name, inside, sign
