"""Rows that sum up other rows: totals, means, deviations. Their values give them away, in any language.

A label alone proves nothing, as Total is a brand and Max a load case. It only lowers the proof needed.
"""

import math
import re
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.screening.codes import find_codes
from evoscope_engine.problems.screening.headings import any_of

CLOSING_ROWS = 12
_FEWEST_ROWS = 3
# How rarely data may match by chance, for a row that looks like data and for one that is set apart.
_CHANCE, _CHANCE_IF_MARKED = 1e-4, 0.1
# A labelled figure may have been worked out before the data were rounded.
_LABELLED_SLACK = 0.005
_ROWS_TRIED_PER_LABEL = 20
_ROWS_FOR_STEPS = 200
_MOST_COLUMNS, _MOST_CELLS = 30, 200_000
# In a long table, so many rows are tried that nothing marks as unlike data.
_LONG_TABLE, _UNMARKED_ROWS = 20_000, 2


def _count(rows: Values, axis: int) -> Values:
    counts: Values = np.sum(~np.isnan(rows), axis=axis, dtype=np.float64)
    return counts


_COMPUTED: dict[str, Callable[..., Any]] = {
    "sum": np.nansum,
    "mean": np.nanmean,
    "deviation": partial(np.nanstd, ddof=1),
    "population deviation": np.nanstd,
    "variance": partial(np.nanvar, ddof=1),
    "population variance": np.nanvar,
    "standard error": lambda rows, axis: np.nanstd(rows, axis, ddof=1) / np.sqrt(_count(rows, axis)),
}
# A row of data may well equal these, as a repeat of the highest setting does.
_PICKED: dict[str, Callable[..., Values]] = {
    "least": np.nanmin,
    "greatest": np.nanmax,
}

# These are looked for only in a row that is marked off, or that follows other statistics.
_RARER: dict[str, Callable[..., Any]] = {
    "range": lambda rows, axis: np.nanmax(rows, axis) - np.nanmin(rows, axis),
    "geometric mean": lambda rows, axis: np.exp(np.nanmean(np.log(rows), axis)),
    "variation": lambda rows, axis: np.nanstd(rows, axis, ddof=1) / np.nanmean(rows, axis),
    "variation in percent": lambda rows, axis: 100 * np.nanstd(rows, axis, ddof=1) / np.nanmean(rows, axis),
    "median": np.nanmedian,
    "count": _count,
}

# What a row's label lets it pass for with less proof: Min does not make it a mean.
_ANY = (*_COMPUTED, *_RARER, *_PICKED)
_MEANINGS = {
    ("sum",): r"(?:.+ |sub-?)?totals?|sum|σ|"
    + any_of(
        """
        summe gesamt totale somme suma soma summa totaal yhteensä razem toplam итого сумма 合[計计] 总计
    """
    ),
    ("mean",): any_of(r"""
        average avg mean mittel(?:wert)? durchschnitt moyenne m[eé]dia promedio gemiddelde medel(?:värde)?
        keskiarvo średnia průměr átlag ortalama среднее 平均[値值]? 평균
    """),
    ("deviation", "population deviation"): r"sd|std|st(?:d|andard)?\.? ?dev(?:iation)?|"
    + any_of(r"standardabweichung [ée]cart.type desviación(?:.estándar)? desvio.padrão 標準偏差 标准差"),
    ("least",): "min|m[ií]nimo|minimum",
    ("greatest",): "max|m[aá]ximo|massimo|maximum",
    ("median",): "m[eé]dian[ae]?",
    ("count",): "count|anzahl",
}
SUMMARY_LABEL = re.compile(rf"({'|'.join(_MEANINGS.values())})\.?(?: ?\(.*\))?:?", re.IGNORECASE)


def _meaning(label: str) -> tuple[str, ...]:
    return next(names for names, words in _MEANINGS.items() if re.fullmatch(words, label, re.IGNORECASE))


