"""Fitting chosen numbers of one tree to full precision, under weights and either kind of loss."""

import math
from dataclasses import dataclass

import numpy as np

from evoscope_engine.formulas.scores import root_mean_square
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.forest import Forest
from evoscope_engine.kernels.lanes import WIDTH
from evoscope_engine.kernels.program import BLOCK
from evoscope_engine.kernels.solver import BEST_UNITS, VECTOR_ROWS, Observations, Work, solve
from evoscope_engine.kernels.terms import SHAPE_ROWS
from evoscope_engine.scoring.evaluation import aligned
from evoscope_engine.scoring.optimiser import make_sample, make_tape

# Absolute errors are minimised by reweighting, which treats errors below this share of the median as equal.
LEAST_ERROR_SHARE = 0.02
TRIALS_PER_REWEIGHTING = 3
# In the error that is reported, an outlier counts as no more than so many times this quantile of the sizes.
OUTLIER, ORDINARY = 5.0, 0.75


@dataclass(frozen=True, eq=False)
class Unknowns:
    """A tree and the numbers in it that are to be fitted; `kernels.solver.solve` describes the fields."""

    tree: Forest
    places: Ints
    numbers: Floats
    floors: Floats
    linear: int


class Solver:
    """Rows to fit, with room to work in. For one thread at a time.

    Errors are mean squares, or squared mean sizes if `absolute`, as shares of the best constant's.
    """

    def __init__(
        self, columns: Floats, target: Floats, factors: Floats | None = None, absolute: bool = False
    ) -> None:
        self.rows, self.absolute = target.size, absolute
        largest = 1.0 if factors is None else float(factors.max())
        factors = np.ones(self.rows) if factors is None else factors / largest
        if absolute:
            spread = _capped_mean(np.abs(target - np.median(target)) * factors)
        else:
            shares = factors * factors
            spread = root_mean_square((target - np.sum(shares * target) / np.sum(shares)) * factors)
        table = make_sample(columns, target, scaled=False).columns
        self._plain = Observations(table, np.zeros(table.shape[1]))
        self.factors = self._plain.factors
        # What the caller's factors were multiplied by.
        self.gain = 1 / (spread or root_mean_square(target * factors) or 1.0)
        self.factors[: self.rows] = factors * self.gain
        self.gain /= largest
        self._nodes = self._count = -1

    def fit(self, unknowns: Unknowns, trials: int, tolerance: float = 1e-6, bar: float = math.inf) -> float:
        """Improve the numbers in place and return the error, giving up if it cannot get below `bar`."""
        if not self.absolute:
            return self._solve(unknowns, self._plain, trials, tolerance, bar * self.rows) / self.rows
        least, best, best_sizes = math.inf, unknowns.numbers.copy(), np.full(1, math.inf)
        for attempt in range(trials + 1):
            sizes = np.abs(self.slopes(unknowns)[-1])
            total = float(np.sum(sizes))
            gain = least - total
            if total < least:
                least, best, best_sizes = total, unknowns.numbers.copy(), sizes[: self.rows]
            if attempt == trials or not total < math.inf or gain <= 10 * tolerance * least:
                break
            smallest = max(LEAST_ERROR_SHARE * float(np.median(sizes[: self.rows])), 1e-14)
            rows = self._plain._replace(factors=self.factors / np.sqrt(np.maximum(sizes, smallest)))
            self._solve(unknowns, rows, TRIALS_PER_REWEIGHTING, tolerance, math.inf)
        unknowns.numbers[:] = best
        return self.error_of(best_sizes)

    def error_of(self, residuals: Floats) -> float:
        """Return the error of residuals that have been multiplied by `factors`."""
        typical = _capped_mean(np.abs(residuals)) if self.absolute else root_mean_square(residuals)
        return typical * typical if typical < math.inf else math.inf

    def curvature(self, unknowns: Unknowns) -> tuple[Floats, Floats]:
        """Return the slopes' inner products, as `solve` leaves them, and each number's unit in them."""
        self._solve(unknowns, self._plain, 1, 0.0, math.inf, unknowns.numbers.copy())
        return self._work.products[0], self._work.vectors[BEST_UNITS]

    def slopes(self, unknowns: Unknowns) -> Floats:
        """Return a padded row of slopes for each number and a last of residuals, until the next call."""
        self._solve(unknowns, self._plain, 0, 0.0, math.inf)
        return self._slopes_for(unknowns.numbers.size)

    def _solve(
        self,
        unknowns: Unknowns,
        rows: Observations,
        trials: int,
        tolerance: float,
        bar: float,
        numbers: Floats | None = None,
    ) -> float:
        self._make_room(unknowns.places.size, unknowns.numbers.size)
        return solve(
            unknowns.tree,
            unknowns.places,
            unknowns.numbers if numbers is None else numbers,
            unknowns.floors,
            unknowns.linear,
            rows,
            trials,
            tolerance,
            bar,
            self._tape,
            self._work,
            self._slopes_for(unknowns.numbers.size),
        )

    def _slopes_for(self, count: int) -> Floats:
        return self._slopes[: count + 1]

    def _make_room(self, nodes: int, count: int) -> None:
        if nodes <= self._nodes and count <= self._count:
            return
        self._nodes, self._count = max(nodes + WIDTH, self._nodes), max(count, self._count)
        self._tape = make_tape(self._nodes, len(self._plain.columns) - 1)
        # The target's column and the two spare ones of `add_products`.
        width = self._count + 3
        self._work = Work(
            shape=np.empty((SHAPE_ROWS, self._nodes), np.int64),
            slots=aligned((len(self._tape.code) + self._tape.owners.size) * BLOCK),
            offsets=np.empty((width, 2)),
            vectors=np.empty((VECTOR_ROWS, width)),
            products=np.zeros((2, width, width)),
        )
        self._slopes = aligned(self._count + 1, self.factors.size)


def _capped_mean(sizes: Floats) -> float:
    """Uncapped, a few wild rows would make all formulas look alike."""
    ordinary = float(np.sort(sizes)[int(ORDINARY * sizes.size)])
    return float(np.mean(np.minimum(sizes, OUTLIER * ordinary if np.isfinite(sizes).all() else math.inf)))
