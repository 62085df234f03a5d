"""Turning a column's cells into numbers, a batch at a time, and deciding what kind of column it is."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from evoscope.base.wording import counted
from evoscope.tables.cells import OTHER_MARK, Cell, cell_text, parse_number, shortened, sort_of
from evoscope.tables.decimal_mark import Evidence
from evoscope.tables.options import Mark
from evoscope.tables.source import LISTED_PLACES, listed
from evoscope.tables.table import Column, Kind
from evoscope_engine.primitives.functions import Values

# A column is one of numbers when at least this share of its filled cells are.
_NUMBER_SHARE = 0.75
_ID_NAME = re.compile(r"(?:.*[ _.-])?(?i:id)|.*[a-z]I[dD]|(?i:id[ _].*)")
_COUNTER_NAME = re.compile(
    r"|#|unnamed: \d+|(?:.*[ _.-])?(?:index|idx|no|nr|number)\.?|row|rownames|obs|observation|record|sample"
    r"|run|trial|case",
    re.IGNORECASE,
)
_DATE_NAME = re.compile(r"(?:.*[ _])?(?:date|datum)(?:[ _].*|time)?", re.IGNORECASE)
# Spreadsheets count days from 1900; these are the years 1954 to 2091.
_SERIAL_DAYS = (20_000, 70_000)
_USUAL_GAPS = {"", "NA", "N/A", "n/a", "#N/A", "?", "-", "NULL", "null"}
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
        self._batches.append(values)
        self._sorts["number"] += len(cells) - len(gaps)
        self._count_gaps([(lines[index], cells[index]) for index in gaps.tolist()])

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
        if (
            _DATE_NAME.fullmatch(header or "")
            and _SERIAL_DAYS[0] < known.min() <= known.max() < _SERIAL_DAYS[1]
        ):
            return "date"
        if (known != np.floor(known)).any():
            return "number"
        if self._zero_padded or _ID_NAME.fullmatch(header or ""):
            return "identifier"
        if header is None or not _COUNTER_NAME.fullmatch(header) or known.size < 2:
            return "number"
        # Rows may have been filtered or shuffled since they were numbered, but most neighbours are left.
        steps = np.diff(np.sort(known))
        return "identifier" if steps.min() > 0 and np.median(steps) <= 2 else "number"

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

    def _count_gaps(self, gaps: list[tuple[int, Cell]]) -> None:
        sorts = {cell: sort_of(cell) for cell in {cell for _, cell in gaps}}
        for line, cell in gaps:
            sort = sorts[cell]
            # A number here is infinite, or written with the other decimal mark.
            self._sorts["unusable" if sort == "number" else sort] += 1
            if sort == "missing":
                if len(self._blank_lines) < LISTED_PLACES:
                    self._blank_lines.append(line)
            elif len(self._flaws) < LISTED_PLACES:
                self._flaws.append((line, shortened(cell_text(cell), 30)))

    def _number(self, cell: Cell) -> float:
        if not isinstance(cell, str):
            return cell
        number = parse_number(cell, self._mark)
        return math.nan if number is None else number


def _joined(cells: Sequence[Any]) -> str:
    """Return one line for each cell, blank for a workbook's numbers, so that one search covers them all."""
    with suppress(TypeError):
        joined = "\n".join(cells)
        if joined.count("\n") < len(cells):
            return joined
    return "\n".join([cell.replace("\n", " ") if isinstance(cell, str) else "" for cell in cells])
