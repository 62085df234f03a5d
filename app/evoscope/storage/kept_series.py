"""The series that this process has lately read, so that reading them again costs only what is new.

Series only ever grow at their end, so what is kept never turns wrong.
"""

import threading
from collections import OrderedDict
from collections.abc import Collection, Hashable

import numpy as np

from evoscope.storage.blocks import Columns, up_to

MAX_BYTES = 100 * 10**6
# Python's own share of an entry, so that very many short runs are bounded too.
_ENTRY_BYTES = 4000
# Past this, an entry no longer gathers the names that were asked for before.
_MAX_NAMES = 100


class Kept:
    """The beginning of one part of a run: the series in `names`, or all if that is None."""

    def __init__(self, names: Collection[str] | None) -> None:
        self.names = None if names is None else frozenset(names)
        self.last_generation = -1
        self._length = 0
        self._buffers: Columns = {}
        self._lock = threading.Lock()

    def covers(self, names: Collection[str] | None) -> bool:
        return self.names is None or (names is not None and self.names.issuperset(names))

    def widened(self, names: Collection[str] | None) -> "Kept":
        """An empty entry, for these names too."""
        if names is None or self.names is None:
            return Kept(None)
        both = self.names.union(names)
        return Kept(both if len(both) <= _MAX_NAMES else names)

    def extend(self, columns: Columns) -> None:
        with self._lock:
            # Another reader may have brought some of the same generations meanwhile.
            known = up_to(columns, self.last_generation)
            start, stop = self._length, self._length + len(columns["generation"]) - known
            for name in self._buffers | columns:
                old = self._buffers.get(name, np.empty(0))
                if len(old) < stop:
                    # Room to spare, so that a live run's past is not copied for each new batch.
                    self._buffers[name] = np.full(stop + start // 4, np.nan)
                    self._buffers[name][: len(old)] = old
                if name in columns:
                    self._buffers[name][start:stop] = columns[name][known:]
            self._length, self.last_generation = stop, int(self._buffers["generation"][stop - 1])

    def columns(self, names: Collection[str] | None) -> Columns:
        with self._lock:
            views = {
                name: values[: self._length]
                for name, values in self._buffers.items()
                if names is None or name in names or name == "generation"
            }
        for view in views.values():
            view.flags.writeable = False
        return views

    @property
    def size(self) -> int:
        with self._lock:
            return _ENTRY_BYTES + sum(values.nbytes for values in self._buffers.values())


class KeptSeries:
    def __init__(self) -> None:
        self.size = 0
        self._entries: OrderedDict[Hashable, tuple[Kept, int]] = OrderedDict()
        self._lock = threading.Lock()

    def find(self, key: Hashable, names: Collection[str] | None) -> Kept:
        with self._lock:
            kept, _ = self._entries.get(key) or (Kept(names), 0)
        return kept if kept.covers(names) else kept.widened(names)

    def keep(self, key: Hashable, kept: Kept) -> None:
        """Those used longest ago make room."""
        size = kept.size
        with self._lock:
            self.size -= self._entries.pop(key, (None, 0))[1]
            if size <= MAX_BYTES:
                self._entries[key] = kept, size
                self.size += size
            while self.size > MAX_BYTES:
                self.size -= self._entries.popitem(last=False)[1][1]
