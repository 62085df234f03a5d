"""Rows from CSV, TSV and tables laid out with blanks."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile, islice

from evoscope.tables import limits
from evoscope.tables.cells import DAY, TIME, shortened, sort_of
from evoscope.tables.source import HEAD_ROWS, PREVIEW_ROWS, Row, Source
from evoscope_engine.errors import InputError

BLANKS = " "
_SEPARATORS = ",;\t|"
_SAMPLE_LENGTH = 20_000
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")
# Quoted text, a day with its time, and digits grouped by no-break spaces each stay one cell.
_TOKEN = re.compile(
    rf'"((?:[^"]|"")*)"(?!\S)|({DAY} {TIME}(?!\S)|-?\d{{1,3}}(?:[\u00a0\u202f\u2009]\d{{3}})+(?!\d)\S*|\S+)'
)
_NEEDS_TOKENS = re.compile('[":\u00a0\u202f\u2009]')


def text_source(content: bytes, separator: str | None) -> Source:
    lines = _lines(content)
    first_lines = list(islice(((n, shortened(s, 300)) for n, s in enumerate(lines, 1) if s), PREVIEW_ROWS))
    if declared := re.fullmatch(r'"?sep=([^"])"?[,;\s]*', lines[0], re.IGNORECASE):
        separator = separator or declared[1]
        lines[0] = ""
    # A table copied from a chat or a README comes with its code fence.
    for index in (0, -1):
        if lines[index].startswith("```"):
            lines[index] = ""
    chosen = separator or _find_separator(lines)
    return Source(lambda: _rows(lines, chosen), len(lines) - lines.count(""), first_lines, separator=chosen)


def _lines(content: bytes) -> list[str]:
    from charset_normalizer import from_bytes

    # With more encodings to choose from, the "°C" of a short file can come out as a Chinese character.
    matches = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10)
    # Its ranking finds "âˆ’3" more natural than "−3", but bytes are never valid UTF-8 by chance.
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    text = "" if match is None else str(match)
    start = text[:_SAMPLE_LENGTH]
    if match is None or len(_CONTROL.findall(start.replace("\0\0", ""))) > 2 + len(start) / 20:
        raise InputError(
            "The file is binary, or text in an unknown encoding. "
            "Save it as CSV in UTF-8, or as an xlsx, xls or ods workbook.",
            "file",
        )
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").rstrip("\n\x1a")
    if not re.search(r'[^\s,;"]', text):
        raise InputError("The file is empty.", "file")
    if re.match(r'\s*(<(?i:\?xml|!doctype|html|meta|table)|\{\s*"|\[\s*[{\[])', start):
        raise InputError("The file holds HTML, XML or JSON, not a table. Save it as CSV or xlsx.", "file")
    # A line for every row and a blank one after it is what Python's csv module writes on Windows.
    limits.check_shape(text.count("\n") + 1 - text.count("\n\n"), 1, limits.SPARE_ROWS)
    lines = text.split("\n")
    if max(map(len, lines)) > limits.MAX_LINE_LENGTH:
        raise InputError(f"A line is longer than the limit of {limits.MAX_LINE_LENGTH:,} characters.", "file")
    return lines


def _find_separator(lines: list[str]) -> str:
    from clevercsv import Detector

    head = list(islice((s for s in lines if s.strip() and not s.startswith("# ")), HEAD_ROWS)) or lines[:1]
    # Titles are at the top, so the end of the head shows the table best.
    while len(head) > 2 and sum(map(len, head)) > _SAMPLE_LENGTH:
        head = head[len(head) // 2 :]
    sample = [line[:_SAMPLE_LENGTH] for line in head]
    dialect = Detector().detect("\n".join(sample), delimiters=_SEPARATORS)
    # clevercsv misjudges aligned columns and decimal commas, so its choice only wins ties.
    candidates = dict.fromkeys([dialect.delimiter if dialect else "", *_SEPARATORS, BLANKS])
    return max(filter(None, candidates), key=lambda separator: _merit(sample, separator))


def _merit(sample: list[str], separator: str) -> tuple[bool, bool, float]:
    """Rank a separator: does it give values under a header as wide as they are, and what share are values?"""
    rows: list[Row] = []
    with suppress(InputError):  # The sample may be cut inside a quoted cell.
        rows.extend(_rows(sample, separator))
    widths = Counter(len(cells) for _, cells in rows[len(rows) // 2 :])
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    if width < 2 and separator != BLANKS:
        return False, False, -1
    # One column of decimal commas, or two columns? A comma among the words above says two.
    if width < 2 and any("," in str(cell) and sort_of(cell) == "word" for _, row in rows for cell in row):
        return False, False, -0.5
    sorts = [[sort_of(cell) for cell in cells] for _, cells in rows if len(cells) == width]
    data = list(dropwhile(lambda row: "number" not in row, sorts[len(sorts) // 2 :]))
    counts = Counter(sort for row in data for sort in row)
    share = (counts["number"] + counts["date"]) / max(1, counts.total() - counts["missing"])
    table = list(dropwhile(lambda row: len(row[1]) != width, rows))
    regular = len(sorts) / max(1, len(table))
    headed = regular > 0.8 and "number" not in sorts[0] and "date" not in sorts[0]
    if separator == BLANKS:
        # Blanks also occur inside cells, so they must do better than a real separator, not as well.
        return share > 0, headed and share * regular == 1, share * regular - 0.01
    return share > 0, headed, share * regular


def _rows(lines: list[str], separator: str) -> Iterator[Row]:
    return _blank_separated(lines) if separator == BLANKS else _delimited(lines, separator)


def _blank_separated(lines: list[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if _NEEDS_TOKENS.search(line):
            cells = [bare or quoted.replace('""', '"') for quoted, bare in _TOKEN.findall(line)]
        else:
            cells = line.split()
        if any(map(str.strip, cells)):
            yield number, cells


def _delimited(lines: list[str], separator: str) -> Iterator[Row]:
    def ended(some: list[str]) -> Iterator[str]:
        return (line + "\n" for line in some)

    reader = csv.reader(ended(lines), delimiter=separator, skipinitialspace=True)
    done = 0
    try:
        for cells in reader:
            if reader.line_num > done + 1 or (cells and cells[-1].endswith("\n")):
                # A lenient reader lets one stray quote swallow the lines after it.
                spanned = ended(lines[done : reader.line_num])
                next(csv.reader(spanned, delimiter=separator, skipinitialspace=True, strict=True))
            if any(map(str.strip, cells)):
                yield done + 1, cells
            done = reader.line_num
    except csv.Error:
        raise InputError(
            f"Line {done + 1} has a quotation mark that is never closed, "
            f"or a cell of more than {csv.field_size_limit():,} characters.",
            "file",
        ) from None
