"""Which columns are inputs when the user names none, and why the others are not."""

from collections.abc import Collection

import numpy as np

from evoscope.tables.table import Column, Table
from evoscope_engine.problems.screening.counters import counter_matters

NO_INPUT_NOTE = "is not an input"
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
        numbers, codes = ([c.values for c in others if bool(c.levels) == named] for named in (False, True))
        if others and not counter_matters(counter.values, numbers, codes, target.values):
            reasons[counter] = "only counts the rows"
    # With nothing else to go by, "trial" or "dL" is what was varied.
    if not left() and (doubted := [c for c in reasons if c.counts_rows or not c.drawback]):
        reasons[doubted[0]] = None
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
