"""The age-layered population structure (Hornby, 2006). The population is kept in order of layer."""

from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from evoscope_engine.algorithms.breeding import Algorithm
from evoscope_engine.algorithms.breeding_settings import Selector
from evoscope_engine.algorithms.context import Context
from evoscope_engine.algorithms.settings import inherited, setting
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.variation import NO_PARENT
from evoscope_engine.profile import Profile
from evoscope_engine.state import State

GROUP = "ALPS"
MAX_LAYERS = 40


class AlpsGP(Algorithm):
    title: ClassVar[str] = "ALPS"
    summary: ClassVar[str] = (
        "Individuals compete within layers of similar age, and the youngest layer restarts regularly."
    )
    group: ClassVar[Literal["layer", "island"] | None] = "layer"

    kind: Literal["alps"] = "alps"
    population_size: int = inherited("population_size", 300, description="Individuals in each layer.")
    elites: int = inherited("elites", 1, description="The best of each layer's pool, which stay unchanged.")
    selector: Selector = inherited("selector", "rank")

    age_gap: int = setting(
        GROUP,
        20,
        "Age gap",
        "Generations between reseedings, and the unit of the age limits.",
        ge=1,
        le=1_000_000,
    )
    ageing_scheme: Literal["linear", "fibonacci", "polynomial", "exponential"] = setting(
        GROUP,
        "exponential",
        "Ageing scheme",
        "The age limits are the gap times: linear 1, 2, 3, 4; fibonacci 1, 2, 3, 5, 8; "
        "polynomial 1, 2, 4, 9, 16; exponential 1, 2, 4, 8.",
    )
    max_layers: int = setting(
        GROUP, 5, "Layers", "The most layers. The last has no age limit.", ge=2, le=MAX_LAYERS
    )
    age_limits: tuple[Annotated[int, Field(ge=1, le=10**9)], ...] = setting(
        GROUP,
        (),
        "Age limits",
        "If given, these replace the scheme and the number of layers; one unlimited layer follows them.",
        max_length=MAX_LAYERS - 1,
    )
    age_inheritance: Literal["older", "younger", "average"] = setting(
        GROUP, "older", "Age inheritance", "Which of its parents' ages a child takes."
    )
    replacement: Literal["comma", "plus"] = setting(
        GROUP,
        "comma",
        "Replacement",
        "comma: children and elites form the next layer. plus: the best of the children and their pool do.",
    )

    @model_validator(mode="after")
    def _check_age_limits(self) -> Self:
        if any(lower >= higher for lower, higher in pairwise(self.age_limits)):
            self.refuse("age_limits", "Each age limit must be higher than the one before.")
        if self.age_limits and self.age_limits[0] > self.age_gap:
            self.refuse(
                "age_limits",
                f"The first limit cannot exceed the age gap, {self.age_gap}: reseeding would lose all.",
            )
        return self

    def limits(self) -> list[int]:
        """Return the age limit of each layer but the last."""
        if self.age_limits:
            return list(self.age_limits)
        multipliers = [1, 2]
        for layer in range(2, self.max_layers - 1):
            following = {
                "linear": layer + 1,
                "fibonacci": multipliers[-2] + multipliers[-1],
                "polynomial": layer**2,
                "exponential": 2**layer,
            }
            multipliers.append(following[self.ageing_scheme])
        return [self.age_gap * multiplier for multiplier in multipliers[: self.max_layers - 1]]

    def start(self, context: Context) -> State:
        return _state(self._first_layer(context), clock=0, layers=1, reseeded=False)

    def advance(self, state: State, context: Context) -> State:
        limits = self.limits()
        clock, layers = int(state.arrays["clock"]) + 1, int(state.arrays["layers"])
        pools = {layer: _pool(state.population, layer - 1, layer) for layer in range(layers)}
        population, members, layer = self._breed(state.population, pools, context)
        age = population.traits["age"] + 1
        layers = min(layers, len(limits) + 1)
        layer = np.minimum(np.maximum(layer, np.searchsorted(limits, age[members])), layers - 1)
        population = self._trimmed(population.with_traits(age=age), members, layer)
        if layers <= len(limits) and clock >= limits[layers - 1]:
            pool = _pool(population, layers - 1, layers - 1)
            opened = self._trimmed(*self._breed(population, {layers: pool}, context))
            if self.replacement == "comma":
                # HeuristicLab counts a whole layer here, elites included.
                context.evaluations += min(self.elites, pool.size)
            population, layers = Individuals.join([population, opened]), layers + 1
        if reseeded := clock % self.age_gap == 0:
            older = population.take(np.flatnonzero(population.traits["layer"]))
            population = Individuals.join([self._first_layer(context), older])
        return _state(population, clock, layers, reseeded)

    def retarget(self, state: State, share: float, context: Context) -> State:
        quiet = State(state.population, state.arrays | {"reseeded": np.array(False)})
        return super().retarget(quiet, share, context)

    def layers(self, state: State) -> list[slice]:
        bounds = np.searchsorted(state.population.traits["layer"], np.arange(state.arrays["layers"] + 1))
        return [slice(start, stop) for start, stop in pairwise(bounds.tolist())]

    def measures(self, state: State, context: Context) -> dict[str, float]:
        return {"reseeded": float(state.arrays["reseeded"])}

    def cycle(self) -> int:
        return self.age_gap

    def profile(self, inputs: int = 1) -> Profile:
        return super().profile(inputs).model_copy(update={"event": "reseeded"})

    def idle_settings(self) -> dict[str, str]:
        idle = super().idle_settings()
        if self.max_layers <= 3:
            idle["ageing_scheme"] = "all schemes give the first three layers the same limits"
        if self.age_limits:
            idle |= dict.fromkeys(["ageing_scheme", "max_layers"], "age limits are given")
        if self.replacement == "plus" and not self.mutants:
            idle["elites"] = "plus replacement keeps the best anyway"
        if self.mutants == self.brood_size and self.replacement == "comma":
            idle["age_inheritance"] = "every child has one parent"
        return idle

    def effective_settings(self) -> dict[str, Any]:
        reached = [limit for limit in self.limits() if limit <= self.generations]
        layering = {"age_limits": reached, "ageing_scheme": None, "max_layers": None}
        return super().effective_settings() | layering | {"age_gap": min(self.age_gap, self.generations + 1)}

    def snapshot_due(self, generation: int) -> bool:
        # Round generations tend to be reseedings, so the one before shows the layers at their most settled.
        return super().snapshot_due(generation) or super().snapshot_due(generation + 1)

    def most_individuals(self) -> int:
        return self.population_size * (1 + sum(limit <= self.generations for limit in self.limits()))

    def _first_layer(self, context: Context) -> Individuals:
        size = self.population_size
        return self.newcomers(size, context).with_traits(layer=np.zeros(size, np.int64), age=np.zeros(size))

    def _breed(
        self, population: Individuals, pools: dict[int, Ints], context: Context
    ) -> tuple[Individuals, Ints, Ints]:
        """Breed each layer from its pool, in one batch.

        Return the population followed by all children, the indices of the layers' members, and their layers.
        """
        plus = self.replacement == "plus"
        pairs, kept = [], []
        for pool in pools.values():
            kept.append(pool if plus else pool[: self.elites])
            count = self.population_size - (0 if plus else kept[-1].size)
            pairs.append(context.select(population, count, among=pool))
        parents = np.concatenate(pairs)
        children = self.offspring(population, parents, context).with_traits(
            layer=np.repeat(list(pools), [len(own) for own in pairs]),
            age=self._inherited_age(population.traits["age"], parents),
        )
        everyone = Individuals.join([population, children])
        members = np.concatenate([*kept, np.arange(len(population), len(everyone))])
        layer = np.concatenate([np.repeat(list(pools), [own.size for own in kept]), children.traits["layer"]])
        if plus:
            best = self._best_of_layers(everyone.quality[members], layer)
            members, layer = members[best], layer[best]
        return everyone, members, layer

    def _inherited_age(self, age: Floats, parents: Ints) -> Floats:
        first = age[parents[:, 0]]
        second = np.where(parents[:, 1] == NO_PARENT, first, age[parents[:, 1]])
        if self.age_inheritance == "average":
            return (first + second) / 2
        return np.maximum(first, second) if self.age_inheritance == "older" else np.minimum(first, second)

    def _best_of_layers(self, quality: Floats, layer: Ints) -> Ints:
        order = np.lexsort((-quality, layer))
        rank = np.arange(order.size) - np.searchsorted(layer[order], layer[order])
        return order[rank < self.population_size]

    def _trimmed(self, everyone: Individuals, members: Ints, layer: Ints) -> Individuals:
        best = self._best_of_layers(everyone.quality[members], layer)
        return everyone.take(members[best]).with_traits(layer=layer[best])


def _pool(population: Individuals, lowest: int, highest: int) -> Ints:
    """Return the members of these layers, best first. If there are none, the nearest layer stands in."""
    layer = population.traits["layer"]
    members = np.flatnonzero((lowest <= layer) & (layer <= highest))
    if not members.size:
        members = np.flatnonzero(layer == layer[np.abs(layer - lowest).argmin()])
    return members[np.argsort(-population.quality[members], kind="stable")]


def _state(population: Individuals, clock: int, layers: int, reseeded: bool) -> State:
    """`clock` counts generations since the start, or since a restart on a new target."""
    return State(
        population, {"clock": np.array(clock), "layers": np.array(layers), "reseeded": np.array(reseeded)}
    )
