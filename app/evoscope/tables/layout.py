"""Finding the table in a file: where its header is, how wide it is, and which columns hold values."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile, islice
from statistics import median_low

from evoscope.base.wording import counted
from evoscope.tables import limits
from evoscope.tables.cells import Cell, cell_text, sort_of
from evoscope.tables.source import COMMENT_MARKS, HEAD_ROWS, Row, Source, quoted_row
from evoscope.tables.units import is_common_unit_letter, is_title, is_unit
from evoscope_engine.errors import InputError
from evoscope_engine.problems.screening.headings import is_symbol, mentions_quantity, names_quantity

_FLAW = re.compile(
    r"(?:[<>~≈]|ca\.|about|approx).*|err(?:or)?|fail(?:ed)?|invalid|unknown|tbd", re.IGNORECASE
)


@dataclass(frozen=True)
class Layout:
    """`header` has a cell for each column. `valued` are the columns of numbers or dates."""

    header_line: int
    first_line: int
    header: list[str]
    valued: list[int]

    def starts_another_table(self, cells: Sequence[Cell]) -> bool:
        names = [cell_text(cell) for cell in cells]
        return _is_labels(cells, self.valued) and set(names) - {""} != set(self.header) - {""}


def is_comment(cells: Sequence[Cell]) -> bool:
    first = cells[0]
    return isinstance(first, str) and first.startswith(COMMENT_MARKS) and sort_of(first) != "missing"


def tally(cells: Sequence[Cell], valued: list[int]) -> tuple[int, int]:
    """Count the values and the words that a row has in the columns of values."""
    sorts = [sort_of(cells[index]) for index in valued if index < len(cells)]
    return sorts.count("number") + sorts.count("date"), sorts.count("word")


def extent(cells: Sequence[Cell]) -> int:
    """Return the length of a row without the blank cells at its end."""
    return next((end for end in range(len(cells), 0, -1) if cell_text(cells[end - 1])), 0)


def find_layout(source: Source, header_row: int | None) -> Layout:
    head = _head(source, header_row)
    plain = [row for row in head[bool(header_row) :] if not is_comment(row[1])] or head
    fullest = median_low(sorted(_filled(cells) for _, cells in plain)[-3:])
    full = [cells for _, cells in plain if 2 * _filled(cells) > fullest]
    typical = full[len(full) // 2 :]
    width = Counter(map(extent, typical)).most_common(1)[0][0]
    valued = [index for index in range(max(map(len, typical))) if _holds_values(typical, index)]

    if header_row is None:
        header, first_line = _find_header(head, valued, width, median_low(map(_filled, typical)), source)
    else:
        header, first_line = (head[0] if header_row else None), header_row + 1
    if header is None:
        if source.separator != " ":
            width = max(width, Counter(map(len, typical)).most_common(1)[0][0])
        return Layout(0, first_line, [""] * width, valued)
    return Layout(header[0], header[0] + 1, _header_cells(header, width, typical, source), valued)


def _head(source: Source, header_row: int | None) -> list[Row]:
    head: list[Row] = []
    plain = 0
    for row in islice(dropwhile(lambda row: row[0] < (header_row or 0), source.rows()), limits.SPARE_ROWS):
        limits.check_shape(1, len(row[1]))
        head.append(row)
        plain += not is_comment(row[1])
        if plain == HEAD_ROWS:
            break
    if header_row and (not head or head[0][0] != header_row):
        raise InputError(f"The header cannot be {source.unit} {header_row}: nothing is there.", "header_row")
    if not head:
        raise InputError("The file is empty: all its cells are blank.", "file")
    return head


def _filled(cells: Sequence[Cell]) -> int:
    return sum(1 for cell in cells if cell_text(cell))


def _holds_values(rows: list[Sequence[Cell]], index: int) -> bool:
    sorts = Counter(sort_of(cells[index]) for cells in rows if index < len(cells))
    return sorts["number"] + sorts["date"] >= max(1, sorts["word"])


def _is_labels(cells: Sequence[Cell], valued: list[int]) -> bool:
    """Is there a different word over every column of values?"""
    if not valued or tally(cells, valued)[1] < len(valued):
        return False
    return len({cells[index] for index in valued}) == len(valued) and _filled(cells) > 1


def _find_header(
    head: list[Row], valued: list[int], width: int, filled: int, source: Source
) -> tuple[Row | None, int]:
    """Return the header, if there is one, and the first line that can hold data."""
    if not valued:
        plain = [row for row in head if not is_comment(row[1])] or head
        return next((row for row in plain if _filled(row[1]) >= filled), plain[0]), 0
    start = _first_data(head, valued, filled)
    candidates = [
        (line, cells)
        for line, cells in head[:start]
        if 2 * _filled(cells) >= filled
        and _filled(cells) >= min(2, filled - 1)
        and _could_name(cells, valued)
        and not _is_detail(cells)
        and (not is_comment(cells) or extent(_as_names(cells, width, source)) == width)
    ]
    if not candidates:
        above = [line for line, cells in head[:start] if _names(cells) and extent(cells) < width]
        return None, max(above, default=0) + 1
    header = candidates.pop()
    # Above the last row of words may be the real names, if that row has units or is data with a flaw.
    for upper in reversed(candidates[-2:]):
        if upper[0] + 1 < header[0] or (is_comment(upper[1]) and not is_units(header[1])):
            break
        if source.separator == " " and len(header[1]) == width != len(_as_names(upper[1], width, source)):
            continue
        gain = min(_names(upper[1]), width) - _names(header[1])
        units = gain >= -1 and _are_units_of(header[1], upper[1])
        if gain > 0 or units or (gain == 0 and _is_flawed(header[1], valued)):
            header = upper
    return header, 0


def _first_data(head: list[Row], valued: list[int], filled: int) -> int:
    def is_data(cells: Sequence[Cell]) -> bool:
        values, words = tally(cells, valued)
        labelled = is_comment(cells) or _is_detail(cells)
        return values > 0 and not words and _filled(cells) >= filled and not labelled

    start = next((index for index, (_, cells) in enumerate(head) if is_data(cells)), len(head))
    # Lines such as "Rate,5" can look like data. They are not if a header follows them after a gap.
    if not any(_is_labels(cells, valued) for _, cells in head[:start]) or filled <= 2:
        for index in range(start + 1, min(start + 20, len(head) - 1)):
            after_gap = head[index][0] > head[index - 1][0] + 1
            if after_gap and _is_labels(head[index][1], valued) and len(head) - index > index - start:
                return index + 1 + _first_data(head[index + 1 :], valued, filled)
    return start


def _is_flawed(cells: Sequence[Cell], valued: list[int]) -> bool:
    return all(index < len(cells) and _FLAW.fullmatch(cell_text(cells[index])) for index in valued)


def _is_detail(cells: Sequence[Cell]) -> bool:
    """Is this a line such as "Operator:,Ann"?"""
    return cell_text(cells[0]).endswith(":") and not cell_text(cells[-1]).endswith(":")


def _could_name(cells: Sequence[Cell], valued: list[int]) -> bool:
    """Names are words, or a few words beside rising numbers, such as years or wavelengths."""
    values, words = tally(cells, valued)
    if values <= words:
        return _names(cells) > 0
    texts = [cell_text(cell) for cell in cells if sort_of(cell) == "number"]
    numbers = [float(text) for text in texts if text.isdecimal()]
    return _names(cells) > 0 and len(numbers) == len(texts) > 1 and numbers == sorted(set(numbers))


def _names(cells: Sequence[Cell]) -> int:
    return len({cell for cell in cells if sort_of(cell) == "word"})


def is_units(cells: Sequence[Cell]) -> bool:
    return 3 * sum(is_unit(cell_text(cell)) for cell in cells) >= 2 * len(cells)


def _are_units_of(lower: Sequence[Cell], upper: Sequence[Cell]) -> bool:
    """Of two rows of words, is the lower the units of the upper, and not the names under a title?"""
    below, above = ([text for cell in cells if (text := cell_text(cell))] for cells in (lower, upper))
    quantities = sum(map(mentions_quantity, above))
    if len(set(below)) == len(below) and any(sort_of(text) == "date" for text in above):
        return False
    if not is_units(lower):
        # Under the names of quantities, one known unit vouches for the unknown ones.
        known = any(is_unit(text) and not is_symbol(text) for text in below)
        unknown = (text for text in below if not is_unit(text))
        return known and 2 * quantities > len(above) and not any(map(names_quantity, unknown))
    if len(set(below)) < len(below) or not all(map(_is_name_too, below)):
        return True
    # "V, A" are units under "supply, draw", but "F, A, L" are names under "Tensile test, ...".
    titled = any(is_title(text) or (" " in text and not quantities) for text in above)
    common = all(map(is_common_unit_letter, below))
    return common or not titled if 2 * quantities > len(above) else common and not titled


def _is_name_too(text: str) -> bool:
    """Is this no unit, or one that could as well name a column, as "m" and "day" can?"""
    singular = mentions_quantity(text) and not text.endswith("s")
    return is_symbol(text) or singular or not is_unit(text)


def _as_names(cells: Sequence[Cell], width: int, source: Source) -> list[str]:
    """Mend a header that has more cells than the table has columns, such as "# T (°C) y"."""
    names = [cell_text(cell) for cell in cells]
    if source.separator == " " and len(names) > width:
        names = _rejoined(names)
    if names[0] in COMMENT_MARKS or names[0].startswith("# of "):
        return names[1:] if source.separator == " " and len(names) > width else names
    return [names[0].removeprefix("#").strip(), *names[1:]]


def _header_cells(header: Row, width: int, typical: list[Sequence[Cell]], source: Source) -> list[str]:
    line, cells = header
    names = _as_names(cells, width, source)
    if source.separator == " " and len(names) > width:
        # Aligned columns have wider gaps between their names than within them.
        aligned = re.split(r"\s{2,}|\t", dict(source.first_lines).get(line, "").strip("# \t"))
        names = aligned if len(aligned) == width else names
    first_cells = [cells[0] for cells in typical]
    if len(names) == width - 1 and source.separator in (" ", "\t") and len(set(first_cells)) == len(typical):
        # R writes no name over its column of row names.
        counting = [str(cell) for cell in first_cells]
        if all(cell.isdecimal() or sort_of(cell) == "word" for cell in counting):
            return ["", *names]
    if len(names) < width or (source.separator == " " and len(names) > width):
        advice = (
            "Put names that contain blanks in quotation marks, or choose another header row."
            if source.separator == " "
            else "Check the header row and the separator, and that no number contains the separator."
        )
        raise InputError(
            f"The header on line {line} ({quoted_row(cells)}) has {counted(len(names), 'name')}, "
            f"but the lines below have {counted(width, 'cell')}. {advice}",
            "header_row",
        )
    return names


def _rejoined(words: list[str]) -> list[str]:
    """Join "T" and "(°C)", or "date" and "time", whose values make one cell too."""
    names = words[:1]
    for word in words[1:]:
        if word.startswith(("(", "[", "°")) or (names[-1].lower(), word.lower()) == ("date", "time"):
            names[-1] += f" {word}"
        else:
            names.append(word)
    return names
