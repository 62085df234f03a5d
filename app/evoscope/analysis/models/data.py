"""The rows that a run's formulas are judged on."""

from collections.abc import Hashable
from dataclasses import dataclass

from sqlalchemy.orm import Session

from evoscope.runs.configurations import algorithm_of
from evoscope.storage import blobs
from evoscope.storage.models import Run
from evoscope_engine.algorithms import Algorithm
from evoscope_engine.assessment.rows import Rows
from evoscope_engine.problems.problem import Problem


@dataclass(frozen=True)
class RunData:
    """In the form that travels to the pool."""

    problem: bytes
    algorithm: Algorithm
    changed_at: int | None

    @classmethod
    def of(cls, session: Session, run: Run) -> "RunData":
        problem = blobs.load(session, run.configuration.problem_digest)
        return cls(problem, algorithm_of(run.configuration), last_target_change(run))

    def open(self) -> tuple[Problem, Rows]:
        """Return the problem with the target that the run has reached, and its validation rows."""
        problem = Problem.from_bytes(self.problem)
        for change in problem.changes:
            if change.generation == self.changed_at:
                problem = problem.with_target(change.y)
        return problem, self.algorithm.validation_rows(problem)


def last_target_change(run: Run) -> int | None:
    """Return the generation at which the current target began, unless it is the first target."""
    generations = (step["generation"] for step in run.configuration.problem["schedule"])
    return max((each for each in generations if each <= (run.generation or 0)), default=None)


def data_key(run: Run) -> Hashable:
    """Equal keys mean equal `RunData`, without loading it."""
    configuration = run.configuration
    return configuration.problem_digest, repr(configuration.algorithm), last_target_change(run)
