"""Fit named constants in a tree by least squares, without starting values from the user.

This is variable projection (Golub and Pereyra), with Kaufman's Jacobian: constants that enter linearly are
solved exactly, whatever their scale, and only the others are searched, from many starting points.
"""

from collections.abc import Mapping

import numpy as np

from evoscope_engine.formulas.derivatives import values_and_gradient
from evoscope_engine.formulas.scores import root_mean_square
from evoscope_engine.formulas.tree import Tree, fold, tree_inputs
from evoscope_engine.primitives.functions import Values

STARTS_SCREENED = 300
STARTS_REFINED = 8
SCREENING_ROWS = 400
MAX_STEPS = 60


def fitted_constants(
    tree: Tree, starts: Mapping[str, float], columns: Mapping[str, Values], target: Values
) -> dict[str, float] | None:
    """Return the best values found for the constants named in `starts`; None if none give defined results."""
    linear: list[str] = []
    for name in starts:
        if _degree(tree, [*linear, name]) <= 1:
            linear.append(name)
    searched = [name for name in starts if name not in linear]
    whole = _Projection(tree, linear, searched, columns, target)
    candidates = [np.array([starts[name] for name in searched])]
    if searched:
        random = np.random.default_rng(0)
        rows = random.permutation(len(target))[:SCREENING_ROWS]
        sample = {name: values[rows] for name, values in columns.items()}
        small = _Projection(tree, linear, searched, sample, target[rows])
        used = [columns[name] for name in tree_inputs(tree) if name in columns]
        screened = sorted(_guesses(used, target, len(searched), random), key=small.cost)[:STARTS_REFINED]
        # The sample can miss a row on which a candidate is undefined, so all rows pick the winner.
        candidates += [small.refined(start) for start in (*candidates, *screened)]
    best = whole.refined(min(candidates, key=whole.cost))
    return whole.solve(best)[0] if np.isfinite(whole.cost(best)) else None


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


class _Projection:
    """The residuals that remain, for given searched constants, once the linear ones are solved."""

    def __init__(
        self,
        tree: Tree,
        linear: list[str],
        searched: list[str],
        columns: Mapping[str, Values],
        target: Values,
    ) -> None:
        self.tree, self.linear, self.searched = tree, linear, searched
        self.columns, self.target = columns, target
        self.scale = root_mean_square(target - target.mean()) or 1.0

    def derivatives(self, constants: Mapping[str, float], names: list[str]) -> tuple[Values, Values]:
        variables = {**self.columns, **{name: np.asarray(value) for name, value in constants.items()}}
        values, gradient = values_and_gradient(self.tree, variables, names)
        matrix = np.empty((len(self.target), len(names)))
        for place, name in enumerate(names):
            matrix[:, place] = gradient[name]
        return values, matrix

    @np.errstate(all="ignore")
    def solve(self, point: Values) -> tuple[dict[str, float], Values, Values]:
        """Return all constants, the scaled residuals, and the linear constants' normalised basis."""
        constants = dict(zip(self.searched, point.tolist(), strict=True)) | dict.fromkeys(self.linear, 0.0)
        base, basis = self.derivatives(constants, self.linear)
        remainder = (self.target - base) / self.scale
        if not (np.isfinite(basis).all() and np.isfinite(remainder).all()):
            return constants, np.full(len(self.target), np.inf), basis
        sizes = np.abs(basis).max(axis=0)
        sizes[sizes == 0] = 1.0
        basis = basis / sizes
        weights = np.linalg.lstsq(basis, remainder)[0]
        constants |= zip(self.linear, (weights * self.scale / sizes).tolist(), strict=True)
        usable = np.isfinite(list(constants.values())).all()
        return constants, basis @ weights - remainder + (0 if usable else np.inf), basis

    def cost(self, point: Values) -> float:
        return float(np.nan_to_num(root_mean_square(self.solve(point)[1]), nan=np.inf, posinf=np.inf))

    def jacobian(self, point: Values) -> Values:
        constants, _, basis = self.solve(point)
        slopes = self.derivatives(constants, self.searched)[1] / self.scale
        # An infinite slope, as of sqrt at 0, says nothing about where to go; a huge one would overflow.
        slopes = np.where(np.abs(slopes) < 1e100, slopes, 0.0)
        projected: Values = slopes - basis @ np.linalg.lstsq(basis, slopes)[0]
        return projected

    @np.errstate(all="ignore")
    def refined(self, start: Values) -> Values:
        from scipy.optimize import least_squares

        if not self.searched or not self.cost(start) < 1e50:
            return start
        # Steps are counted from the start, or a position of 1.7e9 would make every other step look final.
        step: Values = least_squares(
            lambda step: self.solve(start + step)[1],
            np.zeros_like(start),
            lambda step: self.jacobian(start + step),
            x_scale="jac",
            max_nfev=MAX_STEPS,
            ftol=1e-13,
            xtol=1e-13,
            gtol=None,
        ).x
        return start + step
