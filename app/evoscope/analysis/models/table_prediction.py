"""Predicting for a file: a summary to look at, and the user's own rows with the new columns added."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field

from evoscope.analysis.models.prediction import Predicted, any_of
from evoscope.tables import ReadOptions, csv_bytes
from evoscope.tables.cells import Cell, cell_text, shortened, sort_of
from evoscope.tables.names import clean_name, column_names
from evoscope.tables.new_rows import NewRows, new_rows
from evoscope.tables.source import listed
from evoscope.tables.writing import AsSaved
from evoscope_engine.errors import InputError
from evoscope_engine.formulas.categories import level_code
from evoscope_engine.formulas.scores import finite_or_none, r_squared, root_mean_square
from evoscope_engine.model import Model
from evoscope_engine.primitives.functions import Values

SHOWN_ROWS = 8


class PredictedRow(BaseModel):
    line: int = Field(description="The line of the file, or the row of the sheet.")
    inputs: list[str] = Field(description="The cells of the model's inputs, as saved.")
    prediction: float | None
    low: float | None = None
    high: float | None = None
    actual: float | None
    remark: str


class Agreement(BaseModel):
    rows: int
    r2: float | None
    rmse: float | None
    covered: float | None = Field(
        None,
        exclude_if=lambda share: share is None,
        description="With `interval`: the share of these rows within theirs.",
    )


class PredictedTable(BaseModel):
    stamp: str = Field("", description="Names the model that was used.")
    target: str
    inputs: list[str]
    interval: float | None
    unit: str = Field(description="What `line` counts: lines or rows.")
    sheet: str | None
    sheets: list[str]
    rows: int
    outside_rows: int = Field(description="Rows with an input outside its training range.")
    missing_rows: int = Field(description="Rows without a prediction for lack of a usable input.")
    undefined_rows: int = Field(description="Complete rows on which the formula is undefined.")
    agreement: Agreement | None = Field(description="With the target, if the table has that column.")
    shown: list[PredictedRow] = Field(description="The first rows, and the first that have a remark.")
    notes: list[str]


class _Predictions:
    def __init__(self, model: Model, rows: NewRows, interval: float | None) -> None:
        self._model = model
        target = rows.table.find(model.target)
        known = target is not None and target not in map(rows.table.find, model.inputs)
        self.cells = rows.cells([*model.inputs, *[model.target] * known])
        columns: dict[str, ArrayLike] = {
            name: _levels(self.cells[name], model.categories[name])
            if name in model.categories
            else rows.numbers(name, self.cells[name], model.ranges.get(name))
            for name in model.inputs
        }
        # A formula without inputs takes the number of rows from any column.
        self.predicted = Predicted.of(model, columns or {"": rows.table.lines}, interval)
        self.actual = rows.numbers(model.target, self.cells[model.target]) if known else None
        self.flagged = np.isnan(self.predicted.values) | any_of(self.predicted.outside, rows.table.rows)

    def remark(self, row: int) -> str:
        if not self.flagged[row]:
            return ""
        missing, outside = (
            [name for name in marks if marks[name][row]]
            for marks in (self.predicted.missing, self.predicted.outside)
        )
        blank = [name for name in missing if sort_of(self.cells[name][row]) == "missing"]
        remarks = [f"missing: {', '.join(blank)}"] if blank else []
        remarks += [self._fault(name, self.cells[name][row]) for name in missing if name not in blank]
        if not missing and np.isnan(self.predicted.values[row]):
            remarks.append("the formula is undefined")
        if outside:
            remarks.append(f"outside the training range: {', '.join(outside)}")
        return "; ".join(remarks)

    def _fault(self, name: str, cell: Cell) -> str:
        quoted = f"“{shortened(cell_text(cell), 30)}” in {name}"
        if levels := self._model.categories.get(name):
            return f"{quoted} was not in the training rows, which had {listed(levels, len(levels))}"
        return f"{quoted} is no {'usable number' if sort_of(cell) == 'number' else 'number'}"


def _levels(cells: Sequence[Cell], levels: Sequence[str]) -> np.ndarray:
    """Return each cell's level, or None if the model has none like it."""
    found: dict[Cell, str] = {}
    for cell in set(cells):
        with suppress(InputError):
            if not np.isnan(code := level_code(clean_name(cell_text(cell)), levels, "")):
                found[cell] = levels[int(code)]
    return np.array([found.get(cell) for cell in cells], dtype=object)


