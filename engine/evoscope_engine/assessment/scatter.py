"""Fitting how the size of a formula's errors changes from row to row."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from evoscope_engine.formulas.spread import Scatter, Trend
from evoscope_engine.primitives.functions import Values

_ROWS_PER_KNOT = 60
_MOST_KNOTS = 7
_MOST_TRENDS = 4
_MOST_VARIABLES = 12
_STEPS = 25
# The sizes of normal errors vary this much around their mean, which the likelihood must allow for.
_DISPERSION = math.pi / 2 - 1


@dataclass(frozen=True, eq=False)
class _Term:
    """A trend to try or, without knots, a power of the prediction's size."""

    basis: Values
    variable: str | None = None
    knots: Values | None = None


def fitted_scatter(
    errors: Values, predicted: Values, variables: Mapping[str, Values], relative: bool
) -> Scatter:
    """Fit a gamma regression to the errors' sizes, adding terms while the Bayesian criterion gains."""
    sizes = np.abs(predicted)
    floor = float(sizes[sizes > 0].min(initial=np.inf)) if sizes.any() else 1.0
    # A relative error stays relative below the smallest prediction seen.
    floor = max(floor * 1e-9, 1e-300) if relative else floor
    growth = np.log(np.maximum(sizes, floor)) - math.log(floor)
    power = float(relative)
    errors = np.abs(errors) * np.exp(-power * growth)
    if not (unit := float(errors.mean())):
        return Scatter(0.0, 0.0, floor, [])
    # Neither an outlier nor a row that happens to be met exactly should set the trend.
    errors = np.clip(errors / unit, 1e-3, np.quantile(errors / unit, 0.98) or None)
    candidates = list(_terms(predicted, growth, variables))
    chosen: list[_Term] = []
    cost, weights = _fit(errors, chosen)
    while candidates and len(chosen) < min(_MOST_TRENDS, len(errors) // 15):
        trials = [_fit(errors, [*chosen, term]) for term in candidates]
        best = int(np.argmin([trial_cost for trial_cost, _ in trials]))
        if trials[best][0] >= cost:
            break
        cost, weights = trials[best]
        chosen.append(candidates.pop(best))
    intercept, *parts = np.split(weights, np.cumsum([1, *(term.basis.shape[1] for term in chosen)])[:-1])
    trends, logarithm = [], float(intercept[0])
    for term, part in zip(chosen, parts, strict=True):
        if term.knots is None:
            power += float(part[0])
            logarithm -= float(part[0] * growth.mean())
        else:
            trends.append(Trend(term.variable, term.knots.tolist(), [0.0, *part.tolist()]))
    return Scatter(unit * math.exp(logarithm), power, floor, trends)


def _terms(predicted: Values, growth: Values, variables: Mapping[str, Values]) -> Iterator[_Term]:
    if np.ptp(growth) > 0:
        yield _Term((growth - growth.mean())[:, None])
    most = min(_MOST_KNOTS, 2 + len(predicted) // _ROWS_PER_KNOT)
    for name, values in [(None, predicted), *list(variables.items())[:_MOST_VARIABLES]]:
        distinct = np.unique(values)
        spaced = [np.unique(np.quantile(values, np.linspace(0.02, 0.98, n))) for n in sorted({2, 3, most})]
        for knots in [distinct] if len(distinct) <= 4 else spaced:
            if len(knots) > 1 and np.isfinite(np.ptp(knots)):
                hats = [np.interp(values, knots, hat) for hat in np.eye(len(knots))[1:]]
                yield _Term(np.column_stack(hats), name, knots)


def _fit(errors: Values, terms: list[_Term]) -> tuple[float, Values]:
    """Return the criterion and the weights. With a logarithmic link, every step solves the same system."""
    basis = np.column_stack([np.ones(len(errors)), *(term.basis for term in terms)])
    # The ridge keeps a knot with few rows near the others.
    ridge = np.diag([0.0] + [0.5] * (basis.shape[1] - 1))
    inverse = np.linalg.inv(basis.T @ basis + ridge)
    weights = inverse @ (basis.T @ np.log(errors))
    for _ in range(_STEPS):
        surprise = np.minimum(errors * np.exp(-basis @ weights) - 1, 30)
        step = inverse @ (basis.T @ surprise - ridge @ weights)
        weights = weights + step / max(1.0, float(np.abs(basis @ step).max()))
        if np.abs(step).max() < 1e-3:
            break
    logarithms = basis @ weights
    ratios = errors * np.exp(-logarithms)
    return 2 * float(np.sum(ratios + logarithms)) / _DISPERSION + len(weights) * math.log(
        len(errors)
    ), weights
