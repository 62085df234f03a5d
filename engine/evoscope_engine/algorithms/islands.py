"""Islands on a ring, each a standard GP, with migration. The population is kept in order of island."""

import math
from itertools import pairwise
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from evoscope_engine.algorithms.breeding import Algorithm
from evoscope_engine.algorithms.context import Context
from evoscope_engine.algorithms.settings import MOST_GENERATIONS, inherited, setting
from evoscope_engine.errors import InputError
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.measures import Measure
from evoscope_engine.profile import Profile
from evoscope_engine.state import State

GROUP = "Islands"
MAX_ISLANDS = 40
_SIMILARITIES = ("genotypic", "shape", "phenotypic")


class IslandGP(Algorithm):
    title: ClassVar[str] = "Islands"
    summary: ClassVar[str] = "Parts of the population breed apart, and now and then pass on their best trees."
    method: ClassVar[str] = (
        "The population was divided into islands on a ring, each evolved by generational GP with elitism;"
        " at each migration, copies of an island's best trees replaced the worst of the next."
    )
    group: ClassVar[Literal["island"]] = "island"
    series: ClassVar[dict[str, Measure]] = {
        "migrated": Measure("Migrated", "1 where migrants have just arrived on each island."),
        **{
            f"{where}_{name}_similarity": Measure(
                f"{name.capitalize()} similarity {where} islands",
                f"The mean over all pairs of trees {pairs}.",
            )
            for name in _SIMILARITIES
            for where, pairs in (("within", "on one island"), ("between", "on two different islands"))
        },
    }

    kind: Literal["islands"] = "islands"
    population_size: int = inherited(
        "population_size", 500, description="Individuals on all islands together."
    )
    elites: int = inherited("elites", 1, description="The best of each island, which stay unchanged.")
    mutants: int = inherited(
        "mutants", 0, description="Children of each island that are made by mutation alone."
    )

    islands: int = setting(GROUP, 4, "Islands", "They share the population evenly.", ge=2, le=MAX_ISLANDS)
    migration_every: int = setting(
        GROUP, 25, "Migration interval", "Generations between migrations.", ge=1, le=MOST_GENERATIONS
    )
    migrants: int = setting(
        GROUP,
        2,
        "Migrants",
        "Copies of so many of an island's best trees replace the worst of the next; 0: no migration.",
        ge=0,
        le=1_000_000,
    )

    @property
    def brood_size(self) -> int:
        return math.ceil(self.population_size / self.islands) - self.elites

    @model_validator(mode="after")
    def _check_islands(self) -> Self:
        smallest = self.population_size // self.islands
        if smallest < 2:
            self.refuse("population_size", f"Each of the {self.islands} islands needs at least 2 trees.")
        for name in ("elites", "migrants"):
            if getattr(self, name) >= smallest:
                self.refuse(name, f"There must be fewer {name} than an island's {smallest} trees.")
        return self

    def start(self, context: Context) -> State:
        return self._state(super().start(context).population, migrated=False)

    def advance(self, state: State, context: Context) -> State:
        population = state.population
        elites, pairs = [], []
        for island, size in zip(self.layers(state), np.diff(self._borders()).tolist(), strict=True):
            elites.append(
                island.start + np.argsort(-population.quality[island], kind="stable")[: self.elites]
            )
            natives = np.arange(island.start, island.stop)
            pairs.append(context.select(population, size - elites[-1].size, among=natives))
        children = self.offspring(population, np.concatenate(pairs), context)
        home = np.repeat(np.arange(self.islands), [len(own) for own in pairs])
        everyone = Individuals.join(
            [population.take(np.concatenate(elites)), children.with_traits(layer=home)]
        )
        members = np.argsort(everyone.traits["layer"], kind="stable")
        if migrated := self.migrants > 0 and context.generation % self.migration_every == 0:
            members = self._after_migration(members, everyone.quality)
        return self._state(everyone.take(members), migrated)

    def retarget(self, state: State, share: float, context: Context) -> State:
        return super().retarget(State(state.population, {"migrated": np.array(False)}), share, context)

    def layers(self, state: State) -> list[slice]:
        borders = np.searchsorted(state.population.traits["layer"], np.arange(self.islands + 1))
        return [slice(start, stop) for start, stop in pairwise(borders.tolist())]

    def measures(self, state: State, context: Context) -> dict[str, float]:
        """Every pair lies either within an island or between two, so the means at hand give both."""
        whole, *islands = context.measured
        inner = [math.comb(island.stop - island.start, 2) for island in self.layers(state)]
        pairs, own = math.comb(len(state.population), 2), {"migrated": float(state.arrays["migrated"])}
        for name in (f"{each}_similarity" for each in _SIMILARITIES):
            within = sum(count * island[name] for count, island in zip(inner, islands, strict=True))
            own[f"within_{name}"] = within / sum(inner)
            between = (pairs * whole[name] - within) / (pairs - sum(inner))
            own[f"between_{name}"] = float(np.clip(between, 0, 1))
        return own

    def idle_settings(self) -> dict[str, str]:
        idle = {} if self.migrants else {"migration_every": "there are no migrants"}
        if self.migrants and self.migration_every > self.last_generation():
            idle["migrants"] = "the run ends before its first migration"
        return super().idle_settings() | idle

    def effective_settings(self) -> dict[str, Any]:
        effective = super().effective_settings()
        if not self.migrants or self.migration_every > self.last_generation():
            return effective | {"migrants": 0, "migration_every": None}
        return effective

    def last_generation(self) -> int:
        left = (self.max_evaluations or math.inf) - self.population_size
        children = self.population_size - self.islands * self.elites
        return math.ceil(min(self.generations, max(0, left) / children))

    def profile(self, inputs: int = 1) -> Profile:
        return super().profile(inputs).model_copy(update={"event": "migrated"})

    def check_fork(self, new: Self) -> None:
        super().check_fork(new)
        if new.islands != self.islands:
            raise InputError("A fork keeps its parent's islands.", "islands")

    def _borders(self) -> Ints:
        return np.arange(self.islands + 1) * self.population_size // self.islands

    def _after_migration(self, members: Ints, quality: Floats) -> Ints:
        """All islands send at once, so no migrant travels twice."""
        ranked = [
            own[np.argsort(-quality[own], kind="stable")] for own in np.split(members, self._borders()[1:-1])
        ]
        return np.concatenate(
            [
                part
                for at, own in enumerate(ranked)
                for part in (own[: -self.migrants], ranked[at - 1][: self.migrants])
            ]
        )

    def _state(self, population: Individuals, migrated: bool) -> State:
        island = np.repeat(np.arange(self.islands), np.diff(self._borders()))
        return State(population.with_traits(layer=island), {"migrated": np.array(migrated)})