def table_summary(
    model: Model, interval: float | None, content: bytes, filename: str, options: ReadOptions
) -> PredictedTable:
    with new_rows(content, filename, options, model.inputs) as rows:
        made, table = _Predictions(model, rows, interval), rows.table
    predicted, missing = made.predicted, any_of(made.predicted.missing, table.rows)
    shown = np.union1d(np.arange(table.rows)[:SHOWN_ROWS], np.flatnonzero(made.flagged)[:SHOWN_ROWS])
    return PredictedTable(
        target=model.target,
        inputs=list(model.inputs),
        interval=interval,
        unit=table.unit,
        sheet=table.options.sheet,
        sheets=table.sheets,
        rows=table.rows,
        outside_rows=int(any_of(predicted.outside, table.rows).sum()),
        missing_rows=int(missing.sum()),
        undefined_rows=int((np.isnan(predicted.values) & ~missing).sum()),
        agreement=None if made.actual is None else _agreement(predicted, made.actual, ~missing),
        shown=[
            PredictedRow(
                line=int(table.lines[row]),
                inputs=[shortened(cell_text(made.cells[name][row]), 30) for name in model.inputs],
                prediction=finite_or_none(predicted.values[row]),
                actual=None if made.actual is None else finite_or_none(made.actual[row]),
                remark=made.remark(row),
                **{
                    end: finite_or_none(each[row])
                    for end, each in zip(("low", "high"), predicted.ends, strict=False)
                },
            )
            for row in shown
        ],
        notes=table.notes,
    )


@np.errstate(all="ignore")
def _agreement(predicted: Predicted, all_actual: Values, complete: np.ndarray) -> Agreement | None:
    known = complete & ~np.isnan(all_actual)
    if not known.any():
        return None
    values, actual, *ends = (each[known] for each in (predicted.values, all_actual, *predicted.ends))
    return Agreement(
        rows=len(actual),
        r2=r_squared(values, actual),
        rmse=finite_or_none(root_mean_square(values - actual)),
        covered=float(np.mean((ends[0] <= actual) & (actual <= ends[1]))) if ends else None,
    )


def table_csv(
    model: Model, interval: float | None, content: bytes, filename: str, options: ReadOptions
) -> bytes:
    """Every row as it was saved, then its prediction, interval and remark, in the file's own notation."""
    with new_rows(content, filename, options, model.inputs) as rows:
        made, used = _Predictions(model, rows, interval), rows.table.options
        places = dict(zip(rows.table.lines.tolist(), range(rows.table.rows), strict=True))
        numbers = [each.tolist() for each in (made.predicted.values, *made.predicted.ends)]
        header = rows.header
        added = [f"predicted {model.target}", *["low", "high"][: len(numbers) - 1], "remark"]

        def extended() -> Iterator[list[object]]:
            for line, cells in rows.saved_rows():
                own = [_as_saved(cell) for cell in cells]
                if (row := places.get(line)) is None:
                    new = [*[None] * len(numbers), "not read as a row of data"]
                else:
                    new = [*(each[row] for each in numbers), made.remark(row)]
                yield [*own[: len(header)], *new, *own[len(header) :]]

        semicolons = used.decimal == "," or used.separator == ";"
        names = [*header, *column_names([*header, *added])[0][len(header) :]]
        return csv_bytes(names, extended(), ";" if semicolons else ",", used.decimal or ".")


def _as_saved(cell: Cell) -> object:
    if isinstance(cell, str):
        return AsSaved(cell)
    # A workbook holds 20260315 as a float, which would be written 20260315.0.
    return int(Decimal(repr(cell))) if cell.is_integer() and abs(cell) < 1e21 else cell
