"""exp, log, tanh, sin and cos on lanes, within a few units in the last place of the C library's."""

import math

from evoscope_engine.kernels.compiler import inlined
from evoscope_engine.kernels.lanes import (
    Lanes,
    bits_minus,
    bits_plus,
    broadcast,
    lane_max,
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

# Taylor coefficients, highest power first.
EXPM1_SERIES = tuple(1 / math.factorial(power) for power in range(13, 1, -1))
ATANH_SERIES = tuple(2 / power for power in range(19, 1, -2))
SIN_SERIES = tuple((-1) ** (power // 2) / math.factorial(power) for power in range(21, 1, -2))

# An integer added to this lands in the low bits of the mantissa.
INTEGER_CARRIER = 2.0**52
EXPONENT_BIAS = 1023.0
SMALLEST_NORMAL = 2.0**-1022
# Up to here, multiples of the leading parts of π are exact.
MAX_REDUCIBLE_ANGLE = 1e6


@inlined
def _polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    value = broadcast(coefficients[0])
    for index in range(1, len(coefficients)):
        value = multiply_add(value, x, coefficients[index])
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
def log(x: Lanes) -> Lanes:
    """With x = 2^k·m and m within [√½, √2), log x = k·ln 2 + 2·atanh((m - 1) / (m + 1))."""
    subnormal = x < SMALLEST_NORMAL
    normal = where(subnormal, x * 2.0**54, x)
    biased = shift_out_of_exponent(bits_plus(normal, bits_minus(1.0, math.sqrt(0.5))))
    mantissa = bits_minus(bits_plus(normal, 1.0), shift_into_exponent(biased))
    bias = where(subnormal, INTEGER_CARRIER + EXPONENT_BIAS + 54, INTEGER_CARRIER + EXPONENT_BIAS)
    twos = bits_plus(biased, INTEGER_CARRIER) - bias
    excess = mantissa - 1.0
    ratio = excess / (mantissa + 1.0)
    square = ratio * ratio
    # 2·ratio = excess - excess·ratio keeps the exact `excess` as the leading term.
    small = multiply_add(ratio, multiply_add(_polynomial(square, ATANH_SERIES), square, -excess), excess)
    value = where(x < math.inf, multiply_add(twos, math.log(2), small), x)
    return where(x > 0.0, value, where(x == 0.0, -math.inf, math.nan))


@inlined
def sine(x: Lanes, cosine: bool) -> Lanes:
    """Return sin x, or cos x, as ±sin r with r within ±π/2."""
    if lane_max(larger(abs(x), 0.0)) > MAX_REDUCIBLE_ANGLE:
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
