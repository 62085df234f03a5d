"""The individuals of a snapshot: as a sorted list, and two of them side by side."""

from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from evoscope.base.errors import NotFound
from evoscope.base.schema import Page
from evoscope_engine.errors import InputError
from evoscope_engine.insight.common_forest import common_forest
from evoscope_engine.insight.sampling import sample
from evoscope_engine.measures.population import Population

SortKey = Literal["quality", "length", "copies", "layer", "age", "index"]


class Individual(BaseModel):
    index: int = Field(description="Its place in the snapshot, as in `/population`.")
    quality: float | None
    valid: bool | None = Field(description="Whether it is defined on every training row, if that is known.")
    length: int
    copies: int = Field(description="How often this very tree occurs in the snapshot.")
    layer: int | None
    age: float | None
    formula: str = Field(description="As it evolved, without scale and offset, to four digits.")


class Compared(Individual):
    tree: Any
    common: list[int] = Field(description="The nodes of the common forest, by position in prefix order.")


class Pair(BaseModel):
    generation: int
    first: Compared
    second: Compared
    common_nodes: int = Field(description="M, the size of the largest common forest.")
    genotypic_similarity: float
    phenotypic_similarity: float | None
    note: str = Field(description="What was sampled for the phenotypic similarity, or why it is unknown.")


def _columns(population: Population) -> dict[str, Any]:
    roots = population.graph().roots
    return {
        "index": np.arange(len(population)),
        "quality": population.quality(),
        "valid": ~np.isnan(population.individuals.traits["spread"]) if population.has_outputs else None,
        "length": population.lengths(),
        "copies": np.bincount(roots)[roots],
        "layer": population.layer,
        "age": population.age,
    }


def _describe(population: Population, columns: dict[str, Any], index: int, tree: Any) -> dict[str, Any]:
    own: dict[str, Any] = {
        name: None if values is None else values[index].item() for name, values in columns.items()
    }
    quality = own["quality"] if np.isfinite(own["quality"]) else None
    return own | {"quality": quality, "formula": population.formula(tree)}


def list_individuals(
    population: Population, sort: SortKey, descending: bool, offset: int, limit: int
) -> Page[Individual]:
    """Equals are listed best first, as are all if there are no layers or ages to sort by."""
    columns = _columns(population)
    key = np.zeros(len(population)) if columns[sort] is None else columns[sort]
    shown = np.lexsort((-columns["quality"], -key if descending else key))[offset : offset + limit]
    trees = population.take(shown).to_json()
    items = [Individual(**_describe(population, columns, *each)) for each in zip(shown, trees, strict=True)]
    return Page(items=items, total=len(population))


def compare(population: Population, first: int | None, second: int | None, numbers: bool, rows: int) -> Pair:
    """By default, the best individual and the one a tenth of the way down."""
    ranking = population.individuals.best_first()
    first = int(ranking[0]) if first is None else first
    second = int(ranking[ranking.size // 10]) if second is None else second
    if max(first, second) >= len(population):
        raise NotFound(f"This snapshot's individuals are numbered 0 to {len(population) - 1}.")
    both, columns = population.take([first, second]), _columns(population)
    forests = common_forest(population, first, second, numbers)
    one, other = (
        Compared(**_describe(population, columns, index, tree), tree=tree, common=common)
        for index, tree, common in zip((first, second), both.to_json(), forests, strict=True)
    )
    try:
        phenotypic, note = both.phenotypic_matrix()[0, 1], sample(both, 2, rows).coverage.note
    except InputError as unknown:
        phenotypic, note = None, str(unknown)
    return Pair(
        generation=population.generation or 0,
        first=one,
        second=other,
        common_nodes=len(one.common),
        genotypic_similarity=2 * len(one.common) / (one.length + other.length),
        phenotypic_similarity=phenotypic,
        note=note,
    )
