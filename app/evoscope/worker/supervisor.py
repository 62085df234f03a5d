"""Starting, watching and stopping this machine's worker processes."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from ctypes import c_bool, c_double
from uuid import uuid4

from evoscope.base.processes import CONTEXT, use_one_blas_thread
from evoscope.base.settings import Settings
from evoscope.queue import presence
from evoscope.queue.upkeep import keep_up
from evoscope.storage.database import Database, engine_of, is_outage

log = logging.getLogger(__name__)

GRACE_SECONDS = 10
NICENESS = 10


def _work(settings: Settings, worker_id: str, last_pulse: c_double, shall_stop: c_bool) -> None:
    from evoscope.worker import process as worker

    def pulse() -> bool:
        last_pulse.value = time.monotonic()
        return shall_stop.value

    worker.serve(settings, worker_id, pulse)


class _Child:
    def __init__(self, settings: Settings) -> None:
        self.id = uuid4().hex
        self.started = time.monotonic()
        self.last_pulse = CONTEXT.RawValue(c_double, self.started)
        # Not a signal: on Windows, `terminate` kills at once.
        self.shall_stop = CONTEXT.RawValue(c_bool, False)
        self.process = CONTEXT.Process(
            target=_work, args=(settings, self.id, self.last_pulse, self.shall_stop), name="evoscope-worker"
        )
        self.process.start()
        # With every core computing, the dashboard must still answer at once.
        if hasattr(os, "setpriority") and self.process.pid:
            os.setpriority(os.PRIO_PROCESS, self.process.pid, max(NICENESS, os.nice(0)))


class _Supervisor:
    def __init__(self, settings: Settings, database: Database, count: int) -> None:
        self.settings = settings
        self.database = database
        self.stopping = threading.Event()
        self.children = [_Child(settings) for _ in range(count)]

    def watch(self) -> None:
        while not self.stopping.wait(0.2):
            for place, child in enumerate(self.children):
                if child.process.is_alive():
                    self._kill_if_blocking(child)
                # The delay keeps a worker that cannot start from spinning.
                elif time.monotonic() > child.started + 3:
                    log.warning(
                        "worker replaced", extra={"pid": child.process.pid, "exit": child.process.exitcode}
                    )
                    self.children[place] = _Child(self.settings)
                    threading.Thread(target=self._bury, args=[child], daemon=True).start()

    def _kill_if_blocking(self, child: _Child) -> None:
        """Only death frees SQLite's write lock from a worker that froze while writing."""
        url = engine_of(self.database).url
        frozen = time.monotonic() - child.last_pulse.value > self.settings.worker_timeout
        if frozen and child.last_pulse.value > child.started and url.get_backend_name() == "sqlite":
            try:
                with closing(sqlite3.connect(str(url.database), timeout=3)) as probe:
                    probe.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                    child.process.kill()

    def _bury(self, child: _Child) -> None:
        try:
            with self.database.begin() as session:
                presence.declare_dead(session, child.id)
        except Exception as error:
            # The timeout does the same, once the database is back.
            if not is_outage(error):
                raise

    def stop(self) -> None:
        for child in self.children:
            child.shall_stop.value = True
            # One that is still loading holds no job.
            if child.last_pulse.value == child.started:
                child.process.kill()
        deadline = time.monotonic() + GRACE_SECONDS
        for child in self.children:
            child.process.join(max(0, deadline - time.monotonic()))
            child.process.kill()
            child.process.join()
        for child in self.children:
            if child.process.exitcode != 0:
                self._bury(child)


@contextmanager
def supervised_workers(settings: Settings, database: Database, count: int) -> Iterator[None]:
    """Keep `count` workers alive during the block. On leaving it, their jobs are saved and requeued."""
    use_one_blas_thread()
    with database.begin() as session:
        presence.declare_vanished_dead(session)
    supervisor = _Supervisor(settings, database, count)
    watcher = threading.Thread(target=supervisor.watch, daemon=True)
    watcher.start()
    upkeep = database, settings.worker_timeout, supervisor.stopping
    threading.Thread(target=keep_up, args=upkeep, daemon=True).start()
    try:
        # Or the first page would say that no worker is alive, while they are still loading.
        with database.begin() as session:
            for child in supervisor.children:
                presence.beat(session, child.id, settings.worker_timeout, ready=False, pid=child.process.pid)
        yield
    finally:
        supervisor.stopping.set()
        watcher.join()
        supervisor.stop()
