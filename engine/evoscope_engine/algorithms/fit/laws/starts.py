"""The forms that a search for a law starts from."""

from collections.abc import Iterator

import numpy as np

from evoscope_engine.algorithms.fit.laws.fitting import LOOSELY, Fit, Freedom, Rows
from evoscope_engine.algorithms.fit.laws.forms import Form, Table, Term, call
from evoscope_engine.kernels.compiler import Floats
from evoscope_engine.primitives import portable

# The most variables in a first product of powers.
FACTORS = 12
# Of more columns, only those that go best with the target alone take part in a selection.
CANDIDATES = 150
# On many rows and columns only some lengths of linear model are fitted, so that a search starts promptly.
LINEAR_WORK = 15_000


def simplest_forms(rows: Rows) -> Iterator[Form]:
    """Yield a constant, a product of powers, also by category, and exponentials, all fitted."""
    yield _fitted((Term(1.0),), rows, LOOSELY)
    variables = rows.variables
    positive = [variable for variable in variables.primary if variable in variables.positive]
    if not positive or not (nonzero := rows.y != 0).any():
        return
    logs = portable.log(np.abs(rows.y[nonzero]))
    columns = portable.log(rows.values[positive][:, nonzero])
    chosen = forward_selection(columns, logs, np.ones(logs.size), min(FACTORS, rows.count // 3))
    free = Freedom(True, tuple(positive[place] for place in chosen))
    design = np.vstack([np.ones(logs.size), columns[chosen]]).T
    exponents = portable.least_squares(design, logs)[1:].tolist()
    # Logarithms give the right exponents over any range, but are misled by noise around zero.
    for start in (exponents, [0.0] * len(chosen)):
        yield (product := _fitted((Term(1.0, tuple(zip(free.exponents, start, strict=True))),), rows, free))
    if "exp" in variables.functions and (rows.y > 0).all() | (rows.y < 0).all():
        yield from _exponentials(rows, logs)
    for variable, levels in variables.levels.items():
        yield _fitted((product[0].times((Table(variable, (1.0,) * levels), 1.0)),), rows, free)


def _exponentials(rows: Rows, logs: Floats) -> Iterator[Form]:
    """Yield the exponential of the variable, and of the reciprocal, that goes best with the logarithms."""
    variables = rows.variables
    for exponent, usable in ((1.0, variables.primary), (-1.0, sorted(variables.positive))):
        columns = rows.values[usable] if exponent > 0 else 1 / rows.values[usable]
        for place in forward_selection(columns, logs, np.ones(logs.size), 1):
            rate = portable.least_squares(np.column_stack([np.ones(logs.size), columns[place]]), logs)[1]
            growth = call("exp", Term(float(rate), ((usable[place], exponent),)))
            yield _fitted((Term(1.0, ((growth, 1.0),)),), rows, LOOSELY)


def linear_forms(rows: Rows, most: int) -> Iterator[Form]:
    """Yield linear models of fewer and fewer of the variables, with an offset by each category or without."""
    variables = rows.variables
    chosen = forward_selection(
        rows.values[variables.primary], rows.y, rows.solver.factors[: rows.count], most
    )
    tables = [
        Term(1.0, ((Table(variable, (1.0,) * levels), 1.0),)) for variable, levels in variables.levels.items()
    ]
    for count in range(len(chosen), -1, -1 - rows.count * len(chosen) // LINEAR_WORK):
        terms = [
            Term(1.0, ((variable, 1.0),)) for variable in sorted(variables.primary[p] for p in chosen[:count])
        ]
        for offset in ([Term(1.0)], tables) if tables else ([Term(1.0)],):
            yield _fitted((*terms, *offset), rows, LOOSELY)


def forward_selection(columns: Floats, target: Floats, factors: Floats, most: int) -> list[int]:
    """Return the columns in the order in which each adds most to a weighted linear model with an offset."""
    sizes = np.abs(columns).max(axis=1, initial=0.0, keepdims=True)
    table = np.vstack([columns / np.where(sizes > 0, sizes, 1.0), target / (np.abs(target).max() or 1.0)])
    newest = factors / factors.max()
    table *= newest
    least = 1e-20 * np.sum(table[:-1] * table[:-1], axis=1)
    chosen: list[int] = []
    names = np.arange(len(columns))
    for _ in range(min(most, len(columns))):
        table -= (np.sum(table * newest, axis=1) / np.sum(newest * newest))[:, None] * newest
        squares, shared = np.sum(table[:-1] * table[:-1], axis=1), np.sum(table[:-1] * table[-1], axis=1)
        if not (usable := squares > least).any():
            break
        gains = np.where(usable, shared * shared / np.where(usable, squares, 1.0), -1.0)
        chosen.append(int(names[gains.argmax()]))
        newest = table[gains.argmax()].copy()
        if names.size > CANDIDATES:
            kept = np.argsort(-gains, kind="stable")[:CANDIDATES]
            table, names, least = table[[*kept, -1]], names[kept], least[kept]
    return chosen


def _fitted(form: Form, rows: Rows, freedom: Freedom) -> Form:
    fit = Fit(form, rows, freedom)
    fit.improve(40)
    return fit.form()
