"""CSV for downloads."""

import csv
import io
import math
import re
from collections.abc import Iterable
from itertools import chain
from numbers import Real

from evoscope.tables.cells import sort_of
from evoscope.tables.options import Mark

_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_WITHOUT_NAMES = re.compile(r"[-+][\d ()./+-]*")


class AsSaved(str):
    """A cell of the user's own file, in which "-3.5" is a number and must stay one."""

    __slots__ = ()


def csv_bytes(
    header: Iterable[object], rows: Iterable[Iterable[object]], separator: str = ",", decimal: Mark = "."
) -> bytes:
    """Return UTF-8 CSV with numbers in full precision, and blanks for None and for what is not finite."""
    text = io.StringIO()
    lines = ([_cell(value, decimal) for value in row] for row in chain([header], rows))
    csv.writer(text, delimiter=separator).writerows(lines)
    content = text.getvalue()
    # Excel needs the byte-order mark to read anything but ASCII; scripts are better off without it.
    return content.encode("ascii" if content.isascii() else "utf-8-sig", errors="replace")


def _cell(value: object, decimal: Mark) -> object:
    if value is None:
        return ""
    if not isinstance(value, str) and isinstance(value, Real):
        return str(value).replace(".", decimal) if math.isfinite(value) else ""
    text = str(value)
    if not text.lstrip().startswith(_FORMULA_STARTS) and not text.startswith(("\t", "\r")):
        return text
    if isinstance(value, AsSaved) and (
        len(text.strip()) == 1 or sort_of(text) != "word" or _WITHOUT_NAMES.fullmatch(text)
    ):
        return text
    # A spreadsheet would run such text as a formula; an apostrophe keeps it text.
    return f"'{text}"
