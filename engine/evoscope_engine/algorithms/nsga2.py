"""NSGA-II (Deb et al., 2002), on quality and either length or similarity (Burlacu et al., 2019)."""

from typing import ClassVar, Literal, Self
from weakref import WeakKeyDictionary

import numpy as np

from evoscope_engine.algorithms.breeding import BreedingAlgorithm
from evoscope_engine.algorithms.context import Context
from evoscope_engine.algorithms.settings import inherited, setting
from evoscope_engine.errors import InputError
from evoscope_engine.forests import tree_lengths
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Floats
from evoscope_engine.measures import Measure
from evoscope_engine.measures.explained import explained_share
from evoscope_engine.measures.similarity import genotypic_each, phenotypic_each
from evoscope_engine.model import Model
from evoscope_engine.operators.pareto import hypervolume, standings, undominated
from evoscope_engine.profile import Axis, Profile
from evoscope_engine.scoring.evaluation import Evaluator, subtree_graph
from evoscope_engine.state import State

GROUP = "NSGA-II"
MAX_MODELS = 50
_COSTS = {
    "length": "Length",
    "genotypic_similarity": "Mean genotypic similarity to the others",
    "phenotypic_similarity": "Mean phenotypic similarity to the others",
}

# A worker asks for the front several times a second, and most of it is then as before. By target and tree id.
_models: WeakKeyDictionary[Evaluator, dict[int, Model | None]] = WeakKeyDictionary()


class Nsga2GP(BreedingAlgorithm):
    title: ClassVar[str] = "NSGA-II"
    summary: ClassVar[str] = "Keeps the best trade-offs between quality and either length or similarity."
    method: ClassVar[str] = (
        "NSGA-II (Deb et al., 2002) kept the best of parents and children by non-dominated sorting and"
        " crowding distance; selectors that compare quality compared that order instead."
    )
    series: ClassVar[dict[str, Measure]] = {
        "hypervolume": Measure(
            "Hypervolume", "The share of the plane of both objectives that the population dominates."
        )
    }

    kind: Literal["nsga2"] = "nsga2"
    tournament_size: int = inherited("tournament_size", 2)
    snapshot_every: int = inherited("snapshot_every", 50)

    second_objective: Literal["length", "genotypic_similarity", "phenotypic_similarity"] = setting(
        GROUP,
        "length",
        "Second objective",
        "What is minimised beside the error: a tree's length, or its mean similarity to the other trees.",
    )
    duplicates: Literal["last", "ranked"] = setting(
        GROUP,
        "last",
        "Duplicates",
        "Of trees that are equal in both objectives, last: one is ranked, and the others come behind all "
        "fronts. ranked: all share a front, as published, so copies of short trees soon fill the population.",
    )

    def start(self, context: Context) -> State:
        return self._ranked(super().start(context).population, context)

    def advance(self, state: State, context: Context) -> State:
        population = state.population
        parents = context.select(population.with_traits(quality=state.arrays["merit"]), self.population_size)
        children = self.offspring(population, parents, context)
        return self._ranked(
            Individuals.join([population, children.with_traits(cost=children.quality)]), context
        )

    def retarget(self, state: State, share: float, context: Context) -> State:
        return self._ranked(super().retarget(state, share, context).population, context)

    def measures(self, state: State, context: Context) -> dict[str, float]:
        cost = state.population.traits["cost"]
        if self.second_objective == "length":
            cost = (cost - 1) / self.length_limit
        return {"hypervolume": hypervolume(1 - explained_share(state.population, context.evaluator), cost)}

    def front(self, state: State, context: Context) -> list[Model]:
        assert context.best is not None
        trees = Individuals.join([state.population, context.best.with_traits(cost=context.best.quality)])
        members = undominated(-trees.quality, tree_lengths(trees.forest).astype(np.float64))
        members = members[np.unique(np.linspace(0, members.size - 1, MAX_MODELS).round().astype(np.int64))]
        known = _models.get(context.evaluator, {})
        models = _models[context.evaluator] = {
            name: known.get(name) or self.model_of(trees.take([member]), context)
            for name, member in zip(trees.ids[members].tolist(), members, strict=True)
        }
        return list(filter(None, models.values()))

    def profile(self, inputs: int = 1) -> Profile:
        front = Axis(name="cost", title=_COSTS[self.second_objective])
        return super().profile(inputs).model_copy(update={"front": front})

    def check_fork(self, new: Self) -> None:
        super().check_fork(new)
        if new.second_objective != self.second_objective:
            raise InputError(
                "A fork keeps both objectives, or its fronts would not compare.", "second_objective"
            )

    def memory_bytes(self, rows: int, inputs: int) -> int:
        both = self.model_copy(update={"population_size": 2 * self.population_size, "similarity_every": 1})
        return super(Nsga2GP, self if self.second_objective == "length" else both).memory_bytes(rows, inputs)

    def search_seconds(self, rows: int) -> float:
        trees = 2 * self.population_size * (self.second_objective == "phenotypic_similarity")
        return super().search_seconds(rows) + trees * rows * (2e-9 + 3e-11 * trees)

    def _ranked(self, trees: Individuals, context: Context) -> State:
        """Keep the first in the crowded order. `merit` is that order as a number, for selectors."""
        error, cost = -trees.quality, self._costs(trees, context)
        fronts, crowding = standings(error, cost, np.isnan(trees.traits["spread"]), self.duplicates == "last")
        # A finite distance is at most 2, so it never outweighs a front.
        merit = np.minimum(crowding, 3) / 4 - fronts
        size = min(self.population_size, len(trees))
        bar = np.partition(merit, -size)[-size]
        # Of those that tie for the last places, the better stay: the best tree may be among them.
        kept, tied = np.flatnonzero(merit > bar), np.flatnonzero(merit == bar)
        kept = np.append(kept, tied[np.argsort(error[tied], kind="stable")[: size - kept.size]])
        return State(trees.with_traits(cost=cost).take(kept), {"merit": merit[kept]})

    def _costs(self, trees: Individuals, context: Context) -> Floats:
        if self.second_objective == "length":
            return tree_lengths(trees.forest).astype(np.float64)
        graph = subtree_graph(trees.forest)
        if self.second_objective == "genotypic_similarity":
            return genotypic_each(trees.forest, graph)
        return phenotypic_each(trees, graph, context.evaluator, pause=context.pause)
