"""Fitting a form's numbers on some rows.

A product of powers is computed as the exponential of a weighted sum of logarithms, so the solver finds which
variables belong in it, and with which exponents, as it finds any other number.
"""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from evoscope_engine.algorithms.fit.laws.algebra import table_of
from evoscope_engine.algorithms.fit.laws.forms import (
    BRACKET,
    PERIODIC,
    Base,
    Call,
    Form,
    Table,
    Term,
    is_pair,
)
from evoscope_engine.algorithms.fit.laws.prices import SIMPLE_EXPONENTS, simple_scales
from evoscope_engine.algorithms.fit.laws.variables import Variables
from evoscope_engine.forests import function_symbols
from evoscope_engine.formulas.scores import Loss, error_factors, root_mean_square
from evoscope_engine.kernels import forest as symbols
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.forest import CONSTANT, FIRST_VARIABLE, Forest
from evoscope_engine.kernels.scanning import leverages
from evoscope_engine.kernels.solver import FIXED
from evoscope_engine.primitives import portable
from evoscope_engine.problems.problem import Problem
from evoscope_engine.scoring.solver import Solver, Unknowns

# The roles of numbers, in the order in which the solver gets them.
LINEAR, SCALE, EXPONENT = range(3)
# A term with this scale is there only to learn how the form responds to it.
PROBE = 1e-300
# A simple number times this is free, so the solver may move it.
LOOSE = 1.0001
# Errors below this share of the target's variance are rounding, and more if the target is far from zero.
EXACT, EXACT_BY_MAGNITUDE = 1e-22, 1e-28
# And below this they are what rounding a table to six or seven digits leaves.
NEARLY_EXACT = 1e-11
# Below this, the table is likely to follow a law.
LAWLIKE_ERROR = 0.01
LEAST_UNEXPLAINED = 1e-4


class Freedom(NamedTuple):
    """Which simple numbers are fitted too."""

    scales: bool = False
    # These positive variables get a free exponent in every term.
    exponents: tuple[int, ...] = ()
    # Whether the above also holds inside pairs, sines and cosines, where a small change has a large effect.
    everywhere: bool = True


AS_IT_IS, LOOSELY = Freedom(), Freedom(scales=True)


class Rows:
    """Some rows of a problem, as the columns that forms read: of all variables, or of `only` some."""

    def __init__(
        self,
        variables: Variables,
        problem: Problem,
        rows: Ints,
        loss: Loss,
        only: Collection[int] | None = None,
    ) -> None:
        self.variables, self.count, self.y = variables, rows.size, problem.y[rows]
        kept = range(variables.count) if only is None else sorted(only)
        self.values = variables.values(problem, rows, kept)
        self.places = {variable: place for place, variable in enumerate(kept)}
        positive = [variable for variable in kept if variable in variables.positive]
        logs = portable.log(self.values[[self.places[variable] for variable in positive]])
        centres = logs.mean(axis=1)
        self.centres = dict(zip(positive, centres.tolist(), strict=True))
        # After the variables come the logarithms, the centred logarithms, and a 0/1 column for each level.
        self.logs = {variable: len(kept) + place for place, variable in enumerate(positive)}
        columns = [self.values, logs, logs - centres[:, None]]
        self.first_levels = {}
        for variable in (variable for variable in kept if variable in variables.levels):
            self.first_levels[variable] = sum(map(len, columns))
            columns.append(
                self.values[self.places[variable]] == np.arange(variables.levels[variable])[:, None]
            )
        factors = error_factors(self.y, None if problem.weights is None else problem.weights[rows], loss)
        self.solver = Solver(np.concatenate(columns), self.y, factors, absolute=loss == "absolute")
        self.magnitude = root_mean_square(self.y * self.solver.factors[: self.count])
        self.exact = EXACT + EXACT_BY_MAGNITUDE * self.magnitude * self.magnitude

    def residuals(self, form: Form) -> Floats:
        """Return each row's error, times the solver's factor."""
        return self.solver.slopes(Fit(form, self).unknowns)[-1, : self.count].copy()

    def strains(self, form: Form) -> tuple[Floats, float]:
        """Return a form's unaided residuals, and its cancellation.

        The first estimate each row's error had it been left out, less what that adds to any fit of this size,
        so a term that serves a single row gains nothing. The second is how many times the target's magnitude
        the form moves by, at most, for each share by which one of its numbers changes.
        """
        unknowns = Fit(form, self).unknowns
        slopes = self.solver.slopes(unknowns)
        residuals = slopes[-1, : self.count].copy()
        effects = np.abs(slopes[:-1] * unknowns.numbers[:, None]).sum(axis=1) / self.count
        if not self.solver.absolute:
            shares = leverages(slopes)[: self.count]
            residuals *= (1 - np.mean(shares)) / np.maximum(1 - shares, LEAST_UNEXPLAINED)
        return residuals, float(effects.max(initial=0.0)) / (self.magnitude or 1.0)


