"""Viewers of one experiment who ask the same thing share one calculation."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from evoscope.experiments.listing import jobs_of
from evoscope.storage.models import Experiment, Job, State
from evoscope.web.dependencies import DbSession, VisibleExperiment

Answer = TypeVar("Answer")

MAX_ANSWERS = 64
KEPT_SECONDS = 20


@dataclass
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    made_at: float = field(default_factory=time.monotonic)
    stamp: Hashable = None
    answer: Any = None


class _Answers:
    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry] = {}
        self._lock = threading.Lock()

    def entry(self, key: Hashable) -> _Entry:
        with self._lock:
            oldest = time.monotonic() - KEPT_SECONDS
            recent = [pair for pair in self._entries.items() if pair[1].made_at > oldest]
            self._entries = dict(recent[-MAX_ANSWERS:])
            return self._entries.setdefault(key, _Entry())


_answers = _Answers()


@dataclass
class _Sharing:
    request: Request
    experiment: Experiment
    session: Session

    def __call__(self, calculate: Callable[[], Answer]) -> Answer:
        """The answer for this address, which must not depend on who asks.

        It is reused until the experiment's runs change. While they run and many watch, it is also reused for
        half the time between a page's refreshes, as the next refresh is sure to come.
        """
        tolerance = self.request.app.state.audience.reuse_seconds
        if not tolerance:
            return calculate()
        experiment, running = self.experiment, func.count().filter(Job.state == State.RUNNING)
        totals = select(
            func.count(), func.sum(Job.id), running, func.sum(Job.epoch), func.max(Job.changed_at)
        )
        jobs, ids, moving, *stamp = self.session.execute(totals.where(jobs_of(experiment))).one()
        entry = _answers.entry((str(self.request.url), experiment.created_at, experiment.name, jobs, ids))
        with entry.lock:
            recent = moving and entry.stamp and time.monotonic() < entry.made_at + tolerance
            if entry.stamp != tuple(stamp) and not recent:
                entry.answer = calculate()
                entry.stamp, entry.made_at = tuple(stamp), time.monotonic()
            answer: Answer = entry.answer
        return answer


async def _sharing(request: Request, experiment: VisibleExperiment, session: DbSession) -> _Sharing:
    return _Sharing(request, experiment, session)


Shared = Annotated[_Sharing, Depends(_sharing)]
