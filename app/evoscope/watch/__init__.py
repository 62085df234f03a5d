"""Adapters that report runs of DEAP, gplearn and pyoperon. None of the three is needed to import this."""

from typing import Any

from evoscope.client import Client
from evoscope.watch.deap import deap_statistics
from evoscope.watch.gplearn import GplearnWatcher
from evoscope.watch.operon import OperonWatcher
from evoscope.watch.watcher import Watcher

__all__ = ["Watcher", "deap_statistics", "watch"]


def watch(estimator: Any, experiment: Any = None, client: Client | None = None, **options: Any) -> Watcher:
    """Wrap an estimator of gplearn or pyoperon, so that each `fit` is a run. Options are `Client.track`'s."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(estimator).__mro__}
    for library, watcher in (("gplearn", GplearnWatcher), ("pyoperon", OperonWatcher)):
        if library in libraries:
            return watcher(estimator, client, options | {"experiment": experiment})
    raise TypeError(
        f"watch() takes an estimator of gplearn or pyoperon, not {type(estimator).__name__}."
        " Report other engines with Client().track()."
    )
