"""The trigonometric functions and their inverses on lanes, the same to the last bit on every processor."""

import math

import numpy as np

from evoscope_engine.kernels.compiler import Floats, inlined
from evoscope_engine.kernels.elementary import exact_sum, polynomial
from evoscope_engine.kernels.lanes import (
    Lanes,
    bits_minus,
    bits_plus,
    by_exponent,
    in_all_lanes,
    larger,
    multiply_add,
    nearest_integer,
    shift_into_exponent,
    shift_out_of_exponent,
    smaller,
    square_root,
    where,
    with_sign_of,
)

# π in parts whose sum carries more digits than one float64 can.
PI = (3.1415926534682512, 1.2154201012607932e-10, 4.044532497591901e-21)
# Up to here, multiples of the leading parts of π are exact.
MAX_REDUCIBLE_ANGLE = 1e6
PI_BEYOND_FLOAT = 1.2246467991473532e-16
TAN_OF_EIGHTH = 0.41421356237309503

# Chebyshev approximations (mpmath.chebyfit) over the reduced ranges below, highest power first.
# (sin r - r) / r³ in r²:
SIN_SERIES = (
    2.7314368769379893e-15, -7.643969663988074e-13, 1.6058977292642743e-10, -2.505210761669045e-08,
    2.7557319219160833e-06, -0.00019841269841254966, 0.008333333333333316, -0.16666666666666666,
)  # fmt: skip
# (atan t - t) / t³ in t²:
ATAN_SERIES = (
    -0.0191659065063043, 0.03922268882347632, -0.05085139148706638, 0.05858089538610203,
    -0.06664504610032648, 0.0769218270524632, -0.09090904557214267, 0.11111111014741562,
    -0.1428571428466014, 0.1999999999999549, -0.3333333333333333,
)  # fmt: skip


def _half_turns_by_exponent() -> Floats:
    """For each binary exponent e, return 2^e/π modulo 2^53 as a sum of three floats.

    A mantissa is a multiple of 2^-52, so what the modulus drops is whole turns (Payne and Hanek, 1983).
    """
    one = 1 << 1300
    # Euler's series: π/2 is the sum of k!/(2k + 1)!!.
    pi, term, k = 0, 2 * one, 0
    while term:
        pi, term, k = pi + term, term * (k + 1) // (2 * k + 3), k + 1
    table, reciprocal, places = np.zeros((3, 2048)), one * one // pi, 160
    for exponent in range(1024):
        rest = (reciprocal >> (1300 - places - exponent)) % (1 << (53 + places))
        for part in table:
            part[exponent + 1023] = math.ldexp(rest, -places)
            rest -= int(float(rest))
    return table


HALF_TURNS, HALF_TURNS_NEXT, HALF_TURNS_LAST = _half_turns_by_exponent()


@inlined
def _reduced_from_afar(x: Lanes, phase: float) -> tuple[Lanes, Lanes]:
    size = abs(x)
    mantissa = with_sign_of(
        bits_minus(bits_plus(size, 1.0), shift_into_exponent(shift_out_of_exponent(size))), x
    )
    leading, following = by_exponent(HALF_TURNS, size), by_exponent(HALF_TURNS_NEXT, size)
    first, second = mantissa * leading, mantissa * following
    high, low = exact_sum(first - nearest_integer(first * 0.5) * 2.0, multiply_add(mantissa, leading, -first))
    high, lower = exact_sum(high, second)
    least = multiply_add(
        mantissa, by_exponent(HALF_TURNS_LAST, size), multiply_add(mantissa, following, -second)
    )
    turns = nearest_integer(high + phase)
    # Zero times x is NaN for an infinite angle.
    return turns, multiply_add((high + (phase - turns)) + (low + lower + least), math.pi, x * 0.0)


@inlined
def sine(x: Lanes, cosine: bool) -> Lanes:
    """Return sin x, or cos x, as ±sin r with r within ±π/2."""
    phase = 0.5 if cosine else 0.0
    turns = nearest_integer(multiply_add(x, 1 / math.pi, phase))
    back = phase - turns
    rest = multiply_add(back, PI[2], multiply_add(back, PI[1], multiply_add(back, PI[0], x)))
    near = larger(abs(x), 0.0) < MAX_REDUCIBLE_ANGLE
    if not in_all_lanes(near):
        far_turns, far_rest = _reduced_from_afar(x, phase)
        turns, rest = where(near, turns, far_turns), where(near, rest, far_rest)
    square = rest * rest
    value = smaller(1.0, larger(-1.0, multiply_add(polynomial(square, SIN_SERIES) * square, rest, rest)))
    value = where(nearest_integer(turns * 0.5) == turns * 0.5, value, -value)
    # The sums above lose the sign of a zero.
    return value if cosine else where(x == 0.0, x, value)


@inlined
def angle(rise: Lanes, run: Lanes) -> Lanes:
    """Return atan(rise / run) for two numbers that are not negative, from the nearest multiple of π/4."""
    flat, steep = rise < run * TAN_OF_EIGHTH, run < rise * TAN_OF_EIGHTH
    slope = where(flat, rise, where(steep, -run, rise - run)) / where(
        flat, run, where(steep, rise, rise + run)
    )
    share = where(flat, 0.0, where(steep, 0.5, 0.25))
    square = slope * slope
    small = multiply_add(polynomial(square, ATAN_SERIES) * square, slope, share * PI_BEYOND_FLOAT)
    return multiply_add(share, math.pi, slope + small)


@inlined
def other_side(x: Lanes) -> Lanes:
    """Return √(1 - x²), without the cancellation near ±1."""
    return square_root(multiply_add(x, -x, 1.0))
