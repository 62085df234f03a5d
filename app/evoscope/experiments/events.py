"""What is new in some runs since a reader last heard: the content of the event streams."""

import bisect
import re
from collections import defaultdict
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from evoscope.base.errors import NotFound
from evoscope.charts.export import strict_json
from evoscope.experiments.views import run_view
from evoscope.storage import series
from evoscope.storage.database import DatabaseNow
from evoscope.storage.models import UNFINISHED, Job, Run
from evoscope_engine.errors import InputError

# A job's epoch and progress, then a run's generation. It only ever grows.
Stamp = tuple[int, float, int]
RECENT_SECONDS = 3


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


@dataclass(frozen=True)
class Update:
    """A run's news as JSON. In `series` the whole population comes last."""

    stamp: Stamp
    series: list[str]
    state: str
    ended: bool


def _stamp(epoch: int, progress: float, generation: int | None) -> Stamp:
    return epoch, progress, -1 if generation is None else generation


def stamps(session: Session, which: ColumnElement[bool]) -> dict[int, dict[int, Stamp]]:
    """By experiment and job."""
    found: dict[int, dict[int, Stamp]] = defaultdict(dict)
    query = select(Job.experiment_id, Job.id, Job.epoch, Job.progress, Job.__table__.c.generation)
    for experiment_id, job_id, epoch, progress, generation in session.execute(
        query.where(which, Job.trashed_at.is_(None))
    ):
        found[experiment_id][job_id] = _stamp(epoch, progress, generation)
    return dict(found)


def recent_stamps(session: Session) -> dict[int, dict[int, Stamp]]:
    # A subquery is evaluated once, which lets PostgreSQL use the index.
    return stamps(session, Job.changed_at > select(DatabaseNow() - RECENT_SECONDS).scalar_subquery())


def read_update(session: Session, run_id: int, after: int | None) -> Update:
    """The run's state and, unless `after` is None, its generations past that one."""
    run = session.get(Run, run_id)
    if run is None:
        raise NotFound
    news = []
    if after is not None and run.generation is not None and run.generation > after:
        for part in [*series.layers_of(session, run.id), series.WHOLE]:
            columns = series.read(session, run.id, part, after)
            # A batch may have landed since the run was read; it belongs to the next update.
            stored = columns["generation"] <= run.generation
            if stored.any():
                lists = series.as_lists({name: values[stored] for name, values in columns.items()})
                layer = None if part == series.WHOLE else part
                news.append(strict_json({"run_id": run.id, "layer": layer, "series": lists}).decode())
    stamp = _stamp(run.epoch, run.progress, run.generation)
    return Update(stamp, news, run_view(run).model_dump_json(), run.state not in UNFINISHED)
