"""Applying a model to new rows, with a word on those that it has no evidence for."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from evoscope.tables import ReadOptions, Table, csv_bytes, prediction_columns, read_table
from evoscope_engine.assessment import outside_ranges
from evoscope_engine.formulas.evaluate import Columns, numeric_columns
from evoscope_engine.formulas.scores import finite_or_none, r_squared, root_mean_square
from evoscope_engine.model import Model
from evoscope_engine.primitives.functions import Values

SHOWN_ROWS = 8
Marks = dict[str, NDArray[np.bool_]]


class PredictedColumns(BaseModel):
    predictions: list[float | None] = Field(description="Null where an input or the result is undefined.")
    outside_ranges: dict[str, list[int]] = Field(
        description="For each input that leaves its training range, the rows in which it does, from 0."
    )


class PredictedRow(BaseModel):
    line: int = Field(description="The line of the file, or the row of the sheet.")
    prediction: float | None
    actual: float | None
    remark: str


class Agreement(BaseModel):
    rows: int
    r2: float | None
    rmse: float | None


class PredictedTable(BaseModel):
    target: str
    unit: str = Field(description="What `line` counts: lines or rows.")
    rows: int
    outside_rows: int = Field(description="Rows with an input outside its training range.")
    missing_rows: int = Field(description="Rows without a prediction for lack of an input.")
    undefined_rows: int = Field(description="Complete rows on which the formula is undefined.")
    agreement: Agreement | None = Field(description="With the target, if the table has that column.")
    shown: list[PredictedRow] = Field(description="The first rows, and the first that have a remark.")
    notes: list[str]


@dataclass(frozen=True)
class _Predicted:
    values: Values
    outside: Marks
    missing: Marks

    @classmethod
    def of(cls, model: Model, columns: Columns) -> "_Predicted":
        values = model.predict(columns)
        missing = {name: np.isnan(each) for name, each in numeric_columns(columns, model.inputs).items()}
        # A power or a protected function can turn a missing input into a number.
        usable = np.isfinite(values) & ~_any(missing, len(values))
        return cls(np.where(usable, values, np.nan), outside_ranges(model, columns), missing)

    def remark(self, row: int) -> str:
        missing, outside = (
            [name for name in marks if marks[name][row]] for marks in (self.missing, self.outside)
        )
        remarks = [f"missing: {', '.join(missing)}"] if missing else []
        if not missing and np.isnan(self.values[row]):
            remarks.append("the formula is undefined")
        if outside:
            remarks.append(f"outside the training range: {', '.join(outside)}")
        return "; ".join(remarks)

    def flagged(self) -> NDArray[np.bool_]:
        flagged: NDArray[np.bool_] = np.isnan(self.values) | _any(self.outside, len(self.values))
        return flagged


def _any(marks: Marks, rows: int) -> NDArray[np.bool_]:
    marked: NDArray[np.bool_] = np.logical_or.reduce([np.zeros(rows, bool), *marks.values()])
    return marked


def predict_columns(model: Model, columns: Columns) -> PredictedColumns:
    predicted = _Predicted.of(model, columns)
    return PredictedColumns(
        predictions=list(map(finite_or_none, predicted.values.tolist())),
        outside_ranges={
            name: np.flatnonzero(rows).tolist() for name, rows in predicted.outside.items() if rows.any()
        },
    )


def _for_table(model: Model, table: Table) -> _Predicted:
    # A formula without inputs takes the number of rows from any column.
    return _Predicted.of(model, prediction_columns(table, model.inputs) or {"": table.lines})


def _actual(model: Model, table: Table) -> Values | None:
    column = table.find(model.target)
    return column.values if column and column.numeric and column.name not in model.inputs else None


def table_summary(model: Model, content: bytes, filename: str, options: ReadOptions) -> PredictedTable:
    table = read_table(content, filename, options)
    predicted, actual = _for_table(model, table), _actual(model, table)
    values, missing = predicted.values, _any(predicted.missing, table.rows)
    shown = np.union1d(np.arange(table.rows)[:SHOWN_ROWS], np.flatnonzero(predicted.flagged())[:SHOWN_ROWS])
    return PredictedTable(
        target=model.target,
        unit=table.unit,
        rows=table.rows,
        outside_rows=int(_any(predicted.outside, table.rows).sum()),
        missing_rows=int(missing.sum()),
        undefined_rows=int((np.isnan(values) & ~missing).sum()),
        agreement=None if actual is None else _agreement(values[~missing], actual[~missing]),
        shown=[
            PredictedRow(
                line=int(table.lines[row]),
                prediction=finite_or_none(values[row]),
                actual=None if actual is None else finite_or_none(actual[row]),
                remark=predicted.remark(row),
            )
            for row in shown
        ],
        notes=table.notes,
    )


@np.errstate(all="ignore")
def _agreement(predicted: Values, actual: Values) -> Agreement | None:
    known = ~np.isnan(actual)
    if not known.any():
        return None
    predicted, actual = predicted[known], actual[known]
    rmse = finite_or_none(root_mean_square(predicted - actual))
    return Agreement(rows=len(actual), r2=r_squared(predicted, actual), rmse=rmse)


def table_csv(model: Model, content: bytes, filename: str, options: ReadOptions) -> bytes:
    """Every row: its place in the file, identifiers, the model's inputs and target, prediction and remark."""
    table = read_table(content, filename, options)
    predicted = _for_table(model, table)
    used = {table.find(name) for name in (*model.inputs, model.target)}
    kept = [each for each in table.columns if each.kind == "identifier" or (each in used and each.numeric)]
    numbers = [*(column.values for column in kept), predicted.values]

    def rows() -> Iterator[list[object]]:
        for row, (line, flagged, *cells) in enumerate(
            zip(table.lines, predicted.flagged(), *numbers, strict=True)
        ):
            # Whole numbers stay whole, as identifiers must.
            plain = (int(cell) if cell.is_integer() and abs(cell) < 1e15 else float(cell) for cell in cells)
            yield [int(line), *plain, predicted.remark(row) if flagged else ""]

    header = [
        f"{table.unit} in file",
        *(column.name for column in kept),
        f"predicted {model.target}",
        "remark",
    ]
    return csv_bytes(header, rows())
