"""Pareto dominance between two costs, of which lower is better."""

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.kernels.compiler import Floats, Ints, inlined, inner, kernel
from evoscope_engine.kernels.streams import below, open_stream


@inlined
def _equal(first: Floats, second: Floats, one: int, other: int) -> bool:
    return bool(first[one] == first[other] and second[one] == second[other])


@kernel
def sort_into_fronts(
    first: Floats, second: Floats, order: Ints, last: NDArray[np.bool_], duplicates_last: bool
) -> tuple[Ints, Floats]:
    """Return each point's front, 0 for the undominated, and its crowding distance within that front.

    `order` sorts by `first`, then by `second`. In that order only a front's latest member can dominate a
    point, and the fronts that do come first, so a binary search finds its own. Points marked `last` come
    behind all fronts.
    """
    fronts, crowding = np.full(order.size, -1), np.zeros(order.size)
    latest, earlier = np.empty(order.size, np.int64), np.empty(order.size, np.int64)
    count, previous = 0, -1
    for point in order:
        if last[point]:
            continue
        if previous >= 0 and _equal(first, second, previous, point):
            if duplicates_last:
                continue
            front = fronts[previous]
        else:
            front, span = 0, count
            while span > 0:
                half = span // 2
                beaten = second[latest[front + half]] <= second[point]
                front, span = front + beaten * (half + 1), span - half - 1 if beaten else half
        earlier[point] = latest[front] if front < count else -1
        fronts[point], latest[front], count, previous = front, point, max(count, front + 1), point
    members, mirrored = np.empty(order.size, np.int64), np.empty(order.size, np.int64)
    for front in range(count):
        begin, point = order.size, latest[front]
        while point >= 0:
            begin -= 1
            members[begin], point = point, earlier[point]
        _add_gaps(first, members[begin:], crowding)
        _order_by_second(first, second, members[begin:], mirrored[begin:])
        _add_gaps(second, mirrored[begin:], crowding)
    for point in range(fronts.size):
        if fronts[point] < 0:
            fronts[point] = count
    return fronts, crowding


@inner
def _order_by_second(first: Floats, second: Floats, front: Ints, mirrored: Ints) -> None:
    """Along a front one cost falls as the other rises, so reverse it, but keep equal points in order."""
    begin = 0
    for end in range(1, front.size + 1):
        if end == front.size or not _equal(first, second, front[begin], front[end]):
            for place in range(begin, end):
                mirrored[front.size - end + place - begin] = front[place]
            begin = end


@inner
def _add_gaps(cost: Floats, rising: Ints, crowding: Floats) -> None:
    """Add the gap between each point's neighbours, as a share of the front's span; its ends get infinity."""
    lowest, highest = rising[0], rising[rising.size - 1]
    span = cost[highest] - cost[lowest]
    crowding[lowest] = crowding[highest] = np.inf
    if 0 < span < np.inf:
        for place in range(1, rising.size - 1):
            crowding[rising[place]] += (cost[rising[place + 1]] - cost[rising[place - 1]]) / span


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
