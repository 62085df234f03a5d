"""Turning a problem's description into data, before anything is queued: workers may be offline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from evoscope.accounts import access
from evoscope.base import pool
from evoscope.base.errors import NotFound
from evoscope.experiments.spec import BuiltinSpec, DatasetSpec, FormulaSpec, OneProblem, problem_settings
from evoscope.storage import blobs
from evoscope.storage.models import Dataset
from evoscope.tables import ReadOptions, Table, table_problem
from evoscope_engine.errors import InputError
from evoscope_engine.problems.catalogue import CATALOGUE, catalogue_entry
from evoscope_engine.problems.problem import Problem
from evoscope_engine.problems.resampling import resplit
from evoscope_engine.problems.schedule import ScheduledTarget, with_schedule


@dataclass(frozen=True)
class PreparedProblem:
    """With `resplit` in its description, each seed has rows of its own, of the same shape as `content`."""

    description: dict[str, Any]
    content: bytes

    @property
    def shape(self) -> tuple[int, int]:
        """Training rows and inputs."""
        return self.description["train_rows"], len(self.description["inputs"])


def prepare(session: Session, visitor: access.Visitor, spec: OneProblem, by_seed: bool) -> PreparedProblem:
    _refuse_idle_settings(spec, by_seed)
    if not isinstance(spec, DatasetSpec):
        return pool.run(build, spec, by_seed)
    try:
        dataset = access.load(session, visitor, Dataset, spec.dataset)
    except NotFound as error:
        raise InputError(str(error), "dataset") from None
    prepared = pool.run(build, spec, by_seed, blobs.load(session, dataset.table_digest), dataset.name)
    corrections = ReadOptions.model_validate(dataset.summary.get("corrections", {}))
    prepared.description["corrections"] = corrections.model_dump(mode="json", exclude_defaults=True)
    return prepared


def build(
    spec: OneProblem, by_seed: bool = False, table: bytes = b"", table_name: str = ""
) -> PreparedProblem:
    notes: list[str] = []
    if isinstance(spec, DatasetSpec):
        problem, notes = table_problem(Table.from_bytes(table), spec, table_name, spec.schedule)
        by_seed = by_seed and problem.train_rows < len(problem.y)
    else:
        by_seed = by_seed and _other_rows(_drawn(spec, 0), _drawn(spec, 1))
        problem = _drawn(spec, 0 if by_seed else None)
    description = spec.model_dump(mode="json") | {
        "name": problem.name,
        "inputs": list(problem.inputs),
        "target": problem.target,
        "train_rows": problem.train_rows,
        "test_rows": len(problem.y) - problem.train_rows,
        "data_hash": problem.data_hash,
        "notes": notes,
        "resplit": by_seed,
    }
    if problem.categories:
        description["categories"] = list(problem.categories)
    if isinstance(spec, BuiltinSpec):
        description["about"] = catalogue_entry(spec.builtin).description
        if plugin := CATALOGUE.origin(spec.builtin):
            description["plugin"] = {"name": plugin.name, "hash": plugin.hash}
    return PreparedProblem(description, problem.to_bytes())


def rows_of_seeds(prepared: PreparedProblem, seeds: Sequence[int]) -> list[bytes]:
    """Each seed's own problem. An uploaded table is split anew as it was stored, so it may be gone by now."""
    settings = problem_settings(prepared.description)
    if "dataset" in settings:
        problem = Problem.from_bytes(prepared.content)
        return [resplit(problem, seed).to_bytes() for seed in seeds]
    spec = BuiltinSpec(**settings) if "builtin" in settings else FormulaSpec(**settings)
    if _drawn(spec, 0).data_hash != prepared.description["data_hash"]:
        name = prepared.description["name"]
        raise InputError(
            f"The problem {name} has changed since the launch, so new seeds would not match.", "seeds"
        )
    return [_drawn(spec, seed).to_bytes() for seed in seeds]


def _drawn(spec: BuiltinSpec | FormulaSpec, seed: int | None = None) -> Problem:
    if isinstance(spec, FormulaSpec):
        return with_schedule(spec.build(seed), spec.schedule)
    return with_schedule(catalogue_entry(spec.builtin).build(seed, spec.noise), spec.schedule)


def _other_rows(first: Problem, second: Problem) -> bool:
    """Whether they differ in more than the order of their rows."""
    return any(
        not np.array_equal(np.sort(first.y[rows]), np.sort(second.y[rows])) for rows in first.parts().values()
    )


def _refuse_idle_settings(spec: OneProblem, by_seed: bool) -> None:
    for place, step in enumerate(spec.schedule):
        if step.response != "reseed" and step.share != ScheduledTarget.model_fields["share"].default:
            raise InputError(
                "A share has no effect unless the response is reseed.", f"schedule.{place}.share"
            )
    if isinstance(spec, DatasetSpec):
        if spec.split_seed and (spec.split != "random" or not spec.test_share):
            raise InputError(
                "The split seed has no effect unless test rows are drawn at random.", "split_seed"
            )
        if by_seed and spec.split != "random":
            raise InputError("A split in order is the same for every seed, so it cannot be resplit.", "split")
    elif isinstance(spec, FormulaSpec) and spec.seed:
        drawn = spec.sampling != "grid" or spec.test_rows or spec.noise
        if not drawn:
            raise InputError("The data seed has no effect on a grid without noise or test rows.", "seed")