class _Block:
    """Rows of data, and the statistics of their columns."""

    def __init__(self, rows: Values) -> None:
        self._rows = rows

    @cached_property
    def _statistics(self) -> dict[str, Values]:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return {name: of(self._rows, axis=0) for name, of in (_COMPUTED | _RARER | _PICKED).items()}

    @cached_property
    def _steps(self) -> Values:
        """The step between each column's round settings, such as 10 for 20, 30, 50; or else 0."""
        whole = np.nan_to_num(self._rows[:_ROWS_FOR_STEPS]).clip(-1e15, 1e15)
        return np.where((whole % 1).any(axis=0), 0.0, np.gcd.reduce(whole.astype(np.int64), axis=0))

    def statistic_in(self, row: Values, mark: tuple[str, ...]) -> tuple[str, float] | None:
        """Name a statistic of these that the row holds, with the chance that a row of data would."""
        if self._adds_up(row, bool(mark)):
            return "sum", 0.0
        found = []
        for name in mark or _ANY:
            lenient = bool(mark) and name in _COMPUTED
            share, chance = self._match(row, name, _LABELLED_SLACK * lenient)
            # A row of totals may hold a ratio or a mean here and there.
            if share >= (0.5 if name == "sum" else 0.6 if lenient else 1):
                # An unmarked row could have matched any of them.
                chance = min(chance * (1 if mark else len(_COMPUTED)), 1)
                found.append((name, 1.0 if name in _PICKED or (name in _RARER and not mark) else chance))
        return min(found, key=lambda match: match[1], default=None)

    @np.errstate(all="ignore")
    def _adds_up(self, row: Values, marked: bool) -> bool:
        """Exact sums convince even in small whole numbers, though not in a short column: 0, 1, 2, 3."""
        exact = np.isclose(self._statistics["sum"], row, rtol=1e-6, atol=0)
        summed = exact & (row != 0)
        shares = np.nan_to_num(self._rows[:, summed] / row[summed])
        # Columns in proportion add up together, as 1, 2, 3, 4, 10 and its double do.
        fewest_rows = 4 if marked or not np.allclose(shares, shares[:, :1]) else 6
        long = np.count_nonzero(shares, axis=0) >= fewest_rows
        return bool(long.any() and exact.sum() >= max(2, np.isfinite(row).sum() / 2))

    @np.errstate(all="ignore")
    def _match(self, row: Values, name: str, slack: float) -> tuple[float, float]:
        """Return the share of the row's cells that equal a statistic, and the chance that data would."""
        statistic, spread = self._statistics[name], self._statistics["population deviation"]
        telling = np.isfinite(row) & (spread > 0)
        if not telling.any():
            return 0, 1
        scale = np.abs(statistic) if name == "sum" else np.minimum(np.abs(statistic), spread)
        tolerance = np.array([_last_digit(value) for value in row]) * 0.501 + (slack + 1e-9) * scale
        equal = telling & (np.abs(row - statistic) <= tolerance)
        least, greatest = self._statistics["least"], self._statistics["greatest"]
        # Data seldom stray from the range of the rows before them.
        strays = (row < least - spread) | (row > greatest + spread)
        # Among round settings, another round one is no great coincidence.
        steps = np.where(row % self._steps == 0, self._steps, 0)
        chances = np.minimum(np.maximum(tolerance, steps / 2) / spread, 1) * np.where(strays, 0.05, 1)
        return equal.sum() / telling.sum(), float(np.prod(chances[equal]))


def _last_digit(value: float) -> float:
    """Return the worth of the last digit that a number was written with."""
    exponent = Decimal(repr(float(value)).removesuffix(".0")).as_tuple().exponent
    return 10.0**exponent if isinstance(exponent, int) else 0.0


