"""A file as numbered rows of cells, whatever its format, and words for places in it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from evoscope.tables.cells import Cell, cell_text, shortened

# The line or sheet row where it starts, counted from 1, and its cells.
Row: TypeAlias = tuple[int, Sequence[Cell]]

# How many rows are looked at to find the separator, the header and the sheet.
HEAD_ROWS = 200
PREVIEW_ROWS = 20
LISTED_PLACES = 5
COMMENT_MARKS = ("#", "%", "//")


@dataclass(frozen=True)
class Source:
    """`rows()` gives the rows that are not blank, from the top. `height` is at least their number."""

    rows: Callable[[], Iterator[Row]]
    height: int
    first_lines: list[tuple[int, str]]
    separator: str | None = None
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def unit(self) -> str:
        return "line" if self.sheet is None else "row"


def row_text(cells: Sequence[Cell]) -> str:
    return " | ".join(filter(None, map(cell_text, cells)))


def quoted_row(cells: Sequence[Cell]) -> str:
    return f"“{shortened(row_text(cells))}”"


def listed(items: Iterable[object], count: int) -> str:
    """Return "a, b and c", or the first few of `count` items and how many more there are."""
    words = [str(item) for item, _ in zip(items, range(LISTED_PLACES), strict=False)]
    if count > len(words):
        words.append(f"{count - len(words):,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def places(unit: str, lines: Iterable[object], count: int) -> str:
    return f"{unit}{'' if count == 1 else 's'} {listed(lines, count)}"
