"""Choosing which fitted numbers to replace by simple ones, from the curvature of the error.

Around its minimum the error is quadratic, so the numbers are jointly normal. Fixing one of them moves the
others and narrows their spread, which often makes the next choice plain.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.kernels import scalars
from evoscope_engine.kernels.compiler import Floats, Ints, inner, kernel
from evoscope_engine.kernels.normal_equations import eliminate

# What a number may become: a simple exponent, a simple scale, or else only zero.
POWER, ANY_SCALE, ZERO_ONLY = range(3)
# A scale is snapped only if it is known to this share, and lies within so many standard errors.
KNOWN_TO, FURTHEST = 0.03, 3.0
# From this price on, as for multiples of π, it must be known to the second share.
PLAIN, KNOWN_WELL = 3.0, 0.004
# The log odds of a scale being exactly 1, against lying in a span of one standard error of 100% around it.
ODDS_OF_ONE = -1.0


class Choices(NamedTuple):
    kinds: Ints
    savings: Floats  # the nats that each number saves by vanishing
    barred: NDArray[np.bool_]
    free: float  # the price of a free exponent
    exponents: Floats  # rows of a simple value and its price
    scales: Floats


@inner
def _invert(products: Floats, count: int, factor: Floats, covariance: Floats) -> None:
    """Invert a matrix from its eliminated upper triangle. Redundant columns get zeros."""
    for i in range(count - 1, -1, -1):
        for j in range(i, count):
            total = 1.0 * (i == j)
            for k in range(i + 1, (j + 1) * (products[i, i] > 0)):
                total -= products[i, k] / products[i, i] * factor[k, j]
            factor[i, j] = total * (products[i, i] > 0)
    for i in range(count):
        for j in range(i, count):
            total = 0.0
            for k in range(j, count):
                total += factor[i, k] * factor[j, k] / products[k, k] if products[k, k] > 0 else 0.0
            covariance[i, j] = covariance[j, i] = total


@inner
def _best_value(
    number: float, spread: float, kind: int, saving: float, free: float, exponents: Floats, scales: Floats
) -> tuple[float, float]:
    """Return the nats gained by the best replacement for a number with this standard error, and its value."""
    distance = number / spread
    merit, best = saving - distance * distance / 2, 0.0
    if kind == POWER:
        for row in range(exponents.shape[0]):
            distance = (number - exponents[row, 0]) / spread
            gain = free - exponents[row, 1] - distance * distance / 2
            if gain > merit:
                merit, best = gain, exponents[row, 0]
    elif kind == ANY_SCALE and spread < KNOWN_TO * abs(number):
        odds = ODDS_OF_ONE - scalars.log(spread / abs(number))
        for row in range(scales.shape[0]):
            distance = abs(abs(number) - scales[row, 0]) / spread
            gain = odds - scales[row, 1] - distance * distance / 2
            known = scales[row, 1] < PLAIN or spread < KNOWN_WELL * abs(number)
            if distance < FURTHEST and gain > merit and known:
                merit, best = gain, math.copysign(scales[row, 0], number)
    return merit, best


@kernel
def snap(
    products: Floats,
    units: Floats,
    linear: int,
    variance: float,
    choices: Choices,
    numbers: Floats,
    order: Ints,
) -> int:
    """Snap numbers in place, exponents first, until none gains or `order` is full. Return how many.

    `products` and `units` are as the solver leaves them, and `variance` is that of a row's error.
    """
    kinds, savings, barred, free, exponents, scales = choices
    count = numbers.size
    squares, factor, covariance = np.empty(count), np.empty((count, count)), np.empty((count, count))
    for k in range(count):
        squares[k] = products[k, k]
        for i in range(min(k, linear)):
            squares[k] += (
                1e-9 * products[i, k] * products[i, k] / products[i, i] if products[i, i] > 0 else 0.0
            )
    eliminate(products, linear, count, count, squares)
    _invert(products, count, factor, covariance)
    done = 0
    # A number that the others can make up for entirely is needless. Refitting finds out how they do it.
    for k in range(count - 1, -1, -1):
        if products[k, k] == 0 and not barred[k] and done < order.size:
            inner_scale = k >= linear and kinds[k] != POWER
            numbers[k], order[done] = math.copysign(1.0, numbers[k]) if inner_scale else 0.0, k
            done += 1
    if done:
        return done
    while done < order.size:
        chosen, highest, value = -1, (False, 0.0), 0.0
        for k in range(count):
            if covariance[k, k] > 0 and not barred[k]:
                spread = math.sqrt(variance * covariance[k, k]) * units[k]
                merit, best = _best_value(numbers[k], spread, kinds[k], savings[k], free, exponents, scales)
                if merit > 0 and (kinds[k] == POWER, merit) > highest:
                    chosen, highest, value = k, (kinds[k] == POWER, merit), best
        if chosen < 0:
            break
        pivot, move = covariance[chosen, chosen], (value - numbers[chosen]) / units[chosen]
        for i in range(count):
            squares[i] = covariance[i, chosen]
        for i in range(count):
            numbers[i] += squares[i] / pivot * move * units[i]
            for j in range(count):
                covariance[i, j] -= squares[i] / pivot * squares[j]
        for i in range(count):
            covariance[i, chosen] = covariance[chosen, i] = 0.0
        numbers[chosen], order[done] = value, chosen
        done += 1
    return done
