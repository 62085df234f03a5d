"""Telling a category, such as a material, from free text, and finding its levels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evoscope.tables.cells import Cell, cell_text, sort_of
from evoscope.tables.names import clean_name
from evoscope_engine.formulas.categories import level_key
from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.problem import MAX_LEVELS

# Levels may be spelled in several ways; this many spellings still fit a byte.
_MOST_SPELLINGS = 250
_LONGEST_LEVEL = 100


class LevelReader:
    """Remembers which spelling each cell of a column has, until there are too many for a category."""

    def __init__(self) -> None:
        self._spellings: dict[Cell, int] = {}
        self._batches: list[NDArray[np.uint8]] | None = []
        self._rows = 0

    def add(self, cells: Sequence[Cell]) -> None:
        self._rows += len(cells)
        if self._batches is None:
            return
        for cell in dict.fromkeys(cells):
            if self._spellings.setdefault(cell, len(self._spellings)) >= _MOST_SPELLINGS:
                self._spellings, self._batches = {}, None
                return
        self._batches.append(np.fromiter(map(self._spellings.__getitem__, cells), np.uint8, len(cells)))

    def newcomers(self, body: int) -> NDArray[np.bool_]:
        """Mark the rows that have a name to themselves, if in the first `body` rows names repeat."""
        if self._batches:
            codes = np.concatenate(self._batches)
            if 2 * len(np.unique(codes[:body])) <= body:
                return np.isin(codes, np.flatnonzero(np.bincount(codes) == 1)) & (
                    np.arange(self._rows) >= body
                )
        return np.zeros(self._rows, dtype=bool)

    def finish(self, kept: NDArray[np.bool_]) -> tuple[Values, tuple[str, ...]] | None:
        """Return each row's place among the levels, and the levels; or None if this is no category."""
        if not self._batches:
            return None
        codes = np.concatenate(self._batches)[kept]
        counts = np.bincount(codes, minlength=len(self._spellings))
        texts = [clean_name(cell_text(cell)) for cell in self._spellings]
        names: dict[str, str] = {}
        # The most frequent spelling names its level.
        for code in np.argsort(-counts, kind="stable"):
            if counts[code] and _is_level(texts[code], texts):
                names.setdefault(_key(texts[code]), _spelled(texts[code]))
        levels = sorted(names.values())
        places = [levels.index(names[key]) if key in names else np.nan for key in map(_key, texts)]
        values = np.array(places, dtype=np.float64)[codes]
        if not 2 <= len(levels) <= min(MAX_LEVELS, np.isfinite(values).sum() / 2):
            return None
        return (values, tuple(levels)) if max(map(len, levels)) <= _LONGEST_LEVEL else None


def _is_level(text: str, others: list[str]) -> bool:
    """A coating may be "none", and a factor "-" where it is elsewhere "+"."""
    return sort_of(text) != "missing" or text.lower() in ("none", "nil") or (text == "-" and "+" in others)


def _key(text: str) -> str:
    """Steel and steel are one level, but grades A and a may be two."""
    return level_key(text) if len(text) > 1 else text


def _spelled(text: str) -> str:
    return text.upper() if text.lower() in ("true", "false") else text
