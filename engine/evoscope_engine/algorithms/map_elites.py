"""MAP-Elites (Mouret and Clune, 2015). The population is the archive: the best tree of each cell."""

import math
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from evoscope_engine.algorithms.breeding import BreedingAlgorithm
from evoscope_engine.algorithms.breeding_settings import Selector
from evoscope_engine.algorithms.context import Context
from evoscope_engine.algorithms.settings import inherited, setting
from evoscope_engine.components import Use
from evoscope_engine.errors import InputError
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.niches import best_of_cells
from evoscope_engine.measures import Measure
from evoscope_engine.measures.descriptors import DESCRIPTORS, Room, bins_of, described
from evoscope_engine.measures.explained import explained_share
from evoscope_engine.profile import Axis, Profile
from evoscope_engine.state import State

GROUP = "MAP-Elites"
MAX_CELLS = 100_000


def _known_descriptor(name: str) -> str:
    DESCRIPTORS.require(name)
    return name


DescriptorName: TypeAlias = Annotated[
    str,
    AfterValidator(_known_descriptor),
    Field(json_schema_extra=lambda schema: schema.update(enum=list(DESCRIPTORS))),
]


class MapElitesGP(BreedingAlgorithm):
    title: ClassVar[str] = "MAP-Elites"
    summary: ClassVar[str] = "Sorts trees into a grid by what they are like, and keeps the best of each cell."
    method: ClassVar[str] = (
        "MAP-Elites (Mouret and Clune, 2015) kept the best valid tree of each cell of a grid over the"
        " descriptors, and bred each batch of children from those trees."
    )
    archive: ClassVar[bool] = True
    series: ClassVar[dict[str, Measure]] = {
        "coverage": Measure("Coverage", "The share of the grid's cells that hold a tree."),
        "qd_score": Measure("QD score", "The sum over all cells of their trees' quality, each from 0 to 1."),
    }

    kind: Literal["map_elites"] = "map_elites"
    population_size: int = inherited(
        "population_size", 500, description="Children in each generation. The grid keeps one tree a cell."
    )
    selector: Selector = inherited("selector", "random")
    snapshot_every: int = inherited("snapshot_every", 50)

    descriptors: tuple[DescriptorName, ...] = setting(
        GROUP,
        ("length", "inputs"),
        "Descriptors",
        "The grid's axes: a tree's length, its depth, or how many different inputs or functions it uses.",
        min_length=1,
        max_length=4,
    )
    bins: int = setting(GROUP, 25, "Bins", "The most cells along each descriptor.", ge=2, le=200)

    @model_validator(mode="after")
    def _check_grid(self) -> Self:
        if len(set(self.descriptors)) < len(self.descriptors):
            self.refuse("descriptors", "Name each of the descriptors only once.")
        if (cells := self._most_cells()) > MAX_CELLS:
            self.refuse("bins", f"The grid could have {cells:,} cells; the limit is {MAX_CELLS:,}.")
        return self

    def grid(self, inputs: int) -> list[Axis]:
        """An axis is named after the trait that holds its descriptor's values."""
        length = self.length_limit
        room = Room(length, min(self.max_depth, length), min(inputs, (length + 1) // 2), len(self.functions))
        return [
            Axis(name=f"descriptor {name}", title=each.title, edges=each.edges(room, self.bins))
            for name in self.descriptors
            for each in [DESCRIPTORS[name]]
        ]

    def start(self, context: Context) -> State:
        return self._archive(self._described(super().start(context).population, context), context)

    def advance(self, state: State, context: Context) -> State:
        if not state.arrays["coverage"]:
            return self.start(context)
        elites = state.population
        children = self.offspring(elites, context.select(elites, self.population_size), context)
        return self._archive(Individuals.join([elites, self._described(children, context)]), context)

    def retarget(self, state: State, share: float, context: Context) -> State:
        return self._archive(
            self._described(super().retarget(state, share, context).population, context), context
        )

    def measures(self, state: State, context: Context) -> dict[str, float]:
        coverage = float(state.arrays["coverage"])
        score = explained_share(state.population, context.evaluator).sum() if coverage else 0
        return {"coverage": coverage, "qd_score": float(score)}

    def effective_settings(self) -> dict[str, Any]:
        bins = max(len(axis.edges) - 1 for axis in self.grid(self.length_limit))
        return super().effective_settings() | {"bins": bins}

    def uses(self) -> list[Use]:
        own = [
            Use("descriptor", DESCRIPTORS, name, DESCRIPTORS[name].description) for name in self.descriptors
        ]
        return super().uses() + own

    def profile(self, inputs: int = 1) -> Profile:
        return super().profile(inputs).model_copy(update={"grid": self.grid(inputs)})

    def check_fork(self, new: Self) -> None:
        super().check_fork(new)
        if set(new.descriptors) != set(self.descriptors):
            raise InputError(
                "A fork keeps its parent's descriptors, though it may change the bins.", "descriptors"
            )

    def memory_bytes(self, rows: int, inputs: int) -> int:
        cells = math.prod(len(axis.edges) - 1 for axis in self.grid(inputs))
        crowded = self.model_copy(update={"population_size": self.population_size + cells})
        return super(MapElitesGP, crowded).memory_bytes(rows, inputs)

    def _most_cells(self) -> int:
        return math.prod(len(axis.edges) - 1 for axis in self.grid(self.length_limit))

    def _described(self, trees: Individuals, context: Context) -> Individuals:
        view = context.view(trees)
        return trees.with_traits(**{f"descriptor {name}": described(name, view) for name in self.descriptors})

    def _archive(self, trees: Individuals, context: Context) -> State:
        """Keep the best of each cell; of equals, the earlier. While all are empty, one tree stands in."""
        cells, count = np.zeros(len(trees), np.int64), 1
        homeless = np.isnan(trees.traits["spread"])
        for axis in self.grid(len(context.problem.inputs)):
            values, bins = trees.traits[axis.name], len(axis.edges) - 1
            cells, count = cells * bins + bins_of(values, axis.edges), count * bins
            homeless |= np.isnan(values)
        cells[homeless] = -1
        kept = best_of_cells(cells, trees.quality, count)
        return State(trees.take(kept if kept.size else [0]), {"coverage": np.array(kept.size / count)})
