"""Following subtrees through a run's snapshots: which are widespread, and which took over."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from evoscope_engine.formulas.tree import Tree, subtrees
from evoscope_engine.insight.common_forest import prefix_positions
from evoscope_engine.insight.sampling import Coverage, sample_trees
from evoscope_engine.kernels.compiler import Floats
from evoscope_engine.kernels.forest import FIRST_VARIABLE
from evoscope_engine.measures.population import Population

MAX_TREES = 1000
MAX_NODES = 50_000
LISTED = 8
# Smaller subtrees are common by chance.
MIN_SIZE = 3
# A subtree is left to a parent that is in this share of its holders: it would only repeat that line.
REPEATS = 0.9
MAJORITY = 0.5


@dataclass(frozen=True)
class Subtree:
    """`shares` are, for each snapshot, the share of trees that hold it at least once."""

    formula: str
    size: int
    shares: list[float]


@dataclass(frozen=True)
class Takeover:
    """A subtree that most trees hold from `generation` to `until`, but did not at `after`.

    Of all such, it is the earliest and then the largest.
    """

    subtree: Subtree
    after: int | None
    generation: int
    until: int


@dataclass(frozen=True)
class SubtreeHistory:
    generations: list[int]
    widespread: list[Subtree]
    takeovers: list[Takeover]
    coverage: Coverage


def trace_subtrees(
    populations: Iterable[Population], numbers: bool = False, changes: Sequence[int] = ()
) -> SubtreeHistory:
    """Take snapshots in order, at least one. Each target, from the `changes` on, may have a takeover."""
    generations, samples, coverages = [], [], []
    for population in populations:
        members = sample_trees(population, MAX_TREES, MAX_NODES)
        generations.append(population.generation or 0)
        samples.append(population.take(members))
        coverages.append(Coverage(members.size, len(population), 0, 0))
    census = _Census(samples, numbers)
    targets = np.searchsorted(changes, generations, side="right")
    takeovers = []
    for target in np.unique(targets):
        snapshots = np.flatnonzero(targets == target)
        if found := _takeover(census, generations, int(snapshots[0]), int(snapshots[-1])):
            takeovers.append(found)
    coverage = min(coverages, key=lambda each: each.trees_used / each.trees)
    return SubtreeHistory(generations, census.widespread(), takeovers, coverage)


class _Census:
    """All snapshots are interned together, so that a subtree has one vertex throughout."""

    def __init__(self, samples: Sequence[Population], numbers: bool) -> None:
        self.everyone = samples[0].joined(samples[1:])
        self.forest = forest = self.everyone.individuals.forest
        self.graph = graph = self.everyone.graph(numbers)
        self.numbers = numbers
        self.trees = np.array([len(each) for each in samples])
        count = graph.symbols.size
        self.example = np.empty(count, np.int64)
        self.example[graph.vertices] = np.arange(graph.vertices.size)
        self.sizes = forest.sizes[self.example]
        variables = np.concatenate([[0], np.cumsum(forest.symbols >= FIRST_VARIABLE)])
        has_input = variables[self.example + 1] > variables[self.example + 1 - self.sizes]
        self.eligible = has_input & (self.sizes >= MIN_SIZE)
        # One entry for each tree and each distinct subtree in it, snapshot after snapshot.
        holder = np.repeat(np.arange(self.trees.sum()), self.everyone.lengths())
        holder, vertex = np.divmod(np.unique(holder * count + graph.vertices), count)
        self.held = np.split(vertex, np.searchsorted(holder, np.cumsum(self.trees)[:-1]))

    def shares_in(self, snapshot: int) -> Floats:
        return np.asarray(np.bincount(self.held[snapshot], minlength=self.sizes.size) / self.trees[snapshot])

    def widespread(self) -> list[Subtree]:
        """Rank by mean share over all snapshots plus last share, so that both past and present count."""
        snapshots = len(self.held)
        score = sum(map(self.shares_in, range(snapshots))) / snapshots + self.shares_in(-1)
        best_parent = np.zeros(score.size)
        # Step through all functions' children at once, from the last to the first.
        parents, children = np.arange(score.size), self.example - 1
        while (within := children > self.example[parents] - self.sizes[parents]).any():
            parents, children = parents[within], children[within]
            np.maximum.at(best_parent, self.graph.vertices[children], score[parents])
            children = children - self.forest.sizes[children]
        listed = np.flatnonzero(self.eligible & (best_parent < REPEATS * score))
        return [
            self.describe(vertex) for vertex in listed[np.argsort(-score[listed], kind="stable")[:LISTED]]
        ]

    def describe(self, vertex: int) -> Subtree:
        node, starts = self.example[vertex], self.forest.starts
        holder = int(np.searchsorted(starts, node, side="right")) - 1
        position = prefix_positions(self.forest.sizes[starts[holder] : starts[holder + 1]])[
            node - starts[holder]
        ]
        tree = list(subtrees(self.everyone.take([holder]).to_json()[0]))[position]
        shares = [np.count_nonzero(held == vertex) for held in self.held] / self.trees
        formula = self.everyone.formula(tree if self.numbers else self._shape(tree))
        return Subtree(formula, int(self.sizes[vertex]), shares.tolist())

    def _shape(self, tree: Tree) -> Tree:
        """Drop the weights, and write every constant as a letter that no input has."""
        if isinstance(tree, list):
            return [tree[0], *map(self._shape, tree[1:])]
        if isinstance(tree, dict):
            return dict.fromkeys(tree, 1.0)
        letter = "c"
        while letter in self.everyone.problem.inputs:
            letter += "c"
        return {letter: 1.0}


def _takeover(census: _Census, generations: Sequence[int], first: int, last: int) -> Takeover | None:
    final = census.shares_in(last)
    candidates = np.flatnonzero(census.eligible & (final > MAJORITY))
    since = np.full(candidates.size, last)
    for snapshot in range(last - 1, max(first - 2, -1), -1):
        since[(since == snapshot + 1) & (census.shares_in(snapshot)[candidates] > MAJORITY)] = snapshot
    # What most trees held from the start, or before this target, has not taken over.
    new = np.flatnonzero(since >= max(first, generations[0] == 0))
    if not new.size:
        return None
    chosen = min(new, key=lambda at: (since[at], -census.sizes[candidates[at]], -final[candidates[at]]))
    start = int(since[chosen])
    after = generations[start - 1] if start else None
    return Takeover(census.describe(candidates[chosen]), after, generations[start], generations[last])
