"""Sharing one run's work among cores. Parts come back in order, so their number changes no result."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from evoscope_engine.kernels.compiler import charge, search_clock

Part = TypeVar("Part")
Result = TypeVar("Result")

# Beyond this, the part of a generation that one thread must do alone leaves little to gain.
MOST_IDLE_CORES = 8
# The machine's runnable tasks, and a container's share of CPU time.
LOAD, QUOTA = Path("/proc/loadavg"), Path("/sys/fs/cgroup/cpu.max")

_chosen: ContextVar[int | None] = ContextVar("cores", default=None)


@contextmanager
def cores(count: int | None) -> Iterator[None]:
    """Within this, searches use `count` threads, whatever else runs. None, the default, takes idle cores."""
    token = _chosen.set(count)
    try:
        yield
    finally:
        _chosen.reset(token)


def idle_cores() -> int:
    """Count the cores that nothing else wants at this moment, with the caller's own. Only Linux tells.

    Every runnable task of the machine counts against this process's cores, since it may be on one of them.
    """
    if not LOAD.exists():
        return 1
    runnable = int(LOAD.read_text().split()[3].partition("/")[0])
    allowed = len(os.sched_getaffinity(0))
    quota, period = QUOTA.read_text().split() if QUOTA.exists() else ("max", "")
    if quota != "max":
        allowed = min(allowed, int(quota) // int(period))
    return max(1, min(allowed - max(runnable - 1, 0), MOST_IDLE_CORES))


def spread(
    function: Callable[[Part], Result], parts: Sequence[Part], pause: Callable[[], None] = lambda: None
) -> list[Result]:
    return list(in_order(function, parts, pause))


def in_order(
    function: Callable[[Part], Result], parts: Sequence[Part], pause: Callable[[], None] = lambda: None
) -> Iterator[Result]:
    """Yield each part's result, calling `pause` between two. Other threads' time is charged to this one."""
    for number, part in enumerate(parts):
        if number:
            pause()
        # Asked before each part, as a core that is busy now is often free a moment later.
        left = len(parts) - number
        if left > 1 and (threads := min(left, _chosen.get() or idle_cores())) > 1:
            yield from _on_threads(function, parts[number:], threads, pause)
            return
        yield function(part)


def _on_threads(
    function: Callable[[Part], Result], parts: Sequence[Part], threads: int, pause: Callable[[], None]
) -> Iterator[Result]:
    def timed(part: Part) -> tuple[Result, float]:
        began = search_clock()
        with cores(1):
            return function(part), search_clock() - began

    # A few parts ahead keep every thread busy, and no more results wait in memory.
    ahead = 2 * threads
    pool = ThreadPoolExecutor(threads, "evoscope")
    try:
        waiting: deque[Future[tuple[Result, float]]] = deque(
            pool.submit(timed, part) for part in parts[:ahead]
        )
        for following in range(ahead, ahead + len(parts)):
            result, seconds = waiting.popleft().result()
            charge(seconds)
            if following < len(parts):
                waiting.append(pool.submit(timed, parts[following]))
            yield result
            if waiting:
                pause()
    finally:
        pool.shutdown(cancel_futures=True)
