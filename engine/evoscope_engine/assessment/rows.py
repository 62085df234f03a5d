"""Bounded, repeatable samples of a problem's rows."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.problems.problem import Problem

Rows: TypeAlias = NDArray[np.intp]


def at_most(count: int, rows: Rows, seed: int = 0) -> Rows:
    if len(rows) <= count:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, count, replace=False))


def columns_at(problem: Problem, rows: Rows, names: Iterable[str]) -> dict[str, NDArray[Any]]:
    """Copy just these inputs. The first is added, so that a formula without inputs learns the row count."""
    columns = problem.columns()
    return {name: columns[name][rows] for name in (problem.inputs[0], *names) if name in columns}
