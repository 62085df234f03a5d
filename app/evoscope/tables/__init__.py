"""Reading the tables that users upload, and turning them into problems. No database, no HTTP."""

from evoscope.tables.limits import MAX_BYTES, MAX_CELLS, MAX_COLUMNS, MAX_ROWS, MAX_UNPACKED_BYTES
from evoscope.tables.options import ReadOptions
from evoscope.tables.reading import read_table
from evoscope.tables.selection import TableSelection, table_problem
from evoscope.tables.table import Column, Table
from evoscope.tables.writing import csv_bytes

__all__ = [
    "MAX_BYTES",
    "MAX_CELLS",
    "MAX_COLUMNS",
    "MAX_ROWS",
    "MAX_UNPACKED_BYTES",
    "Column",
    "ReadOptions",
    "Table",
    "TableSelection",
    "csv_bytes",
    "read_table",
    "table_problem",
]
