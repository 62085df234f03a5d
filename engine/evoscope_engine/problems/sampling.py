"""Ways to place sample points. Each returns a table with one column per input."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evoscope_engine.primitives.functions import Values


def mesh(axes: Sequence[Values]) -> Values:
    """Return every combination of the axes' values; the last axis changes fastest."""
    return np.column_stack([values.ravel() for values in np.meshgrid(*axes, indexing="ij")])


def rows_generator(seed: int, stream: int = 0) -> np.random.Generator:
    """Return the randomness for a seed's rows, which is unrelated to that of a run with the same seed."""
    return np.random.default_rng([seed, stream, *b"rows"])


def _per_input(parts: list[str]) -> str:
    return parts[0] if len(set(parts)) == 1 else " × ".join(parts)


@dataclass(frozen=True)
class Uniform:
    """Independent uniform draws from one (low, high) range per input."""

    rows: int
    ranges: Sequence[tuple[float, float]]

    def points(self, random: np.random.Generator) -> Values:
        low, high = np.transpose(self.ranges)
        return random.uniform(low, high, (self.rows, len(self.ranges)))

    def __str__(self) -> str:
        ranges = _per_input([f"[{low:g}, {high:g}]" for low, high in self.ranges])
        return f"{self.rows:,} random points in {ranges}"


@dataclass(frozen=True)
class Steps:
    """A grid given by (start, limit, step) per input. The limit is included if a step lands on it."""

    axes: Sequence[tuple[float, float, float]]

    @property
    def ranges(self) -> list[tuple[float, float]]:
        return [(start, limit) for start, limit, _ in self.axes]

    def _values(self) -> list[Values]:
        # Rounding makes a decimal step land on 0 and on the limit, which binary fractions would just miss.
        return [
            np.round(start + step * np.arange(math.floor(round((limit - start) / step, 9)) + 1), 12).astype(
                float
            )
            for start, limit, step in self.axes
        ]

    def points(self, random: np.random.Generator) -> Values:
        return mesh(self._values())

    def __str__(self) -> str:
        axes = _per_input([f"[{start:g}, {limit:g}] by {step:g}" for start, limit, step in self.axes])
        return f"{math.prod(map(len, self._values())):,} grid points, {axes}"


@dataclass(frozen=True)
class Evenly:
    """Evenly spaced values of one input, both ends included."""

    rows: int
    low: float
    high: float

    @property
    def ranges(self) -> list[tuple[float, float]]:
        return [(self.low, self.high)]

    def points(self, random: np.random.Generator) -> Values:
        return np.linspace(self.low, self.high, self.rows).reshape(-1, 1)

    def __str__(self) -> str:
        return f"{self.rows:,} evenly spaced points in [{self.low:g}, {self.high:g}]"
