"""A block: consecutive generations of some series, as one row stores them."""

import zlib
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Column = NDArray[np.float64]
Columns = dict[str, Column]

# Shorter blocks are soon merged, or belong to short runs, which are read by the thousand.
DEFLATED_GENERATIONS = 200


def encode(columns: Columns) -> dict[str, Any]:
    """The values of a row. A block that is mostly undefined keeps only the numbers that it has."""
    matrix = np.array(list(columns.values()), dtype="<f8")
    defined = ~np.isnan(matrix)
    sparse = 2 * np.count_nonzero(defined) < defined.size
    numbers = (matrix[defined] if sparse else matrix).tobytes()
    deflated = matrix.shape[1] >= DEFLATED_GENERATIONS
    return {
        "last_generation": int(columns["generation"][-1]),
        "names": [*columns],
        "numbers": zlib.compress(numbers, level=4) if deflated else numbers,
        "deflated": deflated,
        "mask": np.packbits(defined, axis=1).tobytes() if sparse else None,
    }


class Block:
    def __init__(self, names: Sequence[str], numbers: bytes, mask: bytes | None, deflated: bool) -> None:
        self.rows = {name: row for row, name in enumerate(names)}
        self.stored_bytes = len(numbers) + len(mask or b"") + sum(map(len, names))
        self._stored, self._deflated = numbers, deflated
        self._mask = None if mask is None else np.frombuffer(mask, np.uint8).reshape(len(names), -1)

    @cached_property
    def _numbers(self) -> Column:
        return np.frombuffer(zlib.decompress(self._stored) if self._deflated else self._stored, dtype="<f8")

    @cached_property
    def _starts(self) -> NDArray[np.intp]:
        """Where each row begins among the numbers."""
        if self._mask is None:
            return np.arange(len(self.rows) + 1) * (len(self._numbers) // len(self.rows))
        return np.append(0, np.unpackbits(self._mask, axis=1).sum(axis=1, dtype=np.intp).cumsum())

    @cached_property
    def length(self) -> int:
        row = self.rows["generation"]
        return int(self._starts[row + 1] - self._starts[row])

    def column(self, name: str) -> Column:
        """Undefined throughout, if the block lacks the name."""
        if (row := self.rows.get(name)) is None:
            return np.full(self.length, np.nan)
        numbers = self._numbers[self._starts[row] : self._starts[row + 1]]
        if self._mask is None:
            return numbers
        column = np.full(self.length, np.nan)
        column[np.unpackbits(self._mask[row], count=self.length).view(bool)] = numbers
        return column


def names_in(blocks: Iterable[Block]) -> list[str]:
    """`generation` comes first."""
    return list(dict.fromkeys(["generation", *(name for block in blocks for name in block.rows)]))


def joined_column(blocks: Sequence[Block], name: str) -> Column:
    return np.concatenate([np.empty(0), *(block.column(name) for block in blocks)])


def joined(blocks: Sequence[Block], names: Collection[str] | None = None) -> Columns:
    """`generation` is always among the columns."""
    kept = [name for name in names_in(blocks) if names is None or name in names or name == "generation"]
    return {name: joined_column(blocks, name) for name in kept}


def sliced(columns: Columns, rows: slice) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def up_to(columns: Columns, generation: int) -> int:
    """The number of rows up to and including a generation."""
    return int(np.searchsorted(columns["generation"], generation, side="right"))
