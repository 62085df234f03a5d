"""Pareto dominance between two costs, of which lower is better."""

import numpy as np

from evoscope_engine.kernels.compiler import Floats, Ints, inner, kernel
from evoscope_engine.kernels.streams import below, open_stream


@kernel
def front_numbers(first: Floats, second: Floats, order: Ints) -> Ints:
    """Return each point's front, 0 for the undominated. `order` sorts by `first`, then by `second`.

    In that order only a front's latest member can dominate a point, and those that do come first among the
    fronts, so a binary search finds its own. Points that `order` omits come behind the last front.
    """
    fronts, latest = np.full(first.size, -1), np.empty(order.size, np.int64)
    count = 0
    for point in order:
        low, high = 0, count
        while low < high:
            middle = (low + high) // 2
            rival = latest[middle]
            equal = first[rival] == first[point] and second[rival] == second[point]
            if second[rival] <= second[point] and not equal:
                low = middle + 1
            else:
                high = middle
        fronts[point], latest[low] = low, point
        count = max(count, low + 1)
    for point in range(fronts.size):
        if fronts[point] < 0:
            fronts[point] = count
    return fronts


@kernel
def add_crowding(cost: Floats, fronts: Ints, order: Ints, distances: Floats) -> None:
    """Add the gap between each point's neighbours, as a share of its front's span; ends get infinity.

    `order` sorts by front, then by `cost`.
    """
    begin = 0
    for end in range(order.size):
        if end + 1 < order.size and fronts[order[end + 1]] == fronts[order[end]]:
            continue
        span = cost[order[end]] - cost[order[begin]]
        distances[order[begin]] = distances[order[end]] = np.inf
        if 0 < span < np.inf:
            for place in range(begin + 1, end):
                distances[order[place]] += (cost[order[place + 1]] - cost[order[place - 1]]) / span
        begin = end + 1


@kernel
def pareto_duels(age: Floats, quality: Floats, places: int, key: int) -> Ints:
    """Draw pairs and drop whoever is no younger and no better, until `places` remain or none can lose.

    Of two equals the earlier is dropped. Return the survivors, rising.
    """
    stream = np.empty(1, np.uint64)
    open_stream(stream, key, 0)
    alive, count, misses = np.arange(age.size), age.size, 0
    while count > places:
        one, other = below(stream, count), below(stream, count - 1)
        other += other >= one
        if alive[one] > alive[other]:
            one, other = other, one
        early, late = alive[one], alive[other]
        if age[late] <= age[early] and quality[late] >= quality[early]:
            loser = one
        elif age[early] <= age[late] and quality[early] >= quality[late]:
            loser = other
        else:
            misses += 1
            if misses % count == 0 and _none_can_lose(age, quality, alive[:count]):
                break
            continue
        count, misses = count - 1, 0
        alive[loser] = alive[count]
    kept = np.zeros(age.size, np.bool_)
    for place in range(count):
        kept[alive[place]] = True
    count = 0
    for index in range(age.size):
        alive[count] = index
        count += kept[index]
    return alive[:count]


@inner
def _none_can_lose(age: Floats, quality: Floats, members: Ints) -> bool:
    for one in members:
        for other in members:
            if one != other and age[one] <= age[other] and quality[one] >= quality[other]:
                return False
    return True
