"""CSV for downloads."""

import csv
import io
import math
from collections.abc import Iterable
from itertools import chain
from numbers import Real

_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def csv_bytes(header: Iterable[object], rows: Iterable[Iterable[object]]) -> bytes:
    """Return UTF-8 CSV with numbers in full precision, and blanks for None and for what is not finite."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in chain([header], rows))
    content = text.getvalue()
    # Excel needs the byte-order mark to read anything but ASCII; scripts are better off without it.
    return content.encode("ascii" if content.isascii() else "utf-8-sig", errors="replace")


def _cell(value: object) -> object:
    if value is None:
        return ""
    if isinstance(value, Real):
        return value if math.isfinite(value) else ""
    text = str(value)
    # A spreadsheet would run such text as a formula; an apostrophe keeps it text.
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r")) else text
