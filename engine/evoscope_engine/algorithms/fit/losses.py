"""What a brief trial search says about the errors: whether they are relative, and which rows are outliers."""

import contextlib
import math

import numpy as np

from evoscope_engine.algorithms.fit.laws.finishing import Fitted, finished
from evoscope_engine.algorithms.fit.laws.fitting import Rows
from evoscope_engine.algorithms.fit.laws.hints import Hints
from evoscope_engine.algorithms.fit.laws.pool import Pool, member
from evoscope_engine.algorithms.fit.laws.prices import Price
from evoscope_engine.algorithms.fit.laws.starts import simplest_forms
from evoscope_engine.algorithms.fit.laws.variables import Variables
from evoscope_engine.formulas.scores import Loss, root_mean_square
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.primitives import portable
from evoscope_engine.problems.problem import Problem

TRIAL_ROWS, TRIAL_EDITS, ROBUST_TRIAL_EDITS = 256, 60, 15
# Errors are taken for relative only if the target spans so many decades, leaving out this share at each end,
FEWEST_DECADES, TAIL = 1.5, 0.05
# if they are then less than this for each decade, and if that makes the rows likelier by so many nats each.
ERROR_PER_DECADE, NATS_PER_ROW = 0.07, 0.1
# A row's weight halves at so many times the median error.
OUTLYING = 3.0


def likeliest_loss(variables: Variables, problem: Problem, rows: Ints) -> Loss:
    """Choose between squared and relative errors. `rows` are in no order."""
    y = problem.y[: problem.train_rows]
    if problem.weights is not None or y.min() <= 0 <= y.max():
        return "squared"
    sizes = np.sort(np.abs(y))
    tail = int(TAIL * sizes.size)
    decades = (portable.log(float(sizes[-1 - tail])) - portable.log(float(sizes[tail]))) / portable.log(10.0)
    if decades < FEWEST_DECADES:
        return "squared"
    relative, squared = (
        Rows(variables, problem, rows[:TRIAL_ROWS], loss) for loss in ("relative", "squared")
    )
    plain, shares = _trial(squared, TRIAL_EDITS), _trial(relative, TRIAL_EDITS)
    error = root_mean_square(relative.residuals(shares.form)) / relative.solver.gain
    if plain.error <= squared.exact or not error < ERROR_PER_DECADE * decades:
        return "squared"
    # Description lengths count errors after the factors, so the rows' own likelihood needs those too.
    stretch = portable.log(
        relative.solver.factors[: relative.count] / squared.solver.factors[: squared.count]
    )
    return (
        "relative" if shares.nats - np.sum(stretch) < plain.nats - NATS_PER_ROW * stretch.size else "squared"
    )


def outlier_factors(trial: Rows, rows: Rows) -> Floats:
    """Return factors under which squared errors on `rows` disregard outliers, as absolute errors would."""
    sizes = np.abs(rows.residuals(_trial(trial, ROBUST_TRIAL_EDITS).form))
    sizes = np.where(np.isfinite(sizes), sizes, 0.0) / (OUTLYING * max(np.nanmedian(sizes), 1e-3))
    factors: Floats = np.sqrt(rows.solver.factors[: rows.count] / (1 + sizes * sizes))
    return factors


def _trial(rows: Rows, edits: int) -> Fitted:
    pool, random = Pool(Hints(rows)), np.random.default_rng(0)
    for form in simplest_forms(rows):
        with contextlib.suppress(ArithmeticError):
            pool.admit(member(finished(form, rows), rows))
    if not pool.members:
        return Fitted((), math.inf, Price(0.0, 0), math.inf)
    for _ in range(edits):
        if fitted := pool.child(random, lambda: None).fitted:
            pool.admit(member(fitted, rows))
    return pool.best.fitted
