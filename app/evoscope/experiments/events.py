"""What is new in some runs since a reader last heard: the content of the event streams."""

import bisect
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from evoscope.experiments.views import ExperimentView, RunView, run_view
from evoscope.storage import series
from evoscope.storage.database import DatabaseNow
from evoscope.storage.models import UNFINISHED, Run, State
from evoscope_engine.errors import InputError

RUNS_PER_POLL = 10
# Rows are stamped before they commit, so polls overlap, and now and then look at everything.
OVERLAP_SECONDS = 3
FULL_SCAN_SECONDS = 10


class Event(NamedTuple):
    name: str
    data: Any
    id: str | None = None


@dataclass
class Cursor:
    """Per-run generations, as text like `3-40,41:57`: runs 3 to 40 are complete, and 41 is at 57."""

    complete: list[tuple[int, int]] = field(default_factory=list)
    generations: dict[int, int] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        cursor = cls()
        for item in filter(None, text.split(",")):
            if not (match := re.fullmatch(r"([0-9]{1,9})([-:])([0-9]{1,9})", item)):
                raise InputError("Last-Event-ID is not an id that this stream sent.", "Last-Event-ID")
            if match[2] == "-":
                bisect.insort(cursor.complete, (int(match[1]), int(match[3])))
            else:
                cursor.generations[int(match[1])] = int(match[3])
        return cursor

    def __str__(self) -> str:
        ranges = [f"{first}-{last}" for first, last in self.complete]
        return ",".join(
            ranges + [f"{run_id}:{generation}" for run_id, generation in self.generations.items()]
        )

    def is_complete(self, run_id: int) -> bool:
        place = bisect.bisect(self.complete, run_id, key=lambda span: span[0])
        return place > 0 and run_id <= self.complete[place - 1][1]

    def mark_complete(self, run_id: int) -> None:
        self.generations.pop(run_id, None)
        first = last = run_id
        start = stop = bisect.bisect(self.complete, (run_id, run_id))
        if start > 0 and self.complete[start - 1][1] == run_id - 1:
            start -= 1
            first = self.complete[start][0]
        if stop < len(self.complete) and self.complete[stop][0] == run_id + 1:
            last = self.complete[stop][1]
            stop += 1
        self.complete[start:stop] = [(first, last)]


class RunFeed:
    """Follows some runs. `ended` becomes true once all of them have ended and been sent in full."""

    def __init__(self, which: ColumnElement[bool], cursor: Cursor) -> None:
        self.which = which
        self.cursor = cursor
        self.sent: dict[int, tuple[State, int | None]] = {}
        self.backlog: list[int] = []
        self.open: set[int] = set()
        self.polled_at = self.scanned_at = 0.0
        self.ended = False

    @property
    def behind(self) -> bool:
        return bool(self.backlog) or not self.open

    def poll(self, session: Session) -> list[Event]:
        if not self.backlog:
            self._scan(session)
        batch, self.backlog = self.backlog[:RUNS_PER_POLL], self.backlog[RUNS_PER_POLL:]
        runs = session.scalars(select(Run).where(Run.id.in_(batch)).order_by(Run.id)).all() if batch else []
        return [event for run in runs for event in self._news(session, run)]

    def _scan(self, session: Session) -> None:
        now = session.execute(select(DatabaseNow())).scalar_one()
        query = select(Run.id, Run.state, Run.generation).where(self.which).order_by(Run.id)
        full = not self.open or now > self.scanned_at + FULL_SCAN_SECONDS
        if not full:
            query = query.where(Run.changed_at > self.polled_at - OVERLAP_SECONDS)
        rows = [row for row in session.execute(query) if not self.cursor.is_complete(row.id)]
        if full:
            self.open, self.scanned_at, self.ended = {row.id for row in rows}, now, not rows
        self.polled_at = now
        self.backlog = [row.id for row in rows if self.sent.get(row.id) != (row.state, row.generation)]

    def _news(self, session: Session, run: Run) -> list[Event]:
        events = []
        after = self.cursor.generations.get(run.id, -1)
        if run.generation is not None and run.generation > after:
            # The whole population comes last and moves the cursor, so a resumed stream misses no layer.
            for part in [*series.layers_of(session, run.id), series.WHOLE]:
                columns = series.read(session, run.id, part, after)
                stored = columns["generation"] <= run.generation
                if part == series.WHOLE:
                    self.cursor.generations[run.id] = run.generation
                if stored.any():
                    lists = series.as_lists({name: values[stored] for name, values in columns.items()})
                    data = {
                        "run_id": run.id,
                        "layer": None if part == series.WHOLE else part,
                        "series": lists,
                    }
                    events.append(Event("series", data, str(self.cursor)))
        self.sent[run.id] = (run.state, run.generation)
        if run.state not in UNFINISHED:
            self.cursor.mark_complete(run.id)
            self.open.discard(run.id)
        return [*events, Event("state", run_view(run), str(self.cursor))]


class SummaryFeed:
    """Only the state of one run or experiment, whenever it changes: all that a page needs."""

    behind = False

    def __init__(self, read: Callable[[Session], RunView | ExperimentView]) -> None:
        self.read = read
        self.last: RunView | ExperimentView | None = None
        self.ended = False

    def poll(self, session: Session) -> list[Event]:
        before, self.last = self.last, self.read(session)
        self.ended = self.last.state not in UNFINISHED
        return [] if self.last == before else [Event("state", self.last)]
