"""How much each of many small additions would lower a formula's error, to first order: the score test.

An addition changes the formula by its own values times the formula's `response` at the place where it goes.
It gains what it explains of the residuals, beyond what changing the present numbers could.
"""

import math

import numpy as np

from evoscope_engine.kernels import angles
from evoscope_engine.kernels.compiler import Floats, Ints, inner, kernel
from evoscope_engine.kernels.lanes import WIDTH, load, multiply_add, store
from evoscope_engine.kernels.solver import dot

# What is made of each product: itself; its multiples' sine or cosine; those with a phase; any wave.
ITSELF, ROUND_WAVES, SHIFTED_WAVES, ANY_WAVES = range(4)
# Columns of the results. The addition is SINE·sin(FREQUENCY·a) + COSINE·cos(FREQUENCY·a), or just SINE·a.
GAIN, FREQUENCY, SINE, COSINE = range(4)
# Frequencies are multiples of these: plain, or over the product's standard deviation.
ROUND_STEP, FREE_STEP = 0.5, 0.55
NEW_SHARE = 1e-9
# On a short range all long waves look alike, and then the plainest is likeliest.
OTHER_FREQUENCY = 0.85


@inner
def _orthonormalise(basis: Floats) -> int:
    """Make the rows but the last orthonormal and project them out of the last. Return how many remain."""
    last, length = basis.shape[0] - 1, basis.shape[1]
    kept = 0
    for k in range(last + 1):
        own = k * length
        before = dot(basis, own, basis, own, length)
        for j in range(kept):
            share = -dot(basis, own, basis, j * length, length)
            for row in range(0, length, WIDTH):
                store(
                    basis,
                    own + row,
                    multiply_add(load(basis, j * length + row), share, load(basis, own + row)),
                )
        square = dot(basis, own, basis, own, length)
        if k < last and 1e-20 * before < square < math.inf:
            for row in range(0, length, WIDTH):
                store(basis, kept * length + row, load(basis, own + row) * (1 / math.sqrt(square)))
            kept += 1
    return kept


@kernel
def leverages(slopes: Floats) -> Floats:
    """Return how far each row draws the fit to itself, from 0 to 1. `slopes` is as for `scan`."""
    shares = np.zeros(slopes.shape[1])
    for k in range(_orthonormalise(slopes)):
        for row in range(shares.size):
            shares[row] += slopes[k, row] * slopes[k, row]
    return shares


@inner
def _deviation(work: Floats, length: int) -> float:
    mean = 0.0
    for row in range(length):
        mean += work[0, row] / length
    return math.sqrt(dot(work, 0, work, 0, length) / length - mean * mean)


@inner
def _try_wave(basis: Floats, kept: int, work: Floats, phased: bool, frequency: float, result: Floats) -> None:
    """Test the sine and the cosine in the first two rows of `work`, apart or together."""
    length = work.shape[1]
    residuals = (basis.shape[0] - 1) * length
    ss, cc = dot(work, 0, work, 0, length), dot(work, length, work, length, length)
    sc, least = dot(work, 0, work, length, length), NEW_SHARE * (ss + cc)
    for k in range(kept):
        s, c = dot(work, 0, basis, k * length, length), dot(work, length, basis, k * length, length)
        ss, cc, sc = ss - s * s, cc - c * c, sc - s * c
    sr, cr = dot(work, 0, basis, residuals, length), dot(work, length, basis, residuals, length)
    sine, cosine = sr / ss if ss > least else 0.0, cr / cc if cc > least else 0.0
    determinant = ss * cc - sc * sc
    if phased and determinant > least * (ss + cc):
        sine, cosine = (cc * sr - sc * cr) / determinant, (ss * cr - sc * sr) / determinant
    elif sine * sr > cosine * cr:
        cosine = 0.0
    else:
        sine = 0.0
    gain = (sine * sr + cosine * cr) * (1.0 if frequency == 1 else OTHER_FREQUENCY)
    if gain > result[GAIN]:
        result[GAIN], result[FREQUENCY], result[SINE], result[COSINE] = gain, frequency, sine, cosine


@kernel
def scan(
    basis: Floats, response: Floats, factors: Floats, products: Ints, mode: int, multiples: int
) -> Floats:
    """Return a row of results for each row of `products`, which lists three rows of `factors` to multiply.

    `basis` has a row of slopes for each number and a last of residuals, and is used up.
    """
    kept, length = _orthonormalise(basis), response.size
    results, work = np.zeros((products.shape[0], 4)), np.empty((4, length))
    for index in range(products.shape[0]):
        a, b, c = products[index, 0] * length, products[index, 1] * length, products[index, 2] * length
        for row in range(0, length, WIDTH):
            value = load(factors, a + row) * load(factors, b + row) * load(factors, c + row)
            store(work, row, value * load(response, row) if mode == ITSELF else value)
        if mode == ITSELF:
            square = before = dot(work, 0, work, 0, length)
            for k in range(kept):
                shared = dot(work, 0, basis, k * length, length)
                square -= shared * shared
            if NEW_SHARE * before < square < math.inf:
                explained = dot(work, 0, basis, (basis.shape[0] - 1) * length, length)
                results[index, GAIN], results[index, SINE] = (
                    explained * explained / square,
                    explained / square,
                )
            continue
        deviation = _deviation(work, length)
        step = FREE_STEP / deviation if mode == ANY_WAVES else ROUND_STEP
        if not 0.02 < step * deviation < 20:
            continue
        for row in range(0, length, WIDTH):
            angle = load(work, row) * step
            store(work, 2 * length + row, angles.sine(angle, False))
            store(work, 3 * length + row, angles.sine(angle, True))
            store(work, row, load(response, row) * 0.0)
            store(work, length + row, load(response, row))
        for multiple in range(1, multiples + 1):
            # Turning by the step again costs far less than a sine.
            for row in range(0, length, WIDTH):
                sine, cosine = load(work, row), load(work, length + row)
                across, along = load(work, 2 * length + row), load(work, 3 * length + row)
                store(work, row, sine * along + cosine * across)
                store(work, length + row, cosine * along - sine * across)
            _try_wave(basis, kept, work, mode != ROUND_WAVES, multiple * step, results[index])
    return results
