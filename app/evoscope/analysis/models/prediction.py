"""Applying a model to new rows, with a word on those that it has no evidence for."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from evoscope_engine.assessment import outside_ranges
from evoscope_engine.formulas.evaluate import Columns
from evoscope_engine.formulas.scores import finite_or_none
from evoscope_engine.model import Model
from evoscope_engine.primitives.functions import Values

Marks = dict[str, NDArray[np.bool_]]


class PredictedColumns(BaseModel):
    predictions: list[float | None] = Field(description="Null where an input or the result is undefined.")
    outside_ranges: dict[str, list[int]] = Field(
        description="For each input that leaves its training range, the rows in which it does, from 0."
    )
    low: list[float | None] | None = Field(None, description="With `interval`: where each one starts.")
    high: list[float | None] | None = Field(None, description="With `interval`: where each one ends.")


@dataclass(frozen=True)
class Predicted:
    """`ends` are the low and the high ones of the intervals, or empty."""

    values: Values
    ends: tuple[Values, ...]
    outside: Marks
    missing: Marks

    @classmethod
    def of(cls, model: Model, columns: Columns, interval: float | None) -> "Predicted":
        values = model.predict(columns)
        missing = {
            model.constants[name].column if name in model.constants else name: np.isnan(each)
            for name, each in model.variables(columns).items()
        }
        # A power or a protected function can turn a missing input into a number.
        usable = np.isfinite(values) & ~any_of(missing, len(values))
        ends = () if interval is None else model.predict_interval(columns, interval)
        values, *ends_left = (np.where(usable, each, np.nan) for each in (values, *ends))
        return cls(values, tuple(ends_left), outside_ranges(model, columns), missing)


def any_of(marks: Marks, rows: int) -> NDArray[np.bool_]:
    marked: NDArray[np.bool_] = np.logical_or.reduce([np.zeros(rows, bool), *marks.values()])
    return marked


def predict_columns(model: Model, columns: Columns, interval: float | None = None) -> PredictedColumns:
    predicted = Predicted.of(model, columns, interval)
    values, *ends = (list(map(finite_or_none, each.tolist())) for each in (predicted.values, *predicted.ends))
    return PredictedColumns(
        predictions=values,
        outside_ranges={
            name: np.flatnonzero(rows).tolist() for name, rows in predicted.outside.items() if rows.any()
        },
        **dict(zip(("low", "high"), ends, strict=False)),
    )
