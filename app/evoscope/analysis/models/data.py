"""The rows that a run's formulas are judged on."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from sqlalchemy.orm import Session

from evoscope.base.errors import Conflict
from evoscope.runs.configurations import algorithm_of
from evoscope.storage import blobs
from evoscope.storage.models import Configuration, Run, TrackedRun
from evoscope_engine.algorithms import BaseAlgorithm, stored_algorithm
from evoscope_engine.assessment.rows import Rows
from evoscope_engine.problems.problem import Problem


@dataclass(frozen=True)
class RunData:
    """In the form that travels to the pool. `splitter` is the algorithm, if it keeps rows back."""

    problem: bytes
    splitter: BaseAlgorithm | None
    changed_at: int | None

    @classmethod
    def of(cls, session: Session, run: Run) -> "RunData":
        splitter = None if isinstance(run, TrackedRun) else _splitter(run.configuration)
        return cls(blobs.load(session, run.problem_digest), splitter, last_target_change(run))

    def open(self) -> tuple[Problem, Rows]:
        """Return the problem with the target that the run has reached, and its validation rows."""
        problem = Problem.from_bytes(self.problem)
        for change in problem.changes:
            if change.generation == self.changed_at:
                problem = problem.with_target(change.y)
        return problem, self.splitter.validation_rows(problem) if self.splitter else np.empty(0, np.intp)


def _splitter(configuration: Configuration) -> BaseAlgorithm | None:
    settings = configuration.algorithm
    if settings["kind"] == "fit":
        # Its other settings may name a plug-in that is gone.
        return stored_algorithm({name: settings[name] for name in ("kind", "validation_share")})
    try:
        algorithm = algorithm_of(configuration)
    except Conflict:
        return None
    return None if type(algorithm).validation_rows is BaseAlgorithm.validation_rows else algorithm


def last_target_change(run: Run) -> int | None:
    """Return the generation at which the current target began, unless it is the first target."""
    generations = (step["generation"] for step in run.configuration.problem.get("schedule", ()))
    return max((each for each in generations if each <= (run.generation or 0)), default=None)


def data_key(run: Run) -> Hashable:
    """Equal keys mean equal `RunData`, without loading it."""
    return run.problem_digest, repr(run.configuration.algorithm), last_target_change(run)
