"""Choosing a target, inputs, weights and a split from a table."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from evoscope.base.wording import counted
from evoscope.tables.inputs import default_inputs
from evoscope.tables.limits import MAX_COLUMNS
from evoscope.tables.source import places
from evoscope.tables.table import Column, Table
from evoscope_engine.errors import InputError
from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.problem import MAX_LEVELS, MIN_TRAIN_ROWS, PartialRows, Problem, levels_first
from evoscope_engine.problems.schedule import ScheduledTarget, with_schedule
from evoscope_engine.problems.screening.uncertainties import is_relative

OFFER_NOTE = "can be chosen as the uncertainty"
Rows: TypeAlias = NDArray[np.intp]
ColumnName = Annotated[str, Field(max_length=2000)]


class TableSelection(BaseModel):
    """The part of a table that a search works on."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    target: ColumnName = Field(title="Target", description="The column that formulas should predict.")
    inputs: list[ColumnName] | None = Field(
        None,
        min_length=1,
        max_length=MAX_COLUMNS,
        title="Inputs",
        description="The columns that formulas may use. By default, every other column of numbers or "
        "categories that is not an identifier, an uncertainty, constant or mostly missing.",
    )
    weights: ColumnName | None = Field(
        None, title="Weights", description="A column that says how much each row counts."
    )
    uncertainty: ColumnName | None = Field(
        None,
        title="Uncertainty",
        description="A column with the target's uncertainty s, in its unit. A row then has the weight 1/s².",
    )
    split: Literal["random", "in_order"] = Field(
        "random",
        title="Split",
        description="Draw the test rows at random, or keep the order and test on the last rows.",
    )
    test_share: float = Field(
        0.25,
        ge=0,
        le=0.9,
        title="Test share",
        description="The share of rows that the search never sees, kept for scoring its result.",
    )
    split_seed: int = Field(
        0, ge=0, lt=2**63, title="Split seed", description="The same seed draws the same test rows."
    )


def table_problem(
    table: Table, selection: TableSelection, name: str, schedule: Sequence[ScheduledTarget] = ()
) -> tuple[Problem, list[str]]:
    """Return the problem, and notes on the columns and rows that it leaves out."""
    target = _numeric(table, selection.target, "target")
    later = {step.column: _numeric(table, step.column, "schedule") for step in schedule if step.column}
    weighting, weights = _weights(table, selection, target)
    needed = [target, *later.values(), *weighting]
    inputs, notes = _inputs(table, selection, target, needed)
    if not weighting:
        notes += _offers(table, target, inputs)
    elif selection.uncertainty and is_relative(weighting[0].name, target.name):
        notes.append(f"By its name, “{weighting[0].name}” is taken as a share of “{target.name}”.")

    usable = _complete(needed, table.rows)
    if weights is not None and (weightless := usable & (weights == 0)).any():
        notes.append(f"Left out {_where(table, weightless)}, where the weight is 0.")
        usable &= ~weightless
    complete = usable & _complete(inputs, table.rows)
    gapped = [column for column in dict.fromkeys([target, *inputs, *needed]) if column.missing]
    gaps = [f"“{c.name}” is missing on {places(table.unit, c.missing_lines, c.missing)}." for c in gapped]
    # With a schedule, or with no input at all, an incomplete row is of no use to any formula.
    partial = usable & ~complete & ~_empty(inputs, table.rows) & (not schedule)
    if gapped:
        gaps.insert(0, _gap_note(int((~_complete(gapped, table.rows)).sum()), partial, table.rows))

    rows, train_rows = _split(np.flatnonzero(complete), selection)
    if train_rows < MIN_TRAIN_ROWS:
        shortage = f"Too few rows: {train_rows} of {len(rows)} would train, and {MIN_TRAIN_ROWS} are needed."
        field = "test_share" if len(rows) >= MIN_TRAIN_ROWS else "inputs" if gapped else "dataset"
        raise InputError(" ".join([shortage, *gaps[:4]]), field)
    categories = [column for column in inputs if column.levels]
    rows, train_rows, moved = _with_every_level(rows, train_rows, categories, selection)

    def at(rows: Rows) -> tuple[Values, Values, Values | None]:
        X = np.column_stack([column.values[rows] for column in inputs])
        return X, target.values[rows], None if weights is None else weights[rows]

    X, y, row_weights = at(rows)
    names = [column.name for column in inputs]
    problem = Problem.from_arrays(
        X, y, inputs=names, target=target.name, train_rows=train_rows, name=name, weights=row_weights
    )
    if partial.any():
        more, more_train = _split(np.flatnonzero(partial), selection, after=rows[train_rows - 1])
        problem = replace(problem, partial=PartialRows(*at(more), more_train))
    if categories:
        problem = problem.with_categories({column.name: column.levels for column in categories})
    if schedule:
        problem = with_schedule(problem, schedule, {key: c.values[rows] for key, c in later.items()})
    return problem, notes + gaps + moved


