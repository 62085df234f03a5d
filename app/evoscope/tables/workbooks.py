"""Rows from one sheet of an xlsx, xls or ods workbook."""

import io
import json
import os
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from evoscope.tables import limits
from evoscope.tables.cells import shortened
from evoscope.tables.source import HEAD_ROWS, PREVIEW_ROWS, Row, Source, listed, row_text
from evoscope_engine.errors import InputError

_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# The memory that reading may take: a fixed part, and a part for each unpacked byte.
_BASE_MEMORY, _MEMORY_PER_BYTE, _MAX_MEMORY = 400_000_000, 20, 4_000_000_000
_DAMAGED = "The file is damaged, cut short, or not an xlsx, xls or ods workbook."
_EXPLODES = (
    "The workbook is damaged, or it expands to far more cells or text than the limit for a file of its size. "
    "Delete any cells far outside the table, or save the sheet as CSV."
)


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _COMPOUND_FILE))


@contextmanager
def workbook_source(content: bytes, sheet: str | None) -> Iterator[Source]:
    memory = min(_BASE_MEMORY + _MEMORY_PER_BYTE * _unpacked_size(content), _MAX_MEMORY)
    settings = json.dumps({"memory": memory, "head_rows": HEAD_ROWS, "wanted": sheet})
    with subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("workbook_process.py"), settings],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"RUST_BACKTRACE": "0"},
    ) as process:
        try:
            yield _source(_messages(process, content), sheet)
        finally:
            process.kill()


def _unpacked_size(content: bytes) -> int:
    if not content.startswith(_ZIP):
        return len(content)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError(_DAMAGED, "file") from None
    if not any(name.startswith("xl/") or name == "content.xml" for name in sizes):
        raise InputError("The file is a zip archive but not a workbook. Upload the table itself.", "file")
    limits.check_bytes(sum(sizes.values()), limits.MAX_UNPACKED_BYTES, "The workbook unpacks to")
    return sum(sizes.values())


def _messages(process: subprocess.Popen[bytes], content: bytes) -> Iterator[bytes]:
    assert process.stdin and process.stdout
    with suppress(BrokenPipeError), process.stdin:
        process.stdin.write(content)
    yield from (line for line in process.stdout if line.endswith(b"\n"))
    if process.wait():
        raise InputError(_EXPLODES, "file")


def _source(messages: Iterator[bytes], wanted: str | None) -> Source:
    about = json.loads(next(messages))
    _check(about, wanted)
    # The rows are kept in their compact JSON, in case the decimal mark calls for a second reading.
    seen: list[bytes] = []

    def arriving() -> Iterator[bytes]:
        for message in messages:
            seen.append(message)
            yield message

    def rows() -> Iterator[Row]:
        for message in chain(seen, arriving()):
            number, cells = json.loads(message)
            if any(not isinstance(cell, str) or cell.strip() for cell in cells):
                yield number, cells

    first_lines = [(n, shortened(row_text(cells), 300)) for n, cells in islice(rows(), PREVIEW_ROWS)]
    sheet, sheets = about["sheet"], about["sheets"]
    others = [f"“{name}”" for name in sheets if name != sheet]
    notes = [f"Read sheet “{sheet}”, and not {listed(others, len(others))}."] if others else []
    return Source(rows, about["height"], first_lines, sheet=sheet, sheets=sheets, notes=notes)


def _check(about: dict[str, Any], wanted: str | None) -> None:
    if "error" in about:
        if about["locked"]:
            raise InputError("The workbook is protected by a password. Save a copy without one.", "file")
        if "limit exceeded" in about["error"]:
            raise InputError(_EXPLODES, "file")
        raise InputError(f"{_DAMAGED} It may also hold more than {limits.MAX_CELLS:,} cells.", "file")
    if about["sheet"] is None:
        if wanted is None:
            raise InputError("Every sheet of the workbook is empty.", "file")
        names = listed((f"“{name}”" for name in about["sheets"]), len(about["sheets"]))
        fault = "is empty" if wanted in about["sheets"] else "does not exist"
        raise InputError(f"Sheet “{wanted}” {fault}. The workbook has {names}.", "sheet")
    limits.check_shape(about["height"], about["width"], limits.SPARE_ROWS)
