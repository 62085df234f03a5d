"""Deciding whether a file writes 1,234.5 or 1.234,5."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from evoscope.tables.cells import MARKS, OTHER_MARK, parse_number, shortened
from evoscope.tables.options import Mark
from evoscope.tables.source import Source
from evoscope_engine.errors import InputError

# A line of the file and the cell on it.
Witness: TypeAlias = tuple[int, str]

_NAMES = {".": "point", ",": "comma"}
# Cells without letters in which the mark is the last of either kind.
_CELL_WITH = r"[^\nA-Za-z]*\{0}[^\n.,A-Za-z]*+(?:[eEdD][-+]?\d+)? *$"
_PLAINLY_DOUBTFUL = r" *-?[1-9]\d?\d?\{0}\d\d\d$"
_ANY = {mark: re.compile(f"^{_CELL_WITH}".format(mark), re.MULTILINE) for mark in MARKS}
_NOT_DOUBTFUL = {
    mark: re.compile(f"^(?!{_PLAINLY_DOUBTFUL}){_CELL_WITH}".format(mark), re.MULTILINE) for mark in MARKS
}


@dataclass
class Evidence:
    """For each mark, the first number that proves it decimal, and the first that could go either way."""

    sure: dict[Mark, Witness] = field(default_factory=dict)
    doubtful: dict[Mark, Witness] = field(default_factory=dict)

    def gather(self, cells: str, lines: Sequence[int]) -> None:
        """Look through a column's cells, joined by line ends."""
        for mark in MARKS:
            if mark in self.sure or mark not in cells:
                continue
            for match in (_NOT_DOUBTFUL if mark in self.doubtful else _ANY)[mark].finditer(cells):
                readings = [other for other in MARKS if parse_number(match[0], other) is not None]
                if not readings:
                    continue
                found, key = (self.sure, readings[0]) if len(readings) == 1 else (self.doubtful, mark)
                if key not in found:
                    found[key] = lines[cells.count("\n", 0, match.start())], shortened(match[0].strip())
                if mark in self.sure:
                    break


def decide_mark(
    columns: Mapping[int, Evidence], source: Source, chosen: Mark | None, deciding: Collection[int] | None
) -> tuple[Mark, list[str]]:
    """Return the file's decimal mark and notes on it, or ask for it where the file does not settle it.

    If only the `deciding` columns matter, the others may settle a doubt but cannot raise one.
    """
    sure: dict[Mark, Witness] = {}
    doubtful: dict[Mark, Witness] = {}
    others: dict[Mark, Witness] = {}
    for index, evidence in columns.items():
        if deciding is None or index in deciding:
            sure, doubtful = evidence.sure | sure, evidence.doubtful | doubtful
        else:
            others = evidence.sure | others
    if not sure and len(others) == 1:
        sure = others

    def shown(witness: Witness) -> str:
        return f"“{witness[1]}” on {source.unit} {witness[0]}"

    if chosen:
        mark = chosen
    elif len(sure) == 2:
        raise InputError(
            f"The file has both a decimal point ({shown(sure['.'])}) and a decimal comma "
            f"({shown(sure[','])}). Correct it, or choose the decimal mark: numbers written with the other "
            "then count as missing.",
            "decimal",
        )
    elif sure:
        (mark,) = sure
    # Semicolons are what spreadsheets write where 1.234 is over a thousand. Elsewhere it is what it seems.
    elif "," in doubtful or (doubtful and source.separator in (";", None)):
        mark = "," if "," in doubtful else "."
        whole, _, rest = doubtful[mark][1].partition(mark)
        raise InputError(
            f"{shown(doubtful[mark])} could be {whole}{rest} or {whole}.{rest}, and no other number in the "
            "file settles it. Choose the decimal mark.",
            "decimal",
        )
    else:
        mark = "."
    notes = []
    if mark == "," and (witness := sure.get(",") or doubtful.get(",")):
        notes.append(f"The decimal mark is a comma, as in {shown(witness)}.")
    if not chosen and not sure and doubtful and source.separator != ",":
        notes.append(f"The point in {shown(doubtful['.'])} is read as the decimal mark.")
    if witness := doubtful.get(OTHER_MARK[mark]):
        notes.append(f"The {_NAMES[OTHER_MARK[mark]]} in {shown(witness)} separates thousands.")
    return mark, notes
