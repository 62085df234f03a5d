"""What watching an estimator is, whichever library it comes from."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar, Self

import numpy as np

from evoscope.client import Client
from evoscope.client.tracker import Tracker

Report = Callable[[], dict[str, Any]]
# Takes a function that makes the arguments of `Tracker.log`, and calls it later, on another thread.
Defer = Callable[[Report], None]


class Watcher(ABC):
    """Stands for its estimator: `fit` also reports, and other attributes are the estimator's own."""

    name: ClassVar[str]
    commutative: ClassVar[tuple[str, ...]]
    # Generations that may wait in memory before the search has to wait for them.
    backlog: ClassVar[int]

    def __init__(self, estimator: Any, client: Client | None, options: dict[str, Any]) -> None:
        self.estimator = estimator
        self.run_id: int | None = None
        self._client, self._options = client, options

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "estimator"), name)

    def fit(self, X: Any, y: Any, test: tuple[Any, Any] | None = None, **options: Any) -> Self:
        """Fit the estimator as it would be fitted unwatched. It never sees the rows of `test`, an (X, y)."""
        run = self._track(X, y, test)
        room = threading.Semaphore(self.backlog)

        def write(report: Report, cpu_seconds: float) -> None:
            with run.aside("A generation"):
                run.log(**report(), cpu_seconds=cpu_seconds)
            room.release()

        def defer(report: Report) -> None:
            room.acquire()
            writer.submit(write, report, run.cpu_seconds)

        try:
            with run, ThreadPoolExecutor(1) as writer:
                self._fit(run, defer, lambda: self.estimator.fit(X, y, **options))
        finally:
            self.run_id = run.id
        return self

    @abstractmethod
    def _fit(self, run: Tracker, defer: Defer, fit: Callable[[], object]) -> None:
        """Call `fit` with a hook in place that defers a report of each generation."""

    def _track(self, X: Any, y: Any, test: tuple[Any, Any] | None) -> Tracker:
        parameters = self.estimator.get_params()
        seed = parameters.pop("random_state")
        options = {
            "name": self.name,
            "seed": int(seed) if isinstance(seed, int | np.integer) and 0 <= seed < 2**32 else None,
            "inputs": [str(name) for name in X.columns]
            if hasattr(X, "columns")
            else parameters.get("feature_names"),
            "train_rows": len(y),
            "commutative": self.commutative,
            "fits_constants": bool(parameters.get("optimizer_iterations")),
            "generations": parameters["generations"],
            "settings": {name: value for name, value in parameters.items() if value is not None},
        }
        if test is not None:
            X, y = np.concatenate([X, test[0]]), np.concatenate([y, test[1]])
        return (self._client or Client()).track(X=X, y=y, **options | self._options)
