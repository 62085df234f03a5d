"""A worker process: it takes one job at a time from the DBOS queue, and keeps house meanwhile."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from dbos import DBOS, DBOSPortableJSONSerializer

from evoscope.base.logs import configure_logging
from evoscope.base.processes import follow_parent
from evoscope.base.settings import Settings
from evoscope.queue import presence, tickets
from evoscope.queue.runner import Runner
from evoscope.storage.database import connect, engine_of, outage_reason
from evoscope.worker.tasks import TASKS
from evoscope_engine.search.search import warm_up

log = logging.getLogger(__name__)

STOP_SECONDS = 8


class WorkerProcess:
    def __init__(self, settings: Settings, worker_id: str, pulse: Callable[[], None]) -> None:
        self.id = worker_id
        self.timeout = settings.worker_timeout
        self.pulse = pulse
        self.database = connect(settings, idle_transaction_seconds=max(self.timeout, 5))
        self.stopping = threading.Event()
        self.runner = Runner(self.database, settings, TASKS, worker_id, self.stopping)
        self.busy = threading.Lock()
        self.ready = False

    def serve(self) -> None:
        follow_parent(self.stopping.set)
        signal.signal(signal.SIGTERM, lambda *_: self.stopping.set())
        # On other threads, so that this one answers a request to stop even during compilation.
        for duty in (self._keep_pulse, self._keep_house, self._start):
            threading.Thread(target=duty, daemon=True).start()
        while not self.stopping.wait(1):
            pass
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
            self._listen()
            self._beat()
        except Exception:
            log.exception("the worker could not start")
            self.stopping.set()

    def _listen(self) -> None:
        DBOS(
            config={
                "name": tickets.APPLICATION,
                "application_version": tickets.APPLICATION_VERSION,
                "executor_id": self.id,
                "system_database_engine": engine_of(self.database),
                "system_database_url": engine_of(self.database).url.render_as_string(hide_password=False),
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
                self.runner.take(job_id, ticket)

        # Crashes are counted on the job, which knows whether it progressed between them.
        @DBOS.workflow(name=tickets.WORKFLOW, max_recovery_attempts=None)
        def take_job(job_id: int, ticket: str) -> None:
            work(job_id, ticket)
            # DBOS counts this worker as busy until the workflow has been recorded.
            threading.Timer(0.015, DBOS.wake_queue, [tickets.QUEUE]).start()

        DBOS.listen_queues([tickets.QUEUE])
        DBOS.launch()
        self.ready = True

    def _keep_pulse(self) -> None:
        while True:
            self.pulse()
            time.sleep(0.25)

    def _beat(self) -> None:
        with self.database.begin() as session:
            presence.beat(session, self.id, self.timeout, self.ready)

    def _keep_house(self) -> None:
        interval = min(self.timeout / 4, 3)
        steady_since = last_beat = time.monotonic()
        while not self.stopping.is_set():
            try:
                self._beat()
                # After an outage everyone looks silent; give them a whole timeout to speak again.
                if time.monotonic() - last_beat > self.timeout / 2:
                    steady_since = time.monotonic()
                last_beat = time.monotonic()
                if self.ready:
                    self._tidy(judge_others=last_beat - steady_since > self.timeout)
            except Exception as error:
                steady_since = time.monotonic()
                log.warning("housekeeping failed", extra={"reason": outage_reason(error)})
            self.stopping.wait(interval)

    def _tidy(self, judge_others: bool) -> None:
        if judge_others:
            with self.database.begin() as session:
                silent = presence.recover_silent(session)
            if silent:
                DBOS.recover_workflows(silent)
        with self.database.begin() as session:
            tickets.feed_everyone(session, stale_seconds=self.timeout)
        used_up = DBOS.list_workflows(
            status=["SUCCESS", "ERROR"],
            end_time=(datetime.now(UTC) - timedelta(minutes=10)).isoformat(),
            limit=500,
            load_input=False,
            load_output=False,
        )
        if used_up:
            DBOS.delete_workflows([workflow.workflow_id for workflow in used_up])


def serve(settings: Settings, worker_id: str, pulse: Callable[[], None]) -> None:
    configure_logging(settings)
    WorkerProcess(settings, worker_id, pulse).serve()
