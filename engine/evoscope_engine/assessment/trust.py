"""All that is said about how far to trust a formula."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from evoscope_engine.assessment.accuracy import PartErrors, error_figures
from evoscope_engine.assessment.concerns import Concern, concerns, loss_words
from evoscope_engine.assessment.standard_errors import Constant, standard_errors
from evoscope_engine.model import Model
from evoscope_engine.problems.problem import Problem


@dataclass(frozen=True)
class Trust:
    errors: list[PartErrors]
    constants: list[Constant]
    concerns: list[Concern]
    loss_words: str | None


def trust_in(model: Model, problem: Problem, validation_rows: ArrayLike | None = None) -> Trust:
    errors, constants = error_figures(model, problem, validation_rows), standard_errors(model, problem)
    return Trust(errors, constants, concerns(model, problem, errors, constants), loss_words(model, problem))
