from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel

from evoscope.accounts import access
from evoscope.base.schema import MAX_ID
from evoscope.datasets import dataset_view, likely_target
from evoscope.experiments.presets import PRESETS
from evoscope.experiments.spec import DatasetSpec, FormulaSpec
from evoscope.storage.models import Dataset, Experiment
from evoscope.web.dependencies import DbSession, Member, Visitor
from evoscope.web.rendering import render
from evoscope_engine.problems.schedule import ScheduledTarget

router = APIRouter()
_SCHEMAS: dict[str, type[BaseModel]] = {
    "dataset": DatasetSpec,
    "formula": FormulaSpec,
    "change": ScheduledTarget,
}


@router.get("/launch")
def launch_page(
    request: Request,
    session: DbSession,
    visitor: Visitor,
    _member: Member,
    preset: str = PRESETS[0].name,
    clone: Annotated[int | None, Query(ge=1, le=MAX_ID)] = None,
    dataset: Annotated[int | None, Query(ge=1, le=MAX_ID)] = None,
    target: str | None = None,
) -> Response:
    spec = next((each.spec for each in PRESETS if each.name == preset), PRESETS[0].spec)
    if clone is not None:
        original = access.load(session, visitor, Experiment, clone)
        spec = original.spec | {
            "name": f"{original.name[:190]} (copy)",
            "notes": original.notes,
            "tags": original.tags,
        }
    elif dataset is not None:
        table = dataset_view(access.load(session, visitor, Dataset, dataset))
        spec = {"problems": [{"dataset": dataset, "target": likely_target(table, target)}]}
    schemas = {name: model.model_json_schema()["properties"] for name, model in _SCHEMAS.items()}
    return render(
        request,
        "launch.html",
        spec=spec,
        presets=PRESETS,
        chosen=None if clone or dataset else preset,
        schemas=schemas,
    )
