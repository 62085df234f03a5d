"""What a user asks for: problems x algorithms x sweep x seeds."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    JsonValue,
    StringConstraints,
    Tag,
    field_validator,
)

from evoscope.base.schema import Body, Id, Name, Prose
from evoscope.tables import TableSelection
from evoscope_engine.algorithms import AnyAlgorithm
from evoscope_engine.errors import InputError
from evoscope_engine.problems.catalogue import SUITES, suite_problems
from evoscope_engine.problems.generated import FormulaProblem
from evoscope_engine.problems.schedule import ScheduledTarget

MAX_CONFIGURATIONS = 5000
MAX_RUNS = 20_000
EXAMPLE: JsonValue = {
    "name": "Tournament size",
    "problems": [{"builtin": "poly10"}],
    "algorithms": [{"kind": "sgp", "population_size": 100, "generations": 30}],
    "sweep": {"tournament_size": [2, 10]},
    "seeds": [1, 2, 3, 4, 5],
}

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


Noise = Annotated[
    float,
    Field(
        ge=0,
        le=100,
        title="Noise",
        description="Standard deviation of normal noise on the training rows, relative to the target's root"
        " mean square. SRBench uses 0.001, 0.01 and 0.1.",
    ),
]


class SuiteSpec(Body):
    suite: Name = Field(description="All the problems of a suite.", json_schema_extra={"enum": [*SUITES]})
    noise: Noise = 0.0


class BuiltinSpec(Body):
    builtin: Name = Field(description="A name from the catalogue, such as `poly10` or `tower`.")
    noise: Noise = 0.0
    schedule: Schedule = []


class DatasetSpec(TableSelection):
    dataset: Id = Field(description="The id of an uploaded data set.")
    schedule: Schedule = []


class FormulaSpec(FormulaProblem):
    schedule: Schedule = []


OneProblem = BuiltinSpec | DatasetSpec | FormulaSpec
_KINDS: dict[str, type[BaseModel]] = {
    "builtin": BuiltinSpec,
    "dataset": DatasetSpec,
    "formula": FormulaSpec,
    "suite": SuiteSpec,
}


def _problem_kind(problem: object) -> str | None:
    keys = type(problem).model_fields if isinstance(problem, BaseModel) else problem
    kinds = _KINDS if isinstance(keys, dict) else ()
    return next((f"{kind} problem" for kind in kinds if kind in keys), None)  # type: ignore[operator]


ProblemSpec = Annotated[
    Annotated[BuiltinSpec, Tag("builtin problem")]
    | Annotated[DatasetSpec, Tag("dataset problem")]
    | Annotated[FormulaSpec, Tag("formula problem")]
    | Annotated[SuiteSpec, Tag("suite problem")],
    Discriminator(
        _problem_kind,
        custom_error_type="problem_kind",
        custom_error_message="A problem needs one of `builtin`, `suite`, `dataset` or `formula`",
    ),
]


@contextmanager
def within(field: str) -> Iterator[None]:
    """Name a refusal's field as a part of this one."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error), ".".join(filter(None, [field, error.field]))) from None


def problem_settings(description: dict[str, Any]) -> dict[str, Any]:
    """What was asked for, with its defaults, out of a stored problem's description. Empty if nothing was."""
    kind = next((model for key, model in _KINDS.items() if key in description), Body)
    return {name: description[name] for name in kind.model_fields if name in description}


class ExperimentSpec(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [EXAMPLE]})

    name: Name | None = Field(None, description="Default: made from the algorithms and problems.")
    notes: Prose = ""
    tags: Tags = []
    problems: list[ProblemSpec] = Field(min_length=1, max_length=MAX_CONFIGURATIONS)
    algorithms: list[AnyAlgorithm] | None = Field(
        None, min_length=1, max_length=50, description="Default: `fit` for uploaded data, otherwise `sgp`."
    )
    sweep: dict[Name, Annotated[list[JsonValue], Field(min_length=1, max_length=MAX_CONFIGURATIONS)]] = Field(
        {}, max_length=10, description="Settings that every algorithm has, each with the values to try."
    )
    seeds: Seeds = [1]
    resplit: bool = Field(False, description="Each seed has its own rows or split, for all algorithms alike.")

    @field_validator("seeds")
    @classmethod
    def _distinct(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("A seed is listed twice; its two runs would be the same run")
        return seeds

    def single_problems(self) -> list[tuple[int, OneProblem]]:
        """Each problem, with a suite's in its place, and the position at which it was written."""
        found: list[tuple[int, OneProblem]] = []
        for position, problem in enumerate(self.problems):
            if not isinstance(problem, SuiteSpec):
                found.append((position, problem))
                continue
            with within(f"problems.{position}"):
                names = suite_problems(problem.suite)
            found += [(position, BuiltinSpec(builtin=name, noise=problem.noise)) for name in names]
            if len(found) > MAX_CONFIGURATIONS:
                raise InputError(f"An experiment may have {MAX_CONFIGURATIONS:,} problems.", "problems")
        return found

    def as_written(self) -> dict[str, Any]:
        """The settings that the user gave, without the defaults."""
        written = self.model_dump(mode="json", exclude_unset=True)
        for algorithm, settings in zip(self.algorithms or [], written.get("algorithms") or [], strict=True):
            settings["kind"] = algorithm.kind
        return written