def find_summaries(
    columns: Sequence[Values],
    odd: NDArray[np.bool_],
    labels: Mapping[int, str],
    missing: Sequence[float] | None,
) -> NDArray[np.bool_]:
    """Mark the rows that sum up others.

    `odd` marks the closing rows that look unlike data, and `labels` has the word of each row that matches
    `SUMMARY_LABEL`. `missing` are the codes for missing values, if they are known.
    """
    # Of a large table the last few columns tell as much as all.
    numbers = np.column_stack(columns[-max(2, min(_MOST_COLUMNS, _MOST_CELLS // len(odd))) :])
    codes = [code for each in find_codes(list(numbers.T)) for code in each] if missing is None else missing
    coded, found = np.isin(numbers, codes), np.zeros(len(odd), dtype=bool)

    def labels_at(rows: NDArray[np.intp]) -> dict[int, str]:
        return {int(rows.searchsorted(row)): label for row, label in labels.items() if not found[row]}

    # Whoever worked out a mean may have left the codes for missing values out, or not.
    for values in [numbers, np.where(coded, np.nan, numbers)] if coded.any() else [numbers]:
        rows = np.flatnonzero(~found)
        if closing := _closing_summaries(values[rows], odd[rows], labels_at(rows)):
            found[rows[-closing:]] = True
        rows = np.flatnonzero(~found)
        if labelled := labels_at(rows):
            found[rows[_labelled_summaries(values[rows], labelled)]] = True
    return found


def _labelled_summaries(numbers: Values, labels: Mapping[int, str]) -> list[int]:
    """Of the rows with a label such as Total, return those that sum up the rows just above, or all others."""
    plain = np.setdiff1d(np.arange(len(numbers)), list(labels))
    everything = _Block(numbers[plain])

    def sums_up(row: int) -> bool:
        end = row
        while end - 1 in labels and row - end < CLOSING_ROWS:
            end -= 1
        start = end
        while start > 0 and start - 1 not in labels:
            start -= 1
        meaning = _meaning(labels[row])
        # Beside Low and High alone, Mean is a third case.
        fewest = 2 if "sum" in meaning or len(plain) > 2 else _FEWEST_ROWS
        for block, count in ((_Block(numbers[start:end]), end - start), (everything, len(plain))):
            name, chance = (count >= fewest and block.statistic_in(numbers[row], meaning)) or ("", 1)
            if chance < _CHANCE_IF_MARKED or (name in (*_PICKED, "median", "count") and count > _FEWEST_ROWS):
                return True
        return False

    by_label: dict[str, list[int]] = {}
    for row, label in labels.items():
        by_label.setdefault(label, []).append(row)
    found = []
    for rows in by_label.values():
        if np.mean([sums_up(row) for row in rows[:_ROWS_TRIED_PER_LABEL]]) > 0.5:
            found += rows
    return found


def _closing_summaries(numbers: Values, odd: NDArray[np.bool_], labels: Mapping[int, str]) -> int:
    """Count the rows at the end that sum up the rest. `odd` says which look unlike the data."""
    uses = Counter(labels.values())

    def mark_of(row: int) -> tuple[str, ...]:
        return _meaning(labels[row]) if row in labels and uses[labels[row]] == 1 else _ANY * bool(odd[row])

    for count in range(min(CLOSING_ROWS, len(numbers) - _FEWEST_ROWS), 0, -1):
        block, rows = _Block(numbers[:-count]), numbers[-count:]
        marks = [mark_of(row) for row in range(len(numbers) - count, len(numbers))]
        unlikely = len(numbers) > _LONG_TABLE and count > _UNMARKED_ROWS and not marks[0]
        if unlikely or not block.statistic_in(rows[0], marks[0]):
            continue
        found = [block.statistic_in(row, mark) for row, mark in zip(rows, marks, strict=True)]
        chances = dict(filter(None, found))
        # Repeats of one statistic, as at the centre of a design, are data.
        if len(chances) < sum(map(bool, found)) - sum(map(bool, marks)) / 2:
            continue
        rare = math.prod(chances.values()) < (_CHANCE_IF_MARKED if marks[0] else _CHANCE)
        # The least and the greatest, both set apart, are no coincidence either.
        proven = rare or sum(bool(match and mark) for match, mark in zip(found, marks, strict=True)) > 1
        # Among several that we know may be some that we do not, such as the skew.
        unknown = sum(not (match or mark) for match, mark in zip(found, marks, strict=True))
        if proven and (3 - bool(marks[0])) * unknown < len(chances):
            return count
    return 0
