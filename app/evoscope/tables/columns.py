"""Turning a column's cells into numbers, a batch at a time, and deciding what kind of column it is."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from evoscope.tables.cells import OTHER_MARK, Cell, cell_text, parse_number, shortened, sort_of
from evoscope.tables.decimal_mark import Evidence
from evoscope.tables.options import Mark
from evoscope.tables.source import LISTED_PLACES, counted, listed
from evoscope.tables.table import Column, Kind
from evoscope_engine.formulas.functions import Values

# A column is one of numbers when at least this share of its filled cells are.
_NUMBER_SHARE = 0.75
_ID_NAME = re.compile(r"(?:.*[ _.-])?(?i:id)|.*[a-z]I[dD]|(?i:id[ _].*)")
_COUNTER_NAME = re.compile(
    r"|#|unnamed: \d+|(?:.*[ _.-])?(?:index|idx|no|nr|number)\.?|row|rownames|obs|observation|record|sample"
    r"|run|trial|case",
    re.IGNORECASE,
)
_ZERO_PADDED = re.compile(r"^0\d{4,}$", re.MULTILINE)


class ColumnReader:
    def __init__(self, mark: Mark) -> None:
        self.evidence = Evidence()
        self._mark = mark
        self._batches: list[Values] = []
        self._sorts: Counter[str] = Counter()
        self._blank_lines: list[int] = []
        self._flaws: list[tuple[int, str]] = []
        self._zero_padded = self._percent = False

    def add(self, lines: Sequence[int], cells: Sequence[Cell]) -> None:
        if set(map(type, cells)) == {float}:
            values: Values | None = np.array(cells, dtype=np.float64)
        else:
            values = self._plain_numbers(lines, cells)
        if values is not None and np.isfinite(values).all():
            self._sorts["number"] += len(cells)
        else:
            values = self._any_cells(lines, cells)
        self._batches.append(values)

    @property
    def is_empty(self) -> bool:
        return self._sorts.total() == self._sorts["missing"]

    @property
    def mostly_numbers(self) -> bool:
        """Whether it holds numbers under one decimal mark or the other."""
        return self._sorts["number"] + self._sorts["unusable"] > self._sorts["word"] + self._sorts["date"]

    def finish(self, name: str, header: str | None, unit: str) -> tuple[Column, list[str]]:
        """Return the column and notes on it. `header` is its cell of the header row, if the file has one."""
        values = np.concatenate(self._batches)
        self._batches.clear()
        kind = self._kind(values, header)
        flaws = self._sorts.total() - self._sorts["number"] - self._sorts["missing"]
        examples = (f"“{text}” on {unit} {line}" for line, text in self._flaws)
        notes = []
        if kind in ("number", "identifier"):
            missing_lines = sorted(self._blank_lines + [line for line, _ in self._flaws])[:LISTED_PLACES]
            column = Column(name, kind, flaws + self._sorts["missing"], tuple(missing_lines), values)
            if flaws:
                notes.append(f"In “{name}”, what is no number counts as missing: {listed(examples, flaws)}.")
            if self._percent:
                notes.append(f"Percentages in “{name}” are read as fractions: 50% is 0.5.")
            return column, notes
        if kind == "text" and self._sorts["number"] + self._sorts["unusable"] >= self._sorts["word"]:
            count = counted(flaws, "cell")
            notes.append(f"“{name}” is text, with no number in {count}: {listed(examples, flaws)}.")
        return Column.without_numbers(
            name, kind, self._sorts["missing"], self._blank_lines, len(values)
        ), notes

    def _kind(self, values: Values, header: str | None) -> Kind:
        if self.is_empty:
            return "empty"
        filled = self._sorts.total() - self._sorts["missing"]
        if self._sorts["number"] < _NUMBER_SHARE * filled:
            return "date" if 2 * self._sorts["date"] > filled else "text"
        known = values[~np.isnan(values)]
        if (known != np.floor(known)).any():
            return "number"
        if self._zero_padded or _ID_NAME.fullmatch(header or ""):
            return "identifier"
        if header is None or not _COUNTER_NAME.fullmatch(header) or known.size < 2:
            return "number"
        # Rows may have been filtered or shuffled since they were numbered, but most neighbours are left.
        steps = np.diff(np.sort(known))
        return "identifier" if steps.min() > 0 and np.median(steps) <= 2 else "number"

    def _plain_numbers(self, lines: Sequence[int], cells: Sequence[Cell]) -> Values | None:
        """Convert a batch in one call, which works if every cell is a number without frills."""
        texts = [cell if isinstance(cell, str) else "" for cell in cells]
        joined = "\n".join(texts)
        if joined.count("\n") >= len(texts):
            texts = [text.replace("\n", " ") for text in texts]
            joined = "\n".join(texts)
        self.evidence.gather(joined, lines)
        self._zero_padded |= "\n0" in f"\n{joined}" and bool(_ZERO_PADDED.search(joined, 0, 10_000))
        self._percent |= "%" in joined
        # Python would read 1_2 as 12.
        if OTHER_MARK[self._mark] not in joined and "_" not in joined:
            with suppress(ValueError):
                spelled = texts if self._mark == "." else joined.replace(",", ".").split("\n")
                return np.array(spelled, dtype=np.float64)
        return None

    def _any_cells(self, lines: Sequence[int], cells: Sequence[Cell]) -> Values:
        numbers = {cell: self._number(cell) for cell in set(cells)}
        values = np.array([numbers[cell] for cell in cells], dtype=np.float64)
        values[np.isinf(values)] = np.nan
        gaps = np.flatnonzero(np.isnan(values)).tolist()
        self._sorts["number"] += len(cells) - len(gaps)
        sorts = {cell: sort_of(cell) for cell in {cells[index] for index in gaps}}
        for index in gaps:
            sort = sorts[cells[index]]
            # Infinite, or written with the other decimal mark.
            self._sorts["unusable" if sort == "number" else sort] += 1
            if sort == "missing":
                if len(self._blank_lines) < LISTED_PLACES:
                    self._blank_lines.append(lines[index])
            elif len(self._flaws) < LISTED_PLACES:
                self._flaws.append((lines[index], shortened(cell_text(cells[index]), 30)))
        return values

    def _number(self, cell: Cell) -> float:
        if not isinstance(cell, str):
            return cell
        if OTHER_MARK[self._mark] not in cell and "_" not in cell and cell[-1:].isdecimal():
            try:
                return float(cell.replace(",", "."))
            except ValueError:
                pass
        number = parse_number(cell, self._mark)
        return math.nan if number is None else number
