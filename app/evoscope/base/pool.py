"""A bounded, time-limited process pool for the heavy work behind a request.

Parsing, matrices and refits run here, so that they block neither the web process nor the run queue.
People share it fairly: whoever has no calculation running gets a process before anyone gets a second.
"""

import os
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any, ParamSpec, TypeVar

from evoscope.base.errors import Refusal, Unavailable
from evoscope.base.processes import CONTEXT, follow_parent
from evoscope_engine.errors import InputError, PluginError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# One person may use this many processes. More start only for people who have none.
USUAL_PROCESSES = 2
MAX_PROCESSES = 4
# A waiting request holds one of the web process's 20 database connections.
MAX_CALLS = 16
MAX_CALLS_OF_ONE = 12
# Waiting included. The client and the proxy in deploy/ allow a little more.
SECONDS_PER_REQUEST = 180


@dataclass(eq=False)
class _Request:
    person: Hashable
    deadline: float = field(default_factory=lambda: time.monotonic() + SECONDS_PER_REQUEST)

    @property
    def seconds_left(self) -> float:
        return max(0, self.deadline - time.monotonic())


_request: ContextVar[_Request | None] = ContextVar("request", default=None)


def work_for(person: Hashable) -> None:
    """Charge this context's calculations to a person, and start their clock."""
    _request.set(_Request(person))


def restart_clock() -> None:
    """For a request that works in short slices, for as long as its caller waits."""
    work_for((_request.get() or _Request(None)).person)


def _answer(function: Callable[..., Any], arguments: Any, keywords: Any) -> tuple[Exception | None, Any]:
    try:
        return None, function(*arguments, **keywords)
    except (InputError, Refusal) as error:
        return error, None
    except PluginError as error:
        return InputError(str(error)), None
    except MemoryError:
        return Unavailable("This calculation needs more memory than the server has."), None
    except Exception:
        return RuntimeError(traceback.format_exc()), None


def _serve(connection: Connection) -> None:
    from evoscope_engine import plugins

    follow_parent(lambda: os._exit(0))
    plugins.load()
    with suppress(EOFError):
        while True:
            connection.send(_answer(*connection.recv()))


class _Helper:
    def __init__(self) -> None:
        self.connection, theirs = CONTEXT.Pipe()
        self.process = CONTEXT.Process(target=_serve, args=(theirs,), name="evoscope-pool", daemon=True)
        self.process.start()
        theirs.close()

    def call(self, request: _Request, *call: Any) -> Any:
        try:
            self.connection.send(call)
            if self.connection.poll(request.seconds_left):
                return self.connection.recv()
            reason = f"took more than {SECONDS_PER_REQUEST} seconds"
        except (EOFError, OSError):
            reason = "ended its process, probably for lack of memory"
        self.process.kill()
        self.process.join()
        raise Unavailable(f"This calculation {reason} and was stopped.")


class _Turns:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.running: Counter[Hashable] = Counter()
        self.waiting: list[_Request] = []

    def _may_start(self, request: _Request) -> bool:
        first = min(self.waiting, key=lambda other: self.running[other.person])
        processes = USUAL_PROCESSES if self.running[request.person] else MAX_PROCESSES
        return first is request and self.running.total() < processes

    @contextmanager
    def taken(self, request: _Request) -> Iterator[None]:
        with self.changed:
            calls = self.running + Counter(other.person for other in self.waiting)
            if calls.total() >= MAX_CALLS or calls[request.person] >= MAX_CALLS_OF_ONE:
                raise Unavailable(_BUSY)
            self.waiting.append(request)
            started = self.changed.wait_for(lambda: self._may_start(request), request.seconds_left)
            self.waiting.remove(request)
            self.changed.notify_all()
            if not started:
                raise Unavailable(_BUSY)
            self.running[request.person] += 1
        try:
            yield
        finally:
            with self.changed:
                self.running -= Counter([request.person])
                self.changed.notify_all()


_BUSY = "The server is busy with other calculations. Try again in a moment."
_turns = _Turns()
# Last in, first out: the warm process is reused, and another starts only under load.
_idle: list[_Helper] = []


def _helper() -> _Helper:
    with _turns.changed:
        while _idle:
            if (helper := _idle.pop()).process.is_alive():
                return helper
    return _Helper()


def run(
    function: Callable[Arguments, Result], *arguments: Arguments.args, **keywords: Arguments.kwargs
) -> Result:
    """Call a module-level function in the pool. Its `InputError` or `Refusal` is raised here."""
    request = _request.get() or _Request(None)
    result: Result
    with _turns.taken(request):
        helper = _helper()
        try:
            error, result = helper.call(request, function, arguments, keywords)
        finally:
            _idle.append(helper)
    if error is not None:
        raise error
    return result
