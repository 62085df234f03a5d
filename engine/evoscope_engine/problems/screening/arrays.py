"""The same rules for a table that is already in memory."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.formulas.categories import level_text
from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.problem import MAX_LEVELS
from evoscope_engine.problems.screening.codes import find_codes
from evoscope_engine.problems.screening.counters import counter_matters, counts_rows, is_identifier
from evoscope_engine.problems.screening.summaries import find_summaries
from evoscope_engine.problems.screening.uncertainties import find_uncertainties

Columns = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Screening:
    """The `rows` and `inputs` that are measurements, and each input's `codes` for a missing value."""

    rows: NDArray[np.bool_]
    inputs: list[str]
    codes: dict[str, list[float]]
    notes: list[str]


def without_codes(columns: Columns, codes: Mapping[str, list[float]]) -> dict[str, NDArray[Any]]:
    return {
        name: np.where(np.isin(cells, codes[name]), np.nan, cells) if name in codes else cells
        for name, cells in columns.items()
    }


def screened(columns: Columns, categories: Collection[str], y: Values, target: str) -> Screening:
    numbers = {name: values for name, values in columns.items() if name not in categories}
    rows = ~find_summaries([*numbers.values(), y], np.zeros(len(y), dtype=bool), {}, None)
    notes = [] if rows.all() else [f"Set aside the last {np.sum(~rows)} rows as totals or statistics."]
    *found, target_codes = find_codes([values[rows] for values in (*numbers.values(), y)])
    codes = {name: each for name, each in zip(numbers, found, strict=True) if each}
    for name, each in [*codes.items(), (target, target_codes)]:
        notes += [f"In “{name}”, {code:g} is taken as a code for a missing value." for code in each]
    rows &= ~np.isin(y, target_codes)
    clean = {name: cells[rows] for name, cells in without_codes(columns, codes).items()}
    reasons = _reasons(clean, categories, y[rows], target)
    # With nothing else to go by, "trial" or "dL" is what was varied.
    if len(reasons) == len(columns):
        del reasons[next(iter(columns))]
    notes += [f"“{name}” is not an input: it {why}." for name, why in reasons.items()]
    return Screening(rows, [name for name in columns if name not in reasons], codes, notes)


def _reasons(columns: Columns, categories: Collection[str], y: Values, target: str) -> dict[str, str]:
    """Say why each column that is no input is not."""
    reasons, numbers, codes = {}, {}, []
    for name, cells in columns.items():
        if name in categories:
            levels, places = np.unique([level_text(cell) for cell in cells], return_inverse=True)
            if len(levels) > min(MAX_LEVELS, max(2, len(y) / 2)):
                reasons[name] = "holds text"
            else:
                codes.append(places.astype(np.float64))
        elif 2 * np.isnan(cells).sum() > len(y):
            reasons[name] = "is missing in most rows"
        elif is_identifier(name, cells):
            reasons[name] = "is an identifier"
        else:
            numbers[name] = cells
    for name, role in find_uncertainties(_with_target(numbers, y, target)).items():
        if name in numbers and (role.certain or role.subject == target):
            offer = ", so sample_weight could be 1 over its square" * (role.subject == target)
            reasons[name] = f"is the uncertainty of “{role.subject}”{offer}"
    for name, values in numbers.items():
        if name not in reasons and counts_rows(name, values):
            others = [numbers[other] for other in numbers if other != name and other not in reasons]
            if (others or codes) and not counter_matters(values, others, codes, y):
                reasons[name] = "only counts the rows"
    return reasons


@np.errstate(all="ignore")
def _with_target(numbers: dict[str, Values], y: Values, target: str) -> dict[str, Values]:
    """Put the target where it may have stood: before a last column that follows it closely, as "±" would."""
    if target in numbers or not numbers:
        return numbers
    *first, last = numbers.items()
    follows = len(y) > 2 and np.corrcoef(last[1], y)[0, 1] > 0.99
    return dict([*first, (target, y), last] if follows else [*first, last, (target, y)])
