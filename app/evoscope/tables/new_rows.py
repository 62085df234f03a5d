"""A table to predict for: the columns that a model needs, cell by cell, and every row as it was saved."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

import numpy as np

from evoscope.tables.cells import MARKS, Cell, cell_text, parse_number, sort_of
from evoscope.tables.names import clean_name
from evoscope.tables.options import ReadOptions
from evoscope.tables.reading import Reading, opened, read_source
from evoscope.tables.source import HEAD_ROWS, Row, Source, listed
from evoscope.tables.table import Column, Table
from evoscope_engine.errors import InputError
from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.screening.codes import find_codes, is_well_known

_MOST_SHEETS_TRIED = 10


@dataclass(frozen=True)
class NewRows:
    """`given` are the user's options; the table was read as if it had no codes for missing values."""

    source: Source
    reading: Reading
    given: ReadOptions

    @property
    def table(self) -> Table:
        return self.reading.table

    @property
    def header(self) -> list[str]:
        own = (self.reading.layout.header[place] for place in self.reading.places)
        named = bool(self.reading.layout.header_line)
        return list(own) if named else [column.name for column in self.table.columns]

    def saved_rows(self) -> Iterator[Row]:
        """Yield every row below the header, data or not, with a cell for each column and then any others."""
        layout, end = self.reading.layout, self.reading.end_line
        for line, cells in self.source.rows():
            if line == end:
                return
            if line >= layout.first_line:
                own = [cells[place] if place < len(cells) else "" for place in self.reading.places]
                yield line, own + [cell for cell in cells[len(layout.header) :] if cell_text(cell)]

    def cells(self, names: Sequence[str]) -> dict[str, list[Cell]]:
        """Return these columns' cells in the rows of data."""
        places = {name: self.table.columns.index(self.table.column(name)) for name in names}
        found: dict[str, list[Cell]] = {name: [] for name in names}
        lines = set(self.table.lines.tolist())
        for line, cells in self.saved_rows():
            if line in lines:
                for name, place in places.items():
                    found[name].append(cells[place])
        return found

    def numbers(
        self, name: str, cells: Sequence[Cell], plausible: tuple[float, float] | None = None
    ) -> Values:
        """Return a column with NaN for what is no number. What lies in the `plausible` range is no code."""
        column, mark = self.table.column(name), self.table.options.decimal or "."
        values = column.values
        if not column.numeric:
            parsed = [parse_number(cell, mark) if isinstance(cell, str) else cell for cell in cells]
            values = np.array(parsed, dtype=np.float64)
        codes = self.given.missing
        if codes is None:
            low, high = plausible or (np.inf, -np.inf)
            # One far value is more likely a question about the formula than a logger's code.
            found = (c for c in find_codes([values])[0] if is_well_known(c) or np.sum(values == c) > 1)
            codes = [code for code in found if not low <= code <= high]
        return np.where(np.isin(values, codes) | np.isinf(values), np.nan, values)


@contextmanager
def new_rows(content: bytes, filename: str, options: ReadOptions, needed: Sequence[str]) -> Iterator[NewRows]:
    """Open a file at the sheet and the header that have the `needed` columns, unless the options choose."""
    with opened(content, filename, options) as source:
        elsewhere = [] if options.sheet or _header_of(source, needed) else source.sheets
        for sheet in [name for name in elsewhere if name != source.sheet][
            : _MOST_SHEETS_TRIED * bool(needed)
        ]:
            if _sheet_has(content, filename, options.model_copy(update={"sheet": sheet}), needed):
                with new_rows(content, filename, options.model_copy(update={"sheet": sheet}), needed) as rows:
                    yield rows
                return
        rows = _read(source, options, needed)
        require_columns(rows.table, needed)
        yield rows


def require_columns(table: Table, names: Sequence[str]) -> None:
    # Where a model has both "t" and "T", one column must not stand in for the two.
    found: Mapping[str, Column | None] = {name: table.find(name) for name in names}
    absent = [f"“{n}”" for n, c in found.items() if c is None or (c.name != n and c.name in found)]
    if absent:
        present = listed((f"“{column.name}”" for column in table.columns), len(table.columns))
        raise InputError(
            f"The table has no column {' and no '.join(absent)}, which the model needs. It has {present}.",
            "file",
        )


def _sheet_has(content: bytes, filename: str, options: ReadOptions, needed: Sequence[str]) -> bool:
    try:
        with opened(content, filename, options) as source:
            return _header_of(source, needed) is not None
    except InputError:
        return False


def _header_of(source: Source, needed: Sequence[str]) -> tuple[int, list[int]] | None:
    """Return the first line that has all the names, and their positions in it."""
    wanted = {name.casefold() for name in needed}
    for line, cells in islice(source.rows(), HEAD_ROWS * bool(wanted)):
        names = [clean_name(cell_text(cell)).casefold() for cell in cells]
        if wanted <= set(names):
            return line, [place for place, name in enumerate(names) if name in wanted]
    return None


def _read(source: Source, given: ReadOptions, needed: Sequence[str]) -> NewRows:
    line, places = _header_of(source, needed) or (None, None)
    if given.header_row not in (None, line):
        line, places = given.header_row, None
    # Between blanks, a header's words need not match its columns.
    places = None if source.separator == " " else places
    options = given.model_copy(update={"header_row": line, "missing": []})
    try:
        return NewRows(source, read_source(source, options, places), given)
    except InputError as doubt:
        if doubt.field != "decimal":
            raise
        # A stray cell with the other mark is one bad cell, and no reason to doubt the rest.
        tried = [read_source(source, options.model_copy(update={"decimal": mark})) for mark in MARKS]
        better, worse = sorted((NewRows(source, each, given) for each in tried), key=_unread)
        if not _unread(worse) >= 3 * _unread(better) > 0:
            raise
        return better


def _unread(rows: NewRows) -> int:
    mark = rows.table.options.decimal or "."
    texts = (
        cell for _, cells in islice(rows.saved_rows(), 10_000) for cell in cells if isinstance(cell, str)
    )
    return sum(sort_of(text) == "number" and parse_number(text, mark) is None for text in texts)
