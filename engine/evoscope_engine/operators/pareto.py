"""Ranking trees on two costs at once, of which lower is better."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.pareto import sort_into_fronts


class Standing(NamedTuple):
    """Each point's front, from 0, and its crowding distance within that front."""

    fronts: Ints
    crowding: Floats


def standings(
    first: Floats, second: Floats, last: NDArray[np.bool_] | None = None, duplicates_last: bool = False
) -> Standing:
    """Sort into fronts as Deb et al. (2002) do. The points marked `last` form a front behind all others."""
    last = np.zeros(first.size, bool) if last is None else last
    # Complex numbers sort by their real part and then the imaginary one, in a single pass.
    order = np.argsort(np.column_stack([first, second]).view(np.complex128)[:, 0], kind="stable")
    return Standing(*sort_into_fronts(first, second, order, last, duplicates_last))


def undominated(first: Floats, second: Floats) -> Ints:
    """Return one index for each point of the first front, by rising `second`."""
    order = np.lexsort((first, second))
    lowest = np.minimum.accumulate(first[order])
    return order[np.flatnonzero(np.append(True, lowest[1:] < lowest[:-1])[: order.size])]


def hypervolume(first: Floats, second: Floats) -> float:
    """Return the area that the points dominate, up to the corner (1, 1)."""
    front = undominated(first := np.minimum(first, 1), second := np.minimum(second, 1))
    return float(((1 - first[front]) * np.diff(second[front], append=1)).sum())
