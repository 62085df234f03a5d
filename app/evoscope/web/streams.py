"""Server-sent events. No stream holds a connection, and viewers of the same run share their reads."""

import time
from collections.abc import AsyncIterator, Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import anyio
from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import KEEPALIVE_COMMENT, EventSourceResponse, format_sse_event
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from evoscope.accounts import access
from evoscope.base.errors import NotFound
from evoscope.experiments import events
from evoscope.experiments.events import Cursor, Stamp
from evoscope.experiments.views import ExperimentView, experiment_view
from evoscope.storage.models import UNFINISHED, Experiment, Job
from evoscope.web.audience import Audience
from evoscope.web.credentials import identify
from evoscope.web.dependencies import short_session

Answer = TypeVar("Answer")

POLL_SECONDS = 0.1
SUMMARY_SECONDS = 0.4
RECHECK_SECONDS = 3
KEEPALIVE_SECONDS = 15


@dataclass
class Stream:
    """Follows an experiment, or just one of its runs."""

    request: Request
    experiment_id: int
    run_id: int | None = None

    def of_runs(self, cursor: Cursor, with_series: bool) -> EventSourceResponse:
        return self._respond(self._run_events(cursor, with_series))

    def of_summaries(self) -> EventSourceResponse:
        return self._respond(self._summary_events())

    def _respond(self, chunks: AsyncIterator[bytes]) -> EventSourceResponse:
        async def body() -> AsyncIterator[bytes]:
            yield format_sse_event(retry=1000)
            spoke = time.monotonic()
            try:
                with self.request.app.state.audience.joined():
                    async for chunk in chunks:
                        if chunk or time.monotonic() > spoke + KEEPALIVE_SECONDS:
                            spoke = time.monotonic()
                            yield chunk or KEEPALIVE_COMMENT
            except (NotFound, DBAPIError):
                # The client reconnects from its last id, and is then told the reason.
                return

        return EventSourceResponse(body(), headers={"X-Accel-Buffering": "no"})

    async def _query(self, ask: Callable[[Session], Answer]) -> Answer:
        async with short_session(self.request) as session:
            return await run_in_threadpool(ask, session)

    async def _shared(self, key: Hashable, seconds: float, ask: Callable[[Session], Answer]) -> Answer:
        audience: Audience = self.request.app.state.audience
        return await audience.shared(key, seconds, partial(self._query, ask))

    def _survey(self, session: Session, runs_only: bool) -> dict[int, Stamp]:
        """Check that the viewer may still read, and look at every job followed."""
        visitor = identify(self.request, session) or access.Visitor(None)
        if self.run_id is None:
            access.load(session, visitor, Experiment, self.experiment_id)
        else:
            access.load_run(session, visitor, self.run_id)
        which = Job.experiment_id == self.experiment_id if self.run_id is None else Job.id == self.run_id
        found = events.stamps(session, which & Job.kind.in_(("run", "tracked")) if runs_only else which)
        return found.get(self.experiment_id, {})

    async def _stamps(
        self, interval: Callable[[], float], runs_only: bool
    ) -> AsyncIterator[dict[int, Stamp]]:
        """The stamps of all jobs followed, again and again. Between surveys, only recent changes are read."""
        known: dict[int, Stamp] = {}
        survey_due = 0.0
        while not self.request.app.state.stopping():
            if time.monotonic() > survey_due:
                survey_due = time.monotonic() + self.request.app.state.audience.survey_seconds
                known = await self._query(partial(self._survey, runs_only=runs_only))
            else:
                recent = await self._shared("recent", POLL_SECONDS / 2, events.recent_stamps)
                for job_id, stamp in recent.get(self.experiment_id, {}).items():
                    if job_id in known:
                        known[job_id] = max(known[job_id], stamp)
            yield known
            await anyio.sleep(interval())

    async def _run_events(self, cursor: Cursor, with_series: bool) -> AsyncIterator[bytes]:
        sent: dict[int, Stamp] = {}
        async for stamps in self._stamps(lambda: POLL_SECONDS, runs_only=True):
            changed = [
                run_id for run_id, stamp in stamps.items() if run_id not in sent or stamp > sent[run_id]
            ]
            for run_id in sorted(changed):
                sent[run_id] = stamps[run_id]
                if not cursor.is_complete(run_id):
                    after = cursor.generations.get(run_id, -1) if with_series else None
                    read = partial(events.read_update, run_id=run_id, after=after)
                    update = await self._shared((run_id, after, stamps[run_id]), 2 * POLL_SECONDS, read)
                    sent[run_id] = update.stamp
                    yield _encode(run_id, update, cursor)
            if all(map(cursor.is_complete, reversed(stamps))):
                return
            yield b""

    async def _summary_events(self) -> AsyncIterator[bytes]:
        def read(session: Session) -> ExperimentView:
            if (experiment := session.get(Experiment, self.experiment_id)) is None:
                raise NotFound
            return experiment_view(session, experiment)

        def interval() -> float:
            """A crowd's pages rest for seconds, and have no use for news much more often."""
            audience: Audience = self.request.app.state.audience
            return min(max(SUMMARY_SECONDS, audience.refresh_seconds / 3), events.RECENT_SECONDS / 2)

        seen, sent, recheck_at = None, "", 0.0
        async for stamps in self._stamps(interval, runs_only=False):
            before, seen = seen, hash(frozenset(stamps.items()))
            # Workers that come or go change what an experiment waits for, and none of its stamps.
            if seen != before or time.monotonic() > recheck_at:
                recheck_at = time.monotonic() + RECHECK_SECONDS
                view = await self._shared((self.experiment_id, seen), SUMMARY_SECONDS, read)
                if (text := view.model_dump_json()) != sent or seen != before:
                    sent = text
                    yield format_sse_event(event="state", data_str=text)
                if view.state not in UNFINISHED:
                    return
            yield b""


def _encode(run_id: int, update: events.Update, cursor: Cursor) -> bytes:
    """The cursor moves with the last `series` event, so a stream that is resumed misses no layer."""
    chunks = []
    for place, data in enumerate(update.series, 1):
        if place == len(update.series):
            cursor.generations[run_id] = update.stamp[-1]
        chunks.append(format_sse_event(event="series", data_str=data, id=str(cursor) or None))
    if update.ended:
        cursor.mark_complete(run_id)
    return b"".join([*chunks, format_sse_event(event="state", data_str=update.state, id=str(cursor) or None)])
