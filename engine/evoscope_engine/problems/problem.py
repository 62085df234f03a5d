"""The data that a search works on, and its stored form."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoscope_engine.errors import InputError
from evoscope_engine.formulas.categories import Categories, level_codes, level_text
from evoscope_engine.formulas.tree import Tree, check_tree
from evoscope_engine.primitives.functions import Values

Response: TypeAlias = Literal["continue", "restart", "reseed"]

FORMAT_VERSION = 2
# Any two points correlate perfectly, so two rows cannot rank formulas.
MIN_TRAIN_ROWS = 3
MAX_LEVELS = 50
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
class PartialRows:
    """Rows that lack some inputs, which are NaN. The first `train_rows` of them train and the rest test."""

    X: Values
    y: Values
    weights: Values | None
    train_rows: int


@dataclass(frozen=True, eq=False)
class Problem:
    """Inputs `X` (rows, inputs) and target `y`. The first `train_rows` rows train and the rest test.

    `weights` has a positive number for each row. An input named in `categories` holds the place of each row's
    level among those listed. `truth` is the formula that the target was made from. A search never sees the
    `partial` rows, but they count for a formula that does without what they lack: see `rows_for`.
    """

    name: str
    inputs: tuple[str, ...]
    target: str
    X: Values
    y: Values
    train_rows: int
    changes: tuple[TargetChange, ...] = ()
    weights: Values | None = None
    categories: Categories = field(default_factory=dict)
    truth: Tree | None = None
    partial: PartialRows | None = None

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
        weights: ArrayLike | None = None,
        truth: Tree | None = None,
    ) -> "Problem":
        """Check and copy a table of numbers. By default all rows train and the inputs are x1, x2, ..."""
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
        return cls(
            name,
            names,
            target,
            table,
            checked_target(y, target, rows, train_rows),
            train_rows,
            weights=None if weights is None else _checked_weights(weights, rows),
            truth=None if truth is None else check_tree(truth, names),
        )

    @classmethod
    def from_columns(
        cls,
        columns: Mapping[str, ArrayLike],
        y: ArrayLike,
        *,
        categories: Collection[str] | None = None,
        with_gaps: bool = False,
        **others: Any,
    ) -> "Problem":
        """Like `from_arrays`, for named columns. By default those of text or booleans are categories.

        `with_gaps`, for when all rows train, makes `partial` rows of those that lack an input.
        """
        if categories is None:
            categories = [name for name in columns if _holds_names(columns[name])]
        levels = {name: _levels(columns[name], name) for name in categories}
        coded: list[Any] = [
            level_codes(columns[name], levels[name], name) if name in levels else columns[name]
            for name in columns
        ]
        X, partial = _numbers(coded, "inputs").T, None
        if with_gaps and (gaps := np.isnan(X).any(axis=1)).any():
            y, weights = _target_values(y, "y", len(X)), others.get("weights")
            if weights is not None:
                weights = _checked_weights(weights, len(X))
                others["weights"], weights = weights[~gaps], weights[gaps]
            X, y, partial = X[~gaps], y[~gaps], PartialRows(X[gaps], y[gaps], weights, int(gaps.sum()))
        problem = cls.from_arrays(X, y, inputs=list(columns), **others)
        return replace(problem, partial=partial).with_categories(levels)

    def with_categories(self, categories: Categories) -> "Problem":
        """Declare that these inputs hold codes of these levels. Every level that occurs must also train.

        The levels are renumbered by their mean target, which makes the code itself a useful input.
        """
        X, ordered = self.X.copy(), {}
        partial = self.partial and replace(self.partial, X=self.partial.X.copy())
        for name, levels in categories.items():
            place = self.inputs.index(name)
            codes = X[:, place].astype(np.intp)
            training = codes[: self.train_rows]
            counts = np.bincount(training, minlength=len(levels))
            if (untrained := codes[counts[codes] == 0]).size:
                raise InputError(f"No training row has {levels[untrained[0]]!r} in {name!r}.", "train_rows")
            means = np.bincount(training, self.y[: self.train_rows], len(levels)) / np.maximum(counts, 1)
            order = np.lexsort((means, counts == 0))
            renumbered = np.append(np.where(counts, np.argsort(order), np.nan), np.nan)
            for table in (X, partial.X) if partial else (X,):
                table[:, place] = renumbered[np.nan_to_num(table[:, place], nan=-1).astype(np.intp)]
            ordered[name] = tuple(levels[code] for code in order[: np.count_nonzero(counts)])
        return replace(self, X=X, categories=ordered, partial=partial)

    def reordered(self, order: NDArray[np.intp]) -> "Problem":
        """Return the rows in this order, which splits them anew, but with a row of each level in training."""
        order = levels_first(order, [self.coded_columns()[name] for name in self.categories])
        problem = replace(
            self,
            X=self.X[order],
            y=self.y[order],
            weights=None if self.weights is None else self.weights[order],
            changes=tuple(replace(change, y=change.y[order]) for change in self.changes),
        )
        return problem.with_categories(self.categories) if self.categories else problem

    @classmethod
    def builtin(cls, name: str) -> "Problem":
        # The catalogue is made of problems, so it cannot be imported before this class exists.
        from evoscope_engine.problems.catalogue import catalogue_entry

        return catalogue_entry(name).build()

    def columns(self) -> dict[str, NDArray[Any]]:
        """Return each input by name, over all rows, as a model takes it: a category as text."""
        columns: dict[str, NDArray[Any]] = self.coded_columns()
        for name, levels in self.categories.items():
            columns[name] = np.array(levels, dtype=object)[columns[name].astype(np.intp)]
        return columns

    def coded_columns(self) -> dict[str, Values]:
        """Return each input by name, over all rows, as the trees of a population take it."""
        return dict(zip(self.inputs, self.X.T, strict=True))

    def range_of(self, name: str) -> tuple[float, float]:
        """Return an input's lowest and highest value on the training rows."""
        return self._ranges[self.inputs.index(name)]

    @cached_property
    def _ranges(self) -> list[tuple[float, float]]:
        training = self.X[: self.train_rows]
        return list(zip(training.min(axis=0).tolist(), training.max(axis=0).tolist(), strict=True))

    def rows_for(self, inputs: Collection[str]) -> "Problem":
        """Return the problem with every row that has these inputs, and without the inputs that those lack.

        The added training rows follow the others, so indices of training rows keep their meaning.
        """
        if (partial := self.partial) is None:
            return self
        gaps = np.isnan(partial.X)
        rows = np.flatnonzero(~gaps[:, [name in inputs for name in self.inputs]].any(axis=1))
        kept = np.flatnonzero(~gaps[rows].any(axis=0))
        if not rows.size or not kept.size:
            return replace(self, partial=None)
        training, test = rows[rows < partial.train_rows], rows[rows >= partial.train_rows]

        def joined(whole: Values, more: Values) -> Values:
            return np.concatenate(
                [whole[: self.train_rows], more[training], whole[self.train_rows :], more[test]]
            )

        names = tuple(self.inputs[column] for column in kept)
        weighted = self.weights is not None and partial.weights is not None
        return Problem(
            self.name,
            names,
            self.target,
            joined(self.X[:, kept], partial.X[:, kept]),
            joined(self.y, partial.y),
            self.train_rows + training.size,
            weights=joined(self.weights, partial.weights) if weighted else None,  # type: ignore[arg-type]
            categories={name: levels for name, levels in self.categories.items() if name in names},
        )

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
        return replace(self, y=_target_values(y, self.target, len(self.y)), truth=None, partial=None)

    def to_bytes(self) -> bytes:
        """Return one line of JSON, then the arrays as little-endian float64."""
        return b"".join(self._stored_pieces())

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Problem":
        try:
            start = stored.index(b"\n") + 1
            header = json.loads(stored[:start])
            if header["version"] > FORMAT_VERSION:
                raise InputError("This problem was stored by a newer Evoscope. Upgrade to open it.")
            inputs = tuple(header["inputs"])

            def take(*shape: int) -> Values:
                nonlocal start
                numbers = np.frombuffer(stored, "<f8", int(np.prod(shape)), start)
                start += numbers.nbytes
                return numbers.astype(np.float64).reshape(shape)

            def take_rows(rows: int) -> tuple[Values, Values, Values | None]:
                return take(rows, len(inputs)), take(rows), take(rows) if header.get("weighted") else None

            X, y, weights = take_rows(header["rows"])
            changes = tuple(TargetChange(y=take(len(y)), **change) for change in header["changes"])
            partial = None
            if more := header.get("partial"):
                partial = PartialRows(*take_rows(more["rows"]), more["train_rows"])
            if start != len(stored):
                raise ValueError("more numbers than the header announces")
            categories = {name: tuple(levels) for name, levels in header.get("categories", {}).items()}
            about = header["name"], inputs, header["target"], X, y, header["train_rows"]
            return cls(*about, changes, weights, categories, header.get("truth"), partial)
        except InputError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError("The stored problem is damaged.") from error

    @cached_property
    def data_hash(self) -> str:
        """SHA-256 of everything but the problem's name and its true formula."""
        digest = hashlib.sha256()
        for piece in replace(self, name="", truth=None)._stored_pieces():
            digest.update(piece)
        return digest.hexdigest()

    def _stored_pieces(self) -> Iterator[bytes | memoryview]:
        partial = self.partial
        additions = {
            "weighted": True if self.weights is not None else None,
            "categories": dict(self.categories) or None,
            "truth": self.truth,
            "partial": partial and {"rows": len(partial.y), "train_rows": partial.train_rows},
        }
        additions = {key: value for key, value in additions.items() if value is not None}
        header: dict[str, Any] = {
            # Runs are compared by their problems' digests, so a plain problem stays as version 1 wrote it.
            "version": FORMAT_VERSION if additions else 1,
            "name": self.name,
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
        yield json.dumps(header | additions).encode() + b"\n"
        arrays = [self.X, self.y, self.weights, *(change.y for change in self.changes)]
        for values in arrays + ([partial.X, partial.y, partial.weights] if partial else []):
            if values is not None:
                yield np.ascontiguousarray(values, dtype="<f8").data


def levels_first(rows: NDArray[np.intp], categories: Sequence[Values]) -> NDArray[np.intp]:
    """Move the first row of every level to the front, where the training rows are."""
    first = np.zeros(len(rows), dtype=bool)
    for codes in categories:
        first[np.unique(codes[rows], return_index=True)[1]] = True
    return np.concatenate([rows[first], rows[~first]])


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


def _checked_weights(weights: ArrayLike, rows: int) -> Values:
    values = _numbers(weights, "weights")
    if values.shape != (rows,):
        raise InputError(
            f"There must be one weight for each of the {rows:,} rows, not shape {values.shape}.", "weights"
        )
    _check_finite(values, "The weight", "weights")
    if (bad := np.flatnonzero(values <= 0)).size:
        raise InputError(f"Weights must be above 0, but row {bad[0] + 1} has {values[bad[0]]:g}.", "weights")
    return values


def _holds_names(cells: ArrayLike) -> bool:
    values = np.asarray(cells)
    if values.dtype == object:
        return any(isinstance(cell, str | bool) for cell in values.flat)
    return values.dtype.kind in "Ub"


def _levels(cells: ArrayLike, name: str) -> tuple[str, ...]:
    levels = sorted({level_text(cell) for cell in set(np.asarray(cells, dtype=object).flat)} - {""})
    if len(levels) > MAX_LEVELS:
        raise InputError(
            f"Input {name!r} has {len(levels):,} different names; a category may have {MAX_LEVELS}.", "inputs"
        )
    return tuple(levels)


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
