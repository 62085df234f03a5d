"""Turning a column's cells into numbers, a batch at a time, and deciding what kind of column it is."""

import math
import re
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoscope.base.wording import counted
from evoscope.tables.cells import OTHER_MARK, Cell, cell_text, parse_number, shortened, sort_of
from evoscope.tables.decimal_mark import Evidence
from evoscope.tables.levels import LevelReader
from evoscope.tables.options import Mark
from evoscope.tables.source import LISTED_PLACES, listed
from evoscope.tables.table import NUMERIC_KINDS, Column, Kind
from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.screening.counters import counts_rows, is_identifier
from evoscope_engine.problems.screening.summaries import CLOSING_ROWS

# A column is one of numbers when at least this share of its filled cells are.
_NUMBER_SHARE = 0.75
_DATE_NAME = re.compile(r"(?:.*[ _])?(?:date|datum)(?:[ _].*|time)?", re.IGNORECASE)
# Spreadsheets count days from 1900; these are the years 1954 to 2091.
_SERIAL_DAYS = (20_000, 70_000)
_USUAL_GAPS = {"", "NA", "N/A", "n/a", "#N/A", "?", "-", "NULL", "null"}
_ZERO_PADDED = re.compile(r"^0\d{4,}$", re.MULTILINE)
_LAST_CELLS = 3 * CLOSING_ROWS


class _Sort(IntEnum):
    number = 0
    missing = 1
    word = 2
    date = 3
    # A number that is infinite, or written with the other decimal mark.
    unusable = 4


