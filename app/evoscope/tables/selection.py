"""Choosing a target, inputs and a split from a table, and columns to predict from."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from evoscope.base.wording import counted
from evoscope.tables.source import listed, places
from evoscope.tables.table import Column, Table
from evoscope_engine.errors import InputError
from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.problem import MIN_TRAIN_ROWS, Problem
from evoscope_engine.problems.schedule import ScheduledTarget, with_schedule


class TableSelection(BaseModel):
    """The part of a table that a search works on."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    target: str = Field(title="Target", description="The column that formulas should predict.")
    inputs: list[str] | None = Field(
        None,
        min_length=1,
        title="Inputs",
        description="The columns that formulas may use. By default, every other column of numbers "
        "that is not an identifier, constant or mostly missing.",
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
    inputs, notes = _inputs(table, selection, target, list(later.values()))

    complete = np.ones(table.rows, dtype=bool)
    gapped = [column for column in dict.fromkeys([target, *inputs, *later.values()]) if column.missing]
    for column in gapped:
        complete &= ~np.isnan(column.values)
    rows = np.flatnonzero(complete)
    gaps = []
    if gapped:
        gaps = [f"Left out {table.rows - len(rows):,} of {counted(table.rows, 'row')} for missing cells."]
        gaps += [
            f"“{c.name}” is missing on {places(table.unit, c.missing_lines, c.missing)}." for c in gapped
        ]

    train_rows = len(rows) - round(selection.test_share * len(rows))
    if train_rows < MIN_TRAIN_ROWS:
        shortage = f"Too few rows: {train_rows} of {len(rows)} would train, and {MIN_TRAIN_ROWS} are needed."
        field = "test_share" if len(rows) >= MIN_TRAIN_ROWS else "inputs" if gapped else "dataset"
        raise InputError(" ".join([shortage, *gaps[:4]]), field)
    if selection.split == "random":
        # The legacy generator is the one whose stream NumPy promises never to change.
        rows = np.random.RandomState(np.random.MT19937(selection.split_seed)).permutation(rows)
    problem = Problem.from_arrays(
        np.column_stack([column.values[rows] for column in inputs]),
        target.values[rows],
        inputs=[column.name for column in inputs],
        target=target.name,
        train_rows=train_rows,
        name=name,
    )
    if schedule:
        problem = with_schedule(problem, schedule, {key: c.values[rows] for key, c in later.items()})
    return problem, notes + gaps


def prediction_columns(table: Table, names: Iterable[str]) -> dict[str, Values]:
    """Return the named columns over all rows, with NaN for missing cells."""
    names = list(names)
    # Where a model has both "t" and "T", one column must not stand in for the two.
    found = {name: table.find(name) for name in names}
    absent = [f"“{n}”" for n, c in found.items() if c is None or (c.name != n and c.name in found)]
    if absent:
        present = listed((f"“{column.name}”" for column in table.columns), len(table.columns))
        raise InputError(
            f"The table has no column {' and no '.join(absent)}, which the model needs. It has {present}.",
            "file",
        )
    return {name: _numeric(table, name, "file").values for name in names}


def _numeric(table: Table, name: str, field: str) -> Column:
    column = table.column(name, field)
    if not column.numeric:
        raise InputError(f"The column “{column.name}” {column.drawback}, and numbers are needed.", field)
    return column


def _inputs(
    table: Table, selection: TableSelection, target: Column, later: list[Column]
) -> tuple[list[Column], list[str]]:
    if selection.inputs is not None:
        inputs = list(dict.fromkeys(_numeric(table, name, "inputs") for name in selection.inputs))
        if target in inputs:
            raise InputError(f"“{target.name}” is the target, so it cannot be an input too.", "inputs")
        return inputs, []
    drawbacks = {column: column.drawback for column in table.columns if column not in (target, *later)}
    inputs = [column for column, drawback in drawbacks.items() if drawback is None]
    notes = [f"“{column.name}” is not an input: it {why}." for column, why in drawbacks.items() if why]
    if not inputs:
        raise InputError(" ".join(["No column besides the target can be an input.", *notes[:4]]), "inputs")
    return inputs, notes
