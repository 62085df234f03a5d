"""How far a formula can be trusted: its errors, its hazards, and what its inputs do."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from evoscope.analysis.models.choice import Choice, chosen_model, stamp_of
from evoscope.analysis.models.data import RunData, data_key
from evoscope.base import pool
from evoscope.runs.recent import Recent, identity
from evoscope.storage.models import Run, State
from evoscope_engine.assessment.accuracy import PartErrors, Predictions, sampled_predictions
from evoscope_engine.assessment.calibration import with_intervals
from evoscope_engine.assessment.concerns import Concern
from evoscope_engine.assessment.influence import EffectCurve, Importance, effect_curves, importances
from evoscope_engine.assessment.standard_errors import Constant
from evoscope_engine.assessment.trust import trust_in
from evoscope_engine.formulas.intervals import Hazard, Kind, find_hazards
from evoscope_engine.model import Model

# While a run goes on, its formula is checked again after this long, and later still on a large table.
LIVE_SECONDS = 4
CELLS_PER_FURTHER_SECOND = 500_000
_MOST_COMBINATIONS = 50
_recent = Recent(48)
_calibrated = Recent(48)


@dataclass(frozen=True)
class HazardView:
    kind: Kind
    certain: bool
    message: str


class Assessment(BaseModel):
    model: dict[str, Any] = Field(description="The model assessed. Of a running run, it may be seconds old.")
    stamp: str = Field(description="Changes with the model.")
    concerns: list[Concern] = Field(description="Reasons to doubt it, in words.")
    loss_words: str | None = Field(description="What it minimises, unless that is the plain squared error.")
    constants: list[Constant] = Field(description="In the formula's order, with their standard errors.")
    errors: list[PartErrors] = Field(description="By part of the rows, beside linear regression.")
    hazards: list[HazardView] = Field(description="Within the training ranges. Empty: proven to have none.")
    importances: list[Importance]
    effects: list[EffectCurve]
    predictions: list[Predictions] = Field(description="A sample of each part, with its worst errors.")


def assessment_of(session: Session, run: Run, choice: Choice) -> Assessment:
    def current() -> Assessment:
        model = chosen_model(session, run, choice)
        return _recent.get(
            (data_key(run), stamp_of(model)), lambda: pool.run(_assess, RunData.of(session, run), model)
        )

    if run.state != State.RUNNING:
        return current()
    problem = run.configuration.problem
    cells = (problem["train_rows"] + problem["test_rows"]) * len(problem["inputs"])
    period = run.busy_seconds // (LIVE_SECONDS + cells / CELLS_PER_FURTHER_SECOND)
    return _recent.get((identity(run), data_key(run), choice, period), current)


def _assess(data: RunData, model: Model) -> Assessment:
    problem, validation_rows = data.open()
    trust = trust_in(model, problem, validation_rows)
    return Assessment(
        model=model.to_json(),
        stamp=stamp_of(model),
        concerns=trust.concerns,
        loss_words=trust.loss_words,
        constants=trust.constants,
        errors=trust.errors,
        hazards=[HazardView(each.kind, each.certain, each.message) for each in _hazards(model)],
        importances=importances(model, problem),
        effects=effect_curves(model, problem),
        predictions=sampled_predictions(model, problem, validation_rows),
    )


def _hazards(model: Model) -> list[Hazard]:
    """A constant never takes the values between those of its levels, so each level is checked alone."""
    levels = [[(column, level) for level in each] for column, each in model.categories.items()]
    if not (hazards := find_hazards(model.tree, model.variable_ranges)) or not levels:
        return hazards
    if math.prod(map(len, levels)) > _MOST_COMBINATIONS:
        return [replace(hazard, certain=False) for hazard in hazards]
    found = []
    for chosen in map(dict, itertools.product(*levels)):
        values = {name: c.values[chosen[c.column]] for name, c in model.constants.items()}
        found += find_hazards(model.tree, model.ranges | {name: (v, v) for name, v in values.items()})
    return list({hazard.message: hazard for hazard in found}.values())


def calibrated(session: Session, run: Run, model: Model) -> Model:
    """Return the model with what its intervals need."""
    return _calibrated.get(
        (data_key(run), stamp_of(model)), lambda: pool.run(_calibrate, RunData.of(session, run), model)
    )


def _calibrate(data: RunData, model: Model) -> Model:
    return with_intervals(model, *data.open())
