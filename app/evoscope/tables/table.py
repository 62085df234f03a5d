"""A table that has been read: its columns, its preview and its stored form."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evoscope.tables.cells import Cell
from evoscope.tables.names import clean_name
from evoscope.tables.options import ReadOptions
from evoscope.tables.source import listed
from evoscope_engine.errors import InputError
from evoscope_engine.primitives.functions import Values

Kind: TypeAlias = Literal["number", "category", "uncertainty", "identifier", "text", "date", "empty"]

FORMAT_VERSION = 2
NUMERIC_KINDS = ("number", "uncertainty", "identifier")
_USABLE_KINDS = (*NUMERIC_KINDS, "category")
# With fewer rows for each level, a category's constants would mostly fit noise. Many levels need more.
_FEW_LEVELS, _ROWS_PER_LEVEL, _ROWS_PER_LEVEL_OF_MANY = 12, 3, 10
_HISTOGRAM_BINS = 16


@dataclass(frozen=True, eq=False)
class Column:
    """`values` is NaN where a cell is missing, and throughout a column that is not usable.

    A category's values are places in its `levels`. A `number` column that has `uncertainty_of` or
    `counts_rows` may be a measurement all the same: that depends on the target.
    """

    name: str
    kind: Kind
    missing: int
    # The lines or sheet rows of the first few missing cells.
    missing_lines: tuple[int, ...]
    values: Values
    levels: tuple[str, ...] = ()
    uncertainty_of: str | None = None
    counts_rows: bool = False

    @classmethod
    def without_numbers(
        cls, name: str, kind: Kind, missing: int, lines: Sequence[int], rows: int
    ) -> "Column":
        return cls(name, kind, missing, tuple(lines), np.broadcast_to(np.nan, rows))

    @property
    def numeric(self) -> bool:
        return self.kind in NUMERIC_KINDS

    @property
    def usable(self) -> bool:
        """Whether it can be an input."""
        return self.kind in _USABLE_KINDS

    @property
    def drawback(self) -> str | None:
        """Why this column is not an input by default, to follow "it", or None if it is one."""
        if self.kind == "uncertainty":
            return f"is the uncertainty of “{self.uncertainty_of}”"
        if self.kind not in ("number", "category"):
            reasons = {"text": "holds text", "date": "holds dates", "identifier": "is an identifier"}
            return reasons.get(self.kind, "is empty")
        if 2 * self.missing > len(self.values):
            return "is missing in most rows"
        needed = _ROWS_PER_LEVEL if len(self.levels) <= _FEW_LEVELS else _ROWS_PER_LEVEL_OF_MANY
        if len(self.levels) > max(2, (len(self.values) - self.missing) / needed):
            return f"has few rows for each of its {len(self.levels)} names"
        return "is constant" if np.nanmin(self.values) == np.nanmax(self.values) else None

    def summary(self) -> dict[str, Any]:
        known = self.values[~np.isnan(self.values)]
        drawback = self.drawback
        spread = _distribution(known) if self.numeric and known.size else {}
        if self.levels:
            spread = {"level_counts": np.bincount(known.astype(np.intp)).tolist()}
        return {
            **self.description(),
            "numeric": self.numeric,
            "usable": self.usable,
            "default_input": drawback is None,
            "drawback": drawback,
            **dict.fromkeys(["min", "max", "mean", "histogram"]),
            **spread,
        }

    def description(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "kind": self.kind,
            "missing": self.missing,
            "missing_lines": list(self.missing_lines),
            "levels": list(self.levels),
            "uncertainty_of": self.uncertainty_of,
            "counts_rows": self.counts_rows,
        }


def _distribution(known: Values) -> dict[str, Any]:
    low, high = float(known.min()), float(known.max())
    # Scaled, because sums and differences of the largest floats overflow.
    scale = max(-low, high) or 1.0
    scaled = known / scale
    span = high / scale - low / scale
    bins = _HISTOGRAM_BINS if span else 1
    if span and high - low < bins and (known == np.floor(known)).all():
        bins = int(high - low) + 1
    counts, shares = np.histogram((scaled - low / scale) / (span or 1), bins, range=(0, 1))
    edges = np.clip(low * (1 - shares) + high * shares, low, high)
    histogram = {"edges": edges.tolist(), "counts": counts.tolist()}
    return {"min": low, "max": high, "mean": float(scaled.mean() * scale), "histogram": histogram}


@dataclass(frozen=True, eq=False)
class Table:
    """`lines` gives each row's line or sheet row in the file. `options` are those that the reading used."""

    columns: tuple[Column, ...]
    lines: NDArray[np.int32]
    notes: list[str]
    options: ReadOptions
    sheets: list[str]
    first_rows: list[list[Cell | None]]
    first_lines: list[tuple[int, str]]

    @property
    def rows(self) -> int:
        return len(self.lines)

    @property
    def unit(self) -> str:
        """What `lines` counts."""
        return "line" if self.options.sheet is None else "row"

    def find(self, name: str) -> Column | None:
        """Return the column of this name, or the only one that differs from it just in letter case."""
        name = clean_name(name)
        alike = [column for column in self.columns if column.name.casefold() == name.casefold()]
        return alike[0] if len(alike) == 1 else next((c for c in alike if c.name == name), None)

    def column(self, name: str, field: str | None = None) -> Column:
        """Return a column, or refuse in the name of `field`."""
        if column := self.find(name):
            return column
        names = [column.name for column in self.columns]
        wanted = clean_name(name).casefold()
        nearest = get_close_matches(name, names, 1) or [n for n in names if wanted and wanted in n.casefold()]
        quoted = listed((f"“{name}”" for name in names), len(names))
        hint = f"Did you mean “{nearest[0]}”?" if nearest else f"The columns are {quoted}."
        raise InputError(f"The table has no column “{name}”. {hint}", field)

    def summary(self) -> dict[str, Any]:
        """Return everything that a preview shows, as strict JSON."""
        return {
            **self._description(),
            "unit": self.unit,
            "columns": [column.summary() for column in self.columns],
            "first_row_lines": self.lines[: len(self.first_rows)].tolist(),
        }

    def to_bytes(self) -> bytes:
        """Return a line of JSON, then little-endian `lines` (int32) and usable columns (float64)."""
        columns = [column.description() for column in self.columns]
        header = json.dumps({"version": FORMAT_VERSION, **self._description(), "columns": columns})
        arrays = [np.ascontiguousarray(c.values, dtype="<f8").data for c in self.columns if c.usable]
        return b"".join([header.encode(), b"\n", self.lines.astype("<i4").data, *arrays])

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Table":
        try:
            start = stored.index(b"\n") + 1
            header = json.loads(stored[:start])
            if header["version"] > FORMAT_VERSION:
                raise InputError("This table was stored by a newer Evoscope. Upgrade to open it.")
            rows = header["rows"]
            lines = np.frombuffer(stored, "<i4", rows, start).astype(np.int32)
            start += lines.nbytes
            columns = []
            for entry in header["columns"]:
                about = entry["name"], entry["kind"], entry["missing"], tuple(entry["missing_lines"])
                if entry["kind"] in _USABLE_KINDS:
                    values = np.frombuffer(stored, "<f8", rows, start).astype(np.float64)
                    role = entry.get("uncertainty_of"), entry.get("counts_rows", False)
                    columns.append(Column(*about, values, tuple(entry.get("levels", ())), *role))
                    start += 8 * rows
                else:
                    columns.append(Column.without_numbers(*about, rows))
            options = ReadOptions(**header["options"])
            first_lines = [(entry["line"], entry["text"]) for entry in header["first_lines"]]
            notes, sheets = header["notes"], header["sheets"]
            return cls(tuple(columns), lines, notes, options, sheets, header["first_rows"], first_lines)
        except InputError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise InputError("The stored table is damaged.") from error

    def _description(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "notes": self.notes,
            "options": self.options.model_dump(),
            "sheets": self.sheets,
            "first_rows": self.first_rows,
            "first_lines": [{"line": line, "text": text} for line, text in self.first_lines],
        }
