"""How far a formula can be trusted: its errors, its hazards, and what its inputs do."""

import hashlib
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from evoscope.analysis.models.choice import Choice, chosen_model
from evoscope.analysis.models.data import RunData, data_key
from evoscope.base import pool
from evoscope.runs.recent import Recent, identity
from evoscope.storage.models import Run, State
from evoscope_engine.assessment.accuracy import PartErrors, Predictions, error_figures, sampled_predictions
from evoscope_engine.assessment.influence import EffectCurve, Importance, effect_curves, importances
from evoscope_engine.formulas.intervals import Kind, find_hazards
from evoscope_engine.model import Model

# While a run goes on, its formula is checked again after this long, and later still on a large table.
LIVE_SECONDS = 4
CELLS_PER_FURTHER_SECOND = 500_000
_recent = Recent(48)


@dataclass(frozen=True)
class HazardView:
    kind: Kind
    certain: bool
    message: str


class Assessment(BaseModel):
    model: dict[str, Any] = Field(description="The model assessed. Of a running run, it may be seconds old.")
    errors: list[PartErrors] = Field(description="By part of the rows, beside linear regression.")
    hazards: list[HazardView] = Field(description="Within the training ranges. Empty: proven to have none.")
    importances: list[Importance]
    effects: list[EffectCurve]
    predictions: list[Predictions] = Field(description="A sample of each part, with its worst errors.")

    @property
    def stamp(self) -> str:
        """Changes with the model, so that a live chart reloads no more often than it must."""
        return hashlib.sha256(repr(self.model).encode()).hexdigest()[:8]


def assessment_of(session: Session, run: Run, choice: Choice) -> Assessment:
    def current() -> Assessment:
        model = chosen_model(session, run, choice)
        return _recent.get(
            (data_key(run), model.formula), lambda: pool.run(_assess, RunData.of(session, run), model)
        )

    if run.state != State.RUNNING:
        return current()
    problem = run.configuration.problem
    cells = (problem["train_rows"] + problem["test_rows"]) * len(problem["inputs"])
    period = run.busy_seconds // (LIVE_SECONDS + cells / CELLS_PER_FURTHER_SECOND)
    return _recent.get((identity(run), data_key(run), choice, period), current)


def _assess(data: RunData, model: Model) -> Assessment:
    problem, validation_rows = data.open()
    hazards = find_hazards(model.tree, model.ranges)
    return Assessment(
        model=model.to_json(),
        errors=error_figures(model, problem, validation_rows),
        hazards=[HazardView(each.kind, each.certain, each.message) for each in hazards],
        importances=importances(model, problem),
        effects=effect_curves(model, problem),
        predictions=sampled_predictions(model, problem, validation_rows),
    )
