"""Keeping recent results in the web process, so that a repeated view is quick."""

import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from evoscope.storage.models import Run, State

Value = TypeVar("Value")


class Recent:
    """The results last used. Unlike `lru_cache`, it keeps the database session out of the key."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._values: OrderedDict[Hashable, Any] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                known: Value = self._values[key]
                return known
        value = compute()
        with self._lock:
            self._values[key] = value
            if len(self._values) > self._capacity:
                self._values.popitem(last=False)
        return value


def identity(run: Run) -> tuple[int, float]:
    """An id alone could be another run's after a backup is restored."""
    return run.id, run.created_at


def stage(run: Run) -> Hashable:
    """A key that changes with the run: while it is running, only with every 5% more generations."""
    generation = run.generation
    if run.state == State.RUNNING and generation:
        generation = 1 + int(math.log(generation, 1.05))
    return identity(run), run.state, generation
