"""Finishing a fitted form: dropping what the data do not need, and snapping numbers to simple ones."""

import contextlib
import math
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.algorithms.fit.laws import prices
from evoscope_engine.algorithms.fit.laws.factoring import factored
from evoscope_engine.algorithms.fit.laws.fitting import EXPONENT, LOOSE, NEARLY_EXACT, Fit, Rows
from evoscope_engine.algorithms.fit.laws.forms import Form, with_numbers
from evoscope_engine.algorithms.fit.laws.shortcuts import shortcuts
from evoscope_engine.kernels.compiler import Floats
from evoscope_engine.kernels.snapping import ANY_SCALE, POWER, ZERO_ONLY, Choices, snap

ROUNDS, FAILURES, TRIALS = 8, 4, 25
# Snapping a scale saves less than the odds that speak for it, so a step may cost a few nats.
SLACK = 3.0
# A surcharge on free exponents that no gain in fit can pay.
FORCED = 1e12


class Fitted(NamedTuple):
    form: Form
    error: float
    price: prices.Price
    # The description length.
    nats: float


def fitted(form: Form, rows: Rows) -> tuple[Fitted, Fit]:
    """Factor a form and fit its free numbers."""
    form = factored(form, rows.variables)
    fit = Fit(form, rows)
    error = fit.improve(TRIALS)
    price = prices.price(form, rows.variables.count)
    return Fitted(fit.form(), error, price, prices.description_length(error, rows.count, price)), fit


def finished(form: Form, rows: Rows, rounds: int = ROUNDS) -> Fitted:
    """Simplify a form for as long as that shortens its description.

    Steps are chosen in the quadratic model of the error, and then checked by fitting again.
    """
    if not rows.variables.allows(math.e):
        return tidied(form, rows, rounds)
    exponents = _exponents(tuple(prices.SIMPLE_EXPONENTS))
    best = _simplified(*fitted(form, rows), rounds, exponents)
    while step := _first_acceptable(shortcuts(best.form, rows.variables), best, rows):
        best = _simplified(*step, rounds, exponents)
    return best


def tidied(form: Form, rows: Rows, rounds: int = ROUNDS) -> Fitted:
    """Like `finished`, but first make every exponent whole or a half, however much worse that fits."""
    halves = (each for each in prices.SIMPLE_EXPONENTS if (2 * each).is_integer())
    exponents = _exponents(tuple(filter(rows.variables.allows, halves)))
    form = with_numbers(form, float, lambda each: each if (2 * each).is_integer() else each * LOOSE)
    best, fit = fitted(form, rows)
    if EXPONENT in fit.roles and best.error < math.inf:
        numbers, _ = _snapped(fit, best, exponents, np.array(fit.roles) != EXPONENT, len(fit.roles), FORCED)
        best, fit = fitted(fit.form(numbers), rows)
        rounds -= 1
    return _simplified(best, fit, rounds, exponents)


def _simplified(best: Fitted, fit: Fit, rounds: int, exponents: Floats) -> Fitted:
    failures = 0
    for _ in range(rounds):
        barred = np.zeros(len(fit.roles), np.bool_)
        most = barred.size
        while most and best.error < math.inf and failures < min(rounds, FAILURES):
            numbers, order = _snapped(fit, best, exponents, barred, most)
            if not order:
                return best
            if step := _first_acceptable([fit.form(numbers)], best, fit.rows):
                best, fit = step
                break
            failures += 1
            barred[order[0]] = len(order) == 1
            most = len(order) // 3 or (1 if len(order) > 1 else barred.size)
        else:
            break
    return best


def _first_acceptable(forms: Iterable[Form], best: Fitted, rows: Rows) -> tuple[Fitted, Fit] | None:
    for form in forms:
        with contextlib.suppress(ArithmeticError):
            trial, fit = fitted(form, rows)
            if trial.nats < best.nats + SLACK:
                return trial, fit
    return None


def _snapped(
    fit: Fit, now: Fitted, exponents: Floats, barred: NDArray[np.bool_], most: int, surcharge: float = 0.0
) -> tuple[Floats, list[int]]:
    """Return the numbers after at most so many snaps, and which were snapped, the surest first."""
    rows, count, variables = fit.rows, len(fit.roles), fit.rows.variables.count
    each = prices.number_price(now.error, rows.count, count)
    free = each + prices.FREE_EXPONENT + surcharge
    kinds, savings = np.full(count, POWER), np.full(count, free + prices.naming_price(variables, 2))
    for place in range(count - fit.roles.count(EXPONENT)):
        owner = fit.owners[place]
        nats, numbers = prices.term_price(owner, variables) if owner else (0.0, 1)
        kinds[place], savings[place] = ZERO_ONLY if fit.centred[place] else ANY_SCALE, nats + each * numbers
        # What depends on a material, say, is a measurement, and no round number unless the fit is exact.
        if owner is None and now.error > NEARLY_EXACT:
            kinds[place], savings[place] = ZERO_ONLY, 0.0
        # Whoever weighs their rows wants the estimates themselves.
        if rows.variables.weighted and now.error > NEARLY_EXACT:
            kinds[place] = ZERO_ONLY
    products, units = rows.solver.curvature(fit.unknowns)
    values, order = fit.unknowns.numbers.copy(), np.empty(most, np.int64)
    variance = now.error * rows.count / max(rows.count - count, 1)
    choices = Choices(kinds, savings, barred, free, exponents, _scales())
    return values, order[
        : snap(products, units, fit.unknowns.linear, variance, choices, values, order)
    ].tolist()


@cache
def _exponents(allowed: tuple[float, ...]) -> Floats:
    return np.array([(value, prices.SIMPLE_EXPONENTS[value]) for value in allowed if value])


@cache
def _scales() -> Floats:
    return np.array([(value, simple.price) for value, simple in prices.simple_scales().items() if value > 0])
