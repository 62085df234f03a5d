"""Keeping the cost of live viewers bounded, however many there are."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Hashable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, TypeVar

Answer = TypeVar("Answer")

PAGE_REFRESHES_PER_SECOND = 22
FEW_VIEWERS = 3
SURVEYS_PER_SECOND = 10
TURN_SECONDS = 0.1


class Audience:
    """The event streams that one web process has open."""

    def __init__(self) -> None:
        self.size = 0
        self._answers: dict[Hashable, tuple[float, asyncio.Task[Any]]] = {}
        self._turn = asyncio.Lock()

    @property
    def refresh_seconds(self) -> float:
        """How long a live page should rest between fetching itself and its figures."""
        return max(0.5, self.size / PAGE_REFRESHES_PER_SECOND)

    @property
    def reuse_seconds(self) -> float:
        """How old a shared answer about runs under way may be. A few viewers each get their own."""
        return self.refresh_seconds / 2 if self.size > FEW_VIEWERS else 0

    @property
    def survey_seconds(self) -> float:
        """How often a stream checks that its viewer may still read, and looks at all of its jobs."""
        return min(max(3, self.size / SURVEYS_PER_SECOND), 15)

    @contextmanager
    def joined(self) -> Iterator[None]:
        self.size += 1
        try:
            yield
        finally:
            self.size -= 1
            if not self.size:
                self._answers.clear()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Refreshes are answered one by one, unless one is slow.

        Side by side they would spend a third of the time on handing over the interpreter lock, and whoever
        clicks on something would wait behind them all.
        """
        await self._turn.acquire()
        over = asyncio.create_task(asyncio.sleep(TURN_SECONDS))
        over.add_done_callback(lambda _: self._turn.release())
        try:
            yield
        finally:
            over.cancel()

    async def shared(
        self, key: Hashable, seconds: float, ask: Callable[[], Coroutine[Any, Any, Answer]]
    ) -> Answer:
        """Streams that ask the same within `seconds` get one answer between them."""
        now = time.monotonic()

        def fresh(expiry: float, task: asyncio.Task[Any]) -> bool:
            return now < expiry or not task.done()

        if key not in self._answers or not fresh(*self._answers[key]):
            self._answers = {other: entry for other, entry in self._answers.items() if fresh(*entry)}
            self._answers[key] = now + seconds, asyncio.create_task(ask())
        # One viewer's leaving must not cancel the others' answer.
        answer: Answer = await asyncio.shield(self._answers[key][1])
        return answer
