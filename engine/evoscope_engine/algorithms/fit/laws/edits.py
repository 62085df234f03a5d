"""Edits of a form. Each changes its shape; which variables go where is then mostly left to the solver."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from evoscope_engine.algorithms.fit.laws.algebra import Undefined, plain, power, table_of
from evoscope_engine.algorithms.fit.laws.fitting import LOOSE, PROBE, Freedom
from evoscope_engine.algorithms.fit.laws.forms import (
    BRACKET,
    PERIODIC,
    Call,
    Factor,
    Form,
    Table,
    Term,
    all_terms,
    bracket,
    call,
    parts,
    replaced,
    scaled,
    sums,
)
from evoscope_engine.algorithms.fit.laws.hints import Hints
from evoscope_engine.primitives.functions import function_named

T = TypeVar("T")

# A loose exponent finds its own value, but cannot change its sign.
POWERS = (1.0, -1.0, -1.0, -1.0, 0.5, -0.5, 2.0, -2.0, *(0.7 * LOOSE, -0.7 * LOOSE) * 3)
WAVE_CHANCE = 0.7
# Waves also come from hints, so the other functions are drawn more often.
FUNCTION_WEIGHTS = {"exp": 5, "log": 3, "sin": 2, "cos": 1}
OTHER_WEIGHT = 2
# These need no call of their own: sums, products and powers are the form itself.
_STRUCTURAL = {"add", "sub", "mul", "div", "pow", "square", "sqrt", "inv", "neg"}


class Editor:
    """Edits one term of one of a form's sums, both drawn at random. An edit that does not apply raises."""

    def __init__(
        self, form: Form, mate: Form, hints: Hints, freedom: Freedom, random: np.random.Generator
    ) -> None:
        self.mate, self.hints, self.freedom, self.random = mate, hints, freedom, random
        self.form, self.variables = form, hints.rows.variables
        places = list(sums(form))
        self.sum, self.put = places[0] if self.chance(0.3) else self.any(places)
        self.outermost = self.sum is form
        if len(self.sum) > 1 and self.chance(0.25):
            self.sum = (Term(1.0, ((bracket(*self.sum), 1.0),)),)
        self.place = int(random.random() * len(self.sum))
        self.term = self.sum[self.place]

    def chance(self, chance: float) -> bool:
        return self.random.random() < chance

    def any(self, choices: Sequence[T]) -> T:
        if not choices:
            raise Undefined
        return choices[int(self.random.random() * len(choices))]

    def becomes(self, *terms: Term) -> Form:
        return self.put(replaced(self.sum, self.place, *terms))

    def hint(self, beside: tuple[Factor, ...], waves: bool = True) -> Term:
        """Return a small term that, times these factors, would be a good addition to the sum."""
        probed = self.put((*self.sum, Term(PROBE, beside)))
        term = self.hints.best_term(probed, self.freedom, waves and self.chance(WAVE_CHANCE), self.random)
        # Inside a function the first-order estimate tends to overshoot.
        return term if self.outermost else term.times(scale=0.5)

    def relative_hint(self, waves: bool = True) -> Term:
        """Return a small term t, such that the term at hand would do well to be multiplied by 1 + t."""
        if self.chance(0.2):
            return self.hints.random_term(self.random).times(scale=self.any((-0.1, 0.1, 0.5)))
        return self.hint(self.term.factors, waves).times(scale=1 / self.term.scale)

    def argument(self) -> Term:
        """Return a term of a magnitude near 1, to put under a function."""
        factors = (self.relative_hint(waves=False) if self.chance(0.4) else self.borrowed_term()).factors
        if self.chance(0.7):
            factors = tuple(factor for factor in factors if isinstance(factor[0], int))
        size = self.hints.magnitude(Term(1.0, factors))
        # Where the units agree, the true scale is often 1.
        natural = 0.1 < size < 20 and self.chance(0.3)
        return Term(1.0 if natural else self.any((0.4, 1.0, 1.0, 2.5)) / size, factors)

    def borrowed_term(self) -> Term:
        """Return the variables of a term of this form or the mate, or their ratio to this term's."""
        terms = list(all_terms(self.any((self.form, self.mate, self.mate))))
        source = self.any([term for term in terms if term.factors and isinstance(term.factors[0][0], int)])
        factors = [factor for factor in source.factors if isinstance(factor[0], int)]
        if self.chance(0.25):
            factors += [
                (base, -exponent) for base, exponent in self.term.factors if base in self.variables.positive
            ]
        sign = self.any((1.0, 1.0, 1.0, -1.0))
        return Term(1.0, tuple((base, sign * exponent) for base, exponent in factors))

    def resized(self, term: Term) -> Term:
        """Give a term the magnitude of the one at hand. At the top the solver sees to that."""
        if self.outermost:
            return term
        return term.times(scale=self.hints.magnitude(self.term) / self.hints.magnitude(term))

    def call_place(self) -> int:
        return self.any(
            [place for place, (base, _) in enumerate(self.term.factors) if isinstance(base, Call)]
        )

    def function(self) -> str:
        names = sorted(self.variables.functions - _STRUCTURAL)
        return self.any([name for name in names for _ in range(FUNCTION_WEIGHTS.get(name, OTHER_WEIGHT))])

    def add_term(self) -> Form:
        """s → s + t, where t may share the factors of one of the terms."""
        own = self.term.factors
        shared = self.any(((), own, own, own, tuple(factor for factor in own if self.chance(0.5))))
        return self.put((*self.sum, self.hint(shared).times(*shared)))

    def modulate(self) -> Form:
        """T → T·(1 + t)^p or T·exp(t)"""
        term = self.relative_hint()
        if "exp" in self.variables.functions and self.chance(0.25):
            return self.becomes(self.term.times((call("exp", term), 1.0)))
        exponent = self.any(POWERS[1:])
        size = abs(self.hints.magnitude(term) / exponent)
        limit = 0.15 if term.scale * exponent < 0 or self.chance(0.5) else 1.0
        term = term.times(scale=min(1.0, limit / size) / exponent)
        return self.becomes(self.term.times((bracket(Term(1.0), term), exponent)))

    def multiply(self) -> Form:
        """T → T·t, where t is a wave, a difference or a signed variable. It may replace a factor."""
        kept = self.term
        if kept.factors and self.chance(0.3):
            kept = kept.without(self.any(range(len(kept.factors))))
        term = self.hint(kept.factors) if self.chance(0.85) else self.hints.random_term(self.random)
        exponent = self.any((1.0, 1.0, 1.0, 1.0, -1.0, 2.0))
        return self.becomes(self.resized(kept.times((bracket(term), exponent))))

    def apply_function(self) -> Form:
        """T → T·f(t), T·(1 ± f(t))^p or T + f(t)"""
        name = self.function()
        arguments = [self.argument() for _ in range(function_named(name).arity)]
        if name == "exp" and self.chance(0.6):
            arguments[0] = arguments[0].times(scale=-1.0)
        elif name == "log" and self.chance(0.3):
            arguments[0] = arguments[0].times(scale=20.0)
        inside = tuple((term, Term(1.0)) if self.chance(0.1) else (term,) for term in arguments)
        factor: Factor = Call(name, inside), self.any((1.0, 1.0, 1.0, 1.0, -1.0))
        if self.chance(0.15):
            return self.put((*self.sum, self.resized(Term(1.0, (factor,))).times(scale=0.05)))
        if self.chance(0.6 if name == "exp" else 0.1):
            factor = (
                bracket(Term(1.0), Term(self.any((1.0, 1.0, -1.0)), (factor,))),
                self.any((1.0, -1.0, -1.0)),
            )
        return self.becomes(self.resized(self.term.times(factor)))

    def saturate(self) -> Form:
        """T → T·(g(t)/t)^p, where g(t) starts out as t: a sine, a tanh, exp(t) - 1 or log(1 + t)."""
        name, exponent = self.function(), self.any((1.0, 1.0, 1.0, 1.0, -1.0, -1.0, -1.0, 2.0))
        own = [factor for factor in self.term.factors if isinstance(factor[0], int) and round(factor[1])]
        if own and self.chance(0.35):
            # One of the term's own variables bends.
            variable, exponent = self.any(own)
            term, exponent = Term(1.0, ((variable, 1.0),)), float(round(exponent))
            name = "sin" if self.hints.waves and self.chance(0.5) else name
            term = term.times(scale=1 / self.hints.magnitude(term))
        else:
            term = self.argument()
        if name == "exp" or ("exp" in self.variables.functions and self.chance(0.3)):
            term = term.times(scale=self.any((0.3, -1.0)))
            curve = bracket(Term(1.0, ((call("exp", term), 1.0),)), Term(-1.0))
        elif function_named(name).arity == 1 and name != "cos":
            curve = call(name, Term(1.0), term) if name == "log" else call(name, term)
        else:
            raise Undefined
        kept = self.term
        if self.chance(0.5):
            kept = Term(
                kept.scale, tuple(factor for factor in kept.factors if not isinstance(factor[0], Call))
            )
        return self.becomes(self.resized(kept.times((curve, exponent), (bracket(term), -exponent))))

    def wrap(self) -> Form:
        """T → f(T), for all of T or for some of its factors."""
        name, every = self.function(), self.chance(0.5)
        taken = [every or self.chance(0.5) for _ in self.term.factors]
        inner, outer = (
            tuple(factor for factor, flag in zip(self.term.factors, taken, strict=True) if flag is side)
            for side in (True, False)
        )
        size = self.any((0.5, 1.0, 3.0)) / self.hints.magnitude(Term(1.0, inner))
        arguments = ((Term(size, inner),), (self.argument(),))[: function_named(name).arity]
        return self.becomes(self.resized(Term(self.term.scale, (*outer, (Call(name, arguments), 1.0)))))

    def open_factor(self) -> Form:
        """b^p → (b + t)^p"""
        place = self.any(
            [place for place, (base, _) in enumerate(self.term.factors) if not isinstance(base, Table)]
        )
        base, exponent = self.term.factors[place]
        inner = 1.0
        if self.chance(0.5) and (base in self.variables.positive or isinstance(base, Call)):
            outer = self.any(POWERS) if base in self.variables.positive else self.any((1.0, -1.0))
            inner, exponent = exponent / outer, outer
        own = Term(1.0, ((base, inner),))

        def with_term(term: Term) -> Form:
            opened = replaced(self.term.factors, place, (bracket(own, term), exponent))
            return self.becomes(Term(self.term.scale, opened))

        if self.chance(0.4):
            return with_term(Term(self.any((-0.05, 0.1, 0.5)) * self.hints.magnitude(own)))
        term = self.hints.best_term(with_term(Term(PROBE)), self.freedom, self.chance(0.3), self.random)
        return with_term(
            term.times(scale=min(1.0, 0.3 * self.hints.magnitude(own) / self.hints.magnitude(term)))
        )

    def raise_sum(self) -> Form:
        """a + b → (a^(1/p) + b^(1/p))^p, or another exponent for a bracket or a function."""
        place = self.call_place()
        base, old = self.term.factors[place]
        assert isinstance(base, Call)
        new = self.any((*POWERS, old * LOOSE, old * LOOSE))
        if base.name == BRACKET and abs(new - old) > 0.01:
            ratio = old / new if self.chance(0.6) or old * new < 0 else 1.0
            base = bracket(*(self.raised(term, ratio) for term in base.arguments[0]))
        return self.becomes(
            self.resized(Term(self.term.scale, replaced(self.term.factors, place, (base, new))))
        )

    def raised(self, term: Term, ratio: float) -> Term:
        """Raise a term's size to a power, as far as its variables allow."""
        factors = tuple(
            (base, exponent * ratio if base in self.variables.positive else exponent)
            for base, exponent in term.factors
        )
        return Term(power(abs(term.scale), ratio) * (1.0 if term.scale > 0 else -1.0), factors)

    def remove(self) -> Form:
        """Drop a term or a factor."""
        if len(self.sum) > 1 and self.chance(0.55):
            return self.becomes()
        odd = [
            place for place, (base, _) in enumerate(self.term.factors) if base not in self.variables.positive
        ]
        return self.becomes(self.resized(self.term.without(self.any(odd or range(len(self.term.factors))))))

    def swap_function(self) -> Form:
        """f(s) → g(s), or s itself."""
        place = self.call_place()
        base, exponent = self.term.factors[place]
        assert isinstance(base, Call)
        name = BRACKET if self.chance(0.25) else self.function()
        if name != BRACKET and function_named(name).arity != len(base.arguments):
            raise Undefined
        inside = base.arguments[:1] if name == BRACKET else base.arguments
        factors = replaced(self.term.factors, place, (Call(name, inside), float(round(exponent) or 1)))
        return self.becomes(self.resized(Term(self.term.scale, factors)))

    def expand(self) -> Form:
        """T·(a + b)^p → (T·a + T·b)·(a + b)^(p - 1), so that the two can go separate ways."""
        place = self.call_place()
        base, exponent = self.term.factors[place]
        if not isinstance(base, Call) or base.name != BRACKET or exponent not in (1, 2):
            raise Undefined
        terms = [self.term.without(place)]
        for _ in range(int(exponent)):
            terms = [
                one.times(*other.factors, scale=other.scale) for one in terms for other in base.arguments[0]
            ]
        return self.becomes(*terms)

    def borrow(self) -> Form:
        """Take a function or a bracket from the form or the mate, perhaps with a multiple of its argument."""
        source = self.any((self.form, self.mate, self.mate))
        factor = self.any(
            [each for term in all_terms(source) for each in term.factors if isinstance(each[0], Call)]
        )
        base, exponent = factor
        if isinstance(base, Call) and base.name != BRACKET and self.chance(0.5):
            name = self.any(PERIODIC) if base.name in PERIODIC else base.name
            inside = scaled(base.arguments[0], self.any((1.0, 2.0, 2.0, 0.5, -1.0, -2.0)))
            factor = Call(name, (inside, *base.arguments[1:])), exponent
        if self.chance(0.25):
            share = self.any((0.3, 0.3, -0.1)) / self.hints.magnitude(Term(1.0, (factor,)))
            factor = bracket(Term(1.0), Term(share, (factor,))), self.any((-1.0, -1.0, 0.5, -0.5))
        elif self.chance(0.5):
            kept = tuple(each for each in self.term.factors if isinstance(each[0], int) or self.chance(0.5))
            return self.becomes(self.term, self.resized(Term(1.0, (*kept, factor))).times(scale=0.05))
        return self.becomes(self.resized(self.term.times(factor)))

    def redraw(self) -> Form:
        """Put another product of powers in a term's place."""
        kept = tuple(factor for factor in self.term.factors if not isinstance(factor[0], int))
        return self.becomes(self.resized(Term(self.term.scale, self.argument().factors + kept)))

    def by_category(self) -> Form:
        """Let a scale, an offset or an exponent depend on a category."""
        variable, levels = self.any(list(self.variables.levels.items()))
        # Equal values would be folded into one.
        table: Factor = Table(variable, tuple(1 + 1e-6 * level for level in range(levels))), 1.0
        if self.chance(0.25):
            return self.put((*self.sum, Term(1e-3 * self.hints.magnitude(self.term), (table,))))
        if self.chance(0.7) and not ((own := table_of(self.term)) and own.variable == variable):
            return self.becomes(self.term.times(table))
        place = self.any(
            [place for place, (base, _) in enumerate(self.term.factors) if not isinstance(base, Table)]
        )
        base, exponent = self.term.factors[place]
        raised = Call("pow", ((Term(1.0, ((base, 1.0),)),), (Term(exponent, (table,)),)))
        return self.becomes(Term(self.term.scale, replaced(self.term.factors, place, (raised, 1.0))))


