"""A bounded, time-limited process pool for the heavy work behind a request.

Parsing, matrices and refits run here, so that they block neither the web process nor the run queue.
"""

import os
import queue
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, ParamSpec, TypeVar

from evoscope.base.errors import Refusal, Unavailable
from evoscope.base.processes import CONTEXT, follow_parent
from evoscope_engine.errors import InputError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

PROCESSES = 2
MAX_CALLERS = 12
SECONDS_PER_CALL = 300


def _serve(connection: Connection) -> None:
    follow_parent(lambda: os._exit(0))
    while True:
        try:
            function, arguments, keywords = connection.recv()
        except EOFError:
            return
        try:
            connection.send((None, function(*arguments, **keywords)))
        except (InputError, Refusal) as error:
            connection.send((error, None))
        except Exception:
            connection.send((RuntimeError(traceback.format_exc()), None))


class _Helper:
    def __init__(self) -> None:
        self.connection, theirs = CONTEXT.Pipe()
        self.process = CONTEXT.Process(target=_serve, args=(theirs,), name="evoscope-pool", daemon=True)
        self.process.start()
        theirs.close()

    def call(self, *request: Any) -> Any:
        try:
            self.connection.send(request)
            if self.connection.poll(SECONDS_PER_CALL):
                return self.connection.recv()
            reason = f"took more than {SECONDS_PER_CALL} seconds"
        except (EOFError, OSError):
            reason = "ended its process, probably for lack of memory"
        self.process.kill()
        self.process.join()
        raise Unavailable(f"This calculation {reason} and was stopped.")


_callers = threading.BoundedSemaphore(MAX_CALLERS)
# Last in, first out: the warm process is reused, and a second starts only under load.
_idle: queue.LifoQueue[_Helper | None] = queue.LifoQueue()
for _ in range(PROCESSES):
    _idle.put(None)


def run(
    function: Callable[Arguments, Result], *arguments: Arguments.args, **keywords: Arguments.kwargs
) -> Result:
    """Call a module-level function in the pool. Its `InputError` or `Refusal` is raised here."""
    if not _callers.acquire(blocking=False):
        raise Unavailable("The server is busy with other calculations. Try again in a moment.")
    helper = _idle.get()
    try:
        if helper is None or not helper.process.is_alive():
            helper = _Helper()
        result: Result
        error, result = helper.call(function, arguments, keywords)
    finally:
        _idle.put(helper)
        _callers.release()
    if error is not None:
        raise error
    return result
