"""From the bytes of an uploaded file to a table."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from evoscope.tables import limits
from evoscope.tables.body import SUMMARY, TEXT, Body
from evoscope.tables.cells import Cell, cell_text, shortened
from evoscope.tables.columns import ColumnReader
from evoscope.tables.decimal_mark import decide_mark
from evoscope.tables.layout import Layout, find_layout
from evoscope.tables.missing_codes import without_codes
from evoscope.tables.names import column_names
from evoscope.tables.options import MAX_CODES, Mark, ReadOptions
from evoscope.tables.source import HEAD_ROWS, PREVIEW_ROWS, Row, Source
from evoscope.tables.table import Column, Table
from evoscope.tables.text_files import text_source
from evoscope.tables.workbooks import is_workbook, workbook_source
from evoscope_engine.errors import InputError
from evoscope_engine.problems.screening.summaries import find_summaries
from evoscope_engine.problems.screening.uncertainties import find_uncertainties

# Small batches stay in the processor's cache; each column still needs enough cells to pay for its call.
_BATCH_CELLS, _MIN_BATCH_ROWS = 20_000, 200
_OTHER_FORMATS = {
    b"%PDF-": "a PDF document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"\x1f\x8b": "compressed with gzip",
    b"PAR1\x15": "in the Parquet format",
}


@dataclass(frozen=True)
class _Pass:
    """One reading of the rows, under one decimal mark."""

    body: Body
    readers: list[ColumnReader]
    lines: list[int]
    first_rows: list[Row]


@dataclass(frozen=True)
class Reading:
    """A table, and where it is in its source: `places` has each column's position among a row's cells."""

    table: Table
    layout: Layout
    places: list[int]
    end_line: int | None


def read_table(content: bytes, filename: str, options: ReadOptions = ReadOptions()) -> Table:  # noqa: B008
    """Read a text table or a workbook. The content decides which: exports often have the wrong extension."""
    with opened(content, filename, options) as source:
        return read_source(source, options).table


@contextmanager
def opened(content: bytes, filename: str, options: ReadOptions) -> Iterator[Source]:
    limits.check_bytes(len(content), limits.MAX_BYTES, "The file has")
    if is_workbook(content):
        if options.separator is not None:
            raise InputError(f"“{filename}” is a workbook, so it has no separator.", "separator")
        with workbook_source(content, options.sheet) as source:
            yield source
        return
    for signature, form in _OTHER_FORMATS.items():
        if content.startswith(signature):
            raise InputError(f"“{filename}” is binary: it is {form}. Upload CSV, xlsx, xls or ods.", "file")
    if options.sheet is not None:
        raise InputError(f"“{filename}” is no workbook, so it has no sheets.", "sheet")
    yield text_source(content, options.separator)


def read_source(source: Source, options: ReadOptions, deciding: Collection[int] | None = None) -> Reading:
    """`deciding` are the positions of the columns that settle the decimal mark: by default, all."""
    layout = find_layout(source, options.header_row)
    limits.check_shape(source.height, len(layout.header), limits.SPARE_ROWS)
    guess = options.decimal or _likely_mark(source, layout, options)
    done = _read_rows(source, layout, options, guess)
    if not done.lines:
        raise InputError("The file has a header but no rows of data below it.", "file")
    evidence = {index: reader.evidence for index, reader in enumerate(done.readers) if reader.mostly_numbers}
    mark, mark_notes = decide_mark(evidence, source, options.decimal, deciding)
    if mark != guess:
        done = _read_rows(source, layout, options, mark)

    # Stray separators and margins give columns with neither a name nor content.
    places = [index for index, each in enumerate(done.readers) if layout.header[index] or not each.is_empty]
    if not places:
        raise InputError("The file is empty: every cell is blank or marked as missing.", "file")
    names, notes = column_names([layout.header[index] for index in places])
    if not layout.header_line:
        notes.append("There is no header, so the columns are numbered from x1.")
    kept = _data_rows(source, done, options)
    lines = np.array(done.lines, dtype=np.int32)[kept]
    columns = []
    for index, name in zip(places, names, strict=True):
        header = layout.header[index] if layout.header_line else None
        column, column_notes = done.readers[index].finish(name, header, source.unit, lines, kept)
        columns.append(column)
        notes += column_notes
    columns, codes, code_notes = without_codes(columns, options.missing, lines, source.unit)
    first_rows = [cells for (_, cells), is_data in zip(done.first_rows, kept, strict=False) if is_data]
    table = Table(
        columns=tuple(_with_uncertainties(columns)),
        lines=lines,
        notes=[*source.notes, *done.body.notes(), *mark_notes, *notes, *code_notes],
        options=ReadOptions(
            header_row=layout.header_line,
            sheet=source.sheet,
            decimal=mark,
            separator=source.separator,
            missing=codes[:MAX_CODES],
            keep_summaries=bool(options.keep_summaries),
        ),
        sheets=source.sheets,
        first_rows=[
            [_shown(column, row, cells[index]) for index, column in zip(places, columns, strict=True)]
            for row, cells in enumerate(first_rows)
        ],
        first_lines=source.first_lines,
    )
    return Reading(table, layout, places, done.body.end_line)


def _likely_mark(source: Source, layout: Layout, options: ReadOptions) -> Mark:
    """Guess from the first rows, so that nearly every file is read only once."""
    readers = _read_rows(source, layout, options, ".", HEAD_ROWS).readers
    return "," if any("," in reader.evidence.sure and reader.mostly_numbers for reader in readers) else "."


def _read_rows(
    source: Source, layout: Layout, options: ReadOptions, mark: Mark, limit: int | None = None
) -> _Pass:
    body = Body(source, layout, bool(options.keep_summaries))
    done = _Pass(body, [ColumnReader(mark) for _ in layout.header], [], [])
    rows = islice(done.body, limit)
    while batch := list(islice(rows, max(_MIN_BATCH_ROWS, _BATCH_CELLS // len(layout.header)))):
        lines, cells = zip(*batch, strict=True)
        done.lines.extend(lines)
        done.first_rows.extend(batch[: PREVIEW_ROWS - len(done.first_rows)])
        limits.check_shape(len(done.lines), len(layout.header))
        for reader, column in zip(done.readers, zip(*cells, strict=True), strict=True):
            reader.add(lines, column)
    return done


def _data_rows(source: Source, done: _Pass, options: ReadOptions) -> NDArray[np.bool_]:
    """Mark the rows of data, and set aside the summaries and the closing words around them."""
    columns = [reader.values for reader in done.readers if reader.mostly_numbers]
    if not columns or options.keep_summaries:
        return np.ones(len(done.lines), dtype=bool)
    # A label stands in the first column or among text. Elsewhere a word or a blank is a flaw.
    filled = [reader for reader in done.readers if not reader.is_empty]
    labelling = [filled[0], *(reader for reader in filled[1:] if not reader.mostly_numbers)]
    odd = np.logical_or.reduce([reader.odd_rows() for reader in labelling])
    labels = {row: done.body.labels[line] for row, line in enumerate(done.lines) if line in done.body.labels}
    summaries = find_summaries(columns, odd, labels, options.missing)
    words = np.zeros_like(summaries)
    # With one column of numbers, a row without any may be one with a flaw.
    for row in np.flatnonzero(~summaries)[:0:-1] if len(columns) > 1 else ():
        labelled = odd[row] and any(reader.has_word(row) for reader in labelling)
        if not labelled or any(np.isfinite(values[row]) for values in columns):
            break
        words[row] = True
    for rows, reason in ((summaries, SUMMARY), (words, TEXT)):
        if lines := [done.lines[row] for row in np.flatnonzero(rows)]:
            example = next(cells for line, cells in source.rows() if line == lines[0])
            for line in lines:
                done.body.set_aside((line, example), reason)
    return ~(summaries | words)


def _with_uncertainties(columns: list[Column]) -> Iterator[Column]:
    found = find_uncertainties({column.name: column.values for column in columns if column.kind == "number"})
    for column in columns:
        if (role := found.get(column.name)) is None:
            yield column
        else:
            kind = "uncertainty" if role.certain else column.kind
            yield replace(column, kind=kind, uncertainty_of=role.subject)


def _shown(column: Column, row: int, cell: Cell) -> Cell | None:
    if column.usable and column.kind != "identifier" and np.isnan(column.values[row]):
        return None
    if column.kind in ("number", "uncertainty"):
        return float(column.values[row])
    return shortened(cell_text(cell), 200) or None
