"""Ranking trees on two costs at once, of which lower is better."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.pareto import add_crowding, front_numbers


class Standing(NamedTuple):
    """Each point's front, from 0, and its crowding distance within that front."""

    fronts: Ints
    crowding: Floats


def standings(first: Floats, second: Floats, last: NDArray[np.bool_] | None = None) -> Standing:
    """Sort into fronts as Deb et al. (2002) do. The points marked `last` form a front behind all others."""
    order = np.lexsort((second, first))
    if last is not None:
        order = order[~last[order]]
    fronts, crowding = front_numbers(first, second, order), np.zeros(first.size)
    for cost in (first, second):
        order = order[np.lexsort((cost[order], fronts[order]))]
        add_crowding(cost, fronts, order, crowding)
    return Standing(fronts, crowding)


def undominated(first: Floats, second: Floats) -> Ints:
    """Return one index for each point of the first front, by rising `second`."""
    order = np.lexsort((first, second))
    lowest = np.minimum.accumulate(first[order])
    return order[np.append(True, lowest[1:] < lowest[:-1])[: order.size]]


def hypervolume(first: Floats, second: Floats) -> float:
    """Return the area that the points dominate, up to the corner (1, 1)."""
    front = undominated(first := np.minimum(first, 1), second := np.minimum(second, 1))
    return float(((1 - first[front]) * np.diff(second[front], append=1)).sum())
