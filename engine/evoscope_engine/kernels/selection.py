"""Choosing parents, with replacement."""

import math

import numpy as np

from evoscope_engine.kernels import scalars
from evoscope_engine.kernels.compiler import Floats, Ints, inlined, inner, kernel, pick
from evoscope_engine.kernels.streams import Stream, below, open_stream, uniform

SELECTOR_NAMES = ("tournament", "proportional", "random", "gender_specific", "rank")
TOURNAMENT, PROPORTIONAL, RANDOM, GENDER_SPECIFIC, RANK = range(len(SELECTOR_NAMES))


@inlined
def _tournament(quality: Floats, size: int, stream: Stream) -> int:
    winner = below(stream, quality.size)
    best = quality[np.uint64(winner)]
    for _ in range(size - 1):
        rival = below(stream, quality.size)
        merit = quality[np.uint64(rival)]
        winner, best = pick(merit > best, rival, winner), merit if merit > best else best
    return winner


@inner
def _fill_wheel(quality: Floats, wheel: Floats) -> None:
    """Accumulate each quality's lead over the lowest finite one; equal shares if none leads."""
    lowest = math.inf
    for index in range(quality.size):
        if -math.inf < quality[index] < lowest:
            lowest = quality[index]
    total = 0.0
    for index in range(quality.size):
        total += quality[index] - lowest if quality[index] > lowest else 0.0
        wheel[index] = total
    if total == 0:
        for index in range(quality.size):
            total += quality[index] == lowest or lowest == math.inf
            wheel[index] = total


@inner
def _spin(wheel: Floats, stream: Stream) -> int:
    point = uniform(stream) * wheel[wheel.size - 1]
    low, span = 0, wheel.size
    while span > 1:
        half = span // 2
        low += half * (wheel[low + half - 1] <= point)
        span -= half
    return low


@kernel
def select_parents(
    quality: Floats, selector: int, tournament_size: int, pressure: float, key: int, first: int, count: int
) -> Ints:
    """Return `count` pairs of indices. For rank selection the candidates must come best first.

    Pair i draws from stream `first + i` of `key`.
    """
    stream = np.empty(1, np.uint64)
    parents = np.empty((count, 2), np.int64)
    wheel = np.empty(quality.size, np.float64)
    if selector in (PROPORTIONAL, GENDER_SPECIFIC):
        _fill_wheel(quality, wheel)
    rank_span = scalars.power(float(quality.size), 1 / pressure) - 1
    for pair in range(count):
        open_stream(stream, key, first + pair)
        for side in range(2):
            if selector == TOURNAMENT:
                parent = _tournament(quality, tournament_size, stream)
            elif selector == RANK:
                parent = min(
                    int(scalars.power(1 + uniform(stream) * rank_span, pressure) - 1), quality.size - 1
                )
            elif selector == PROPORTIONAL or (selector == GENDER_SPECIFIC and side == 0):
                parent = _spin(wheel, stream)
            else:
                parent = below(stream, quality.size)
            parents[pair, side] = parent
    return parents
