"""Columns that hold names, such as materials, and the constants of a formula that depend on them.

A *level* is one of a category's names. A search sees each level as its *code*: its place among the levels.
"""

import itertools
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from evoscope_engine.errors import InputError
from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.tree import Tree, tree_inputs
from evoscope_engine.primitives.functions import Values

Categories: TypeAlias = Mapping[str, tuple[str, ...]]

_LEVELS_NAMED = 12


@dataclass(frozen=True)
class CategoryConstant:
    """A constant with one value for each level of `column`."""

    column: str
    values: dict[str, float]


def level_text(cell: object) -> str:
    """Return the name that a cell stands for, or "" if it is missing. True is "TRUE", and 2.0 is "2"."""
    if isinstance(cell, bool | np.bool_):
        return str(cell).upper()
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else repr(float(cell)).removesuffix(".0")
    # pandas has a missing value of its own, which prints like this.
    text = "" if cell is None else " ".join(str(cell).split())
    return "" if text == "<NA>" else text


def level_key(text: str) -> str:
    """Return what spellings of one name share: Steel, steel and "steel." have the same key."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def level_codes(cells: ArrayLike, levels: Sequence[str], column: str) -> Values:
    """Return each cell's code, or NaN if it is missing. Letter case counts only where it must."""
    texts = np.atleast_1d(np.asarray(cells, dtype=object))
    if texts.ndim != 1:
        raise InputError(f"Column {column!r} must be a flat list of names.", "columns")
    codes = {cell: level_code(cell, levels, column) for cell in dict.fromkeys(texts)}
    return np.fromiter(map(codes.__getitem__, texts), np.float64, len(texts))


def level_code(cell: object, levels: Sequence[str], column: str) -> float:
    text = level_text(cell)
    if not text:
        return np.nan
    if text in levels:
        return levels.index(text)
    alike = [code for code, level in enumerate(levels) if level_key(level) == level_key(text)]
    if len(alike) == 1:
        return alike[0]
    known = ", ".join(f"“{level}”" for level in levels[:_LEVELS_NAMED])
    more = f" and {len(levels) - _LEVELS_NAMED} more" if len(levels) > _LEVELS_NAMED else ""
    raise InputError(
        f"The formula has no constants for “{text[:60]}” in “{column}”: it was fitted on {known}{more}.",
        "columns",
    )


def constant_names(taken: Collection[str]) -> Iterator[str]:
    """Yield c1, c2, ..., but for those that are `taken`."""
    return (name for number in itertools.count(1) if (name := f"c{number}") not in taken)


def without_codes(
    tree: Tree, categories: Categories, names: Iterator[str]
) -> tuple[Tree, dict[str, CategoryConstant]]:
    """Replace each largest subtree that depends on one category's codes alone by a constant of it."""
    constants: dict[str, CategoryConstant] = {}

    def replaced(node: Tree) -> Tree:
        used = tree_inputs(node)
        if categories.keys().isdisjoint(used):
            return node
        if len(used) == 1:
            levels = categories[used[0]]
            values = evaluate_tree(node, {used[0]: np.arange(len(levels))})
            if np.isfinite(values).all():
                if values.min() == values.max():
                    return float(values[0])
                constant = CategoryConstant(used[0], dict(sorted(zip(levels, values.tolist(), strict=True))))
                name = next((name for name in constants if constants[name] == constant), None) or next(names)
                constants[name] = constant
                return {name: 1.0}
        if isinstance(node, list):
            return [node[0], *map(replaced, node[1:])]
        raise InputError(f"The weight of {used[0]!r} is too large.", "tree")

    return (replaced(tree) if categories else tree), constants
