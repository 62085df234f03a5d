"""Rows for which a model has no evidence."""

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.formulas.evaluate import Columns, numeric_columns
from evoscope_engine.model import Model


def outside_ranges(model: Model, columns: Columns) -> dict[str, NDArray[np.bool_]]:
    """Mark, for each of the model's inputs, the rows outside its training range. A missing value is not."""
    values = numeric_columns(columns, model.ranges)
    return {name: (values[name] < low) | (values[name] > high) for name, (low, high) in model.ranges.items()}
