"""What a reader chooses about a comparison. The fields are the query parameters of its routes."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from evoscope.analysis.comparison.curve_figure import Centre
from evoscope.analysis.comparison.curves import Axis

Metric = Annotated[str, Field(min_length=1, max_length=100, description="The series to compare.")]
# A form sends its empty fields too.
Blank = BeforeValidator(lambda value: None if value == "" else value)
Amount = Annotated[float, Field(ge=-1e100, le=1e100)]

UNITS: dict[Axis, str] = {
    "generation": "generations",
    "evaluations": "evaluations",
    "cpu_seconds": "CPU seconds",
}


@dataclass(frozen=True)
class View:
    metric: Metric = "best_quality"
    x: Annotated[Axis, Field(description="What curves are drawn against.")] = "generation"
    centre: Centre = "mean"
    show: Annotated[
        Literal["interval", "runs", "both", "centre"], Field(description="What is drawn around the centre.")
    ] = "interval"
    budget_in: Annotated[
        Axis | None,
        Field(description="Default: the unit in which the runs' effort is alike."),
        Blank,
    ] = None
    budget: Annotated[
        Annotated[Amount, Field(ge=0)] | None,
        Field(description="Where runs are compared. Default: the most that every run was allowed."),
        Blank,
    ] = None
    target: Annotated[
        Amount | None,
        Field(description="The best quality that counts as a success."),
        Blank,
    ] = None
