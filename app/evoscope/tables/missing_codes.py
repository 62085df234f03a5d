"""Numbers such as -999 that loggers and databases write where they have no value.

A code is told by its look together with its place: a number that looks like one is data among its like.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from evoscope.tables.cells import cell_text
from evoscope.tables.source import LISTED_PLACES, listed, places
from evoscope.tables.table import Column
from evoscope_engine.primitives.functions import Values

CODE_NOTE = "is taken as a code for a missing value"
# Nines, the code of well logs, and the ends of 16- and 32-bit integers.
_WELL_KNOWN = re.compile(r"-?(?:9{3,}(?:\.9+)?|99\.9+|999\.25|3276[78]|65535|214748364[78]|4294967295)")
_PLAUSIBLE = re.compile(r"-1|-9(?:\.9+)?|-?99|-?(\d)\1{2,}|-?9{2,}\d|-[125]00+")
# Fill values of file formats and the overflow readings of instruments are at least this large.
_HUGE = 1e20
_ENDS_LOOKED_AT = 3
_FEWEST_OTHERS = 4


@dataclass(frozen=True)
class _Place:
    """Where a value stands to the `others`, which are distinct and in order."""

    value: float
    count: int
    others: Values
    usual_count: float

    @property
    def outside(self) -> bool:
        return not self.others[0] <= self.value <= self.others[-1]

    @property
    def alone_negative(self) -> bool:
        return bool(self.value < 0 <= self.others[0])

    @property
    def piled_up(self) -> bool:
        """Does it repeat, among values that hardly do?"""
        return len(self.others) >= _FEWEST_OTHERS and self.count >= max(3, 3 * self.usual_count)

    @property
    @np.errstate(all="ignore")
    def apart(self) -> bool:
        """Is it beyond them by a gap much wider than any among them?"""
        gap = max(self.others[0] - self.value, self.value - self.others[-1])
        return len(self.others) >= _FEWEST_OTHERS and bool(gap > 3 * np.diff(self.others).max())

    @property
    def among_prices(self) -> bool:
        sample = self.others[:: 1 + len(self.others) // 50].tolist()
        return self.value > 0 and 2 * sum(cell_text(value).endswith("9") for value in sample) > len(sample)

    @np.errstate(all="ignore")
    def far(self, spans: float = 1) -> bool:
        """Is it this many times their span away, and not just the next step of values that multiply?"""
        low, high = self.others[[0, -1]]
        gap = max(low - self.value, self.value - high)
        if len(self.others) < (_FEWEST_OTHERS if spans < 100 else 2) or gap <= spans * (high - low):
            return False
        sizes = np.sort(np.abs(self.others[self.others * self.value > 0]))
        larger = sizes[len(sizes) // 2 :]
        return len(larger) < 2 or bool(abs(self.value) / larger[-1] > 1.5 * np.max(larger[1:] / larger[:-1]))


def without_codes(
    columns: Sequence[Column], given: list[float] | None, lines: NDArray[np.int32], unit: str
) -> tuple[list[Column], list[float], list[str]]:
    """Blank the `given` codes, or else those found. Return the columns, the codes, and notes."""
    numbers = [column for column in columns if column.kind == "number"]
    found = [] if given == [] else find_codes([column.values for column in numbers])
    changed, notes = {}, []
    for column, suspected in zip(numbers, found, strict=False):
        codes = suspected if given is None else [code for code in given if code in column.values]
        if spared := [code for code in suspected if code not in codes]:
            notes.append(f"In “{column.name}”, {_named(spared)} is read as a number, but looks like a code.")
        if codes:
            coded = np.isin(column.values, codes)
            where = places(unit, lines[coded], int(coded.sum()))
            notes.append(f"In “{column.name}”, {_named(codes)} {CODE_NOTE}, on {where}.")
            changed[column] = _blanked(column, coded, lines)
    used = sorted({code for codes in found for code in codes}) if given is None else given
    return [changed.get(column, column) for column in columns], used, notes


def _named(codes: list[float]) -> str:
    return listed(map(cell_text, codes), len(codes)).replace(" and ", " or ")


def _blanked(column: Column, coded: NDArray[np.bool_], lines: NDArray[np.int32]) -> Column:
    values = np.where(coded, np.nan, column.values)
    gaps = lines[np.isnan(values)]
    kind = "empty" if len(gaps) == len(values) else column.kind
    first = tuple(gaps[:LISTED_PLACES].tolist())
    return replace(column, kind=kind, values=values, missing=len(gaps), missing_lines=first)


def find_codes(columns: Sequence[Values]) -> list[list[float]]:
    """Return each column's codes. One that is certain in a column needs less proof in the others."""
    suspects = [_suspects(values) for values in columns]
    certain = {place.value for column in suspects for place in column if _is_code(place)}
    return [
        [place.value for place in column if _is_code(place) or _is_shared(place, certain)]
        for column in suspects
    ]


def _is_code(place: _Place) -> bool:
    repeated = place.count > 1
    if _looks(place.value, _WELL_KNOWN):
        if place.value < 0:
            return place.alone_negative or place.piled_up or place.apart
        if place.among_prices:
            return place.far(100)
        # 99.9 is also a purity, so it must stand out more than 9999.
        on_top = place.value >= 999 and place.outside and place.piled_up
        return (
            on_top
            or place.far(1 if place.value >= 999 else 2)
            or (repeated and (place.apart or place.far(100)))
        )
    if _looks(place.value, _PLAUSIBLE):
        if place.alone_negative and (place.piled_up or (place.apart and (repeated or place.value == -99))):
            return True
        return (place.piled_up and place.apart) or ((repeated or place.value == -99) and place.far())
    if abs(place.value) >= _HUGE:
        return len(place.others) >= _FEWEST_OTHERS and place.far(1e9)
    return place.value != 0 and place.value.is_integer() and place.piled_up and place.far(100)


def _is_shared(place: _Place, certain: set[float]) -> bool:
    if place.value not in certain:
        return False
    return (place.outside and abs(place.value) >= 200) or (place.alone_negative and place.value <= -9)


def _looks(value: float, pattern: re.Pattern[str]) -> bool:
    # Seven digits undo a trip through float32; the ends of the long integers need ten.
    return any(pattern.fullmatch(f"{value:.{digits}g}") for digits in (7, 10))


def _suspects(values: Values) -> list[_Place]:
    """Return the lowest and highest values and the most frequent, each beside the unsuspicious rest."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < 2:
        return []
    ranks = np.arange(len(distinct))
    ends = {*ranks[:_ENDS_LOOKED_AT], *ranks[-_ENDS_LOOKED_AT:], counts.argmax()}
    # One code must not pass for data beside another.
    known = [end for end in ends if _looks(distinct[end], _WELL_KNOWN)]
    suspects = []
    for end in sorted(ends):
        rest = np.delete(ranks, [end, *known])
        if rest.size:
            usual = float(np.mean(counts[rest]))
            suspects.append(_Place(float(distinct[end]), int(counts[end]), distinct[rest], usual))
    return suspects
