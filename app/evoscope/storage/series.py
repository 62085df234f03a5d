"""Series: the numbers that a run records in every generation.

A row holds a block of generations under its own list of names. A new measure therefore needs no
migration, and reading a hundred runs takes hundreds of rows instead of a hundred thousand.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, delete, func, insert, literal, select
from sqlalchemy.orm import Session

from evoscope.storage.blocks import Block, Column, encode, joined, joined_column, names_in, sliced, up_to
from evoscope.storage.blocks import Columns as Columns
from evoscope.storage.kept_series import KeptSeries
from evoscope.storage.models import Job, SeriesBlock

# The parts of a run. A part from 0 up is the layer of that number.
WHOLE = -1
USAGE = -2

# Blocks end at multiples of these. Usage can have thousands of names, and merging holds them all at once.
BLOCK_GENERATIONS = 2048
USAGE_BLOCK_GENERATIONS = 256
MAX_SMALL_BLOCKS = 16
_COUNTS = ("generation", "evaluations")
_CONTENT = SeriesBlock.names, SeriesBlock.numbers, SeriesBlock.mask, SeriesBlock.deflated

_kept = KeptSeries()


def columns_of(rows: Sequence[Mapping[str, float]]) -> Columns:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: np.array([row.get(name, np.nan) for row in rows], dtype=np.float64) for name in names}


def _width(part: int) -> int:
    return USAGE_BLOCK_GENERATIONS if part == USAGE else BLOCK_GENERATIONS


def _past(run_ids: Collection[int], part: int, after: int = -1) -> ColumnElement[bool]:
    return (
        SeriesBlock.run_id.in_(run_ids) & (SeriesBlock.part == part) & (SeriesBlock.last_generation > after)
    )


def _blocks(session: Session, which: ColumnElement[bool]) -> Iterator[tuple[int, list[Block]]]:
    """One run's blocks at a time."""
    query = (
        select(SeriesBlock.run_id, *_CONTENT)
        .where(which)
        .order_by(SeriesBlock.run_id, SeriesBlock.last_generation)
    )
    rows = session.execute(query.execution_options(yield_per=100))
    for run_id, own in groupby(rows, lambda row: row[0]):
        yield run_id, [Block(*row[1:]) for row in own]


def _blocks_of(session: Session, which: ColumnElement[bool]) -> list[Block]:
    return [block for _, blocks in _blocks(session, which) for block in blocks]


