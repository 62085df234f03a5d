"""The largest common forest of two trees: the nodes that their genotypic similarity counts."""

from collections import defaultdict

import numpy as np

from evoscope_engine.kernels.compiler import Ints, SmallInts
from evoscope_engine.measures.population import Population


def common_forest(population: Population, first: int, second: int, numbers: bool = True) -> list[list[int]]:
    """Return, for each of the two trees, the prefix positions of its M shared nodes.

    Alike subtrees are paired whole, largest first (Valiente). A pairing takes the same number of every
    smaller class from both trees, so each class ends with the smaller of its two counts.
    """
    both = population.take([first, second])
    forest = both.individuals.forest
    vertices, sizes, border = both.graph(numbers).vertices, forest.sizes, int(forest.starts[1])
    places: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for node in np.argsort(-sizes, kind="stable").tolist():
        places[int(vertices[node])][node >= border].append(node)
    shared = np.zeros(sizes.size, dtype=bool)
    for sides in places.values():
        free = ([node for node in side if not shared[node]] for side in sides)
        for pair in zip(*free, strict=False):
            for node in pair:
                shared[node - sizes[node] + 1 : node + 1] = True
    return [
        sorted(prefix_positions(sizes[tree])[shared[tree]].tolist())
        for tree in (slice(border), slice(border, None))
    ]


def prefix_positions(sizes: SmallInts) -> Ints:
    """In prefix order a node follows its ancestors, and whatever precedes its whole subtree in postfix."""
    nodes = np.arange(sizes.size)
    begins = nodes - sizes + 1
    ancestors = np.cumsum(np.bincount(begins, minlength=sizes.size)) - nodes - 1
    return np.asarray(begins + ancestors)
