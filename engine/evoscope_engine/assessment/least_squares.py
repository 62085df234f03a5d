"""Fit named constants in a tree by least squares, without starting values from the user.

Constants that enter linearly are solved exactly, whatever their scale, and only the others are searched,
from many starting points.
"""

import math
from collections.abc import Callable, Collection, Mapping

import numpy as np

from evoscope_engine.forests import forest_from_json
from evoscope_engine.formulas.scores import root_mean_square
from evoscope_engine.formulas.tree import Tree, fold, rebuilt, tree_inputs
from evoscope_engine.kernels.forest import CONSTANT, FIRST_VARIABLE
from evoscope_engine.kernels.solver import FIXED
from evoscope_engine.primitives.functions import Values
from evoscope_engine.scoring.solver import Solver, Unknowns

STARTS_SCREENED = 300
STARTS_REFINED = 8
SCREENING_ROWS = 400
MAX_TRIALS = 100
TOLERANCE = 1e-13


def fitted_constants(
    tree: Tree,
    starts: Mapping[str, float],
    columns: Mapping[str, Values],
    target: Values,
    factors: Values | None = None,
    absolute: bool = False,
) -> dict[str, float] | None:
    """Return the best values found for the constants named in `starts`; None if none give defined results.

    Each row's error is multiplied by its entry in `factors`. The sum of their squares is minimised, or with
    `absolute` that of their sizes.
    """
    whole = _Fit(tree, starts, columns, target, factors, absolute)
    candidates = [whole.start]
    if searched := len(starts) - whole.linear:
        random = np.random.default_rng(0)
        rows = random.permutation(len(target))[:SCREENING_ROWS]
        sample = {name: values[rows] for name, values in columns.items()}
        small = _Fit(tree, starts, sample, target[rows], None if factors is None else factors[rows], absolute)
        used = [columns[name] for name in tree_inputs(tree) if name in columns]
        guesses = [
            np.append(np.zeros(whole.linear), guess) for guess in _guesses(used, target, searched, random)
        ]
        screened = sorted(guesses, key=lambda guess: small.refined(guess, 1)[0])[:STARTS_REFINED]
        # The sample can miss a row on which a candidate is undefined, so all rows pick the winner.
        candidates += [small.refined(start, MAX_TRIALS)[1] for start in (*candidates, *screened)]
    best = min(candidates, key=lambda candidate: whole.refined(candidate, 1)[0])
    error, numbers = whole.refined(best, MAX_TRIALS)
    return whole.named(numbers) if error < math.inf and np.isfinite(numbers).all() else None


def refined_constants(
    tree: Tree,
    starts: Mapping[str, float],
    columns: Mapping[str, Values],
    target: Values,
    factors: Values | None = None,
) -> dict[str, float]:
    """Like `fitted_constants`, but only descend from the given values."""
    fit = _Fit(tree, starts, columns, target, factors, absolute=False)
    return fit.named(fit.refined(fit.start, MAX_TRIALS)[1])


def numbers_named(
    tree: Tree, taken: Collection[str], keep: Callable[[float], bool]
) -> tuple[Tree, dict[str, float]]:
    """Turn each constant and weight that is not to be kept into a named constant, and list their values."""
    prefix = "#" * (1 + max(map(len, taken), default=0))
    values: dict[str, float] = {}

    def constant(value: float) -> Tree:
        if keep(value):
            return value
        values[name := f"{prefix}{len(values)}"] = value
        return {name: 1.0}

    def variable(name: str, weight: float) -> Tree:
        return {name: weight} if keep(weight) else ["mul", constant(weight), {name: 1.0}]

    return rebuilt(tree, constant, variable), values


class _Fit:
    """A tree on some rows. Its numbers are the constants, the linear ones first."""

    def __init__(
        self,
        tree: Tree,
        starts: Mapping[str, float],
        columns: Mapping[str, Values],
        target: Values,
        factors: Values | None,
        absolute: bool,
    ) -> None:
        linear: list[str] = []
        for name in starts:
            if _degree(tree, [*linear, name]) <= 1:
                linear.append(name)
        self.linear, self._given = len(linear), list(starts)
        self._names = linear + [name for name in starts if name not in linear]
        # From zero, a linear constant of any magnitude is solved without cancellation.
        self.start = np.array([0.0 if name in linear else starts[name] for name in self._names])
        inputs = [name for name in tree_inputs(tree) if name not in starts]
        table = np.array([columns[name] for name in inputs]).reshape(len(inputs), len(target))
        self._solver = Solver(table, target, factors, absolute)

        def unweighted(name: str, weight: float) -> Tree:
            return ["mul", weight, {name: 1.0}] if name in starts and weight != 1 else {name: weight}

        self._tree = forest_from_json([rebuilt(tree, variable=unweighted)], [*inputs, *self._names])
        self._places = np.maximum(self._tree.symbols.astype(np.int64) - FIRST_VARIABLE - len(inputs), FIXED)
        self._tree.symbols[self._places != FIXED] = CONSTANT

    def refined(self, start: Values, trials: int) -> tuple[float, Values]:
        unknowns = Unknowns(self._tree, self._places, start.copy(), np.full(start.size, np.inf), self.linear)
        return self._solver.fit(unknowns, trials, TOLERANCE), unknowns.numbers

    def named(self, numbers: Values) -> dict[str, float]:
        values = dict(zip(self._names, numbers.tolist(), strict=True))
        return {name: values[name] for name in self._given}


def _degree(tree: Tree, names: list[str]) -> int:
    """Return 0 if the tree has none of the names, 1 if it is linear in them jointly, and otherwise more."""

    def function(name: str, *degrees: int) -> int:
        if name in {"add", "sub"}:
            return max(degrees)
        if name == "mul" or (name == "div" and not degrees[1]):
            return sum(degrees)
        return 2 * max(degrees)

    return fold(tree, lambda _: 0, lambda name, _: int(name in names), function)


@np.errstate(all="ignore")
def _guesses(inputs: list[Values], target: Values, count: int, random: np.random.Generator) -> list[Values]:
    """Draw starting points from the magnitudes that rates, positions and widths in this data could have."""
    spreads = np.array([root_mean_square(values - values.mean()) for values in (*inputs, target)])
    scales = np.concatenate(
        [np.ones(len(spreads)), spreads, 1 / spreads, 1 / spreads, spreads**2, spreads**-2]
    )
    shape = (STARTS_SCREENED, count)
    sizes = random.choice(scales[np.isfinite(scales)], shape) * np.exp(random.normal(0, 1, shape))
    positions = random.choice(
        np.concatenate([random.choice(values, 50) for values in inputs or [target]]), shape
    )
    return list(np.where(random.random(shape) < 0.25, positions, sizes) * random.choice([1, 1, -1], shape))
