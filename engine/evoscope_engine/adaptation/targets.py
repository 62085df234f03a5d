"""Drawing new targets at chosen semantic distances from a base target."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evoscope_engine.algorithms import Algorithm
from evoscope_engine.algorithms.context import Context
from evoscope_engine.forests import forest_to_json
from evoscope_engine.formulas.text import formula_text
from evoscope_engine.kernels.compiler import Floats
from evoscope_engine.kernels.forest import Forest, take_trees
from evoscope_engine.problems.problem import Problem

BATCH = 2_000
# Two targets that differ by no more than this at every point are the same target.
SAME = 1e-6
# A tree whose mean square is smaller may be mere rounding noise, which scaling would blow up.
FAINTEST = 1e-12
CONSTRUCTIONS_PER_TARGET = 100


@dataclass(frozen=True, eq=False)
class Target:
    """`formula` is a random tree or, if `constructed`, what was added to the base."""

    bucket: int
    values: Floats
    distance: float
    constructed: bool
    formula: str


def base_problem(number: int) -> Problem:
    """Return a base target on the paper's points alone, without the catalogue's test rows."""
    problem = Problem.builtin(f"base{number}")
    return replace(problem, X=problem.X[: problem.train_rows], y=problem.y[: problem.train_rows], truth=None)


def mean_squared_distance(values: Floats, base: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.asarray(np.mean((values - base) ** 2, axis=-1))


class _Bucket:
    def __init__(self, number: int, lower: float, upper: float, room: int, base: Problem) -> None:
        self.number, self.lower, self.upper, self.base = number, lower, upper, base
        self.targets: list[Target] = []
        self._kept = np.empty((room, len(base.y)))

    @property
    def full(self) -> bool:
        return len(self.targets) == len(self._kept)

    def offer(self, values: Floats, forest: Forest, tree: int, factor: float | None = None) -> None:
        distance, count = float(mean_squared_distance(values, self.base.y)), len(self.targets)
        if self.full or not self.lower <= distance < self.upper:
            return
        if (np.abs(self._kept[:count] - values).max(axis=1) <= SAME).any():
            return
        self._kept[count] = values
        drawn = forest_to_json(take_trees(forest, np.array([tree])), self.base.inputs)[0]
        formula = formula_text(drawn if factor is None else ["mul", factor, drawn])
        self.targets.append(Target(self.number, self._kept[count], distance, factor is not None, formula))


def draw_targets(
    base: Problem,
    algorithm: Algorithm,
    ranges: Sequence[tuple[float, float]],
    count: int,
    random: np.random.Generator,
    attempts: int,
    construct: bool,
) -> list[Target]:
    """Return up to `count` distinct targets for each range [lower, upper) of distance, range by range.

    The algorithm's random trees are kept where they fall, for `attempts` trees. With `construct`, places
    still empty then get base + c·tree, c being chosen to hit a uniform distance within the range.
    """
    context = Context(algorithm, base, algorithm.evaluator(base), random)
    buckets = [_Bucket(number, *bounds, count, base) for number, bounds in enumerate(ranges)]
    for forest, outputs in _random_outputs(context, attempts, buckets):
        distances = mean_squared_distance(outputs, base.y)
        for bucket in buckets:
            for tree in np.flatnonzero((bucket.lower <= distances) & (distances < bucket.upper)).tolist():
                bucket.offer(outputs[tree], forest, tree)
    for bucket in buckets if construct else ():
        _construct(bucket, context, CONSTRUCTIONS_PER_TARGET * count)
    return [target for bucket in buckets for target in bucket.targets]


def _construct(bucket: _Bucket, context: Context, attempts: int) -> None:
    for forest, outputs in _random_outputs(context, attempts, [bucket]):
        squares = mean_squared_distance(outputs, np.zeros(1))
        for tree in np.flatnonzero(np.isfinite(squares) & (squares > FAINTEST)).tolist():
            factor = float(np.sqrt(context.random.uniform(bucket.lower, bucket.upper) / squares[tree]))
            bucket.offer(bucket.base.y + factor * outputs[tree], forest, tree, factor)
            if bucket.full:
                return


def _random_outputs(context: Context, trees: int, buckets: list[_Bucket]) -> Iterator[tuple[Forest, Floats]]:
    for drawn in range(0, trees, BATCH):
        if all(bucket.full for bucket in buckets):
            return
        forest = context.random_trees(min(BATCH, trees - drawn))
        yield forest, context.evaluator.outputs(forest)