class ColumnReader:
    """Takes all its cells through `add`; only then can it be asked about them."""

    def __init__(self, mark: Mark) -> None:
        self.evidence = Evidence()
        self._mark = mark
        self._value_batches: list[Values] = []
        self._sort_batches: list[NDArray[np.int8]] = []
        self._levels = LevelReader()
        self._last: deque[Cell] = deque(maxlen=_LAST_CELLS)
        self._flaws: dict[int, str] = {}
        self._zero_padded = self._percent = False

    def add(self, lines: Sequence[int], cells: Sequence[Cell]) -> None:
        joined = _joined(cells)
        self.evidence.gather(joined, lines)
        self._zero_padded |= bool(_ZERO_PADDED.search(joined, 0, 1_000))
        self._percent |= "%" in joined
        values = self._plain_numbers(cells, joined)
        if values is None:
            numbers = {cell: self._number(cell) for cell in set(cells)}
            values = np.array([numbers[cell] for cell in cells], dtype=np.float64)
        gaps = np.flatnonzero(~np.isfinite(values))
        values[gaps] = np.nan
        sorts = np.zeros(len(cells), np.int8)
        sorts[gaps] = self._gap_sorts([(lines[index], cells[index]) for index in gaps.tolist()])
        self._value_batches.append(values)
        self._sort_batches.append(sorts)
        self._levels.add(cells)
        self._last.extend(cells[-_LAST_CELLS:])

    @cached_property
    def values(self) -> Values:
        values = np.concatenate(self._value_batches)
        self._value_batches.clear()
        return values

    @cached_property
    def _sorts(self) -> NDArray[np.int8]:
        return np.concatenate(self._sort_batches)

    @property
    def is_empty(self) -> bool:
        return bool((self._sorts == _Sort.missing).all())

    @property
    def mostly_numbers(self) -> bool:
        """Whether it holds numbers under one decimal mark or the other."""
        numbers, _, words, dates, unusable = np.bincount(self._sorts, minlength=len(_Sort))
        return bool(numbers + unusable > words + dates)

    def has_word(self, row: int) -> bool:
        return bool(self._sorts[row] == _Sort.word)

    def odd_rows(self) -> NDArray[np.bool_]:
        """Mark the closing rows whose cell is unlike all before them, as a label or a blank among numbers."""
        sorts = self._sorts
        body = max(len(sorts) - CLOSING_ROWS, (len(sorts) + 1) // 2)
        odd = ~np.isin(sorts, np.unique(sorts[:body]))
        if self.mostly_numbers:
            return odd
        # Among names such as P17, one without a digit stands out.
        numbered = np.array([any(map(str.isdecimal, cell_text(cell))) for cell in self._last])
        if numbered[: len(numbered) - (len(sorts) - body)].all():
            odd[-len(numbered) :] |= ~numbered
        return odd | self._levels.newcomers(body)

    def finish(
        self, name: str, header: str | None, unit: str, lines: NDArray[np.int32], kept: NDArray[np.bool_]
    ) -> tuple[Column, list[str]]:
        """Return the column of the `kept` rows, which are on `lines`, and notes on it.

        `header` is its cell of the header row, if the file has one.
        """
        values, sorts = (self.values if kept.all() else self.values[kept]), self._sorts[kept]
        kind = self._kind(values, sorts, header)
        if kind == "text" and (category := self._levels.finish(kept)):
            column = _with_gaps(name, "category", *category, lines=lines)
            return column, _lone_levels(column)
        flawed = lines[sorts > _Sort.missing]
        quoted = [line for line in flawed[:LISTED_PLACES].tolist() if line in self._flaws]
        examples = (f"“{self._flaws[line]}” on {unit} {line}" for line in quoted)
        notes = []
        if kind in NUMERIC_KINDS:
            if flawed.size:
                notes.append(
                    f"In “{name}”, what is no number counts as missing: {listed(examples, flawed.size)}."
                )
            if self._percent:
                notes.append(f"Percentages in “{name}” are read as fractions: 50% is 0.5.")
            counts = bool(header) and counts_rows(name, values)
            return _with_gaps(name, kind, values, lines=lines, counts=counts), notes
        numbers, blanks, words, _, unusable = np.bincount(sorts, minlength=len(_Sort)).tolist()
        if kind == "text" and numbers + unusable >= words:
            count = counted(flawed.size, "cell")
            notes.append(f"“{name}” is text, with no number in {count}: {listed(examples, flawed.size)}.")
        blank_lines = lines[sorts == _Sort.missing][:LISTED_PLACES].tolist()
        return Column.without_numbers(name, kind, blanks, blank_lines, len(values)), notes

    def _kind(self, values: Values, sorts: NDArray[np.int8], header: str | None) -> Kind:
        numbers, blanks, _, dates, _ = np.bincount(sorts, minlength=len(_Sort))
        filled = len(sorts) - blanks
        if not filled:
            return "empty"
        if numbers < _NUMBER_SHARE * filled:
            return "date" if 2 * dates > filled else "text"
        known = values[~np.isnan(values)]
        if (
            _DATE_NAME.fullmatch(header or "")
            and _SERIAL_DAYS[0] < known.min() <= known.max() < _SERIAL_DAYS[1]
        ):
            return "date"
        padded = self._zero_padded and not (known % 1).any()
        return "identifier" if padded or (header is not None and is_identifier(header, values)) else "number"

    def _plain_numbers(self, cells: Sequence[Cell], joined: str) -> Values | None:
        """Convert a batch in one call, which works if its numbers have no frills."""
        # Python would read 1_2 as 12.
        if OTHER_MARK[self._mark] in joined or "_" in joined:
            return None
        if "," in joined:
            cells = [cell.replace(",", ".") if isinstance(cell, str) else cell for cell in cells]
        with suppress(ValueError):
            return np.array(cells, dtype=np.float64)
        with suppress(ValueError):
            return np.array([math.nan if cell in _USUAL_GAPS else cell for cell in cells], dtype=np.float64)
        return None

    def _gap_sorts(self, gaps: list[tuple[int, Cell]]) -> list[_Sort]:
        sorts = {cell: _Sort[sort_of(cell)] or _Sort.unusable for cell in {cell for _, cell in gaps}}
        for line, cell in gaps:
            # More than a note quotes, since some may be in rows that turn out to be summaries.
            if len(self._flaws) == 10 * LISTED_PLACES:
                break
            if sorts[cell] != _Sort.missing:
                self._flaws[line] = shortened(cell_text(cell), 30)
        return [sorts[cell] for _, cell in gaps]

    def _number(self, cell: Cell) -> float:
        if not isinstance(cell, str):
            return cell
        number = parse_number(cell, self._mark)
        return math.nan if number is None else number


def _with_gaps(
    name: str,
    kind: Kind,
    values: Values,
    levels: tuple[str, ...] = (),
    *,
    lines: NDArray[np.int32],
    counts: bool = False,
) -> Column:
    gaps = lines[np.isnan(values)]
    first = tuple(gaps[:LISTED_PLACES].tolist())
    return Column(name, kind, len(gaps), first, values, levels, counts_rows=counts)


def _lone_levels(column: Column) -> list[str]:
    counts = np.bincount(column.values[~np.isnan(column.values)].astype(np.intp))
    lone = [f"“{level}”" for level, count in zip(column.levels, counts, strict=True) if count == 1]
    if not lone or column.drawback:
        return []
    return [f"In “{column.name}”, only one row has {listed(lone, len(lone))}. Check the spelling."]


def _joined(cells: Sequence[Any]) -> str:
    """Return one line for each cell, blank for a workbook's numbers, so that one search covers them all."""
    with suppress(TypeError):
        joined = "\n".join(cells)
        if joined.count("\n") < len(cells):
            return joined
    return "\n".join([cell.replace("\n", " ") if isinstance(cell, str) else "" for cell in cells])
