"""The trees of another engine that may be on its winner's line of first parents.

All trees of all generations would be too many to store. So those of the latest generations wait, and most
lose their descendants meanwhile. A tree is a line of text: its id, its first parent's, and its JSON.
"""

import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from pydantic_core import to_json

# The trees that may wait, as a multiple of the population.
WAITING = 3


class Sifted(NamedTuple):
    kept: bytes
    waiting: bytes


def sift(waiting: bytes, ids: list[int], mothers: list[int], trees: Sequence[Any], leader: int) -> Sifted:
    """Take a generation. Keep the line of its best tree, and whatever has descendants but no room to wait."""
    newborn = [
        b"%d %d %b" % (own, mother, to_json(tree))
        for own, mother, tree in zip(ids, mothers, trees, strict=True)
    ]
    fertile, leading = set(ids), {leader}
    kept, left = list[bytes](), list[bytes]()
    for line in reversed(waiting.splitlines() + newborn):
        own, mother = map(int, line.split(b" ", 2)[:2])
        if own in fertile:
            fertile.add(mother)
            if own in leading:
                leading.add(mother)
            (kept if own in leading or len(left) >= WAITING * len(ids) else left).append(line)
    return Sifted(b"\n".join(kept), b"\n".join(reversed(left)))


def find_trees(kept: Iterable[bytes], ids: Collection[int]) -> dict[int, Any]:
    lines = (line.split(b" ", 2) for part in kept for line in part.splitlines())
    return {int(own): json.loads(tree) for own, _, tree in lines if int(own) in ids}
