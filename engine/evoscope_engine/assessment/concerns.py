"""Reasons to doubt a formula, in words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from evoscope_engine.assessment.accuracy import PartErrors
from evoscope_engine.assessment.rows import at_most
from evoscope_engine.assessment.standard_errors import Constant
from evoscope_engine.model import Model
from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.problem import Problem

_FEWEST_ROWS = 10
_ROWS_PER_CONSTANT = 3
_FEWEST_TEST_ROWS = 5
# Errors within this factor of one another are alike.
_ALIKE = 1.03
# Past this R², what error is left is mostly that of rounding.
_EXACT = 0.99999
_GIVEN_AWAY = 0.98
_SAMPLE_ROWS = 5000


@dataclass(frozen=True)
class Concern:
    kind: Literal[
        "few_rows", "untested", "undefined", "overfitted", "linear", "given_away", "loose_constants"
    ]
    message: str


def concerns(
    model: Model, problem: Problem, errors: Sequence[PartErrors], constants: Sequence[Constant]
) -> list[Concern]:
    """`errors` are the model's `error_figures`, and `constants` its `standard_errors`."""
    parts = {part.part: part for part in errors}
    training, test = parts["training"], parts.get("test")
    rows = sum(part.rows for part in errors if part is not test)
    return [
        *_few_rows(rows, test, len(constants)),
        *_undefined(errors),
        *_overfitted(training, test),
        *_linear(model, test if test and test.rows >= _FEWEST_TEST_ROWS else training),
        *_given_away(model, problem),
        *_loose(constants),
    ]


def loss_words(model: Model, problem: Problem) -> str | None:
    """Say what the constants minimise, unless it is the plain squared error."""
    words = {
        "relative": f"Errors are relative to “{model.target}”, so its small values count as much as large.",
        "absolute": "Errors count by their size and not its square, so outliers pull less.",
    }
    weighted = "Rows count by their weights." if problem.weights is not None else None
    return " ".join(filter(None, [words.get(model.loss), weighted])) or None


def _few_rows(rows: int, test: PartErrors | None, constants: int) -> Iterator[Concern]:
    if rows < max(_FEWEST_ROWS, _ROWS_PER_CONSTANT * constants):
        fitted = f" and its {constants} constants" if rows < _ROWS_PER_CONSTANT * constants > 3 else ""
        yield Concern(
            "few_rows",
            f"There are too few rows to tell whether this formula is right: {rows} chose it{fitted}, "
            "and very different formulas would fit them as well.",
        )
    elif test is None:
        yield Concern("untested", "No rows were kept for testing, so these figures flatter the formula.")
    elif test.rows < _FEWEST_TEST_ROWS:
        yield Concern(
            "few_rows", f"There are too few test rows to tell how well it predicts: only {test.rows}."
        )


def _undefined(errors: Sequence[PartErrors]) -> Iterator[Concern]:
    for part in errors:
        if part.undefined_rows:
            share = f"{part.undefined_rows:,} of the {part.rows:,} {part.part} rows"
            yield Concern("undefined", f"The formula is undefined on {share}, so it has no error for them.")


def _overfitted(training: PartErrors, test: PartErrors | None) -> Iterator[Concern]:
    from scipy.special import fdtri

    if test is None or test.model.error is None or training.model.error is None:
        return
    # By chance alone, normal errors exceed this ratio once in a hundred times.
    limit = max(1.5, math.sqrt(fdtri(test.rows, training.rows, 0.99)))
    r2 = test.model.r2
    worse = "On the test rows it does worse than their mean would" if r2 is not None and r2 < 0 else ""
    if test.model.error > limit * training.model.error and not _is_exact(test):
        ratio = test.model.error / training.model.error if training.model.error else math.inf
        times = f", {ratio:,.{int(ratio < 10)}f} times as large" if ratio < 1e6 else ""
        yield Concern(
            "overfitted",
            f"The test error is far above the training error{times}. The formula has fitted noise, "
            f"or the test rows are unlike the others.{f' {worse}.' if worse else ''}",
        )
    elif worse and test.rows >= _FEWEST_TEST_ROWS:
        yield Concern("overfitted", f"{worse}, so it has no proven power to predict.")


def _is_exact(part: PartErrors) -> bool:
    if part.model.r2 is None:
        return (part.model.error or 0) < 1e-9
    # Over many decades, R² is near 1 whatever happens to the small values.
    return part.model.r2 > _EXACT and (part.measure != "relative" or (part.model.error or 0) < 1e-3)


def _linear(model: Model, part: PartErrors) -> Iterator[Concern]:
    ours, linear = part.model.error, part.linear.error
    if ours is not None and linear is not None and ours * _ALIKE >= linear and not _is_exact(part):
        why = (
            "Linear regression is the safer choice."
            if ours > 1.2 * linear
            else "The data show no more than a linear trend, if any."
        )
        yield Concern(
            "linear", f"The formula is no better than linear regression on the {part.part} rows. {why}"
        )


def _given_away(model: Model, problem: Problem) -> Iterator[Concern]:
    if len(problem.inputs) - len(problem.categories) < 2:
        return
    rows = at_most(_SAMPLE_ROWS, np.arange(len(problem.y)))
    if len(rows) < _FEWEST_ROWS:
        return
    columns = problem.coded_columns()
    for name in model.ranges:
        if (r2 := _best_line(columns[name][rows], problem.y[rows])) >= _GIVEN_AWAY:
            shown = math.floor(r2 * 1000 + 1e-6) / 1000
            yield Concern(
                "given_away",
                f"“{name}” alone all but gives “{model.target}” away (R² {shown:.3f}). "
                "If it is a second target, or was worked out from this one, leave it out of the inputs.",
            )


@np.errstate(all="ignore")
def _best_line(x: Values, y: Values) -> float:
    """Return the best R² of a straight line on plain or logarithmic axes, or between the ranks."""

    def scales(values: Values) -> list[Values]:
        return [values / np.abs(values).max(), np.log(values * np.sign(values[0]))]

    ranks = [np.searchsorted(np.sort(values), values).astype(np.float64) for values in (x, y)]
    pairs = [*product(scales(x), scales(y)), ranks]
    return float(np.nan_to_num([np.corrcoef(a, b)[0, 1] ** 2 for a, b in pairs]).max())


def _loose(constants: Sequence[Constant]) -> Iterator[Concern]:
    if loose := sum(not constant.fixed for constant in constants):
        which = "its constant" if len(constants) == 1 else f"{loose} of its {len(constants)} constants"
        yield Concern(
            "loose_constants",
            f"The data do not fix {which}, so read no meaning into {'it' if loose == 1 else 'them'}.",
        )
