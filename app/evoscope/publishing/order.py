"""What to publish of an experiment, and the file that says so to a rerun."""

import tomllib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Annotated, Any

import tomli_w
from pydantic import Field, TypeAdapter, ValidationError

from evoscope.analysis.comparison.view import View
from evoscope.base.schema import Body
from evoscope.experiments.files import faults_of
from evoscope.experiments.spec import MAX_CONFIGURATIONS
from evoscope.storage.models import Configuration
from evoscope.tables import ReadOptions
from evoscope_engine.errors import InputError

Position = Annotated[int, Field(ge=0, le=MAX_CONFIGURATIONS)]


@dataclass(frozen=True)
class Order:
    """It travels to the pool. With `natural_axis` no axis was asked for, so each problem gets its own."""

    experiment_id: int
    problem: int | None = None
    configurations: Sequence[int] = ()
    view: View = field(default_factory=View)
    natural_axis: bool = True

    def parameters(self) -> dict[str, Any]:
        """The query that asks for it."""
        chosen = {"problem": self.problem, "configuration": list(self.configurations)}
        return asdict(self.view) | chosen | ({"x": None} if self.natural_axis else {})


class _Part(Body):
    problem: Position | None = None
    configurations: list[Position] = []
    readings: dict[int, ReadOptions] = {}


@dataclass(frozen=True)
class SavedView:
    """An order without ids, which a rerun does not share: its configurations are counted from 0.

    `readings` has the corrections with which each data set's file was read.
    """

    order: Order = field(default_factory=lambda: Order(0))
    readings: dict[int, ReadOptions] = field(default_factory=dict)

    @classmethod
    def of(cls, order: Order, configurations: Sequence[Configuration]) -> "SavedView":
        chosen = [place for place, each in enumerate(configurations) if each.id in order.configurations]
        problems = [each.problem for each in configurations if each.problem.get("corrections")]
        readings = {each["dataset"]: ReadOptions.model_validate(each["corrections"]) for each in problems}
        return cls(replace(order, configurations=chosen), readings)

    def applied(self, experiment_id: int, configuration_ids: Sequence[int]) -> Order:
        chosen = [key for place, key in enumerate(configuration_ids) if place in self.order.configurations]
        return replace(self.order, experiment_id=experiment_id, configurations=chosen)

    def to_toml(self) -> str:
        given = self.order.parameters()
        given["configurations"] = given.pop("configuration") or None
        readings = {
            str(key): own.model_dump(mode="json", exclude_defaults=True) for key, own in self.readings.items()
        }
        given["readings"] = readings or None
        return tomli_w.dumps({name: value for name, value in given.items() if value is not None})

    @classmethod
    def from_toml(cls, content: bytes) -> "SavedView":
        try:
            given = tomllib.loads(content.decode("utf-8-sig"))
            viewed = {name: given.pop(name) for name in asdict(View()) if name in given}
            view, part = TypeAdapter(View).validate_python(viewed), _Part.model_validate(given)
        except ValidationError as error:
            raise InputError(f"This is not a valid view. {faults_of(error)}", "view") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"The view is not a TOML file in UTF-8: {error}", "view") from None
        return cls(Order(0, part.problem, part.configurations, view, "x" not in viewed), part.readings)