_MENU: dict[Callable[[Editor], Form], int] = {
    Editor.add_term: 14,
    Editor.modulate: 14,
    Editor.multiply: 5,
    Editor.apply_function: 7,
    Editor.saturate: 10,
    Editor.wrap: 2,
    Editor.open_factor: 5,
    Editor.raise_sum: 5,
    Editor.remove: 5,
    Editor.swap_function: 2,
    Editor.expand: 1,
    Editor.borrow: 6,
    Editor.redraw: 2,
    Editor.by_category: 12,
}
EDIT_NAMES = tuple(f"law_{edit.__name__}" for edit in _MENU)
_EDITS = tuple(_MENU)
_DRAWS = [number for number, weight in enumerate(_MENU.values()) for _ in range(weight)]
ATTEMPTS = 6


def edited(
    form: Form, mate: Form, hints: Hints, freedom: Freedom, most_parts: int, random: np.random.Generator
) -> tuple[Form, int]:
    """Return a plain form that differs by one edit, and that edit's place in EDIT_NAMES."""
    variables = hints.rows.variables
    draws = _DRAWS if variables.levels else _DRAWS[: -_MENU[Editor.by_category]]
    for _ in range(ATTEMPTS):
        edit = draws[int(random.random() * len(draws))]
        try:
            child = plain(_EDITS[edit](Editor(form, mate, hints, freedom, random)), variables.unsigned)
            if 0 < parts(child) <= most_parts:
                return child, edit
        except ArithmeticError:
            continue
    return form, edit
