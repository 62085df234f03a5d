"""The query parameters that pick one of a run's formulas, the same for pages and the API."""

from typing import Annotated

from fastapi import Depends, Query

from evoscope.analysis.models.choice import Choice, chosen_model
from evoscope.base.schema import MAX_ID
from evoscope.web.dependencies import DbSession, VisibleRun
from evoscope_engine.model import Model

# It travels in the address.
MAX_FORMULA_LENGTH = 8000

_Size = Query(ge=1, le=MAX_ID, description="Take the front's best formula of at most this many nodes.")
_Formula = Query(
    max_length=MAX_FORMULA_LENGTH,
    description="Without `size`, take this formula. Constants c1, c2, ... are fitted on the training rows.",
)
_Refit = Query(description="Also fit the numbers written in `formula`.")


async def _choice(
    size: Annotated[int | None, _Size] = None,
    formula: Annotated[str, _Formula] = "",
    refit: Annotated[bool, _Refit] = False,
) -> Choice:
    return Choice(size, formula, refit)


ModelChoice = Annotated[Choice, Depends(_choice)]


def _model(run: VisibleRun, session: DbSession, choice: ModelChoice) -> Model:
    return chosen_model(session, run, choice)


ChosenModel = Annotated[Model, Depends(_model)]
