"""Telling the rows of data from titles, units, totals and other rows around them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from evoscope.tables.cells import Cell, cell_text, sort_of
from evoscope.tables.layout import Layout, extent, is_comment, is_units, tally
from evoscope.tables.source import LISTED_PLACES, Row, Source, places, quoted_row
from evoscope_engine.errors import InputError

_TOTAL = re.compile(r"(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|totale?|somme|σ)(?: ?\(.*\))?:?")
# These can also be a person or a category, so they count only where no name would stand.
_STATISTIC = re.compile(
    r"(?:average|avg|mean|mittelwert|median|min|max|minimum|maximum|count|sd|std|std?\.? ?dev)\.?:?"
)
_TELLING_LABEL = re.compile(rf"(?:#|%|//).*|\s*(?:{_TOTAL.pattern}|{_STATISTIC.pattern})\s*", re.IGNORECASE)
_VALUE_START = re.compile(r"\s*[-+−$€]?[.,]?\d")
_MISFIT = "as the number of cells differs from that of the columns"
_MAX_MISFIT_SHARE = 0.1


@dataclass
class _Remark:
    example: str
    lines: list[int] = field(default_factory=list)
    count: int = 0


class Body:
    """Iterates over the rows of data, each as wide as the header, and remembers what it passed over."""

    def __init__(self, source: Source, layout: Layout) -> None:
        self._source = source
        self._layout = layout
        self._aside: dict[str, _Remark] = {}
        self._padded: list[int] = []
        self._stop: list[str] = []

    def __iter__(self) -> Iterator[Row]:
        layout = self._layout
        width = len(layout.header)
        needed = min(2, len(layout.valued))
        rows = 0
        previous = layout.header_line
        statistics: list[Row] = []
        categories = False
        for line, cells in self._source.rows():
            if line < layout.first_line:
                if line != layout.header_line:
                    self._set_aside((line, cells), "above the table")
                continue
            plain = _is_plain(cells, needed)
            if not plain:
                if rows and line > previous + 1 and layout.starts_another_table(cells):
                    self._stop = [
                        f"Stopped at {self._source.unit} {line} ({quoted_row(cells)}), where another table "
                        "starts. Choose it as the header row to read that one."
                    ]
                    break
                if reason := self._objection(cells, started=rows > 0):
                    self._set_aside((line, cells), reason)
                    continue
            if len(cells) != width:
                # Between blanks, nothing shows which cell of a short row is the missing one.
                if extent(cells) > width or self._source.separator == " ":
                    self._set_aside((line, cells), _MISFIT)
                    continue
                if len(cells) <= max(layout.valued, default=0):
                    self._padded.append(line)
                cells = [*cells[:width], *[""] * (width - len(cells))]
            # "Mean" is a statistic at the end of the table, but a category once data has followed it.
            if not plain and not categories and _STATISTIC.fullmatch(_label(cells)[1]):
                if rows:
                    statistics.append((line, cells))
                    continue
                categories = True
            if statistics:
                yield from statistics
                statistics, categories = [], True
            yield line, cells
            rows += 1
            previous = line
        yield from self._closing(statistics)
        self._check_misfits(rows)

    def _set_aside(self, row: Row, reason: str) -> None:
        if reason not in self._aside:
            self._aside[reason] = _Remark(quoted_row(row[1]))
        remark = self._aside[reason]
        remark.count += 1
        if remark.count <= LISTED_PLACES:
            remark.lines.append(row[0])

    def notes(self) -> list[str]:
        unit = self._source.unit
        notes = [
            f"Set aside {places(unit, remark.lines, remark.count)} {reason}: "
            f"{remark.example}{', …' if remark.count > 1 else '.'}"
            for reason, remark in self._aside.items()
        ]
        if self._padded:
            where = places(unit, self._padded, len(self._padded))
            notes.append(f"There are too few cells on {where}; the last columns count as missing there.")
        return notes + self._stop

    def _objection(self, cells: Sequence[Cell], started: bool) -> str | None:
        """Return why this row is not data, if it is not."""
        valued, width = self._layout.valued, len(self._layout.header)
        values, words = tally(cells, valued)
        if is_comment(cells) and (0 in valued or len(cells) != width or (valued and not values)):
            return "as a comment"
        position, label = _label(cells)
        if values and (_TOTAL.fullmatch(label) or (position in valued and _STATISTIC.fullmatch(label))):
            return "as totals or statistics"
        if valued and not values:
            # Beside text, a word in the only column of values is a flaw in an ordinary row.
            ordinary = len(valued) == 1 and position not in valued and words and not is_units(cells)
            if ordinary and list(map(cell_text, cells)) != self._layout.header:
                return None
            if not started:
                if words or all(sort_of(cell) == "missing" for cell in cells):
                    return "as units or labels"
            elif (words and width > 1) or (len(cells) == 1 < width and label):
                return "as text without numbers"
        return None

    def _closing(self, statistics: list[Row]) -> Iterator[Row]:
        for row in statistics:
            # A table of people may well end with Max.
            if len(statistics) == 1 and _label(row[1])[1] in ("max", "min", "sd"):
                yield row
            else:
                self._set_aside(row, "as totals or statistics")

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


def _label(cells: Sequence[Cell]) -> tuple[int, str]:
    """Return the position and lower-case text of a row's first word."""
    words = ((index, cell_text(cell).lower()) for index, cell in enumerate(cells) if sort_of(cell) == "word")
    return next(words, (0, ""))
