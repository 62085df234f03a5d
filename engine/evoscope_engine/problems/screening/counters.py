"""Columns that number the rows, and measure nothing."""

import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.screening.headings import any_of, mentions_quantity, names_quantity

_ID_NAME = re.compile(
    r"(?:.*[ _.-])?(?i:id|uid|udi|uuid|guid|ident|identifier|identifiant|identificador|kennung|serial|key)"
    r"|.*[a-z]I[dD]|(?i:id[ _].*|serial[ _.-]?n(?:o|r|umber)\.?)"
)
# These name a counter only if the values count too: there are Reynolds numbers and refractive indices.
_COUNTER_NAME = re.compile(
    r"|.*#.*|№|n[°º].*|unnamed: \d+|(?:.*[ _.-])?(?:index|idx|no|nr|num|number|numéro|número|numero)\.?"
    r"|.*nummer|s/?n|"
    + any_of("""
        row rownames rowid line entry item obs observation record sample specimen subject patient run trial
        case test experiment exp point seq sequence ref reference code label lfd\\.? lp\\.? zeile probe
        versuch messung essai échantillon muestra ensayo campione amostra 序号 编号 番号
    """),
    re.IGNORECASE,
)
# "Load case" and "Reading (no.)" look like quantities, but may only count.
_COUNTING_WORD = re.compile(r"(?<![^\W_])(?:case|record|row|no|nr|number|index)(?![^\W_])", re.IGNORECASE)
_FEWEST_COUNTED_ROWS = 5
_YEARS = (1500, 2200)
_SAMPLE_ROWS = 2000
_MOST_COLUMNS_COMPARED = 30


def is_identifier(heading: str, values: Values) -> bool:
    """Are these whole numbers named like an id, or named like a counter and counting?"""
    known = values[~np.isnan(values)]
    if (known != np.floor(known)).any():
        return False
    if _ID_NAME.fullmatch(heading):
        return True
    if not _COUNTER_NAME.fullmatch(heading) or mentions_quantity(heading) or known.size < 2:
        return False
    # Rows may have been filtered or shuffled since they were numbered, but most neighbours are left.
    with np.errstate(over="ignore"):
        steps = np.diff(np.sort(known))
    return bool(steps.min() > 0 and np.median(steps) <= 2)


def counts_rows(heading: str, values: Values) -> bool:
    """Do these go up by one, in some order and but for a few deleted rows, as no quantity, year or id?"""
    if len(values) < _FEWEST_COUNTED_ROWS or _YEARS[0] <= values.min() <= values.max() <= _YEARS[1]:
        return False
    quantity = names_quantity(heading) and not _COUNTING_WORD.search(heading)
    if quantity or _ID_NAME.fullmatch(heading) or values.min() < 0 or (values % 1).any():
        return False
    with np.errstate(over="ignore"):
        steps = np.diff(np.sort(values))
    return bool((steps >= 1).all() and np.mean(steps == 1) >= 0.8)


def counter_matters(counter: Values, numbers: Sequence[Values], codes: Sequence[Values], y: Values) -> bool:
    """A column 1, 2, 3, ... of unknown meaning is a measurement if the target cannot do without it.

    The other inputs are `numbers`, and the `codes` of categories.
    """
    numbers, codes = numbers[:_MOST_COLUMNS_COMPARED], codes[:_MOST_COLUMNS_COMPARED]
    rows = np.flatnonzero(np.logical_and.reduce([~np.isnan(values) for values in (y, *numbers, *codes)]))
    rows = rows[np.argsort(counter[rows])][:: 1 + len(rows) // _SAMPLE_ROWS]
    y, width = y[rows], len(numbers) + len(codes)
    if len(rows) < 2 * (width + 2) or y.min() == y.max():
        return False
    degree = int(np.clip(len(rows) // (4 * (width + 1)), 1, 3))
    offsets = [each[rows] == code for each in codes for code in np.unique(each[rows])[1:]]
    others = [values[rows] for values in numbers]
    # In a grid of settings the counter would stand in for their products.
    if degree > 1 and len(others) ** 2 < len(rows) / 2:
        offsets += [_standardised(a) * _standardised(b) for a, b in combinations(others, 2)]
    without = _unexplained(others, offsets, y, degree)
    with_it = _unexplained([*others, counter[rows]], offsets, y, degree)
    # In a table that is sorted by its target, any counter seems to explain it.
    if (y[1:] >= y[:-1]).all() or (y[1:] <= y[:-1]).all():
        return without > 0.5 or with_it < 0.001 * without
    return with_it < 0.5 * without


@np.errstate(all="ignore")
def _unexplained(columns: list[Values], terms: list[Values], y: Values, degree: int) -> float:
    """Return the share of the variance that a polynomial or a power law leaves, allowing for its terms."""

    def fitted(terms: list[Values], target: Values) -> tuple[Values, int]:
        basis = np.column_stack([np.ones(len(y)), *terms])
        return basis @ np.linalg.lstsq(basis, target)[0], max(len(y) - basis.shape[1], 1)

    y = y / np.abs(y).max()
    fits = [fitted(terms + [_standardised(c) ** n for c in columns for n in range(1, degree + 1)], y)]
    if y.min() > 0:
        logarithms = [np.log(c) if c.min() > 0 else _standardised(c) for c in columns]
        predicted, spare = fitted(terms + logarithms, np.log(y))
        fits.append((np.exp(predicted), spare))
    return max(min(float(np.sum((y - each) ** 2) / spare / y.var()) for each, spare in fits), 1e-12)


def _standardised(values: Values) -> Values:
    scaled = values / (np.abs(values).max() or 1)
    standard: Values = (scaled - scaled.mean()) / (scaled.std() or 1)
    return standard
