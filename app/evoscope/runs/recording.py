"""Storing a run's further generations: the one way in, for workers and for other engines alike."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import insert, update
from sqlalchemy.orm import Session

from evoscope.storage import series
from evoscope.storage.database import upsert
from evoscope.storage.models import Checkpoint, Json, Result, Run, Snapshot
from evoscope_engine.measures.record import Record


def record_generations(
    session: Session,
    run_id: int,
    records: Sequence[Record],
    snapshots: Mapping[int, bytes],
    checkpoint: bytes,
    result: Json,
) -> int:
    """`checkpoint` and `result` are those of the last record. Return the bytes kept for good."""
    last = records[-1]
    latest = {name: value if math.isfinite(value) else None for name, value in last.measures.items()}
    session.execute(
        update(Run).where(Run.id == run_id).values(generation=last.generation, latest=latest),
        execution_options={"synchronize_session": False},
    )
    for generation, content in snapshots.items():
        session.execute(insert(Snapshot).values(run_id=run_id, generation=generation, content=content))
    upsert(session, Checkpoint, job_id=run_id, content=checkpoint)
    upsert(session, Result, job_id=run_id, content=result)
    return series.append(session, run_id, _parts(records)) + sum(map(len, snapshots.values()))


def _parts(records: Sequence[Record]) -> dict[int, series.Columns]:
    rows = defaultdict(list)
    for record in records:
        parts = {series.WHOLE: record.measures, series.USAGE: record.usage, **record.layers}
        for part, measures in parts.items():
            rows[part].append({"generation": record.generation, **measures})
    return {part: series.columns_of(part_rows) for part, part_rows in rows.items()}
