"""Series: the numbers that a run records in every generation.

A row holds a block of generations under its own list of names. A new measure therefore needs no
migration, and reading a hundred runs takes hundreds of rows instead of a hundred thousand.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from evoscope.storage.models import SeriesBlock

Columns = dict[str, NDArray[np.float64]]

# The parts of a run. A part from 0 up is the layer of that number.
WHOLE = -1
USAGE = -2

BLOCK_GENERATIONS = 2048
_COUNTS = ("generation", "evaluations")


def columns_of(rows: Sequence[Mapping[str, float]]) -> Columns:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: np.array([row.get(name, np.nan) for row in rows], dtype=np.float64) for name in names}


def append(session: Session, run_id: int, parts: Mapping[int, Columns]) -> int:
    """Store further generations, each part with its `generation` column. Return the bytes used."""
    blocks: list[dict[str, Any]] = []
    for part, columns in parts.items():
        matrix = np.array(list(columns.values()), dtype="<f8")
        for start in range(0, matrix.shape[1], BLOCK_GENERATIONS):
            span = slice(start, start + BLOCK_GENERATIONS)
            last = int(columns["generation"][span][-1])
            numbers = matrix[:, span].tobytes()
            key = {"run_id": run_id, "part": part, "last_generation": last}
            blocks.append(key | {"names": [*columns], "numbers": numbers})
    if blocks:
        session.execute(insert(SeriesBlock), blocks)
    return sum(len(block["numbers"]) for block in blocks)


def read_many(
    session: Session,
    run_ids: Collection[int],
    part: int = WHOLE,
    names: Collection[str] | None = None,
    after: int = -1,
) -> dict[int, Columns]:
    """The generations past `after` of each run that has any. `generation` is always among the columns."""
    query = (
        select(SeriesBlock.run_id, SeriesBlock.names, SeriesBlock.numbers)
        .where(SeriesBlock.run_id.in_(run_ids), SeriesBlock.part == part, SeriesBlock.last_generation > after)
        .order_by(SeriesBlock.run_id, SeriesBlock.last_generation)
    )
    blocks: dict[int, list[Columns]] = defaultdict(list)
    for run_id, stored_names, numbers in session.execute(query.execution_options(yield_per=500)):
        matrix = np.frombuffer(numbers, dtype="<f8").reshape(len(stored_names), -1)
        first = np.searchsorted(matrix[stored_names.index("generation")], after, side="right")
        blocks[run_id].append(
            {
                name: matrix[row, first:].copy()
                for row, name in enumerate(stored_names)
                if names is None or name in names or name == "generation"
            }
        )
    return {run_id: _join(run_blocks) for run_id, run_blocks in blocks.items()}


def read(
    session: Session, run_id: int, part: int = WHOLE, after: int = -1, names: Collection[str] | None = None
) -> Columns:
    return read_many(session, [run_id], part, names, after).get(run_id, {"generation": np.empty(0)})


def _join(blocks: list[Columns]) -> Columns:
    def column(block: Columns, name: str) -> NDArray[np.float64]:
        return block[name] if name in block else np.full(len(block["generation"]), np.nan)

    names = dict.fromkeys(name for block in blocks for name in block)
    return {name: np.concatenate([column(block, name) for block in blocks]) for name in names}


def parts_of(session: Session, run_id: int) -> list[int]:
    parts = select(SeriesBlock.part).where(SeriesBlock.run_id == run_id).distinct().order_by(SeriesBlock.part)
    return list(session.scalars(parts))


def layers_of(session: Session, run_id: int) -> list[int]:
    return [part for part in parts_of(session, run_id) if part >= 0]


def compact(session: Session, run_id: int) -> None:
    """Merge the many small blocks that a slow run leaves."""
    of_run = SeriesBlock.run_id == run_id
    if session.execute(select(func.count()).where(of_run, SeriesBlock.part == WHOLE)).scalar_one() < 10:
        return
    for part in parts_of(session, run_id):
        columns = read(session, run_id, part)
        session.execute(delete(SeriesBlock).where(of_run, SeriesBlock.part == part))
        append(session, run_id, {part: columns})


def as_lists(columns: Columns) -> dict[str, list[int | float | None]]:
    """Strict JSON: counts are integers, and an undefined value is None."""
    return {
        name: values.astype(np.int64).tolist()
        if name in _COUNTS and np.isfinite(values).all()
        else np.where(np.isfinite(values), values, None).tolist()  # type: ignore[call-overload]
        for name, values in columns.items()
    }
