"""Algorithms that make children by selection, crossover and mutation."""

import math
from collections.abc import Iterator
from typing import Any, Self

from pydantic import model_validator

from evoscope_engine.algorithms.base import ALGORITHMS, BaseAlgorithm
from evoscope_engine.algorithms.breeding_settings import BreedingSettings
from evoscope_engine.algorithms.context import Context
from evoscope_engine.algorithms.settings import setting
from evoscope_engine.components import Component, name_of, settings_of
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Ints
from evoscope_engine.operators.brood import CROSSOVER


class BreedingAlgorithm(BreedingSettings, BaseAlgorithm):
    def offspring(self, population: Individuals, parents: Ints, context: Context) -> Individuals:
        """Breed, score and count a child for each pair of indices into the population."""
        return context.tally(self.score(context.vary(population, parents), context))

    def operators(self) -> tuple[str, ...]:
        return (*[CROSSOVER] * self.crosses, *map(name_of, self.mutations if self.mutates else ()))

    def last_generation(self) -> int:
        """A built-in algorithm scores at least a brood in each generation. Of another, nothing is known."""
        left = (self.max_evaluations or math.inf) - self.population_size
        if ALGORITHMS.origin(self.kind) is not None:
            return self.generations
        return math.ceil(min(self.generations, max(0, left) / max(1, self.brood_size)))

    def memory_bytes(self, rows: int, inputs: int) -> int:
        own = sum(
            each.memory_bytes(self.most_individuals(), rows, **given) for each, given in self._components()
        )
        return super().memory_bytes(rows, inputs) + int(own)

    def search_seconds(self, rows: int) -> float:
        own = sum(each.seconds(self.most_individuals(), rows, **given) for each, given in self._components())
        draws = 0 if "tournament_size" in self.idle_settings() else 2 * self.tournament_size
        return super().search_seconds(rows) + own + 2e-9 * draws * self.most_individuals()

    def _components(self) -> Iterator[tuple[Component, dict[str, Any]]]:
        for _, registry, choice in self.choices():
            yield registry[name_of(choice)], dict(settings_of(registry, choice))


class Algorithm(BreedingAlgorithm):
    """What most algorithms start from. Subclasses give `kind`, `title`, `summary` and `advance`."""

    elites: int = setting(
        "Population",
        1,
        "Elites",
        "The best individuals, which pass to the next generation unchanged.",
        ge=0,
        le=1_000_000,
    )

    @property
    def brood_size(self) -> int:
        return self.population_size - self.elites

    @model_validator(mode="after")
    def _check_elites(self) -> Self:
        if self.elites >= self.population_size:
            self.refuse("elites", f"There must be fewer elites than the population's {self.population_size}.")
        return self
