"""The job that is a GP run."""

import math
from collections import defaultdict
from collections.abc import Callable

from sqlalchemy import insert, update
from sqlalchemy.orm import Session

from evoscope.runs.configurations import algorithm_of, problem_of
from evoscope.runs.results import result_of
from evoscope.storage import series
from evoscope.storage.database import upsert
from evoscope.storage.models import Checkpoint, Result, Run, Snapshot
from evoscope_engine.measures.record import Record
from evoscope_engine.search.search import Search


class Evolution:
    def __init__(self, session: Session, run: Run) -> None:
        self.run_id = run.id
        problem, algorithm = problem_of(session, run.configuration), algorithm_of(run.configuration)
        checkpoint = session.get(Checkpoint, run.id)
        # Starting a search can take long, and must not hold the caller's transaction open.
        session.commit()
        if checkpoint is None:
            self.search = Search(problem, algorithm, run.seed)
        else:
            self.search = Search.resume(problem, algorithm, checkpoint.content)
        self.records: list[Record] = []
        self.snapshots: dict[int, bytes] = {}
        self.result: dict[str, object] | None = None
        self.checkpoint = b""

    @property
    def done(self) -> bool:
        return self.search.stop_reason is not None

    @property
    def progress(self) -> float:
        return self.search.progress

    def advance(self, interrupted: Callable[[], bool]) -> None:
        if record := self.search.step(interrupted):
            self.records.append(record)
            if self.search.snapshot_due:
                self.snapshots[record.generation] = self.search.checkpoint()

    def prepare(self) -> None:
        if self.records:
            self.checkpoint = self.snapshots.get(self.search.generation) or self.search.checkpoint()
            self.result = result_of(self.search)

    def save(self, session: Session) -> int:
        changed = update(Run).where(Run.id == self.run_id).values(stop_reason=self.search.stop_reason)
        kept = 0
        if self.records:
            last = self.records[-1]
            latest = {name: value if math.isfinite(value) else None for name, value in last.measures.items()}
            changed = changed.values(generation=last.generation, latest=latest)
            kept = series.append(session, self.run_id, _parts(self.records))
            for generation, content in self.snapshots.items():
                session.execute(
                    insert(Snapshot).values(run_id=self.run_id, generation=generation, content=content)
                )
                kept += len(content)
            upsert(session, Checkpoint, job_id=self.run_id, content=self.checkpoint)
            upsert(session, Result, job_id=self.run_id, content=self.result)
            self.records, self.snapshots = [], {}
        session.execute(changed, execution_options={"synchronize_session": False})
        if self.done:
            series.compact(session, self.run_id)
        return kept


def _parts(records: list[Record]) -> dict[int, series.Columns]:
    rows = defaultdict(list)
    for record in records:
        for part, measures in {
            series.WHOLE: record.measures,
            series.USAGE: record.usage,
            **record.layers,
        }.items():
            rows[part].append({"generation": record.generation, **measures})
    return {part: series.columns_of(part_rows) for part, part_rows in rows.items()}
