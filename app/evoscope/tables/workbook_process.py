"""A program that reads a workbook from standard input and prints one sheet as lines of JSON.

Calamine lays a sheet out in full before it can be measured, and a few bytes of sparse cells, repeated cells
or shared text can ask for gigabytes. Here that ends a process of limited memory instead of the caller's.
It imports nothing of Evoscope, so that it starts quickly.
"""

import io
import json
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)


def _merit(sheet: CalamineSheet, head_rows: int) -> int:
    """Rank a sheet as empty, without a table of numbers (a cover page, say), or with one."""
    if sheet.start is None:
        return 0
    rows = islice(sheet.iter_rows(), sheet.start[0], sheet.start[0] + head_rows)
    return 1 + (sum(sum(type(cell) in (int, float) for cell in row) > 1 for row in rows) > 2)


def _choose(book: CalamineWorkbook, names: list[str], head_rows: int) -> CalamineSheet | None:
    best, best_merit = None, 0
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if (merit := _merit(sheet, head_rows)) > best_merit:
            best, best_merit = sheet, merit
        if merit == 2:
            break
    return best


def _say(message: Any) -> None:
    print(json.dumps(message))


def main(memory: int, head_rows: int, wanted: str | None) -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        inherited, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
        if inherited == resource.RLIM_INFINITY or memory < inherited:
            resource.setrlimit(resource.RLIMIT_DATA, (memory, ceiling))
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
        found = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        visible_first = sorted(found, key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
        sheet = _choose(book, [s.name for s in visible_first if wanted in (None, s.name)], head_rows)
    except CalamineError as error:
        _say({"error": str(error), "locked": isinstance(error, PasswordError)})
        return
    names = [sheet.name for sheet in found]
    if sheet is None or sheet.start is None:
        _say({"sheets": names, "sheet": None})
        return
    _say({"sheets": names, "sheet": sheet.name, "height": sheet.height, "width": sheet.width})
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for number, row in enumerate(rows, 1):
        if row.count("") < len(row):
            _say([number, [cell if type(cell) is float else _plain(cell) for cell in row]])


def _plain(cell: Any) -> str | float:
    return float(cell) if type(cell) is int else str(getattr(cell, "value", cell))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
