"""exp, log, tanh and powers on lanes, within a few units in the last place of the C library's.

That library rounds differently from one machine to the next, and these do not.
"""

import math

from evoscope_engine.kernels.compiler import inlined
from evoscope_engine.kernels.lanes import (
    Lanes,
    bits_minus,
    bits_plus,
    both,
    broadcast,
    either,
    in_all_lanes,
    larger,
    multiply_add,
    nearest_integer,
    shift_into_exponent,
    shift_out_of_exponent,
    smaller,
    where,
    with_sign_of,
)

LOG_OF_TWO = 0.6931471805599453
# The same in two parts, whose sum carries more digits. Multiples of the first are exact.
LN2 = (0.6931471803691238, 1.9082149292705877e-10)

# Chebyshev approximations (mpmath.chebyfit) over the reduced ranges below, highest power first.
# (exp r - 1 - r) / r² in r:
EXPM1_SERIES = (
    2.5100472505694996e-08, 2.7620201591031547e-07, 2.7557268276905696e-06, 2.4801521057868204e-05,
    0.00019841269863171557, 0.0013888888917367081, 0.008333333333330039, 0.041666666666623824,
    0.16666666666666669, 0.5000000000000001,
)  # fmt: skip
# (2·atanh s - 2s) / s³ in s²:
ATANH_SERIES = (
    0.14616449685043406, 0.15331721600556042, 0.18182889125261723, 0.2222221113479508,
    0.28571428625975487, 0.39999999999899505, 0.666666666666667,
)  # fmt: skip

# An integer added to this lands in the low bits of the mantissa.
INTEGER_CARRIER = 2.0**52
EXPONENT_BIAS = 1023.0
SMALLEST_NORMAL = 2.0**-1022


@inlined
def polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    """Horner's rule in x² over pairs of terms, which halves the chain of dependent operations."""
    if len(coefficients) % 2:
        value, first = broadcast(coefficients[0]), 1
    else:
        value, first = multiply_add(x, coefficients[0], coefficients[1]), 2
    for index in range(first, len(coefficients), 2):
        value = multiply_add(value, x * x, multiply_add(x, coefficients[index], coefficients[index + 1]))
    return value


@inlined
def _power_of_two(exponent: Lanes) -> Lanes:
    return shift_into_exponent(exponent + (INTEGER_CARRIER + EXPONENT_BIAS))


@inlined
def _rest(x: Lanes, twos: Lanes) -> Lanes:
    return multiply_add(twos, -LN2[1], multiply_add(twos, -LN2[0], x))


@inlined
def _expm1(rest: Lanes) -> Lanes:
    """Return exp(rest) - 1, within ±ln 2 / 2."""
    return multiply_add(polynomial(rest, EXPM1_SERIES), rest * rest, rest)


@inlined
def _exp_of_sum(x: Lanes, slight: Lanes) -> Lanes:
    x = smaller(710.0, larger(-746.0, x))
    twos = nearest_integer(x * (1 / LOG_OF_TWO))
    # Scaling in two steps reaches the subnormal numbers and infinity without a branch.
    half = nearest_integer(twos * 0.5)
    scale = _power_of_two(half)
    return multiply_add(_expm1(_rest(x, twos) + slight), scale, scale) * _power_of_two(twos - half)


@inlined
def exp(x: Lanes) -> Lanes:
    # Adding minus zero changes no number, so the compiler drops it.
    return _exp_of_sum(x, broadcast(-0.0))


@inlined
def tanh(x: Lanes) -> Lanes:
    doubled = smaller(40.0, abs(x) * 2.0)
    twos = nearest_integer(doubled * (1 / LOG_OF_TWO))
    scale = _power_of_two(twos)
    expm1 = multiply_add(_expm1(_rest(doubled, twos)), scale, scale - 1.0)
    return with_sign_of(expm1 / (expm1 + 2.0), x)


@inlined
def _split(x: Lanes, bias: Lanes) -> tuple[Lanes, Lanes]:
    """Return k and m, where x = 2^k·m and m is within [√½, √2)."""
    biased = shift_out_of_exponent(bits_plus(x, bits_minus(1.0, math.sqrt(0.5))))
    mantissa = bits_minus(bits_plus(x, 1.0), shift_into_exponent(biased))
    return bits_plus(biased, INTEGER_CARRIER) - (bias + INTEGER_CARRIER), mantissa


@inlined
def _log_of_normal(x: Lanes, bias: Lanes) -> Lanes:
    """log x = k·ln 2 + 2·atanh((m - 1) / (m + 1))."""
    twos, mantissa = _split(x, bias)
    excess = mantissa - 1.0
    ratio = excess / (mantissa + 1.0)
    square = ratio * ratio
    # 2·ratio = excess - excess·ratio keeps the exact `excess` as the leading term.
    small = multiply_add(ratio, multiply_add(polynomial(square, ATANH_SERIES), square, -excess), excess)
    return multiply_add(twos, LOG_OF_TWO, small)


@inlined
def log(x: Lanes) -> Lanes:
    if in_all_lanes(x > SMALLEST_NORMAL, x < math.inf):
        return _log_of_normal(x, broadcast(EXPONENT_BIAS))
    tiny = x < SMALLEST_NORMAL
    value = _log_of_normal(where(tiny, x * 2.0**54, x), where(tiny, EXPONENT_BIAS + 54, EXPONENT_BIAS))
    return where(x > 0.0, where(x < math.inf, value, x), where(x == 0.0, -math.inf, math.nan))


@inlined
def exact_sum(a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    """Return a + b, and what rounding took from it (Knuth's two-sum)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@inlined
def _long_log(x: Lanes) -> tuple[Lanes, Lanes]:
    """Return log x, for finite x > 0, as a sum of two numbers, since a power magnifies its error."""
    tiny = x < SMALLEST_NORMAL
    twos, mantissa = _split(where(tiny, x * 2.0**54, x), where(tiny, EXPONENT_BIAS + 54, EXPONENT_BIAS))
    excess, reciprocal = mantissa - 1.0, 1.0 / (mantissa + 1.0)
    ratio = excess * reciprocal
    lost = multiply_add(-ratio, excess, multiply_add(ratio, -2.0, excess)) * reciprocal
    square = ratio * ratio
    tail = multiply_add(
        polynomial(square, ATANH_SERIES) * square, ratio, multiply_add(square, 2.0, 2.0) * lost
    )
    high, low = exact_sum(twos * LN2[0], ratio * 2.0)
    return exact_sum(high, low + multiply_add(twos, LN2[1], tail))


@inlined
def power(base: Lanes, exponent: Lanes) -> Lanes:
    """Follow C's pow, whose special cases include x^0 = 1^y = 1 for any x and y."""
    size = abs(base)
    high, low = _long_log(size)
    high = where(both(size > 0.0, size < math.inf), high, where(size == 0.0, -math.inf, size))
    product = exponent * high
    slight = multiply_add(exponent, low, multiply_add(exponent, high, -product))
    value = _exp_of_sum(product, where(abs(product) < 750.0, slight, 0.0))
    if in_all_lanes(base > 0.0, base < math.inf, abs(exponent) < math.inf):
        return value
    value = where(either(exponent == 0.0, size == 1.0), 1.0, value)
    whole = nearest_integer(exponent) == exponent
    even = nearest_integer(exponent * 0.5) * 2.0 == exponent
    fractional = where(both(base < 0.0, base > -math.inf), math.nan, value)
    return where(whole, where(even, value, with_sign_of(value, base)), fractional)
