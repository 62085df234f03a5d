"""How far new measurements scatter around a formula: what a model keeps to give prediction intervals."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from evoscope_engine.errors import InputError
from evoscope_engine.primitives.functions import Values

# The shares of measurements for which limits are kept. Those between are interpolated.
LEVELS = (0.01, 0.2, 0.4, 0.5, 0.6, 0.68, 0.75, 0.8, 0.85, 0.9, 0.925, 0.95, 0.975, 0.99, 0.995, 0.999)


@dataclass(frozen=True)
class Trend:
    """How the logarithm of the scatter changes along a variable, or along the prediction if that is None."""

    variable: str | None
    knots: list[float]
    values: list[float]


@dataclass(frozen=True)
class Scatter:
    """A row's typical error: `base`, times its `trends`, times the size of its prediction to a `power`.

    Sizes count in units of `floor`, and as at least 1.
    """

    base: float
    power: float
    floor: float
    trends: list[Trend]

    def at(self, predicted: Values, variables: Mapping[str, Values]) -> Values:
        logarithm = self.power * np.log(np.maximum(np.abs(predicted) / self.floor, 1))
        for trend in self.trends:
            along = predicted if trend.variable is None else variables[trend.variable]
            logarithm = logarithm + np.interp(along, trend.knots, trend.values)
        scatter: Values = self.base * np.exp(logarithm)
        return scatter


@dataclass(frozen=True)
class Spread:
    """An interval reaches `below` and `above` typical errors, which have one entry for each of `LEVELS`.

    `leaves` are the places, among the tree's numbers, of those that were fitted. `root` times its transpose
    is the covariance of those and of the category constants.
    """

    scatter: Scatter
    below: list[float]
    above: list[float]
    leaves: list[int]
    root: list[list[float]]

    @np.errstate(all="ignore")
    def typical_errors(self, predicted: Values, variables: Mapping[str, Values], slopes: Values) -> Values:
        """Add to the scatter what the doubt in the constants does to each prediction."""
        scatter = self.scatter.at(predicted, variables)
        if not self.root:
            return scatter
        total: Values = np.hypot(scatter, np.hypot.reduce(slopes @ np.array(self.root), axis=1, initial=0.0))
        return total

    def limits(self, level: float) -> tuple[float, float]:
        if not LEVELS[0] <= level <= LEVELS[-1]:
            raise InputError(
                f"An interval's level is a share from {LEVELS[0]} to {LEVELS[-1]}, such as 0.9.", "interval"
            )
        # Limits are nearly straight on this scale.
        place, places = -np.log1p(-level), -np.log1p(-np.array(LEVELS))
        return float(np.interp(place, places, self.below)), float(np.interp(place, places, self.above))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Spread":
        scatter = stored["scatter"]
        trends = [Trend(t["variable"], _floats(t["knots"]), _floats(t["values"])) for t in scatter["trends"]]
        spread = cls(
            Scatter(float(scatter["base"]), float(scatter["power"]), float(scatter["floor"]), trends),
            _floats(stored["below"]),
            _floats(stored["above"]),
            [int(leaf) for leaf in stored["leaves"]],
            np.array(stored["root"], dtype=np.float64).tolist(),
        )
        uneven = any(not trend.knots or len(trend.knots) != len(trend.values) for trend in trends)
        if uneven or not len(spread.below) == len(spread.above) == len(LEVELS):
            raise ValueError("its intervals are damaged")
        return spread


def _floats(stored: Any) -> list[float]:
    return [float(value) for value in stored]
