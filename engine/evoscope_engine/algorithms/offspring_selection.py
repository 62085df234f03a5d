"""Offspring selection (Affenzeller and Wagner): children must beat their parents to be admitted."""

import math
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.algorithms.breeding import Algorithm
from evoscope_engine.algorithms.breeding_settings import Selector
from evoscope_engine.algorithms.context import Context, Converged
from evoscope_engine.algorithms.settings import inherited, setting
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.variation import NO_PARENT
from evoscope_engine.state import State

GROUP = "Offspring selection"
ROUNDING_NOISE = 1e-12
# Larger batches share more subtrees, and smaller ones waste fewer children. With compiled operators no result
# depends on the size.
MAX_BATCH = 2_000


class OffspringSelectionGP(Algorithm):
    title: ClassVar[str] = "Offspring selection GP"
    summary: ClassVar[str] = (
        "Breeds until enough children beat their parents, and stops when that takes too many attempts."
    )

    kind: Literal["osgp"] = "osgp"
    population_size: int = inherited("population_size", 200)
    selector: Selector = inherited("selector", "gender_specific")
    snapshot_every: int = inherited("snapshot_every", 5)

    success_ratio: float = setting(
        GROUP, 1.0, "Success ratio", "The share of each generation that must beat its parents.", ge=0, le=1
    )
    comparison_factor: float = setting(
        GROUP,
        1.0,
        "Comparison factor",
        "What a child must beat: 0 is its worse parent, 1 its better.",
        ge=0,
        le=1,
    )
    max_selection_pressure: float = setting(
        GROUP,
        200.0,
        "Selection pressure limit",
        "Stop when this many children per place do not fill a generation.",
        ge=1,
        le=100_000,
    )

    def advance(self, state: State, context: Context) -> State:
        population, size = state.population, self.population_size
        limit = math.ceil(self.max_selection_pressure * size)
        # The nudge keeps (1 - 0.9) · 200 from rounding down to 19.
        spare_places = math.floor((1 - self.success_ratio) * size + 1e-9)
        selection_key, breeding_key = context.key(), context.key()
        admitted: list[Individuals] = []
        examined = filled = failures = 0
        while filled < size:
            if examined >= limit:
                pressure = np.array(examined / size)
                raise Converged(f"Selection pressure reached {pressure:g}.", selection_pressure=pressure)
            if examined:
                context.pause()
            expected = math.ceil((size - filled) * (examined + 1) / (filled + 1))
            count = min(max(expected, size // 4), MAX_BATCH, limit - examined)
            parents = context.select(population, count, selection_key, examined)
            children = self.score(context.vary(population, parents, breeding_key, examined), context)
            failed = ~self._succeeded(children.quality, population.quality, parents)
            chosen = np.flatnonzero(~failed | (failures + failed.cumsum() <= spare_places))[: size - filled]
            filled += chosen.size
            failures += int(failed.sum())
            count = int(chosen[-1]) + 1 if filled == size else count
            examined += count
            admitted.append(context.tally(children, count).take(chosen))
        children, elites = Individuals.join(admitted), population.best(self.elites)
        survivors = Individuals.join([elites, children.best(size - len(elites))])
        pressure = np.array(examined / size)
        peak = np.array(max(pressure, state.arrays.get("peak_pressure", pressure)))
        return State(survivors, {"selection_pressure": pressure, "peak_pressure": peak})

    def retarget(self, state: State, share: float, context: Context) -> State:
        return super().retarget(State(state.population), share, context)

    def measures(self, state: State, context: Context) -> dict[str, float]:
        return {"selection_pressure": float(state.arrays.get("selection_pressure", math.nan))}

    def convergence(self, state: State) -> float:
        return min(1.0, float(state.arrays.get("peak_pressure", 0)) / self.max_selection_pressure)

    def idle_settings(self) -> dict[str, str]:
        unasked = ["comparison_factor", "max_selection_pressure"] if self.success_ratio == 0 else []
        return super().idle_settings() | dict.fromkeys(unasked, "no child has to succeed")

    def memory_bytes(self, rows: int, inputs: int) -> int:
        # The parents of every child examined are noted until the generation ends.
        births = 120 * self.max_selection_pressure * self.population_size if self.success_ratio else 0
        return super().memory_bytes(rows, inputs) + int(births)

    def generation_seconds(self, rows: int, inputs: int) -> float:
        attempts = self.success_ratio * (self.max_selection_pressure - 1) * self.search_seconds(rows)
        return min(attempts + super().generation_seconds(rows, inputs), self.max_seconds or math.inf)

    def expected_evaluations(self) -> float:
        # Typical runs converge within about 60 generations, at a third of the limit on average.
        if self.success_ratio == 0:
            return super().expected_evaluations()
        pressure = max(1, self.success_ratio * self.max_selection_pressure / 3)
        return self.population_size * (1 + min(self.generations, 60) * pressure)

    def _succeeded(self, children: Floats, population: Floats, parents: Ints) -> NDArray[np.bool_]:
        first = population[parents[:, 0]]
        second = np.where(parents[:, 1] == NO_PARENT, first, population[parents[:, 1]])
        bar = np.maximum(first, second)
        if self.comparison_factor < 1:
            worse = np.minimum(first, second)
            # On errors an invalid parent has -inf, and any valid child then clears the bar.
            gap = np.subtract(bar, worse, out=np.zeros(bar.size), where=np.isfinite(worse))
            bar = worse + self.comparison_factor * gap
        # Errors have no natural scale, so their noise is relative; their quality is negative.
        return children > (bar + ROUNDING_NOISE if self.objective == "r2" else bar * (1 - ROUNDING_NOISE))
