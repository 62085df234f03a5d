"""Telling the rows of data from titles, units, totals and other rows around them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from evoscope.tables.cells import Cell, cell_text, sort_of
from evoscope.tables.layout import Layout, extent, is_comment, is_units, tally
from evoscope.tables.source import HEAD_ROWS, LISTED_PLACES, Row, Source, places, quoted_row
from evoscope.tables.units import is_unit
from evoscope_engine.errors import InputError
from evoscope_engine.problems.screening.summaries import SUMMARY_LABEL

_TELLING_LABEL = re.compile(rf"(?:#|%|//).*|\s*{SUMMARY_LABEL.pattern}\s*", re.IGNORECASE)
_FOOTNOTE = re.compile(r"[*†‡¹²³]|\w+ ?: \S")
_VALUE_START = re.compile(r"\s*[-+−$€]?[.,]?\d")
_MISFIT = "as the number of cells differs from that of the columns"
SUMMARY = "as totals or statistics"
TEXT = "as text without numbers"
_MAX_MISFIT_SHARE = 0.1
_NAME_SHARE = 0.1


@dataclass
class _Remark:
    example: str = ""
    lines: list[int] = field(default_factory=list)
    count: int = 0


class Body:
    """Iterates over the rows of data, each as wide as the header, and remembers what it passed over.

    `labels` has the word of each line that is labelled like a summary, for its values to confirm.
    """

    def __init__(self, source: Source, layout: Layout, keep_summaries: bool = False) -> None:
        self.labels: dict[int, str] = {}
        self.end_line: int | None = None
        self._source = source
        self._layout = layout
        self._keep_summaries = keep_summaries
        self._summary_line = -1
        self._aside: dict[str, _Remark] = {}
        self._padded: list[int] = []
        self._stop: list[str] = []
        head = [
            _label(cells)[1] for line, cells in islice(source.rows(), HEAD_ROWS) if line >= layout.first_line
        ]
        # A word that heads many rows is a name: no footnote, and a summary only if the values say so.
        self._names = {word for word, n in Counter(head).items() if n >= max(3, _NAME_SHARE * len(head))}

    def __iter__(self) -> Iterator[Row]:
        layout = self._layout
        width = len(layout.header)
        needed = min(2, len(layout.valued))
        rows = 0
        previous = layout.header_line
        footnotes: list[Row] = []
        for line, cells in self._source.rows():
            if line < layout.first_line:
                if line != layout.header_line:
                    self.set_aside((line, cells), "above the table")
                continue
            plain = _is_plain(cells, needed) and line != self._summary_line + 1
            if not plain:
                if rows and line > previous + 1 and layout.starts_another_table(cells):
                    self._stop = [
                        f"Stopped at {self._source.unit} {line} ({quoted_row(cells)}), where another table "
                        "starts. Choose it as the header row to read that one."
                    ]
                    self.end_line = line
                    break
                if reason := self._objection(line, cells, started=rows > 0):
                    self.set_aside((line, cells), reason)
                    continue
                if summary := SUMMARY_LABEL.fullmatch(_label(cells)[1]):
                    # Spreadsheets label their subtotals "North Total".
                    self.labels[line] = "total" if summary[1].endswith(" total") else summary[1]
            if len(cells) != width:
                # Between blanks, nothing shows which cell of a short row is the missing one.
                if extent(cells) > width or self._source.separator == " ":
                    self.set_aside((line, cells), _MISFIT)
                    continue
                if len(cells) <= max(layout.valued, default=0):
                    self._padded.append(line)
                cells = [*cells[:width], *[""] * (width - len(cells))]
            # Text alone is a footnote at the end of the table, but a row with gaps once data has followed it.
            if not plain and rows and self._is_footnote(cells):
                footnotes.append((line, cells))
                continue
            if footnotes:
                yield from footnotes
                footnotes = []
            yield line, cells
            rows += 1
            previous = line
        for row in footnotes:
            self.set_aside(row, TEXT)
        self._check_misfits(rows)

    def set_aside(self, row: Row, reason: str) -> None:
        remark = self._aside.setdefault(reason, _Remark())
        # Footnotes and summaries are known for what they are only after later rows.
        if not remark.lines or row[0] < remark.lines[0]:
            remark.example = quoted_row(row[1])
        remark.count += 1
        remark.lines = sorted([*remark.lines, row[0]])[:LISTED_PLACES]

    def notes(self) -> list[str]:
        unit = self._source.unit
        notes = [
            f"Set aside {places(unit, remark.lines, remark.count)} {reason}: "
            f"{remark.example}{', …' if remark.count > 1 else '.'}"
            for reason, remark in self._aside.items()
        ]
        aside = {line for remark in self._aside.values() for line in remark.lines}
        if padded := [line for line in self._padded if line not in aside]:
            where = places(unit, padded, len(padded))
            notes.append(f"There are too few cells on {where}; the last columns count as missing there.")
        return notes + self._stop

    def _objection(self, line: int, cells: Sequence[Cell], started: bool) -> str | None:
        """Return why this row is not data, if it is not."""
        valued, width = self._layout.valued, len(self._layout.header)
        values, words = tally(cells, valued)
        if is_comment(cells) and (0 in valued or len(cells) != width or (valued and not values)):
            return "as a comment"
        position, label = _label(cells)
        # Where a number belongs, no such word can be a name; nor can the label of the next line.
        follows = line == self._summary_line + 1
        labelled = position in valued and (SUMMARY_LABEL.fullmatch(label) or (label and follows))
        quantile = follows and cell_text(cells[0]) in ("25%", "50%", "75%")
        if values and (quantile or (labelled and label not in self._names)) and not self._keep_summaries:
            self._summary_line = line
            return SUMMARY
        if valued and not values:
            # Beside text, a word in the only column of values is a flaw in an ordinary row.
            beside_text = position not in valued or (_has_text(cells, valued) and not is_unit(label))
            ordinary = len(valued) == 1 and beside_text and words and not is_units(cells)
            if ordinary and list(map(cell_text, cells)) != self._layout.header:
                return None
            if not started:
                if words or all(sort_of(cell) == "missing" for cell in cells):
                    return "as units or labels"
            elif (words and width > 1) or (len(cells) == 1 < width and label):
                return TEXT
        return None

    def _is_footnote(self, cells: Sequence[Cell]) -> bool:
        valued = self._layout.valued
        values, words = tally(cells, valued)
        position, label = _label(cells)
        if not label or label in self._names or not valued:
            return False
        if _FOOTNOTE.match(label):
            return values < len(valued) - (position in valued)
        if position in valued:
            return False
        return not values and not words and sum(bool(cell_text(cell)) for cell in cells) == 1

    def _check_misfits(self, rows: int) -> None:
        remark = self._aside.get(_MISFIT)
        if remark and remark.count > max(1, _MAX_MISFIT_SHARE * rows):
            raise InputError(
                f"The table has {len(self._layout.header)} columns, but the number of cells differs on "
                f"{places('line', remark.lines, remark.count)}: {remark.example}. Check the separator, put "
                "text that contains it in quotation marks, and mark missing values with NA.",
                "separator",
            )


def _is_plain(cells: Sequence[Cell], needed: int) -> bool:
    """A quick test that nearly all data passes: `needed` values, and no telling label before them."""
    for cell in cells:
        if not isinstance(cell, str) or _VALUE_START.match(cell):
            needed -= 1
        elif _TELLING_LABEL.fullmatch(cell):
            return False
        if needed <= 0:
            return True
    return False


def _has_text(cells: Sequence[Cell], valued: list[int]) -> bool:
    return any(sort_of(cell) == "word" for index, cell in enumerate(cells) if index not in valued)


def _label(cells: Sequence[Cell]) -> tuple[int, str]:
    """Return the position and lower-case text of a row's first word."""
    words = ((index, cell_text(cell).lower()) for index, cell in enumerate(cells) if sort_of(cell) == "word")
    return next(words, (0, ""))
