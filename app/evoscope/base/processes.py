"""What all of Evoscope's child processes have in common."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable

# Forking would copy database connections and the locks of running threads.
CONTEXT = multiprocessing.get_context("spawn")


def follow_parent(on_parent_exit: Callable[[], object]) -> None:
    """Leave Ctrl-C to the parent, which stops its children in order, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            on_parent_exit()

    threading.Thread(target=watch, daemon=True).start()


def use_one_blas_thread() -> None:
    """There is a process per core. Takes effect in children, and here before NumPy is imported."""
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[name] = "1"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