class _Place(int):
    """Stands in a template for the number with this index."""


class Fit:
    """A form, laid out for the solver.

    `roles`, `owners` and `centred` describe each of `unknowns.numbers`. The owner is the term that a scale
    belongs to; a centred scale is that of the term at the geometric mean of its variables.
    """

    def __init__(self, form: Form, rows: Rows, freedom: Freedom = AS_IT_IS) -> None:
        self.rows = rows
        self._nodes: list[tuple[int, float, int]] = []
        self._numbers: list[tuple[int, float, Term | None, bool]] = []
        self._template = self._sum(form, freedom, LINEAR)
        self._order = sorted(range(len(self._numbers)), key=lambda place: self._numbers[place][0])
        ordered = [self._numbers[place] for place in self._order]
        self.roles, numbers = [each[0] for each in ordered], [each[1] for each in ordered]
        self.owners, self.centred = [each[2] for each in ordered], [each[3] for each in ordered]
        ranks = np.full(len(ordered) + 1, FIXED)
        ranks[self._order] = np.arange(len(ordered))
        kinds, values, places = zip(*self._nodes, strict=True)
        tree = Forest(np.array(kinds, np.int32), np.array(values), np.empty(len(kinds), np.int32), ranks[:0])
        floors = np.array([1.0 if role == EXPONENT else math.inf for role in self.roles])
        self.unknowns = Unknowns(
            tree, ranks[list(places)], np.array(numbers), floors, self.roles.count(LINEAR)
        )

    def improve(self, trials: int, tolerance: float = 1e-5, bar: float = math.inf) -> float:
        """Fit the numbers, and return the error, as no less than rounding leaves."""
        return max(self.rows.solver.fit(self.unknowns, trials, tolerance, bar), self.rows.exact)

    def form(self, numbers: Floats | None = None) -> Form:
        """Return the form with these numbers, by default the fitted ones. It may not be plain."""
        given = (self.unknowns.numbers if numbers is None else numbers).tolist()
        return self._filled(self._template, dict(zip(self._order, given, strict=True)))

    def _filled(self, template: Any, numbers: dict[int, float]) -> Form:
        terms = []
        for scale, factors, centred in template:
            filled: list[tuple[Base, float]] = []
            shift = 0.0
            for base, exponent in factors:
                if type(exponent) is _Place:
                    exponent = numbers[exponent]
                    shift += (
                        exponent * self.rows.centres[base]
                        if centred and type(base) is int and base in centred
                        else 0.0
                    )
                if isinstance(base, Call):
                    base = Call(base.name, tuple(self._filled(each, numbers) for each in base.arguments))
                elif isinstance(base, Table):
                    values = (numbers[value] if type(value) is _Place else value for value in base.values)
                    base = Table(base.variable, tuple(values))
                filled.append((base, exponent))
            scale = numbers[scale] if type(scale) is _Place else scale
            terms.append(Term(scale * float(portable.exp(-shift)) if shift else scale, tuple(filled)))
        return tuple(terms)

    def _leaf(
        self, symbol: int, value: float, role: int | None, owner: Term | None = None, centred: bool = False
    ) -> Any:
        """Add a leaf, whose number is fixed if it has no role. Return what stands for it in the template."""
        if role is None:
            self._nodes.append((symbol, value, FIXED))
            return value
        place = _Place(len(self._numbers))
        self._nodes.append((symbol, value, place))
        self._numbers.append((role, value, owner, centred))
        return place

    def _apply(self, symbol: int) -> None:
        self._nodes.append((symbol, 0.0, FIXED))

    def _sum(self, form: Form, freedom: Freedom, role: int, bracketed: bool = False) -> Any:
        # What a bracket's terms have in common can stand outside it, so one of them keeps its numbers.
        pivot = next((term for term in form if abs(term.scale) == 1), None) if bracketed else None
        template = []
        for term in form or (Term(0.0),):
            template.append(self._term(term, freedom, role, held=term is pivot or term.scale == PROBE))
            if len(template) > 1:
                self._apply(symbols.ADD)
        return template

    def _term(self, term: Term, freedom: Freedom, role: int, held: bool) -> Any:
        rows, own = self.rows, AS_IT_IS if held else freedom
        powers = dict.fromkeys(own.exponents, 0.0)
        others = []
        for base, exponent in term.factors:
            if (
                type(base) is int
                and base in rows.logs
                and (base in powers or exponent not in SIMPLE_EXPONENTS)
            ):
                powers[base] = powers.get(base, 0.0) + exponent
            else:
                others.append((base, exponent))
        table = table_of(term)
        free = term.scale not in simple_scales() or (own.scales and table is None)
        centred = free and bool(powers) and term.scale != PROBE
        shift = sum(exponent * rows.centres[base] for base, exponent in powers.items()) if centred else 0.0
        start = term.scale * float(portable.exp(shift)) if shift else term.scale
        scale = self._leaf(CONSTANT, start, role if free else None, term, centred)
        factors = []
        for base, exponent in powers.items():
            column = rows.logs[base] + len(rows.logs) * centred
            factors.append((base, self._leaf(FIRST_VARIABLE + column, exponent, EXPONENT)))
            if len(factors) > 1:
                self._apply(symbols.ADD)
        if powers:
            self._apply(symbols.EXP)
            self._apply(symbols.MUL)
        for base, exponent in others:
            inner = self._base(base, freedom, role if base is table else SCALE)
            factors.append((inner, self._raise(exponent)))
        return scale, factors, powers if centred else None

    def _base(self, base: Base, freedom: Freedom, role: int) -> Any:
        if isinstance(base, int):
            self._leaf(FIRST_VARIABLE + self.rows.places[base], 1.0, None)
            return base
        if isinstance(base, Table):
            first, values = FIRST_VARIABLE + self.rows.first_levels[base.variable], []
            for level, value in enumerate(base.values):
                free = freedom.scales or (value and value not in simple_scales())
                values.append(self._leaf(first + level, value, role if free else None))
                if level:
                    self._apply(symbols.ADD)
            return Table(base.variable, tuple(values))
        inner = freedom if freedom.everywhere or not (base.name in PERIODIC or is_pair(base)) else AS_IT_IS
        arguments = tuple(self._sum(each, inner, SCALE, base.name == BRACKET) for each in base.arguments)
        if base.name != BRACKET:
            self._apply(int(function_symbols([base.name])[0]))
        return Call(base.name, arguments)

    def _raise(self, exponent: float) -> Any:
        """Raise the last subtree to a power, and multiply the one before by it."""
        if exponent not in SIMPLE_EXPONENTS:
            place = self._leaf(CONSTANT, exponent, EXPONENT)
            self._apply(symbols.POW)
            self._apply(symbols.MUL)
            return place
        if abs(exponent) in (0.5, 2):
            self._apply(symbols.SQUARE if abs(exponent) == 2 else symbols.SQRT)
        elif abs(exponent) != 1:
            self._leaf(CONSTANT, abs(exponent), None)
            self._apply(symbols.POW)
        self._apply(symbols.DIV if exponent < 0 else symbols.MUL)
        return exponent
