"""What a user asks for: problems x algorithms x sweep x seeds."""

from typing import Annotated, Any

from pydantic import BaseModel, Discriminator, Field, JsonValue, StringConstraints, Tag, field_validator

from evoscope.base.schema import Body, Id, Name, Prose
from evoscope.tables import TableSelection
from evoscope_engine.algorithms import AnyAlgorithm
from evoscope_engine.problems.generated import FormulaProblem
from evoscope_engine.problems.schedule import ScheduledTarget

MAX_CONFIGURATIONS = 1000
MAX_RUNS = 20_000

Schedule = Annotated[
    list[ScheduledTarget],
    Field(max_length=100, title="Target changes", description="Later targets, in order."),
]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Seeds = Annotated[list[Seed], Field(min_length=1, max_length=MAX_RUNS)]
Tags = Annotated[
    list[Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00-\x1f,]{1,40}$")]],
    Field(max_length=20),
]


class BuiltinSpec(Body):
    builtin: Name = Field(description="A name from the catalogue, such as `poly10` or `tower`.")
    schedule: Schedule = []


class DatasetSpec(TableSelection):
    dataset: Id = Field(description="The id of an uploaded data set.")
    schedule: Schedule = []


class FormulaSpec(FormulaProblem):
    schedule: Schedule = []


def _problem_kind(problem: object) -> str | None:
    keys = type(problem).model_fields if isinstance(problem, BaseModel) else problem
    kinds = ("builtin", "dataset", "formula") if isinstance(keys, dict) else ()
    return next((f"{kind} problem" for kind in kinds if kind in keys), None)  # type: ignore[operator]


ProblemSpec = Annotated[
    Annotated[BuiltinSpec, Tag("builtin problem")]
    | Annotated[DatasetSpec, Tag("dataset problem")]
    | Annotated[FormulaSpec, Tag("formula problem")],
    Discriminator(
        _problem_kind,
        custom_error_type="problem_kind",
        custom_error_message="A problem needs one of `builtin`, `dataset` or `formula`",
    ),
]


class ExperimentSpec(Body):
    name: Name | None = Field(None, description="Default: made from the algorithms and problems.")
    notes: Prose = ""
    tags: Tags = []
    problems: list[ProblemSpec] = Field(min_length=1, max_length=100)
    algorithms: list[AnyAlgorithm] | None = Field(
        None, min_length=1, max_length=50, description="Default: `fit` for uploaded data, otherwise `sgp`."
    )
    sweep: dict[Name, Annotated[list[JsonValue], Field(min_length=1, max_length=MAX_CONFIGURATIONS)]] = Field(
        {}, max_length=10, description="Settings that every algorithm has, each with the values to try."
    )
    seeds: Seeds = [1]

    @field_validator("seeds")
    @classmethod
    def _distinct(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("A seed is listed twice; its two runs would be the same run")
        return seeds

    def as_written(self) -> dict[str, Any]:
        """The settings that the user gave, without the defaults."""
        written = self.model_dump(mode="json", exclude_unset=True)
        for algorithm, settings in zip(self.algorithms or [], written.get("algorithms") or [], strict=True):
            settings["kind"] = algorithm.kind
        return written
