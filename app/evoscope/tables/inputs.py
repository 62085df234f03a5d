"""Which columns are inputs when the user names none, and why the others are not."""

from collections.abc import Collection

import numpy as np

from evoscope.tables.table import Column, Table
from evoscope_engine.primitives.functions import Values

NO_INPUT_NOTE = "is not an input"
_SAMPLE_ROWS = 2000
_MOST_COLUMNS_COMPARED = 30
# An input goes if its gaps would leave the search fewer rows than this, and less than half of all.
_FEWEST_COMPLETE_ROWS = 20


def default_inputs(table: Table, target: Column, taken: Collection[Column]) -> tuple[list[Column], list[str]]:
    """Return the inputs for a target, and a note on each other column that is not `taken` for another use."""
    reasons = {
        column: f"is the uncertainty of “{target.name}”"
        if column.uncertainty_of == target.name
        else column.drawback
        for column in table.columns
        if column is not target and column not in taken
    }

    def left() -> list[Column]:
        return [column for column, reason in reasons.items() if reason is None]

    for counter in [column for column in left() if column.counts_rows]:
        others = [column for column in left() if column is not counter]
        if others and not _counter_matters(counter, others, target):
            reasons[counter] = "only counts the rows"
    for column in _too_gapped(left(), target):
        reasons[column] = "has gaps that would leave too few complete rows"
    notes = [f"“{column.name}” {NO_INPUT_NOTE}: it {why}." for column, why in reasons.items() if why]
    return left(), notes


def _too_gapped(inputs: list[Column], target: Column) -> list[Column]:
    known = ~np.isnan(target.values)
    complete, dropped = known, []
    for place, column in enumerate(sorted(inputs, key=lambda column: column.missing)):
        fewer = complete & ~np.isnan(column.values) if column.missing else complete
        if place and column.missing and fewer.sum() < min(_FEWEST_COMPLETE_ROWS, known.sum() / 2):
            dropped.append(column)
        else:
            complete = fewer
    return dropped


def _counter_matters(counter: Column, others: list[Column], target: Column) -> bool:
    """A column 1, 2, 3, ... of unknown meaning is a measurement if the target cannot do without it."""
    others = others[:_MOST_COLUMNS_COMPARED]
    rows = np.flatnonzero(np.logical_and.reduce([~np.isnan(c.values) for c in (target, *others)]))
    rows = rows[:: 1 + len(rows) // _SAMPLE_ROWS]
    y = target.values[rows]
    if len(rows) < 2 * (len(others) + 2) or y.min() == y.max():
        return False
    degree = int(np.clip(len(rows) // (4 * (len(others) + 1)), 1, 3))
    terms = [term for column in others for term in _terms(column, rows, degree)]
    without, with_it = _unexplained(terms, y), _unexplained(terms + _terms(counter, rows, degree), y)
    # In a table that is sorted by its target, any counter seems to explain it.
    if (y[1:] >= y[:-1]).all() or (y[1:] <= y[:-1]).all():
        return without > 0.5 or with_it < 0.001 * without
    return with_it < 0.5 * without


def _terms(column: Column, rows: np.ndarray, degree: int) -> list[Values]:
    values = column.values[rows]
    if column.levels:
        return [(values == code).astype(np.float64) for code in range(1, len(column.levels))]
    return [_standardised(values) ** power for power in range(1, degree + 1)]


def _standardised(values: Values) -> Values:
    scaled = values / (np.abs(values).max() or 1)
    standard: Values = (scaled - scaled.mean()) / (scaled.std() or 1)
    return standard


def _unexplained(terms: list[Values], y: Values) -> float:
    """Return the share of the variance that least squares leaves, allowing for the number of terms."""
    basis, standard = np.column_stack([np.ones(len(y)), *terms]), _standardised(y)
    residuals = standard - basis @ np.linalg.lstsq(basis, standard)[0]
    return max(float(residuals @ residuals) / max(len(y) - basis.shape[1], 1), 1e-12)
