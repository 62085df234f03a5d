"""From the prefix lists of DEAP and gplearn to JSON trees."""

from collections.abc import Callable, Sequence
from typing import Any


def from_prefix(nodes: Sequence[Any], leaf: Callable[[Any], Any]) -> Any:
    """A node with an `arity` above 0 is the function of its `name`; `leaf` translates the others."""
    finished: list[Any] = []
    for node in reversed(nodes):
        if arity := getattr(node, "arity", 0):
            finished[-arity:] = [[node.name, *finished[: -arity - 1 : -1]]]
        else:
            finished.append(leaf(node))
    return finished[0]
