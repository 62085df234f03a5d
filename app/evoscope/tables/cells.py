"""What one cell holds: a number, a date, a mark for a missing value, or a word."""

import math
import re
from typing import Literal, TypeAlias

from evoscope.tables.options import Mark

# Only workbooks give floats: their numbers have no spelling to interpret.
Cell: TypeAlias = str | float
Sort: TypeAlias = Literal["missing", "number", "date", "word"]

MARKS: tuple[Mark, Mark] = (".", ",")
OTHER_MARK: dict[Mark, Mark] = {".": ",", ",": "."}

_MISSING = re.compile(
    r"|[-–—?.*]+|n\.?/?[ad]\.?|<na>|[-+]?nan|nat|null|none|nil|missing|\\n"
    r"|#(?:n/a|nv|[a-z]+(?:/0)?[!?]|#+)",
    re.IGNORECASE,
)
_INFINITE = re.compile(r"[-+−]?(?:inf|infinity|∞)", re.IGNORECASE)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?"
DAY = r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d))"
_DATE = re.compile(
    rf"(?:{DAY}|\d{{4}}-\d\d|(?:\d\d?\.?[- ])?{_MONTH}[- ](?:\d\d?,? )?\d{{2,4}}|{TIME})"
    rf"(?:,?[ T]{TIME})?(?: ?[ap]m)?(?: ?(?:Z|UTC|[-+]\d\d:?\d\d))?",
    re.IGNORECASE,
)
_PLAIN_SPELLING = str.maketrans(
    "−–‒－＋．，\u00a0\u202f\u2009’", "----+.,   '", "$€£¥\u200b\u200e\u200f\ufeff"
)


def _number_pattern(mark: Mark) -> re.Pattern[str]:
    decimal, group = re.escape(mark), f"[{OTHER_MARK[mark]} ']"
    # Groups of two before the last one are Indian lakhs.
    grouped = rf"(?!0)\d{{1,3}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}(?!,)"
    fraction = r"\.\d*" if mark == "." else r",\d+"
    return re.compile(
        rf"(?P<sign>[-+]?) ?(?P<digits>(?:{grouped}|\d+)(?:{fraction})?|{decimal}\d+)"
        r"(?:(?:[eE]|[dD](?=[-+]))(?P<exponent>[-+]?\d{1,4}))? ?(?P<suffix>[-%]?)"
    )


_NUMBER = {mark: _number_pattern(mark) for mark in MARKS}


def parse_number(text: str, mark: Mark) -> float | None:
    """Return the number that the text spells with this decimal mark, or None."""
    if not text.isascii() or "$" in text:
        text = text.translate(_PLAIN_SPELLING)
    # Apostrophes quote cells in some files, and keep a number as text in spreadsheets.
    text = text.strip().strip("'")
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1].strip()
    match = _NUMBER[mark].fullmatch(text)
    if match is None or (match["sign"] and match["suffix"] == "-"):
        return None
    whole, _, fraction = match["digits"].partition(mark)
    if mark == "," and "," in fraction:
        return None
    sign = "-" if match["suffix"] == "-" else match["sign"]
    exponent = int(match["exponent"] or 0) - 2 * (match["suffix"] == "%")
    return float(f"{sign}{''.join(filter(str.isdecimal, whole))}.{fraction}e{exponent}")


def sort_of(cell: Cell) -> Sort:
    """Classify a cell, taking either decimal mark."""
    if not isinstance(cell, str):
        return "number"
    text = cell.strip()
    if _MISSING.fullmatch(text):
        return "missing"
    if _DATE.fullmatch(text):
        return "date"
    if parse_number(text, ".") is None and parse_number(text, ",") is None and not _INFINITE.fullmatch(text):
        return "word"
    return "number"


def cell_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell.strip()
    return repr(cell).removesuffix(".0") if math.isfinite(cell) else ""


def shortened(text: str, length: int = 60) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
