"""Numbers such as -999 that loggers and databases write where they have no value.

A code is told by its look together with its place: a number that looks like one is data among its like.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.primitives.functions import Values

# Nines, the code of well logs, and the ends of 16- and 32-bit integers, also as loggers scale them.
_WELL_KNOWN = re.compile(
    r"-?(?:9{3,}(?:\.9+)?|99\.9+|999\.25|327\.?6\.?[78]|655\.?3\.?5|214748364[78]|4294967295)"
    r"|-[67]999"
)
_PLAUSIBLE = re.compile(r"-1|-9(?:\.9+)?|-?99|-?(\d)\1{2,}(?:\.\1+)?|-?9{2,}\d|-[125]00|-\d000+")
# The codes of surveys, the ends of a byte, and absolute zero. Among a few settings they are just one more.
_UNCOMMON = re.compile(r"-\d|-?(?:77|88|9[78])|255|-12[78]|-273\.15")
_ROUND = re.compile(r"1000+")
# Fill values of file formats and the overflow readings of instruments are at least this large.
_HUGE = 1e9
_ENDS_LOOKED_AT = 3
_FEWEST_OTHERS, _MANY_OTHERS = 4, 10
_MOST_COLUMNS_COMPARED = 30


@dataclass(frozen=True)
class _Place:
    """Where a value stands to the `others`, which are distinct and in order."""

    value: float
    count: int
    others: Values
    other_counts: NDArray[np.intp]

    @property
    def outside(self) -> bool:
        return not self.others[0] <= self.value <= self.others[-1]

    @property
    def alone_negative(self) -> bool:
        return bool(self.value < 0 <= self.others[0])

    @property
    def piled_up(self) -> bool:
        """Does it repeat, among values that hardly do?"""
        return len(self.others) >= _FEWEST_OTHERS and self.count >= max(
            3, 3 * float(self.other_counts.mean())
        )

    @property
    def planned(self) -> bool:
        """Is it one of a few settings, each of which was run as often?"""
        counts = np.append(self.other_counts, self.count)
        return bool(counts.min() > 1 and np.ptp(counts) <= 1)

    @property
    def alone_whole(self) -> bool:
        return self.value.is_integer() and bool(np.mean(self.others % 1 == 0) < 0.2)

    @np.errstate(all="ignore")
    def apart(self, times: float = 3) -> bool:
        """Is it beyond them by a gap so many times as wide as any among them?"""
        gap = max(self.others[0] - self.value, self.value - self.others[-1])
        return len(self.others) >= _FEWEST_OTHERS and bool(gap > times * np.diff(self.others).max())

    @property
    def among_prices(self) -> bool:
        sample = self.others[:: 1 + len(self.others) // 50].tolist()
        return self.value > 0 and 2 * sum(f"{value:.12g}".endswith("9") for value in sample) > len(sample)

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


def find_codes(columns: Sequence[Values]) -> list[list[float]]:
    """Return each column's codes. One that is certain in a column needs less proof in the others."""
    # Only the verdicts are kept, as each place is as large as its column.
    suspects = [
        [(place.value, _is_code(place), _may_be_shared(place)) for place in _suspects(values)]
        for values in columns
    ]
    found = [[value for value, code, _ in column if code] for column in suspects]
    certain = {
        code
        for index, codes in enumerate(found)
        for code in codes
        if not _echoed(code, index, columns, found)
    }
    return [
        [value for value, code, shared in column if value in certain and (code or shared)]
        for column in suspects
    ]


def is_well_known(code: float) -> bool:
    return _looks(code, _WELL_KNOWN) or abs(code) >= _HUGE**2


def _is_code(place: _Place) -> bool:
    value, repeated = place.value, place.count > 1
    if _looks(value, _WELL_KNOWN):
        if value < 0:
            return place.alone_negative or place.piled_up or place.apart()
        if place.among_prices or place.planned:
            return place.far(100)
        # 99.9 is also a purity, so it must stand out more than 9999.
        on_top = value >= 999 and place.piled_up and place.apart(1)
        alone = place.far(1 if value >= 999 else 2) or (place.far() and place.apart(10))
        return on_top or alone or (repeated and (place.apart() or place.far(100)))
    many = len(place.others) >= _MANY_OTHERS
    uncommon = many and _looks(value, _UNCOMMON)
    if _looks(value, _PLAUSIBLE) or (
        uncommon and (abs(value) > 9 or (place.alone_negative and place.alone_whole))
    ):
        if place.planned:
            return place.far(10)
        odd = repeated or value in (-99, -9.99) or place.alone_whole
        if place.alone_negative and (place.piled_up or (place.apart() and odd)):
            return True
        spans = (1 if many else 5) if repeated or value == -99 else 30
        return (place.piled_up and place.apart()) or place.far(spans)
    if abs(value) >= _HUGE and len(place.others) >= _FEWEST_OTHERS and place.far(1e6):
        return True
    if _looks(value, _ROUND) and repeated and not place.planned:
        return len(place.others) >= _FEWEST_OTHERS and place.far(20)
    return value != 0 and value.is_integer() and place.piled_up and place.far(100)


def _echoed(value: float, index: int, columns: Sequence[Values], codes: list[list[float]]) -> bool:
    """A far value is real if another column stands apart in just those rows: a code has no effect on it.

    A spreadsheet may have worked that column out from the code, so the likes of -999 get no such benefit.
    """
    if value < 0 and _looks(value, _WELL_KNOWN):
        return False
    rows = columns[index] == value
    for other, other_codes in list(zip(columns, codes, strict=True))[-_MOST_COLUMNS_COMPARED:]:
        there, rest = other[rows], other[~rows & ~np.isnan(other)]
        if (
            other is columns[index]
            or not rest.size
            or not (there.min() > rest.max() or there.max() < rest.min())
        ):
            continue
        ends = [
            _Place(float(end), 1, np.unique(rest), np.ones(1, np.intp)) for end in (there.min(), there.max())
        ]
        # A logger that fails may write zeros or codes in its other columns.
        fillers = [0, value, *(code for code in other_codes if abs(code) < _HUGE)]
        if all(end.apart() and end.value not in fillers for end in ends):
            return True
    return False


def _may_be_shared(place: _Place) -> bool:
    return (place.outside and abs(place.value) >= 200) or (place.alone_negative and place.value <= -9)


def _looks(value: float, pattern: re.Pattern[str]) -> bool:
    # Seven digits undo a trip through float32; the ends of the long integers need ten.
    return any(pattern.fullmatch(f"{value:.{digits}g}") for digits in (7, 10))


def _suspects(values: Values) -> Iterator[_Place]:
    """Yield the lowest and highest values and the most frequent, each beside the unsuspicious rest."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < 2:
        return
    ranks = np.arange(len(distinct))
    ends = {*ranks[:_ENDS_LOOKED_AT], *ranks[-_ENDS_LOOKED_AT:], counts.argmax()}
    # One code must not pass for data beside another.
    known = [end for end in ends if _looks(distinct[end], _WELL_KNOWN)]
    for end in sorted(ends):
        rest = np.delete(ranks, [end, *known])
        if rest.size:
            yield _Place(float(distinct[end]), int(counts[end]), distinct[rest], counts[rest])
