"""Turning a problem's description into data, before anything is queued: workers may be offline."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from evoscope.accounts import access
from evoscope.base import pool
from evoscope.base.errors import NotFound
from evoscope.experiments.spec import BuiltinSpec, DatasetSpec, ProblemSpec
from evoscope.storage import blobs
from evoscope.storage.models import Dataset
from evoscope.tables import Table, table_problem
from evoscope_engine.errors import InputError
from evoscope_engine.problems.problem import Problem
from evoscope_engine.problems.schedule import with_schedule


@dataclass(frozen=True)
class PreparedProblem:
    description: dict[str, Any]
    content: bytes

    @property
    def shape(self) -> tuple[int, int]:
        """Training rows and inputs."""
        return self.description["train_rows"], len(self.description["inputs"])


def prepare(session: Session, visitor: access.Visitor, spec: ProblemSpec) -> PreparedProblem:
    if not isinstance(spec, DatasetSpec):
        return pool.run(build, spec)
    try:
        dataset = access.load(session, visitor, Dataset, spec.dataset)
    except NotFound as error:
        raise InputError(str(error), "dataset") from None
    return pool.run(build, spec, blobs.load(session, dataset.table_digest), dataset.name)


def build(spec: ProblemSpec, table: bytes = b"", table_name: str = "") -> PreparedProblem:
    notes: list[str] = []
    if isinstance(spec, DatasetSpec):
        problem, notes = table_problem(Table.from_bytes(table), spec, table_name, spec.schedule)
    else:
        problem = Problem.builtin(spec.builtin) if isinstance(spec, BuiltinSpec) else spec.build()
        problem = with_schedule(problem, spec.schedule)
    description = spec.model_dump(mode="json") | {
        "name": problem.name,
        "inputs": list(problem.inputs),
        "target": problem.target,
        "train_rows": problem.train_rows,
        "test_rows": len(problem.y) - problem.train_rows,
        "data_hash": problem.data_hash,
        "notes": notes,
    }
    return PreparedProblem(description, problem.to_bytes())