def _complete(columns: Iterable[Column], rows: int) -> NDArray[np.bool_]:
    complete = np.ones(rows, dtype=bool)
    for column in columns:
        if column.missing:
            complete &= ~np.isnan(column.values)
    return complete


def _empty(columns: Sequence[Column], rows: int) -> NDArray[np.bool_]:
    if not all(column.missing for column in columns):
        return np.zeros(rows, dtype=bool)
    empty: NDArray[np.bool_] = np.logical_and.reduce([np.isnan(column.values) for column in columns])
    return empty


def _gap_note(incomplete: int, partial: NDArray[np.bool_], rows: int) -> str:
    share = f"{incomplete:,} of {counted(rows, 'row')}"
    if not (again := int(partial.sum())):
        return f"Left out {share} for missing cells."
    which = ("It counts" if again == 1 else "They count") if again == incomplete else f"{again:,} will count"
    return (
        f"Left out {share} while searching, for missing cells. {which} in fitting and scoring "
        "any formula that does without the missing input."
    )


def _where(table: Table, marked: NDArray[np.bool_]) -> str:
    return places(table.unit, table.lines[marked], int(marked.sum()))


def _split(rows: Rows, selection: TableSelection, after: int | None = None) -> tuple[Rows, int]:
    """Order rows so that the first train, and count those. In order, only rows `after` a given one test."""
    train_rows = len(rows) - round(selection.test_share * len(rows))
    if selection.split == "random":
        # The legacy generator is the one whose stream NumPy promises never to change.
        return np.random.RandomState(np.random.MT19937(selection.split_seed)).permutation(rows), train_rows
    return rows, int(np.sum(rows < after)) if after is not None and selection.test_share else train_rows


def _with_every_level(
    rows: Rows, train_rows: int, categories: list[Column], selection: TableSelection
) -> tuple[Rows, int, list[str]]:
    """A level that no training row has could get no constants, so its first row trains."""
    firsts = {
        int(first) for column in categories for first in np.unique(column.values[rows], return_index=True)[1]
    }
    late = sorted(first for first in firsts if first >= train_rows)
    if not late:
        return rows, train_rows, []
    if selection.split == "random":
        return levels_first(rows, [column.values for column in categories]), max(train_rows, len(firsts)), []
    moved = np.insert(np.delete(rows, late), train_rows, rows[late])
    note = f"Moved {counted(len(late), 'row')} from testing to training, as the first with a new name."
    return moved, train_rows + len(late), [note]


def _weights(table: Table, selection: TableSelection, target: Column) -> tuple[list[Column], Values | None]:
    """Return the column that weighs the rows, if there is one, and the weights."""
    if selection.weights is not None and selection.uncertainty is not None:
        raise InputError("Give either weights or an uncertainty, not both.", "weights")
    field = "weights" if selection.weights is not None else "uncertainty"
    if (name := getattr(selection, field)) is None:
        return [], None
    column = _numeric(table, name, field)
    if column is target:
        raise InputError(
            f"“{name}” is the target. For errors relative to it, choose the relative loss.", field
        )
    with np.errstate(all="ignore"):
        sizes = target.values if is_relative(column.name, target.name) else 1
        weights = column.values if field == "weights" else 1 / np.square(column.values * sizes)
    if (bad := (column.values < 0) | (np.isinf(weights) & ~np.isnan(target.values))).any():
        rule = "A weight cannot be negative" if field == "weights" else "An uncertainty must be above 0"
        raise InputError(
            f"{rule}, but “{column.name}” has {column.values[bad][0]:g}: see {_where(table, bad)}.", field
        )
    return [column], weights


def _offers(table: Table, target: Column, inputs: list[Column]) -> list[str]:
    return [
        f"“{column.name}” {OFFER_NOTE}, so that precise rows count more."
        for column in table.columns
        if column.uncertainty_of == target.name and column not in inputs
    ][:1]


def _numeric(table: Table, name: str, field: str) -> Column:
    column = table.column(name, field)
    if not column.numeric:
        what = "holds text" if column.levels else column.drawback
        raise InputError(f"The column “{column.name}” {what}, and numbers are needed.", field)
    return column


def _inputs(
    table: Table, selection: TableSelection, target: Column, taken: list[Column]
) -> tuple[list[Column], list[str]]:
    if selection.inputs is None:
        inputs, notes = default_inputs(table, target, taken)
        if not inputs:
            raise InputError(
                " ".join(["No column besides the target can be an input.", *notes[:4]]), "inputs"
            )
        return inputs, notes
    inputs = list(dict.fromkeys(table.column(name, "inputs") for name in selection.inputs))
    if target in inputs:
        raise InputError(f"“{target.name}” is the target, so it cannot be an input too.", "inputs")
    for column in inputs:
        if not column.usable:
            needed = f"numbers are needed, or at most {MAX_LEVELS} names that repeat"
            raise InputError(f"The column “{column.name}” {column.drawback}, and {needed}.", "inputs")
    return inputs, []
