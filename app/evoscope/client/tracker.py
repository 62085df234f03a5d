"""Reporting another engine's run. All that the run's own process does is write files."""

import atexit
import json
import logging
import math
import multiprocessing
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from evoscope.client.outbox import Outbox, encode, write
from evoscope_engine.problems.problem import Problem

log = logging.getLogger("evoscope")

# The longest that a script waits for a server. The courier goes on without it.
WAIT_SECONDS = 30


class Tracker:
    """One run of another engine. Once it exists, nothing here raises: troubles are logged as warnings."""

    def __init__(
        self, problem: Problem, opening: dict[str, Any], maximise: bool, url: str | None, token: str
    ) -> None:
        self.problem = problem
        self.maximise = maximise
        self._patience = None if url is None else WAIT_SECONDS
        self._outbox = Outbox.create(url, opening)
        self._next_generation = 0
        self._finished = self._held_up = self._waited = False
        self._id: int | None = None
        self._news = threading.Condition()
        # In a session of its own, the courier outlives the script and its Ctrl-C.
        self._courier = subprocess.Popen(
            [sys.executable, "-P", "-m", "evoscope", "deliver", "--attached", self._outbox.folder],
            env=os.environ | {"EVOSCOPE_URL": url or "", "EVOSCOPE_TOKEN": token},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        threading.Thread(target=self._listen, daemon=True).start()
        atexit.register(self._at_exit, os.getpid(), getattr(sys, "last_value", None))
        self._not_searching, self._cpu_seconds = time.process_time(), 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        orderly = error is None or (isinstance(error, SystemExit) and not error.code)
        self.finish(None if orderly else f"{type(error).__name__}: {error}".removesuffix(": "))

    @property
    def id(self) -> int | None:
        """The run's id; None as long as the server cannot be reached."""
        with self._news:
            self._news.wait_for(lambda: self._id or self._held_up or self._waited, self._patience)
            return self._id

    @property
    def cpu_seconds(self) -> float:
        """This process's CPU time since tracking began, without that of the tracking.

        It is NaN where a pool of processes may be doing the search's work.
        """
        if multiprocessing.active_children():
            return math.nan
        self._cpu_seconds = max(self._cpu_seconds, time.process_time() - self._not_searching)
        return self._cpu_seconds

    def log(
        self,
        trees: Sequence[Any],
        outputs: Any = None,
        fitness: Sequence[float] | None = None,
        evaluations: int | None = None,
        parents: Sequence[Sequence[int]] | None = None,
        operators: Sequence[str | Sequence[str]] | None = None,
        *,
        generation: int | None = None,
        cpu_seconds: float | None = None,
    ) -> None:
        """Report a generation, by default the next. `evaluations` and `cpu_seconds` count from the start.

        The other arguments have an entry for each tree. `parents` are indices into the previous generation.
        """
        number = self._next_generation if generation is None else generation
        cpu_seconds = self.cpu_seconds if cpu_seconds is None else cpu_seconds
        with self.aside(f"Generation {number}"):
            if self._finished or number < self._next_generation:
                raise ValueError("the run has finished, or is past this generation")
            self._next_generation = number + 1
            report = {
                "generation": number,
                "trees": trees,
                "fitness": None if fitness is None else [_finite(np.ravel(each)[0]) for each in fitness],
                "maximise": self.maximise,
                "evaluations": evaluations,
                "cpu_seconds": _finite(cpu_seconds),
                "parents": parents,
                "operators": operators,
            }
            self._outbox.add(report, None if outputs is None else self._rows(outputs, len(trees)))

    @contextmanager
    def aside(self, subject: str) -> Iterator[None]:
        """Work for the tracking: it is left out of the run's CPU time, and its failure spares the run."""
        before, began = self._not_searching, time.thread_time()
        try:
            yield
        except Exception as error:
            log.warning("Evoscope: %s was not reported: %s", subject, error)
        finally:
            self._not_searching = max(self._not_searching, before + time.thread_time() - began)

    def finish(self, error: str | None = None) -> None:
        """End the run, as failed if there is an `error`. Wait until it is stored, or is held up."""
        if self._finished:
            return
        self._finished = True
        atexit.unregister(self._at_exit)
        with self.aside("The end of the run"):
            reason = error and error.replace("\0", "").encode(errors="replace").decode()[:2000]
            write(self._outbox.ending, encode({"error": reason}))
        assert self._courier.stdin is not None
        self._courier.stdin.close()
        with self._news:
            self._news.wait_for(lambda: self._held_up, self._patience)
            self._waited = True
        if self._outbox.opening.exists():
            log.warning(
                "Evoscope: part of this run still waits in %s. It is sent when the server takes it;"
                " after a refusal or a reboot, run `evoscope deliver`.",
                self._outbox.folder,
            )

    def _rows(self, outputs: Any, trees: int) -> NDArray[Any]:
        table = np.asarray(outputs)
        if table.shape not in ((trees, self.problem.train_rows), (trees, len(self.problem.y))):
            raise ValueError(
                f"`outputs` needs a row of {len(self.problem.y)} numbers for each of {trees} trees"
            )
        return table if table.dtype == np.float32 else table.astype(np.float64, copy=False)

    def _listen(self) -> None:
        """The courier writes a line of JSON whenever something changes, and ends when all is delivered."""
        assert self._courier.stdout is not None
        with self._courier.stdout as lines:
            for news in map(json.loads, lines):
                if news["trouble"]:
                    log.warning("Evoscope: %s", news["trouble"])
                self._note(news["id"], news["held_up"])
        self._note(self._id, held_up=True)
        self._courier.wait()

    def _note(self, run_id: int | None, held_up: bool) -> None:
        with self._news:
            self._id, self._held_up = run_id, held_up
            self._news.notify_all()

    def _at_exit(self, process: int, earlier_error: BaseException | None) -> None:
        # A forked child inherits this handler, and a notebook remembers the errors of earlier cells.
        error = getattr(sys, "last_value", None)
        if process == os.getpid():
            self.__exit__(None, None if error is earlier_error else error, None)


def _finite(value: Any) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
