"""exp, log, tanh, sin and cos on lanes, within a few units in the last place of the C library's."""

import math

from evoscope_engine.kernels.compiler import inlined
from evoscope_engine.kernels.lanes import (
    Lanes,
    bits_minus,
    bits_plus,
    broadcast,
    in_all_lanes,
    larger,
    library_cos,
    library_sin,
    multiply_add,
    nearest_integer,
    shift_into_exponent,
    shift_out_of_exponent,
    smaller,
    where,
    with_sign_of,
)

# Each constant is split into parts whose sum carries more digits than one float64 can.
LN2 = (0.6931471803691238, 1.9082149292705877e-10)
PI = (3.1415926534682512, 1.2154201012607932e-10, 4.044532497591901e-21)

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
# (sin r - r) / r³ in r²:
SIN_SERIES = (
    2.7314368769379893e-15, -7.643969663988074e-13, 1.6058977292642743e-10, -2.505210761669045e-08,
    2.7557319219160833e-06, -0.00019841269841254966, 0.008333333333333316, -0.16666666666666666,
)  # fmt: skip

# An integer added to this lands in the low bits of the mantissa.
INTEGER_CARRIER = 2.0**52
EXPONENT_BIAS = 1023.0
SMALLEST_NORMAL = 2.0**-1022
# Up to here, multiples of the leading parts of π are exact.
MAX_REDUCIBLE_ANGLE = 1e6


@inlined
def _polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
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
def _reduced_expm1(x: Lanes, twos: Lanes) -> Lanes:
    """Return exp(r) - 1 for r = x - twos·ln 2, which must be within ±ln 2 / 2."""
    rest = multiply_add(twos, -LN2[1], multiply_add(twos, -LN2[0], x))
    return multiply_add(_polynomial(rest, EXPM1_SERIES), rest * rest, rest)


@inlined
def exp(x: Lanes) -> Lanes:
    x = smaller(710.0, larger(-746.0, x))
    twos = nearest_integer(x * (1 / math.log(2)))
    # Scaling in two steps reaches the subnormal numbers and infinity without a branch.
    half = nearest_integer(twos * 0.5)
    scale = _power_of_two(half)
    return multiply_add(_reduced_expm1(x, twos), scale, scale) * _power_of_two(twos - half)


@inlined
def tanh(x: Lanes) -> Lanes:
    doubled = smaller(40.0, abs(x) * 2.0)
    twos = nearest_integer(doubled * (1 / math.log(2)))
    scale = _power_of_two(twos)
    expm1 = multiply_add(_reduced_expm1(doubled, twos), scale, scale - 1.0)
    return with_sign_of(expm1 / (expm1 + 2.0), x)


@inlined
def _log_of_normal(x: Lanes, bias: Lanes) -> Lanes:
    """With x = 2^k·m and m within [√½, √2), log x = k·ln 2 + 2·atanh((m - 1) / (m + 1))."""
    biased = shift_out_of_exponent(bits_plus(x, bits_minus(1.0, math.sqrt(0.5))))
    mantissa = bits_minus(bits_plus(x, 1.0), shift_into_exponent(biased))
    twos = bits_plus(biased, INTEGER_CARRIER) - (bias + INTEGER_CARRIER)
    excess = mantissa - 1.0
    ratio = excess / (mantissa + 1.0)
    square = ratio * ratio
    # 2·ratio = excess - excess·ratio keeps the exact `excess` as the leading term.
    small = multiply_add(ratio, multiply_add(_polynomial(square, ATANH_SERIES), square, -excess), excess)
    return multiply_add(twos, math.log(2), small)


@inlined
def log(x: Lanes) -> Lanes:
    if in_all_lanes(x > SMALLEST_NORMAL, x < math.inf):
        return _log_of_normal(x, broadcast(EXPONENT_BIAS))
    tiny = x < SMALLEST_NORMAL
    value = _log_of_normal(where(tiny, x * 2.0**54, x), where(tiny, EXPONENT_BIAS + 54, EXPONENT_BIAS))
    return where(x > 0.0, where(x < math.inf, value, x), where(x == 0.0, -math.inf, math.nan))


@inlined
def sine(x: Lanes, cosine: bool) -> Lanes:
    """Return sin x, or cos x, as ±sin r with r within ±π/2."""
    if not in_all_lanes(larger(abs(x), 0.0) < MAX_REDUCIBLE_ANGLE):
        return library_cos(x) if cosine else library_sin(x)
    phase = 0.5 if cosine else 0.0
    turns = nearest_integer(multiply_add(x, 1 / math.pi, phase))
    back = phase - turns
    rest = multiply_add(back, PI[2], multiply_add(back, PI[1], multiply_add(back, PI[0], x)))
    square = rest * rest
    value = multiply_add(_polynomial(square, SIN_SERIES) * square, rest, rest)
    value = where(nearest_integer(turns * 0.5) == turns * 0.5, value, -value)
    # The sums above lose the sign of a zero.
    return value if cosine else where(x == 0.0, x, value)
