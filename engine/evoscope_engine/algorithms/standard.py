"""Generational GP with elitism."""

from typing import ClassVar, Literal

import numpy as np

from evoscope_engine.algorithms.base import Algorithm
from evoscope_engine.algorithms.context import Context
from evoscope_engine.kernels.variation import UNCHANGED
from evoscope_engine.state import State


class StandardGP(Algorithm):
    title: ClassVar[str] = "Standard GP"
    summary: ClassVar[str] = (
        "Each generation replaces the population with its children, keeping only the elites."
    )

    kind: Literal["sgp"] = "sgp"

    def advance(self, state: State, context: Context) -> State:
        population = state.population
        elites = population.best_first(self.elites)
        parents = np.full((self.population_size, 2), UNCHANGED)
        parents[: elites.size, 0] = elites
        parents[elites.size :] = context.select(population.quality, self.population_size - elites.size)
        # The elites ride along with the brood, as that is cheaper than a join, but are not counted.
        context.evaluations -= elites.size
        return State(
            context.tally(self.score(context.breed(population.forest, parents), context, elites.size))
        )


# The configuration of Tuite, O'Neill and Brabazon (2013): 15 elites, 80 crossover children and 5 mutants.
DYNAMIC_BENCHMARK_GP = StandardGP(
    population_size=100,
    generations=20,
    objective="mse",
    elites=15,
    mutants=5,
    mutation_rate=0.0,
    mutations=("subtree",),
    tournament_size=3,
    functions=("add", "sub", "mul", "protected_div", "sin", "cos", "protected_log", "exp"),
    max_length=0,
    initialisation="ramped",
    fixed_constants=(1.0,),
    weighted_variables=False,
)
