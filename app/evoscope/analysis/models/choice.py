"""Which formula a request is about: the run's own, another on its front, or a typed one."""

import hashlib
from dataclasses import dataclass, replace

from sqlalchemy.orm import Session

from evoscope.analysis.models.data import RunData, data_key
from evoscope.analysis.models.front import front_of
from evoscope.analysis.models.names import spellings
from evoscope.base import pool
from evoscope.base.errors import NotFound
from evoscope.runs import results
from evoscope.runs.recent import Recent
from evoscope.storage.models import Run
from evoscope_engine.assessment.refit import FittedFormula, fit_formula, parse_typed
from evoscope_engine.errors import InputError
from evoscope_engine.formulas.scores import Loss
from evoscope_engine.model import Model

_typed = Recent(64)


@dataclass(frozen=True)
class Choice:
    """`size` comes before `formula`, so that a page can show a typed formula beside any evolved one."""

    size: int | None = None
    formula: str = ""
    refit: bool = False

    @property
    def is_typed(self) -> bool:
        return self.size is None and bool(self.formula.strip())


def chosen_model(session: Session, run: Run, choice: Choice) -> Model:
    if choice.is_typed:
        return typed_formula(session, run, choice).model
    best = results.best_model(session, run)
    if choice.size is None:
        return best
    front = front_of(session, run)
    # "At most", because a live front loses members.
    within = [model for model in front if model.size <= choice.size]
    if not within:
        raise NotFound(f"The smallest formula of run {run.id} has {front[0].size} nodes.")
    return within[-1]


def typed_formula(session: Session, run: Run, choice: Choice) -> FittedFormula:
    # A typo is answered without loading the data.
    problem, names = run.configuration.problem, spellings(run)
    parse_typed(choice.formula, problem["inputs"], problem["target"], names)
    # It is fitted as the run's own formulas were, or their errors would not compare.
    best = results.find_model(session, run)
    loss = best.loss if best else "squared"

    def fit() -> FittedFormula | str:
        try:
            return pool.run(_fit, RunData.of(session, run), choice, loss, names)
        except InputError as refusal:
            # Remembered too, or a live page would try again on every refresh.
            return str(refusal)

    fitted = _typed.get((data_key(run), choice.formula, choice.refit, loss), fit)
    if isinstance(fitted, str):
        raise InputError(fitted, "formula")
    return fitted


def _fit(data: RunData, choice: Choice, loss: Loss, names: dict[str, str]) -> FittedFormula:
    problem, validation_rows = data.open()
    fitted = fit_formula(choice.formula, problem, refit_numbers=choice.refit, loss=loss, aliases=names)
    tree, constants = fitted.model.tree, fitted.model.constants
    return replace(fitted, model=Model.scored(tree, problem, validation_rows, constants=constants, loss=loss))


def stamp_of(*models: Model) -> str:
    """A short name that changes with whatever these models predict or say."""
    return hashlib.sha256(repr([replace(model, spread=None) for model in models]).encode()).hexdigest()[:12]
