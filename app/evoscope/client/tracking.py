"""The client's call for runs of other engines."""

import math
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
        from evoscope.client.outbox import encode
        from evoscope.client.reports import Opening, parse
        from evoscope.client.tracker import Tracker
        from evoscope_engine.problems.problem import Problem

        if inputs is None and hasattr(X, "columns"):
            inputs = [str(column) for column in X.columns]
        target = str(getattr(y, "name", None) or "y")
        data = Problem.from_arrays(X, y, inputs=inputs, target=target, train_rows=train_rows, name=problem)
        opening = {
            "name": name,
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
            "settings": {key: _setting(value) for key, value in (settings or {}).items()},
        }
        # What the server would refuse is refused now, before the run has cost anything.
        parse(Opening, encode(opening | {"X": [], "y": []}))
        opening |= {"X": data.X, "y": data.y}
        return Tracker(data, opening, maximise, self.url if self.configured else None, self.token)


def _setting(value: Any) -> bool | float | str | None:
    """Settings tell configurations apart, so an object's address must not get into them."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None or isinstance(value, bool | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, dict):
        value = [f"{key}: {_setting(each)}" for key, each in value.items()]
    if isinstance(value, list | tuple):
        return ", ".join(str(_setting(each)) for each in value)[:1000]
    return str(value if isinstance(value, str | float) else getattr(value, "name", type(value).__name__))[
        :1000
    ]
