"""Evaluate one tree with NumPy, in plain float64: undefined results are NaN or infinite, never errors."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from evoscope_engine.errors import InputError
from evoscope_engine.formulas.tree import Tree, fold, tree_inputs
from evoscope_engine.primitives.functions import Values, function_named

Columns: TypeAlias = Mapping[str, ArrayLike]


def numeric_columns(columns: Columns, names: Iterable[str]) -> dict[str, Values]:
    """Pick columns by name as float64 arrays of one length, naming any that is missing or unusable."""
    names = list(names)
    if missing := [repr(name) for name in names if name not in columns]:
        raise InputError(f"Missing column{'s' * (len(missing) > 1)}: {', '.join(missing)}.", "columns")
    picked: dict[str, Values] = {}
    for name in names:
        try:
            picked[name] = np.atleast_1d(np.asarray(columns[name], dtype=np.float64))
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"Column {name!r} holds something other than numbers.", "columns") from None
        if picked[name].ndim != 1:
            raise InputError(f"Column {name!r} must be a flat list of numbers.", "columns")
        rows, expected = len(picked[name]), len(picked[names[0]])
        if rows != expected:
            raise InputError(f"Column {name!r} has {rows} values but {names[0]!r} has {expected}.", "columns")
    return picked


def evaluate_tree(tree: Tree, columns: Columns, *, portable: bool = False) -> Values:
    """Return the tree's value for each row. Columns that it does not use are ignored.

    With `portable`, functions are the kernels' own, whose last digits are the same on every processor.
    """
    used = numeric_columns(columns, tree_inputs(tree))
    with np.errstate(all="ignore"):
        values: Values = fold(
            tree,
            np.asarray,
            lambda name, weight: weight * used[name],
            _portably if portable else lambda name, *arguments: function_named(name).apply(*arguments),
        )
    if used:
        return values
    return np.full(next((np.size(columns[name]) for name in columns), 1), values)


def _portably(name: str, *arguments: Values) -> Values:
    # A model predicts without loading the compiler.
    from evoscope_engine.primitives.portable import apply

    return apply(name, *arguments)
