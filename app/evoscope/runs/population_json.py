"""A stored population as JSON, written in the pool a slice at a time."""

from pydantic import BaseModel, Field, JsonValue
from pydantic_core import to_json

from evoscope.runs.results import StoredPopulation

# As Python's lists, trees take thirty times the room of their text.
TREES_PER_SLICE = 500


class PopulationView(BaseModel):
    generation: int
    total: int = Field(description="The trees in the whole population.")
    trees: list[JsonValue]
    quality: list[float | None]
    layer: list[int] | None = None
    age: list[float] | None = None


def population_json(stored: StoredPopulation, offset: int, limit: int | None) -> bytes:
    """The text of a `PopulationView`."""
    population = stored.open()
    chosen = range(len(population))[offset:][:limit]
    traits = {"quality": population.quality(), "layer": population.layer, "age": population.age}
    numbers = {
        name: each[chosen.start : chosen.stop].tolist() for name, each in traits.items() if each is not None
    }
    head = to_json(
        {"generation": stored.generation, "total": len(population), **numbers}, inf_nan_mode="null"
    )
    slices = (chosen[start : start + TREES_PER_SLICE] for start in range(0, len(chosen), TREES_PER_SLICE))
    trees = b",".join(to_json(population.take(each).to_json(), inf_nan_mode="null")[1:-1] for each in slices)
    return b"".join([head[:-1], b',"trees":[', trees, b"]}"])