def _insert(session: Session, run_id: int, parts: Mapping[int, Columns]) -> int:
    rows: list[dict[str, Any]] = []
    for part, columns in parts.items():
        starts = np.unique(columns["generation"] // _width(part), return_index=True)[1].tolist()
        for start, stop in zip(starts, [*starts[1:], None], strict=False):
            rows.append(encode(sliced(columns, slice(start, stop))) | {"run_id": run_id, "part": part})
    if rows:
        session.connection().execute(insert(SeriesBlock), rows)
    return sum(Block(*(row[column.key] for column in _CONTENT)).stored_bytes for row in rows)


def _merge(session: Session, run_id: int, part: int, generation: int) -> int:
    """Make one block of the small ones around a generation. Return the change in bytes."""
    start = generation - generation % _width(part)
    which = _past([run_id], part, start - 1) & (SeriesBlock.last_generation < start + _width(part))
    blocks = _blocks_of(session, which)
    if len(blocks) < 2:
        return 0
    session.execute(delete(SeriesBlock).where(which), execution_options={"synchronize_session": False})
    return _insert(session, run_id, {part: joined(blocks)}) - sum(block.stored_bytes for block in blocks)


def append(session: Session, run_id: int, parts: Mapping[int, Columns]) -> int:
    """Store further generations, each part with its `generation` column. Return the change in bytes.

    Small blocks are merged on the way, so a run has few of them at any time.
    """
    parts = {part: columns for part, columns in parts.items() if len(columns["generation"])}
    grown = _insert(session, run_id, parts)
    for part, columns in parts.items():
        first, last = columns["generation"][[0, -1]].astype(int).tolist()
        start = first - first % _width(part)
        if last + 1 >= start + _width(part) or (
            session.execute(select(func.count()).where(_past([run_id], part, start - 1))).scalar_one()
            > MAX_SMALL_BLOCKS
        ):
            grown += _merge(session, run_id, part, first)
    return grown


def compact(session: Session, run_id: int) -> int:
    """Merge the last small blocks of a run that has ended. Return the change in bytes."""
    ends = select(SeriesBlock.part, func.max(SeriesBlock.last_generation)).where(SeriesBlock.run_id == run_id)
    return sum(
        _merge(session, run_id, *end) for end in session.execute(ends.group_by(SeriesBlock.part)).all()
    )


def copy(session: Session, source_id: int, run_id: int, generation: int) -> int:
    """Give a new run another's series up to a generation. Return the bytes used."""
    stored = SeriesBlock.part, SeriesBlock.last_generation, *_CONTENT
    whole_blocks = select(literal(run_id), *stored).where(
        SeriesBlock.run_id == source_id, SeriesBlock.last_generation <= generation
    )
    session.execute(insert(SeriesBlock).from_select([SeriesBlock.run_id, *stored], whole_blocks))
    for part in parts_of(session, source_id):
        # A live source may have merged its blocks since, so go on from what was really copied.
        copied = session.scalar(select(func.max(SeriesBlock.last_generation)).where(_past([run_id], part)))
        after = -1 if copied is None else copied
        near = _past([source_id], part, after) & (
            SeriesBlock.last_generation < generation + BLOCK_GENERATIONS
        )
        columns = joined(_blocks_of(session, near))
        shared = sliced(columns, slice(up_to(columns, after), up_to(columns, generation)))
        _insert(session, run_id, {part: shared})
    sizes = select(func.sum(func.length(SeriesBlock.numbers))).where(SeriesBlock.run_id == run_id)
    return int(session.scalar(sizes) or 0)


def read_many(
    session: Session,
    run_ids: Collection[int],
    part: int = WHOLE,
    names: Collection[str] | None = None,
) -> dict[int, Columns]:
    """The series of each run that has any, read-only. `generation` is always among them.

    Only what this process has not read lately is fetched.
    """
    last = select(func.max(SeriesBlock.last_generation)).filter_by(run_id=Job.id, part=part).scalar_subquery()
    ends = select(Job.id, Job.created_at, last).where(Job.id.in_(run_ids)).order_by(Job.id)
    entries, behind = {}, defaultdict(list)
    for run_id, created_at, end in session.execute(ends):
        if end is not None:
            # An id alone could be another run's after a backup is restored.
            key = run_id, created_at, part
            entries[run_id] = key, (kept := _kept.find(key, names))
            if kept.last_generation < end:
                behind[kept.last_generation].append(run_id)
    for after, alike in behind.items():
        for run_id, blocks in _blocks(session, _past(alike, part, after)):
            kept = entries[run_id][1]
            kept.extend(joined(blocks, kept.names))
    for key, kept in entries.values():
        _kept.keep(key, kept)
    return {run_id: kept.columns(names) for run_id, (_, kept) in entries.items()}


def read(
    session: Session, run_id: int, part: int = WHOLE, after: int = -1, names: Collection[str] | None = None
) -> Columns:
    """The generations past `after`."""
    if after < 0:
        return read_many(session, [run_id], part, names).get(run_id) or {"generation": np.empty(0)}
    columns = joined(_blocks_of(session, _past([run_id], part, after)), names)
    return sliced(columns, slice(up_to(columns, after), None))


def one_by_one(session: Session, run_id: int, part: int = WHOLE) -> Iterator[tuple[str, Column]]:
    """Each series in turn, so that a sparse part is never whole in memory. The session is free at once."""
    blocks = _blocks_of(session, _past([run_id], part))
    return ((name, joined_column(blocks, name)) for name in names_in(blocks))


def parts_of(session: Session, run_id: int) -> list[int]:
    parts = select(SeriesBlock.part).where(SeriesBlock.run_id == run_id).distinct().order_by(SeriesBlock.part)
    return list(session.scalars(parts))


def layers_of(session: Session, run_id: int) -> list[int]:
    return [part for part in parts_of(session, run_id) if part >= 0]


def as_lists(columns: Columns) -> dict[str, list[int | float | None]]:
    """Strict JSON: counts are integers, and an undefined value is None."""
    return {
        name: values.astype(np.int64).tolist()
        if name in _COUNTS and np.isfinite(values).all()
        else np.where(np.isfinite(values), values, None).tolist()  # type: ignore[call-overload]
        for name, values in columns.items()
    }
