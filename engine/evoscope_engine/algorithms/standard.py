"""Generational GP with elitism, or with another rule for who survives."""

from typing import Annotated, ClassVar, Literal

import numpy as np

from evoscope_engine.algorithms.breeding import Algorithm
from evoscope_engine.algorithms.context import Context
from evoscope_engine.algorithms.settings import setting
from evoscope_engine.components import Choice, Component, OneOf, name_of
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.variation import UNCHANGED
from evoscope_engine.operators.selection import GENERATIONAL, SURVIVALS, survivors
from evoscope_engine.registry import Registry
from evoscope_engine.state import State


class StandardGP(Algorithm):
    title: ClassVar[str] = "Standard GP"
    summary: ClassVar[str] = (
        "Each generation replaces the population with its children, keeping only the elites."
    )

    kind: Literal["sgp"] = "sgp"
    survival: Annotated[Choice, OneOf(SURVIVALS)] = setting(
        "Selection", GENERATIONAL, "Survival", "Which of parents and children form the next generation."
    )

    @property
    def brood_size(self) -> int:
        return super().brood_size if self.survival == GENERATIONAL else self.population_size

    def advance(self, state: State, context: Context) -> State:
        population = state.population
        if self.survival != GENERATIONAL:
            parents = context.select(population, self.population_size)
            everyone = Individuals.join([population, self.offspring(population, parents, context)])
            chosen = survivors(self.survival, context.view(everyone), self.population_size, context.random)
            return State(everyone.take(chosen))
        elites = population.best_first(self.elites)
        parents = np.full((self.population_size, 2), UNCHANGED)
        parents[: elites.size, 0] = elites
        parents[elites.size :] = context.select(population, self.population_size - elites.size)
        # The elites ride along with the brood, as that is cheaper than a join, but are not counted.
        context.evaluations -= elites.size
        return State(context.tally(self.score(context.vary(population, parents), context, elites.size)))

    @classmethod
    def registries(cls) -> dict[str, Registry[Component]]:
        return super().registries() | {"survival": SURVIVALS}

    def idle_settings(self) -> dict[str, str]:
        own = {} if self.survival == GENERATIONAL else {"elites": f"survival is {name_of(self.survival)}"}
        return super().idle_settings() | own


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
