"""What a lineage says about its winner, as plain JSON. Nodes are numbered in prefix order."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from typing_extensions import TypedDict

from evoscope_engine.ancestry.lineage import NO_TREE, Lineage
from evoscope_engine.ancestry.takeover import Shares
from evoscope_engine.ancestry.tracer import Tracer
from evoscope_engine.forests import forest_to_json
from evoscope_engine.kernels.compiler import Ints
from evoscope_engine.kernels.descent import (
    FATHER,
    GAINED,
    GAVE,
    GENERATION,
    ID,
    MOTHER,
    ON_LINE,
    OPERATOR,
    follow,
    mark_ancestors,
)
from evoscope_engine.kernels.forest import take_trees
from evoscope_engine.kernels.sources import NEW
from evoscope_engine.operators.brood import RESCORED

# The key steps are the fewest that make this share of the rise in quality, within these numbers.
KEY_SHARE = 0.9
MIN_KEY_STEPS, MAX_KEY_STEPS = 5, 10
MAX_MOVES = 100


class Step(TypedDict):
    id: int
    generation: int
    operators: list[str]
    parents: list[int]
    quality: float | None
    tree: Any


class Origin(TypedDict):
    generation: int
    operator: str


class Move(TypedDict):
    """A piece went from a second parent to a child, within a fragment of `nodes` nodes."""

    id: int
    generation: int
    quality: float | None
    nodes: int
    gained: bool


class Piece(TypedDict):
    """Nodes of the winner that one birth made, and that then went the same way."""

    nodes: list[int]
    maker: Step
    carriers: int
    move_count: int
    moves: list[Move]


class KeyStep(TypedDict):
    """A child that beat both its parents and every earlier ancestor. `rise` is its share of such gains."""

    child: Step
    parents: list[Step]
    gain: float | None
    rise: float
    # Of the child's nodes: those from its second parent, and those that its mutation made.
    received: list[int]
    made: list[int]
    # Of the winner's nodes: those that passed through this child.
    passed_on: list[int]


class Ancestry(TypedDict):
    generation: int
    steps: list[Step]
    origins: list[Origin]
    pieces: list[Piece]
    key_steps: list[KeyStep]
    # The ancestors that gave a surviving node.
    givers: int
    # Nodes were matched with their parents' by shape, as the algorithm reports no cuts.
    inferred: bool
    takeover: Shares


def ancestry_of(tracer: Tracer, winner: int, inputs: Sequence[str], errors: bool = False) -> Ancestry:
    """With `errors`, quality is minus an error, and steps are ranked by the factor that they took off it."""
    reader = _Reader(tracer, winner, inputs)
    lineage, line = reader.lineage, np.flatnonzero(reader.reasons & ON_LINE).tolist()
    paths = [
        follow(lineage.facts, reader.starts, lineage.sources, line[-1], n) for n in reader.postfix(line[-1])
    ]
    makers = [reader.step(int(path[-1, 0]), tree=False) for path in paths]
    alike = defaultdict(list)
    for node, path in enumerate(paths):
        alike[path[:, 0].tobytes()].append(node)
    givers = np.flatnonzero(reader.reasons & (GAVE if tracer.nodes else ON_LINE))
    return Ancestry(
        generation=tracer.generation,
        steps=reader.steps(line),
        origins=[Origin(generation=maker["generation"], operator=maker["operators"][-1]) for maker in makers],
        pieces=[reader.piece(nodes, makers[nodes[0]], paths[nodes[0]]) for nodes in alike.values()],
        key_steps=[reader.key_step(row, rise, paths) for row, rise in reader.records(givers, errors)],
        givers=givers.size,
        inferred=tracer.inferred,
        takeover=tracer.takeover.shares(int(lineage.facts[line[0], ID])),
    )


class _Reader:
    def __init__(self, tracer: Tracer, winner: int, inputs: Sequence[str]) -> None:
        self.lineage: Lineage = tracer.lineage_of([winner])
        self.starts, self.inputs, self.names = self.lineage.starts, inputs, list(tracer.operators)
        self.reasons = mark_ancestors(
            self.lineage.facts, self.starts, self.lineage.sources, np.array([winner]), False
        )

    def steps(self, rows: list[int]) -> list[Step]:
        steps, lineage = [self.step(row, tree=False) for row in rows], self.lineage
        if lineage.trees is not None and NO_TREE not in (places := lineage.tree_of[rows]):
            for step, tree in zip(
                steps, forest_to_json(take_trees(lineage.trees, places), self.inputs), strict=True
            ):
                step["tree"] = tree
        return steps

    def step(self, row: int, tree: bool = True) -> Step:
        if tree:
            return self.steps([row])[0]
        facts = self.lineage.facts[row].tolist()
        return Step(
            id=facts[ID],
            generation=facts[GENERATION],
            operators=list(self.names[facts[OPERATOR]]),
            parents=_parents(facts),
            quality=_finite(self.lineage.quality[row]),
            tree=None,
        )

    def postfix(self, row: int) -> list[int]:
        """Return where each node of a tree, taken in prefix order, lies in its arrays."""
        lineage = self.lineage
        if lineage.trees is None:
            return []
        sizes = take_trees(lineage.trees, lineage.tree_of[[row]]).sizes
        places = np.arange(sizes.size)
        # Subtrees that start at the same leaf are nested, and the outermost comes first.
        return np.lexsort((-places, places - sizes)).tolist()  # type: ignore[no-any-return]

    def piece(self, nodes: list[int], maker: Step, path: Ints) -> Piece:
        lineage, (rows, places) = self.lineage, path[::-1].T
        moved = rows[lineage.sources[self.starts[rows] + places] < NEW]
        # If there are too many, the gains are listed first, and then the earliest others.
        listed = np.sort(moved[np.argsort(-lineage.facts[moved, GAINED], kind="stable")[:MAX_MOVES]])
        moves = [
            Move(
                id=int(lineage.facts[row, ID]),
                generation=int(lineage.facts[row, GENERATION]),
                quality=_finite(lineage.quality[row]),
                nodes=int(np.count_nonzero(self._sources(row) < NEW)),
                gained=bool(lineage.facts[row, GAINED]),
            )
            for row in listed.tolist()
        ]
        return Piece(nodes=nodes, maker=maker, carriers=rows.size, move_count=moved.size, moves=moves)

    def records(self, rows: Ints, errors: bool) -> list[tuple[int, float]]:
        """Return the rows that raised the ancestors' best most, oldest first, with their shares."""
        facts, quality = self.lineage.facts[rows], self.lineage.quality[rows]
        with np.errstate(all="ignore"):
            merit = -np.log(np.maximum(-quality, 1e-30)) if errors else quality
        rescored = self.names.index((RESCORED,)) if (RESCORED,) in self.names else -1
        rises, best, restarted = {}, -math.inf, -1
        # Within a generation the best comes first, as the others set no record.
        for place in np.lexsort((-merit, facts[:, GENERATION])).tolist():
            own, generation = float(merit[place]), facts[place, GENERATION]
            if facts[place, OPERATOR] == rescored and generation != restarted:
                best, restarted = -math.inf, generation
            if own > best:
                if facts[place, GAINED] and best > -math.inf:
                    rises[int(rows[place])] = own - best
                best = own
        total = sum(rises.values())
        chosen = sorted(rises, key=rises.__getitem__, reverse=True)[:MAX_KEY_STEPS]
        while len(chosen) > MIN_KEY_STEPS and sum(rises[row] for row in chosen[:-1]) >= KEY_SHARE * total:
            chosen.pop()
        return [(row, rises[row] / total) for row in sorted(chosen)]

    def key_step(self, row: int, rise: float, paths: list[Ints]) -> KeyStep:
        child = self.step(row)
        rows = [found for parent in child["parents"] if (found := self.lineage.row_of(parent)) is not None]
        sources = self._sources(row)[self.postfix(row)].tolist()
        return KeyStep(
            child=child,
            parents=[self.step(parent) for parent in rows],
            gain=_finite(self.lineage.quality[row] - self.lineage.quality[rows].max(initial=-math.inf)),
            rise=rise,
            received=[node for node, source in enumerate(sources) if source < NEW],
            made=[node for node, source in enumerate(sources) if source == NEW],
            passed_on=[node for node, path in enumerate(paths) if row in path[:, 0]],
        )

    def _sources(self, row: int) -> Any:
        return self.lineage.sources[self.starts[row] : self.starts[row + 1]]


def _parents(facts: list[int]) -> list[int]:
    return [parent for parent in (facts[MOTHER], facts[FATHER]) if parent >= 0]


def _finite(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None
