"""Launching the dynamic study: one job for each base target and seed."""

from typing import Annotated, Any

from pydantic import Field, StrictBool, field_validator, model_validator
from sqlalchemy.orm import Session

from evoscope.accounts import access
from evoscope.base.settings import Settings
from evoscope.experiments.spec import Seed
from evoscope.queue import control, quotas
from evoscope.storage.models import Experiment, StudyPart
from evoscope_engine.adaptation.design import DynamicDesign
from evoscope_engine.errors import InputError
from evoscope_engine.problems.benchmarks import BASE_TARGETS

QUICK = {"targets": 5, "repeats": 3}
# A report holds every target in memory.
MAX_TARGETS = 100_000


class DynamicStudy(DynamicDesign):
    quick: StrictBool = Field(False, title="Quick", description="Make 5 targets and 3 repeats the defaults.")
    seed: Seed = Field(1, title="First seed", description="Each repeat takes the next seed.")
    bases: tuple[Annotated[int, Field(ge=1, le=len(BASE_TARGETS))], ...] = Field(
        tuple(range(1, len(BASE_TARGETS) + 1)),
        min_length=1,
        max_length=len(BASE_TARGETS),
        title="Base targets",
        description="Their numbers in the paper.",
    )
    repeats: int = Field(
        5, ge=1, le=50, title="Repeats", description="Base populations for each base. The paper has one."
    )

    @model_validator(mode="before")
    @classmethod
    def _quick_defaults(cls, given: Any) -> Any:
        return QUICK | given if isinstance(given, dict) and given.get("quick") is True else given

    @field_validator("bases")
    @classmethod
    def _in_order(cls, bases: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(bases)))

    def asked_for(self, experiment: Experiment) -> bool:
        return experiment.study == "dynamic" and experiment.spec == self.model_dump(mode="json")

    def launch(self, session: Session, settings: Settings, visitor: access.Visitor) -> Experiment:
        owner = access.require_member(visitor)
        design = self.model_dump(mode="json", include=set(DynamicDesign.model_fields))
        parts = [
            {"spec": {"design": design, "seed": seed, "base": base}}
            for seed in range(self.seed, self.seed + self.repeats)
            for base in self.bases
        ]
        if (targets := len(parts) * len(self.buckets) * self.targets) > MAX_TARGETS:
            raise InputError(
                f"That makes {targets:,} targets in all; a study may have {MAX_TARGETS:,}.", "targets"
            )
        quotas.require_room(session, owner, settings, len(parts))
        experiment = Experiment(
            owner=owner,
            name="Dynamic study (quick)" if self.quick else "Dynamic study",
            spec=self.model_dump(mode="json"),
            study="dynamic",
        )
        session.add(experiment)
        session.flush()
        control.submit(session, experiment, StudyPart, parts)
        return experiment
