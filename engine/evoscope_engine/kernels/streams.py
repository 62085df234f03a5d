"""Random numbers by SplitMix64 (Steele, Lea and Flood, 2014). A stream's state is one unsigned word.

Each new tree draws from a stream of its own, so it does not depend on which batch it is made in.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.kernels import scalars
from evoscope_engine.kernels.compiler import inlined, inner

Stream: TypeAlias = NDArray[np.uint64]

GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


@inlined
def _scramble(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@inlined
def open_stream(stream: Stream, key: int, number: int) -> None:
    stream[0] = _scramble(np.uint64(key) + np.uint64(number) * GOLDEN_GAMMA)


@inlined
def _next_word(stream: Stream) -> np.uint64:
    stream[0] += GOLDEN_GAMMA
    return _scramble(stream[0])


@inlined
def uniform(stream: Stream) -> float:
    """Draw from [0, 1)."""
    return float(np.int64(_next_word(stream) >> np.uint64(11))) * 2.0**-53


@inlined
def below(stream: Stream, count: int) -> int:
    """Draw from 0 to count - 1, for a count below 2^26: a 38-bit fraction, scaled in integers."""
    return int(np.int64(((_next_word(stream) >> np.uint64(26)) * np.uint64(count)) >> np.uint64(38)))


@inner
def normal(stream: Stream, mean: float, deviation: float) -> float:
    """Draw by Marsaglia's polar method."""
    while True:
        x, y = 2 * uniform(stream) - 1, 2 * uniform(stream) - 1
        radius = x * x + y * y
        if 0 < radius < 1:
            return mean + deviation * x * math.sqrt(-2 * scalars.log(radius) / radius)
