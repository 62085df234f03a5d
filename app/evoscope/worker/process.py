"""A worker process: it takes one job at a time from the DBOS queue."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable

from dbos import DBOS, DBOSPortableJSONSerializer
from dbos import error as dbos_error

from evoscope.base.logs import configure_logging
from evoscope.base.processes import follow_parent
from evoscope.base.settings import Settings
from evoscope.queue import plugins, presence, tickets
from evoscope.queue.runner import Runner
from evoscope.storage.database import connect, engine_of, outage_reason
from evoscope.worker.tasks import TASKS
from evoscope_engine.plugins import load as load_plugins
from evoscope_engine.search.search import warm_up

log = logging.getLogger(__name__)

STOP_SECONDS = 8
STUCK_SECONDS = 8


class WorkerProcess:
    def __init__(self, settings: Settings, worker_id: str, pulse: Callable[[], bool]) -> None:
        """`pulse` tells the supervisor that this process runs, and returns whether it shall stop."""
        self.id = worker_id
        self.timeout = settings.worker_timeout
        self.pulse = pulse
        self.database = connect(settings, idle_transaction_seconds=max(self.timeout, 5))
        self.stopping = threading.Event()
        self.runner = Runner(self.database, settings, TASKS, worker_id, self.stopping)
        self.busy = threading.Lock()
        self.ticket: str | None = None
        self.ready = False

    def serve(self) -> None:
        follow_parent(self.stopping.set)
        signal.signal(signal.SIGTERM, lambda *_: self.stopping.set())
        # On other threads, so that this one answers a request to stop even during compilation.
        for duty in (self._keep_beating, self._start):
            threading.Thread(target=duty, daemon=True).start()
        while not self.stopping.wait(0.1):
            if self.pulse():
                self.stopping.set()
        self.busy.acquire(timeout=STOP_SECONDS)
        try:
            with self.database.begin() as session:
                presence.declare_dead(session, self.id)
        finally:
            # The queue's threads, and a generation that will not end, must not keep the process alive.
            os._exit(0)

    def _start(self) -> None:
        try:
            warm_up()
        except Exception:
            # Whatever is broken fails the runs that use it, where their owners see it.
            log.exception("the warm-up failed")
        try:
            self._listen()
            self._beat()
            tickets.reconcile(engine_of(self.database), self.timeout)
        except Exception:
            log.exception("the worker could not start")
            self.stopping.set()

    def _listen(self) -> None:
        DBOS(
            config={
                "name": tickets.APPLICATION,
                "application_version": tickets.application_version(plugins.loaded()),
                "executor_id": self.id,
                "system_database_engine": engine_of(self.database),
                "system_database_url": engine_of(self.database).url.render_as_string(hide_password=False),
                "dbos_system_schema": tickets.queue_schema(engine_of(self.database)),
                "serializer": DBOSPortableJSONSerializer(),
                "run_migrations": False,
                "enable_otlp": False,
                "use_listen_notify": False,
                "log_level": "ERROR",
            }
        )

        @DBOS.step()
        def work(job_id: int, ticket: str) -> None:
            with self.busy:
                self.ticket = ticket
                try:
                    self.runner.take(job_id, ticket)
                finally:
                    self.ticket = None

        @DBOS.workflow(name=tickets.WORKFLOW)
        def take_job(job_id: int, ticket: str) -> None:
            work(job_id, ticket)
            # DBOS counts this worker as busy until the workflow has been recorded.
            threading.Timer(0.015, DBOS.wake_queue, [tickets.QUEUE]).start()

        DBOS.listen_queues([tickets.QUEUE])
        DBOS.launch()
        self.ready = True

    def _beat(self) -> str | None:
        """Return the ticket that this worker is still busy with, if it no longer holds the job."""
        ticket = self.ticket
        with self.database.begin() as session:
            presence.beat(session, self.id, self.timeout, self.ready)
            return None if presence.holds_a_job(session, self.id) else ticket

    def _keep_beating(self) -> None:
        lost, since = None, time.monotonic()
        while not self.stopping.is_set():
            try:
                ticket = self._beat()
            except Exception as error:
                ticket = None
                log.warning("heartbeat failed", extra={"reason": outage_reason(error)})
            if ticket is None or ticket != lost:
                lost, since = ticket, time.monotonic()
            elif time.monotonic() > since + STUCK_SECONDS:
                # As in a plug-in's endless loop. The supervisor starts another worker.
                log.warning("a job that was paused or cancelled does not stop; ending its worker")
                os._exit(1)
            self.stopping.wait(presence.beat_seconds(self.timeout))


def _is_news(record: logging.LogRecord) -> bool:
    """A worker that was given up and then wakes finds its workflow deleted, as it should be."""
    return not (record.exc_info and isinstance(record.exc_info[1], dbos_error.DBOSNonExistentWorkflowError))


def serve(settings: Settings, worker_id: str, pulse: Callable[[], bool]) -> None:
    configure_logging(settings)
    logging.getLogger("dbos").addFilter(_is_news)
    load_plugins()
    WorkerProcess(settings, worker_id, pulse).serve()
