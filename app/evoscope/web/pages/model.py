from collections.abc import Collection
from dataclasses import asdict, replace
from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from evoscope.accounts import access
from evoscope.analysis.models import words
from evoscope.analysis.models.checks import assessment_of
from evoscope.analysis.models.choice import Choice, chosen_model, stamp_of, typed_formula
from evoscope.analysis.models.data import last_target_change
from evoscope.analysis.models.front import front_of
from evoscope.base.errors import NotFound, Unavailable
from evoscope.runs import results
from evoscope.storage.models import Dataset, Run
from evoscope.tables import MAX_BYTES
from evoscope.web.choosing import MAX_FORMULA_LENGTH, ModelChoice
from evoscope.web.dependencies import DbSession, VisibleRun, Visitor
from evoscope.web.tabs import render_run
from evoscope_engine.assessment.refit import typed_text
from evoscope_engine.errors import InputError
from evoscope_engine.exports import EXPORTS
from evoscope_engine.formulas.text import formula_text, name_text

router = APIRouter()


@router.get("/runs/{run_id}/model")
def model_page(
    request: Request, run: VisibleRun, session: DbSession, visitor: Visitor, choice: ModelChoice
) -> Response:
    problem = run.configuration.problem
    typed, fault = None, None
    if choice.formula.strip():
        try:
            typed = typed_formula(session, run, choice)
        except (InputError, Unavailable) as error:
            fault = {"message": str(error), "position": getattr(error, "position", None)}
    try:
        dataset = access.load(session, visitor, Dataset, problem["dataset"]) if "dataset" in problem else None
    except NotFound:
        dataset = None
    categories = problem.get("categories", ())
    insertions = {
        name: f"c1[{name_text(name)}]" if name in categories else name_text(name)
        for name in problem["inputs"]
    }
    return render_run(
        request,
        "run/model.html",
        run,
        asked=choice,
        typed=typed,
        fault=fault,
        dataset=dataset,
        changed_at=last_target_change(run),
        words=words,
        insertions=insertions,
        example=_example(insertions, categories),
        formula_text=formula_text,
        max_formula_length=MAX_FORMULA_LENGTH,
        max_table_bytes=MAX_BYTES,
        exports=EXPORTS,
        **_shown(session, run, choice if typed else Choice(choice.size)),
    )


def _example(insertions: dict[str, str], categories: Collection[str]) -> str:
    factor = next((insertions[name] for name in categories), "c1")
    return next(
        (f"{factor}*{text} + c2" for name, text in insertions.items() if name not in categories), factor
    )


def _shown(session: Session, run: Run, choice: Choice) -> dict[str, Any]:
    best = results.find_model(session, run)
    if best is None:
        return {"model": None, "choice": {}}
    front = front_of(session, run)
    if choice.size is not None:
        choice = replace(choice, size=max(choice.size, front[0].size))
    try:
        checks, busy = assessment_of(session, run, choice), None
    except Unavailable as error:
        checks, busy = None, str(error)
    model = chosen_model(session, run, choice)
    return {
        "best": best,
        "front": front,
        "model": model,
        "stamp": stamp_of(model),
        "front_stamp": stamp_of(*front),
        "to_edit": typed_text(model),
        "shows_typed": choice.is_typed,
        "choice": {name: value for name, value in asdict(choice).items() if value},
        "checks": checks,
        "busy": busy,
    }
