"""How large a table may be."""

from evoscope_engine.errors import InputError

MAX_BYTES = 250_000_000
# A million rows of twenty columns take about 900 MB as the XML inside a workbook.
MAX_UNPACKED_BYTES = 1_200_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 50_000_000
MAX_LINE_LENGTH = 1_000_000
# Titles, comments and headers do not count as rows of data.
SPARE_ROWS = 1_000


def check_bytes(size: int, limit: int, subject: str) -> None:
    if size > limit:
        raise InputError(f"{subject} {size / 1e6:,.1f} MB; the limit is {limit / 1e6:,.0f} MB.", "file")


def check_shape(rows: int, columns: int, spare_rows: int = 0) -> None:
    """Refuse too large a table. Before parsing, `spare_rows` allows for the rows that are not data."""
    for count, spare, limit, unit in (
        (rows, spare_rows, MAX_ROWS, "rows"),
        (columns, 0, MAX_COLUMNS, "columns"),
        (rows * columns, spare_rows * columns, MAX_CELLS, "cells"),
    ):
        if count - spare > limit:
            raise InputError(f"The table has {count:,} {unit}; the limit is {limit:,}.", "file")
