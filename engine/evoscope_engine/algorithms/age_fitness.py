"""Age-fitness Pareto optimisation (Schmidt and Lipson, 2010)."""

from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from evoscope_engine.algorithms.breeding import BreedingAlgorithm
from evoscope_engine.algorithms.breeding_settings import Selector
from evoscope_engine.algorithms.context import Context
from evoscope_engine.algorithms.settings import inherited, setting
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.pareto import pareto_duels
from evoscope_engine.kernels.variation import NO_PARENT
from evoscope_engine.profile import Axis, Profile
from evoscope_engine.state import State


class AgeFitnessGP(BreedingAlgorithm):
    title: ClassVar[str] = "Age-fitness Pareto"
    summary: ClassVar[str] = (
        "A random tree joins in every generation, and a tree loses only to one that is no older and no worse."
    )
    method: ClassVar[str] = (
        "Age-fitness Pareto optimisation (Schmidt and Lipson, 2010) added random trees in every generation,"
        " and reduced parents and children to the population size by Pareto tournaments of two on age and"
        " quality."
    )

    kind: Literal["afpo"] = "afpo"
    selector: Selector = inherited("selector", "random")

    immigrants: int = setting(
        "Age-fitness Pareto",
        1,
        "Immigrants",
        "Random trees of age 0 in each generation, in the place of as many children.",
        ge=1,
        le=1_000_000,
    )

    @property
    def brood_size(self) -> int:
        return self.population_size - self.immigrants

    @model_validator(mode="after")
    def _check_immigrants(self) -> Self:
        if self.brood_size < 1:
            self.refuse("immigrants", f"There must be fewer than the population's {self.population_size}.")
        return self

    def start(self, context: Context) -> State:
        return State(super().start(context).population.with_traits(age=np.zeros(self.population_size)))

    def advance(self, state: State, context: Context) -> State:
        population, age = state.population, state.population.traits["age"] + 1
        brood = context.vary(population, context.select(population, self.brood_size))
        first, second = brood.parents.T
        inherited_age = np.maximum(age[first], age[np.where(second == NO_PARENT, first, second)])
        everyone = Individuals.join(
            [
                population.with_traits(age=age),
                context.tally(self.score(brood, context)).with_traits(age=inherited_age),
                self.newcomers(self.immigrants, context).with_traits(age=np.zeros(self.immigrants)),
            ]
        )
        kept = pareto_duels(everyone.traits["age"], everyone.quality, self.population_size, context.key())
        if kept.size > self.population_size:
            # The front alone is too large. Its ends stay: the youngest is the only source of new material.
            kept = kept[np.argsort(everyone.traits["age"][kept], kind="stable")]
            kept = np.append(kept[0], kept[1 - self.population_size :])
        return State(everyone.take(kept))

    def profile(self, inputs: int = 1) -> Profile:
        return super().profile(inputs).model_copy(update={"front": Axis(name="age", title="Age")})
