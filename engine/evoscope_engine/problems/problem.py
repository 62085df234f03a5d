"""The data that a search works on, and its stored form."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoscope_engine.errors import InputError
from evoscope_engine.primitives.functions import Values

Response: TypeAlias = Literal["continue", "restart", "reseed"]

FORMAT_VERSION = 1
# Any two points correlate perfectly, so two rows cannot rank formulas.
MIN_TRAIN_ROWS = 3
# The bounds within which the search counts an output as valid and as varying.
MAX_MAGNITUDE = 1e150
MIN_RELATIVE_SPREAD = 1e-12


@dataclass(frozen=True, eq=False)
class TargetChange:
    """From `generation` on the target is `y`. A reseed replaces `share` of the population."""

    generation: int
    y: Values
    label: str
    response: Response = "continue"
    share: float = 0.5


@dataclass(frozen=True, eq=False)
class Problem:
    """Inputs `X` (rows, inputs) and target `y`. The first `train_rows` rows train and the rest test."""

    name: str
    inputs: tuple[str, ...]
    target: str
    X: Values
    y: Values
    train_rows: int
    changes: tuple[TargetChange, ...] = ()

    @classmethod
    def from_arrays(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        *,
        inputs: Sequence[str] | None = None,
        target: str = "y",
        train_rows: int | None = None,
        name: str = "Table",
    ) -> "Problem":
        """Check and copy a table. By default all rows train and the inputs are called x1, x2, ..."""
        table = _numbers(X, "inputs")
        if table.ndim == 1:
            table = table.reshape(-1, 1)
        if table.ndim != 2 or table.shape[1] == 0:
            raise InputError("The inputs must be a table of rows with at least one column.", "inputs")
        rows, width = table.shape
        names = tuple(f"x{column + 1}" for column in range(width)) if inputs is None else tuple(inputs)
        _check_names(names, width)
        train_rows = rows if train_rows is None else int(train_rows)
        if train_rows > rows:
            raise InputError(f"{train_rows:,} rows cannot train: there are only {rows:,}.", "train_rows")
        if train_rows < MIN_TRAIN_ROWS:
            raise InputError(
                f"Too few rows: at least {MIN_TRAIN_ROWS} must train, not {train_rows}.", "train_rows"
            )
        for column in np.flatnonzero(~np.isfinite(table).all(axis=0)):
            _check_finite(table[:, column], f"Input {names[column]!r}", "inputs")
        return cls(name, names, target, table, checked_target(y, target, rows, train_rows), train_rows)

    @classmethod
    def builtin(cls, name: str) -> "Problem":
        # The catalogue is made of problems, so it cannot be imported before this class exists.
        from evoscope_engine.problems.catalogue import catalogue_entry

        return catalogue_entry(name).build()

    def columns(self) -> dict[str, Values]:
        """Return each input by name, over all rows."""
        return dict(zip(self.inputs, self.X.T, strict=True))

    def parts(self, validation_rows: ArrayLike | None = None) -> dict[str, NDArray[np.intp]]:
        """Return the row indices of "training", "validation" and "test", leaving out a part without rows."""
        held_out = np.zeros(self.train_rows, dtype=bool)
        if validation_rows is not None and np.size(validation_rows):
            held_out[np.asarray(validation_rows)] = True
        parts = {
            "training": np.flatnonzero(~held_out),
            "validation": np.flatnonzero(held_out),
            "test": np.arange(self.train_rows, len(self.y)),
        }
        return {part: rows for part, rows in parts.items() if rows.size}

    def with_target(self, y: ArrayLike) -> "Problem":
        """Return the same inputs and schedule with other target values, which may be constant."""
        return replace(self, y=_target_values(y, self.target, len(self.y)))

    def to_bytes(self) -> bytes:
        """Return one line of JSON, then X, y and each later target as little-endian float64."""
        return b"".join(self._stored_pieces(self.name))

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Problem":
        try:
            start = stored.index(b"\n") + 1
            header = json.loads(stored[:start])
            if header["version"] > FORMAT_VERSION:
                raise InputError("This problem was stored by a newer Evoscope. Upgrade to open it.")
            rows, inputs = header["rows"], tuple(header["inputs"])
            numbers = np.frombuffer(stored, dtype="<f8", offset=start).astype(np.float64)
            table, targets = np.split(numbers, [rows * len(inputs)])
            y, *later = targets.reshape(-1, rows)
            changes = tuple(
                TargetChange(y=values, **change)
                for values, change in zip(later, header["changes"], strict=True)
            )
            X = table.reshape(rows, len(inputs))
            return cls(header["name"], inputs, header["target"], X, y, header["train_rows"], changes)
        except InputError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise InputError("The stored problem is damaged.") from error

    @cached_property
    def data_hash(self) -> str:
        """SHA-256 of everything but the problem's name."""
        digest = hashlib.sha256()
        for piece in self._stored_pieces(""):
            digest.update(piece)
        return digest.hexdigest()

    def _stored_pieces(self, name: str) -> Iterator[bytes | memoryview]:
        header: dict[str, Any] = {
            "version": FORMAT_VERSION,
            "name": name,
            "inputs": self.inputs,
            "target": self.target,
            "rows": len(self.y),
            "train_rows": self.train_rows,
            "changes": [
                {
                    "generation": c.generation,
                    "label": c.label,
                    "response": c.response,
                    "share": float(c.share),
                }
                for c in self.changes
            ],
        }
        yield json.dumps(header).encode() + b"\n"
        for values in (self.X, self.y, *(change.y for change in self.changes)):
            yield np.ascontiguousarray(values, dtype="<f8").data


def checked_target(y: ArrayLike, label: str, rows: int, train_rows: int) -> Values:
    """Return a copy of target values that a search can work on, or refuse them with the reason."""
    values = _target_values(y, label, rows)
    training = values[:train_rows]
    largest = np.abs(training).max()
    if training.min() != training.max() and not 1 / MAX_MAGNITUDE <= largest <= MAX_MAGNITUDE:
        raise InputError(
            f"The target {label!r} has a magnitude of {largest:.0e}. Rescale it to within 1e-150 to 1e150.",
            "target",
        )
    if largest == 0 or np.std(training / largest) <= MIN_RELATIVE_SPREAD:
        raise InputError(
            f"The target {label!r} is constant on the training rows, so there is nothing to model.", "target"
        )
    return values


def _target_values(y: ArrayLike, label: str, rows: int) -> Values:
    values = _numbers(y, "target")
    if values.shape not in {(rows,), (rows, 1)}:
        raise InputError(
            f"The target must have one value for each of the {rows:,} rows, not shape {values.shape}.",
            "target",
        )
    _check_finite(values.ravel(), f"The target {label!r}", "target")
    return values.ravel()


def _numbers(values: ArrayLike, field: str) -> Values:
    try:
        return np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"The {field} must be numbers: {error}", field) from None


def _check_names(names: tuple[str, ...], width: int) -> None:
    if len(names) != width:
        raise InputError(f"There are {len(names)} input names for {width} columns.", "inputs")
    for name, count in Counter(names).items():
        if not isinstance(name, str) or not name:
            raise InputError(f"Every input needs a name, as text, not {name!r}.", "inputs")
        if count > 1:
            raise InputError(f"{count} inputs are called {name!r}. Names must differ.", "inputs")


def _check_finite(values: Values, subject: str, field: str) -> None:
    bad = np.flatnonzero(~np.isfinite(values))
    if bad.size:
        others = f" and {bad.size - 1:,} more" if bad.size > 1 else ""
        raise InputError(f"{subject} is missing, undefined or infinite in row {bad[0] + 1}{others}.", field)
