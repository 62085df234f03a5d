"""From the bytes of an uploaded file to a table."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from evoscope.tables import limits
from evoscope.tables.body import Body
from evoscope.tables.cells import Cell, cell_text, shortened
from evoscope.tables.columns import ColumnReader
from evoscope.tables.decimal_mark import decide_mark
from evoscope.tables.layout import Layout, find_layout
from evoscope.tables.names import column_names
from evoscope.tables.options import Mark, ReadOptions
from evoscope.tables.source import HEAD_ROWS, PREVIEW_ROWS, Row, Source
from evoscope.tables.table import Column, Table
from evoscope.tables.text_files import text_source
from evoscope.tables.workbooks import is_workbook, workbook_source
from evoscope_engine.errors import InputError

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


def read_table(content: bytes, filename: str, options: ReadOptions = ReadOptions()) -> Table:  # noqa: B008
    """Read a text table or a workbook. The content decides which: exports often have the wrong extension."""
    limits.check_bytes(len(content), limits.MAX_BYTES, "The file has")
    if is_workbook(content):
        with workbook_source(content, options.sheet) as source:
            return _read(source, options)
    for signature, form in _OTHER_FORMATS.items():
        if content.startswith(signature):
            raise InputError(f"“{filename}” is binary: it is {form}. Upload CSV, xlsx, xls or ods.", "file")
    return _read(text_source(content, options.separator), options)


def _read(source: Source, options: ReadOptions) -> Table:
    layout = find_layout(source, options.header_row)
    limits.check_shape(source.height, len(layout.header), limits.SPARE_ROWS)
    guess = options.decimal or _likely_mark(source, layout)
    done = _read_rows(source, layout, guess)
    if not done.lines:
        raise InputError("The file has a header but no rows of data below it.", "file")
    evidence = [reader.evidence for reader in done.readers if reader.mostly_numbers]
    mark, mark_notes = decide_mark(evidence, source, options.decimal)
    if mark != guess:
        done = _read_rows(source, layout, mark)

    # Stray separators and margins give columns with neither a name nor content.
    kept = [index for index, reader in enumerate(done.readers) if layout.header[index] or not reader.is_empty]
    if not kept:
        raise InputError("The file is empty: every cell is blank or marked as missing.", "file")
    names, notes = column_names([layout.header[index] for index in kept])
    if not layout.header_line:
        notes.append("There is no header, so the columns are numbered from x1.")
    columns = []
    for index, name in zip(kept, names, strict=True):
        header = layout.header[index] if layout.header_line else None
        column, column_notes = done.readers[index].finish(name, header, source.unit)
        columns.append(column)
        notes += column_notes
    table = Table(
        columns=tuple(columns),
        lines=np.array(done.lines, dtype=np.int32),
        notes=[*source.notes, *done.body.notes(), *mark_notes, *notes],
        options=ReadOptions(
            header_row=layout.header_line, sheet=source.sheet, decimal=mark, separator=source.separator
        ),
        sheets=source.sheets,
        first_rows=[
            [_shown(column, row, cells[index]) for index, column in zip(kept, columns, strict=True)]
            for row, (_, cells) in enumerate(done.first_rows)
        ],
        first_lines=source.first_lines,
    )
    return _without_sums(table)


def _likely_mark(source: Source, layout: Layout) -> Mark:
    """Guess from the first rows, so that nearly every file is read only once."""
    readers = _read_rows(source, layout, ".", HEAD_ROWS).readers
    return "," if any("," in reader.evidence.sure and reader.mostly_numbers for reader in readers) else "."


def _read_rows(source: Source, layout: Layout, mark: Mark, limit: int | None = None) -> _Pass:
    done = _Pass(Body(source, layout), [ColumnReader(mark) for _ in layout.header], [], [])
    rows = islice(done.body, limit)
    while batch := list(islice(rows, max(_MIN_BATCH_ROWS, _BATCH_CELLS // len(layout.header)))):
        lines, cells = zip(*batch, strict=True)
        done.lines.extend(lines)
        done.first_rows.extend(batch[: PREVIEW_ROWS - len(done.first_rows)])
        limits.check_shape(len(done.lines), len(layout.header))
        for reader, column in zip(done.readers, zip(*cells, strict=True), strict=True):
            reader.add(lines, column)
    return done


def _shown(column: Column, row: int, cell: Cell) -> Cell | None:
    if column.kind != "number":
        return shortened(cell_text(cell), 200) or None
    return None if np.isnan(column.values[row]) else float(column.values[row])


def _without_sums(table: Table) -> Table:
    """Set aside a last row that has no label of its own but is the sum of those above."""
    ends = [c.values for c in table.columns if c.kind == "number" and not np.isnan(c.values[-1])]
    with np.errstate(all="ignore"):
        sums = [v for v in ends if np.isclose(np.nansum(v[:-1]), v[-1], rtol=1e-6, atol=0)]
    # In a short or sparse column the match may be chance: 0, 1, 2, 3.
    convincing = any(v[-1] and np.count_nonzero(np.nan_to_num(v[:-1])) >= 4 for v in sums)
    if not convincing or len(sums) < max(2, len(ends) / 2):
        return table
    last = int(table.lines[-1])
    columns = tuple(
        replace(
            column,
            values=column.values[:-1],
            missing=column.missing - _ends_missing(column, last),
            missing_lines=tuple(line for line in column.missing_lines if line != last),
        )
        for column in table.columns
    )
    note = f"Set aside {table.unit} {last} as totals: its numbers are the sums of those above."
    return replace(
        table,
        columns=columns,
        lines=table.lines[:-1],
        notes=[*table.notes, note],
        first_rows=table.first_rows[: table.rows - 1],
    )


def _ends_missing(column: Column, last_line: int) -> bool:
    return bool(np.isnan(column.values[-1])) if column.numeric else last_line in column.missing_lines
