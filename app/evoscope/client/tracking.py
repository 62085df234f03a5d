"""The client's call for runs of other engines."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from evoscope.client.connection import Connection

if TYPE_CHECKING:
    from evoscope.client.tracker import Tracker


class Tracking(Connection):
    def track(
        self,
        name: str,
        X: Any,
        y: Any,
        seed: int | None = None,
        experiment: str | int | Mapping[str, Any] | None = None,
        *,
        inputs: Sequence[str] | None = None,
        train_rows: int | None = None,
        problem: str = "Table",
        commutative: Iterable[str] = (),
        evaluate: bool = False,
        maximise: bool = False,
        fits_constants: bool = False,
        generations: int | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> "Tracker":
        """Begin a run of the engine `name`, on the configured server or else in the local store.

        `experiment` is one of yours, or the name of a new one. Rows past `train_rows` are test rows.
        `evaluate` says that the trees' functions are Evoscope's, and `maximise` that fitness should rise.
        """
        from evoscope.client.tracker import Tracker
        from evoscope_engine.problems.problem import Problem

        if inputs is None and hasattr(X, "columns"):
            inputs = [str(column) for column in X.columns]
        target = str(getattr(y, "name", None) or "y")
        data = Problem.from_arrays(X, y, inputs=inputs, target=target, train_rows=train_rows, name=problem)
        opening = {
            "name": name,
            "X": data.X,
            "y": data.y,
            "inputs": data.inputs,
            "target": data.target,
            "train_rows": data.train_rows,
            "problem": problem,
            "seed": seed,
            "experiment": experiment["id"] if isinstance(experiment, Mapping) else experiment,
            "commutative": sorted(commutative),
            "evaluate": evaluate,
            "fits_constants": fits_constants,
            "generations": generations,
            "settings": dict(settings or {}),
        }
        return Tracker(data, opening, maximise, self.url if self.configured else None, self.token)
