"""Server-sent events, read from the database with a short session for each poll."""

import time
from collections.abc import AsyncIterator, Callable
from typing import Protocol

import anyio
from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import KEEPALIVE_COMMENT, EventSourceResponse, format_sse_event
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from evoscope.accounts import access
from evoscope.errors import NotFound
from evoscope.experiments.events import Event
from evoscope.figures.export import strict_json
from evoscope.web.credentials import identify
from evoscope.web.dependencies import short_session

POLL_SECONDS = 0.25
# While a run is about to start, its first point should not wait for a slow poll.
EAGER_SECONDS, EAGER_POLL_SECONDS = 2, 0.08
RECHECK_SECONDS = 2
KEEPALIVE_SECONDS = 15


class Feed(Protocol):
    ended: bool

    @property
    def behind(self) -> bool: ...

    def poll(self, session: Session) -> list[Event]: ...


def stream(
    request: Request, feed: Feed, check: Callable[[Session, access.Visitor], object]
) -> EventSourceResponse:
    """`check` raises NotFound for a visitor who may no longer read, which ends the stream."""
    opened = checked = time.monotonic()

    def poll(session: Session) -> bytes:
        nonlocal checked
        if time.monotonic() > checked + RECHECK_SECONDS:
            check(session, identify(request, session) or access.Visitor(None))
            checked = time.monotonic()
        return b"".join(
            format_sse_event(event=event.name, data_str=strict_json(event.data).decode(), id=event.id or None)
            for event in feed.poll(session)
        )

    async def events() -> AsyncIterator[bytes]:
        yield format_sse_event(retry=1000)
        spoke = time.monotonic()
        while not request.app.state.stopping():
            try:
                async with short_session(request) as session:
                    news = await run_in_threadpool(poll, session)
            except (NotFound, DBAPIError):
                # The client reconnects from its last id, and is then told the reason.
                return
            if news or time.monotonic() > spoke + KEEPALIVE_SECONDS:
                spoke = time.monotonic()
                yield news or KEEPALIVE_COMMENT
            if feed.ended:
                return
            if not feed.behind:
                await anyio.sleep(
                    EAGER_POLL_SECONDS if time.monotonic() < opened + EAGER_SECONDS else POLL_SECONDS
                )

    return EventSourceResponse(events(), headers={"X-Accel-Buffering": "no"})
