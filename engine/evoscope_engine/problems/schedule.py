"""Targets that change during a run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self

from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, model_validator

from evoscope_engine.errors import InputError
from evoscope_engine.formulas.parser import MAX_LENGTH, parse_formula
from evoscope_engine.problems.generated import MAX_CELLS, defined_values
from evoscope_engine.problems.problem import Problem, Response, TargetChange, checked_target

MAX_CHANGES = 100


class ScheduledTarget(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    generation: int = Field(
        ge=1, lt=2**31, title="Generation", description="The first generation that is scored on this target."
    )
    formula: str | None = Field(
        None,
        max_length=MAX_LENGTH,
        title="Formula",
        description="The new target, as a formula of the inputs.",
    )
    column: str | None = Field(None, title="Column", description="The new target, as a column of the table.")
    response: Response = Field(
        "continue",
        title="Response",
        description="Keep the population, replace all of it with random trees, or replace a share.",
    )
    share: float = Field(
        0.5, gt=0, le=1, title="Share", description="The part of the population that a reseed replaces."
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.formula is None) == (self.column is None):
            raise InputError("Give either a formula or a column.", "formula")
        return self


def with_schedule(
    problem: Problem, steps: Sequence[ScheduledTarget], extra_columns: Mapping[str, ArrayLike] | None = None
) -> Problem:
    """Return the problem with these target changes, in order of generation.

    `extra_columns` are the table's other columns, in the problem's row order. A step may also name the
    original target, to return to it.
    """
    limit = min(MAX_CHANGES, MAX_CELLS // len(problem.y))
    if len(steps) > limit:
        raise InputError(f"This problem can have at most {limit} target changes.", "schedule")
    columns = {problem.target: problem.y, **(extra_columns or {})}
    changes: list[TargetChange] = []
    for step in sorted(steps, key=lambda step: step.generation):
        if changes and changes[-1].generation == step.generation:
            raise InputError(f"Two targets start at generation {step.generation}.", "schedule")
        try:
            changes.append(_change(step, problem, columns))
        except InputError as error:
            # Amended in place, so that a formula's error keeps its position.
            error.args = (f"Target from generation {step.generation}: {error}",)
            error.field = "schedule"
            raise
    return replace(problem, changes=tuple(changes), truth=None if changes else problem.truth)


def _change(step: ScheduledTarget, problem: Problem, columns: Mapping[str, ArrayLike]) -> TargetChange:
    values: ArrayLike
    if step.formula is not None:
        label = step.formula.strip()
        values = defined_values(parse_formula(step.formula, problem.inputs), problem.coded_columns())
    elif step.column in problem.inputs:
        raise InputError(f"Column {step.column!r} is an input, so it cannot be the target too.")
    elif step.column is not None and step.column in columns:
        label, values = step.column, columns[step.column]
    else:
        raise InputError(f"There is no column {step.column!r}. Choose from {', '.join(map(repr, columns))}.")
    y = checked_target(values, label, len(problem.y), problem.train_rows)
    return TargetChange(step.generation, y, label, step.response, step.share)
