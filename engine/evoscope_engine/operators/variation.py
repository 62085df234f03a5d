"""Crossover and mutation. Built-in ones share one compiled call; those in Python follow it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evoscope_engine.components import Choice, Component, blame, bound, name_of
from evoscope_engine.forests import forest_from_json, forest_to_json, join_forests
from evoscope_engine.formulas.tree import Tree, check_tree, tree_depth, tree_size
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels import variation
from evoscope_engine.kernels.compiler import Ints
from evoscope_engine.kernels.forest import take_trees
from evoscope_engine.kernels.growth import Grammar
from evoscope_engine.kernels.pedigree import are_parents
from evoscope_engine.operators.brood import COPY, CROSSOVER, Brood, Operators
from evoscope_engine.registry import Registry

# The most nodes that are bred between two chances to interrupt.
NODES_PER_CALL = 2_000_000

MUTATIONS: Registry[Component] = Registry(
    "mutation",
    {
        "single_point": Component("Shakes one leaf.", opcode=variation.SINGLE_POINT),
        "multi_point": Component("Shakes all leaves.", opcode=variation.MULTI_POINT),
        "remove_branch": Component("A random subtree becomes a leaf.", opcode=variation.REMOVE_BRANCH),
        "replace_branch": Component("A random subtree becomes a PTC2 tree.", opcode=variation.REPLACE_BRANCH),
        "subtree": Component("A random subtree becomes a tree made by growing.", opcode=variation.SUBTREE),
    },
)


def opcode_of(mutation: Choice) -> int:
    component = MUTATIONS[name_of(mutation)]
    return component.opcode if component.function is None else variation.IN_PYTHON


def in_fixed_order(mutations: Sequence[Choice]) -> list[Choice]:
    """A run does not depend on the order in which its mutations are listed."""
    return sorted(mutations, key=lambda mutation: (opcode_of(mutation), name_of(mutation)))


@dataclass(frozen=True, eq=False)
class Breeder:
    grammar: Grammar
    rates: variation.Variation
    # In the order of `rates.mutations`.
    mutations: Sequence[Choice]
    inputs: tuple[str, ...]
    random: np.random.Generator
    pause: Callable[[], None]

    @cached_property
    def names(self) -> tuple[Operators, ...]:
        """The operators behind each of the kernel's codes."""
        mutated = [((name,), (CROSSOVER, name)) for name in map(name_of, self.mutations)]
        return ((COPY,), (CROSSOVER,), *(names for pair in mutated for names in pair))

    def brood(self, source: Individuals, pairs: Ints, key: int, first: int) -> Brood:
        parents = _checked(pairs, len(source))
        batch, parts = NODES_PER_CALL // self.grammar.max_length, []
        for begin in range(0, max(len(parents), 1), batch):
            if begin:
                self.pause()
            some = parents[begin : begin + batch]
            parts.append(variation.breed(self.grammar, self.rates, source.forest, some, key, first + begin))
        forest, operators, cuts = parts[0]
        if len(parts) > 1:
            forests, *arrays = zip(*parts, strict=True)
            forest, (operators, cuts) = join_forests(forests), map(np.concatenate, arrays)
        brood = Brood(forest, source, parents, operators, self.names, cuts)
        return self._mutated_in_python(brood) if self.rates.mutations[-1] == variation.IN_PYTHON else brood

    def _mutated_in_python(self, brood: Brood) -> Brood:
        count, operators = len(brood.parents), brood.operators.copy()
        places, mutants = np.arange(count), list[Tree]()
        for number in np.flatnonzero(self.rates.mutations == variation.IN_PYTHON).tolist():
            mutation = self.mutations[number]
            mutate, children = bound(MUTATIONS, mutation), np.flatnonzero(operators // 2 == number + 1)
            with blame(MUTATIONS, name_of(mutation)):
                for child in children.tolist():
                    self.pause()
                    (tree,) = forest_to_json(take_trees(brood.forest, places[child : child + 1]), self.inputs)
                    if (mutant := self._within_limits(mutate(tree, self.random))) is None:
                        operators[child] %= 2
                    else:
                        places[child] = count + len(mutants)
                        mutants.append(mutant)
        forest = take_trees(join_forests([brood.forest, forest_from_json(mutants, self.inputs)]), places)
        return replace(brood, forest=forest, operators=operators, before=brood.forest)

    def _within_limits(self, returned: Tree | None) -> Tree | None:
        if returned is None:
            raise TypeError("It must return a tree, even if it changed the one that it was given.")
        # Through JSON, NumPy's numbers and tuples become plain ones.
        plain = json.loads(json.dumps(returned, default=float))
        if tree_size(plain) > self.grammar.max_length:
            return None
        tree = check_tree(plain, self.inputs)
        return tree if tree_depth(tree) <= self.grammar.max_depth else None


def _checked(pairs: Ints, size: int) -> Ints:
    """Return a copy for the kernel, which would read beyond its arrays for a bad index."""
    parents = np.asarray(pairs)
    if parents.ndim != 2 or parents.shape[1] != 2 or parents.dtype.kind not in "iu" or not size:
        raise ValueError("Parents are pairs of whole numbers, one row for each child, among some trees.")
    parents = np.array(parents, np.int64, order="C")
    if not are_parents(parents, size, variation.UNCHANGED):
        raise IndexError(f"A parent's index is out of range for {size} trees.")
    return parents
