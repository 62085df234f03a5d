from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Json

from evoscope.accounts import access
from evoscope.base.schema import MAX_ID
from evoscope.datasets import dataset_view, likely_target
from evoscope.experiments.presets import PRESETS
from evoscope.experiments.spec import BuiltinSpec, DatasetSpec, FormulaSpec
from evoscope.storage.models import Dataset, Experiment
from evoscope.web.dependencies import DbSession, Member, Visitor
from evoscope.web.rendering import render
from evoscope.web.urls import route
from evoscope_engine.errors import InputError
from evoscope_engine.problems.catalogue import SUITES
from evoscope_engine.problems.schedule import ScheduledTarget

router = APIRouter()
_SCHEMAS: dict[str, type[BaseModel]] = {
    "builtin": BuiltinSpec,
    "dataset": DatasetSpec,
    "formula": FormulaSpec,
    "change": ScheduledTarget,
}
# What was chosen on a table's page. The form's estimate checks it.
Chosen = Annotated[Json[Any] | None, Query()]


def _addresses(request: Request) -> dict[str, str]:
    return {
        "catalogue": route(request, "read_catalogue"),
        "datasets": route(request, "list_datasets", limit=200),
        "dataset": route(request, "read_dataset", "{id}"),
        "trial": route(request, "try_selection", "{id}"),
        "tablesPage": route(request, "datasets_page"),
        "estimate": route(request, "estimate_experiment"),
        "launch": route(request, "launch_experiment"),
        "experiment": route(request, "open_experiment", "{id}"),
        "readToml": route(request, "read_toml"),
        "writeToml": route(request, "write_toml"),
    }


def _table_notes(original: Experiment, own: bool) -> dict[int, str]:
    """What to say of each of its tables, should the one who clones it be unable to use that."""
    remedy = "Restore it from the trash" if own else f"Ask {original.owner.name} to share it with the lab"
    problems = (configuration.problem for configuration in original.configurations)
    return {
        problem["dataset"]: f"The table “{problem['name']}” is not shared with you, or was deleted. {remedy},"
        " or choose another problem."
        for problem in problems
        if "dataset" in problem
    }


@router.get("/launch")
def launch_page(
    request: Request,
    session: DbSession,
    visitor: Visitor,
    member: Member,
    preset: str = PRESETS[0].name,
    clone: Annotated[int | None, Query(ge=1, le=MAX_ID)] = None,
    dataset: Annotated[int | None, Query(ge=1, le=MAX_ID)] = None,
    target: str | None = None,
    problem: Chosen = None,
    algorithm: Chosen = None,
) -> Response:
    spec = next((each.spec for each in PRESETS if each.name == preset), PRESETS[0].spec)
    table_notes = {}
    if clone is not None:
        original = access.load(session, visitor, Experiment, clone)
        if "problems" not in original.spec:
            raise InputError(
                "This experiment was not launched from the form, so it cannot be cloned.", "clone"
            )
        spec = original.spec | {
            "name": f"{original.name[:190]} (copy)",
            "notes": original.notes,
            "tags": original.tags,
        }
        table_notes = _table_notes(original, original.owner_id == member.id)
    elif dataset is not None:
        table = dataset_view(access.load(session, visitor, Dataset, dataset))
        chosen = problem if isinstance(problem, dict) else {}
        spec = {"problems": [{"target": likely_target(table, target), **chosen, "dataset": dataset}]}
        if isinstance(algorithm, dict):
            spec["algorithms"] = [algorithm]
    setup = {
        "spec": spec,
        "schemas": {name: model.model_json_schema()["properties"] for name, model in _SCHEMAS.items()},
        "addresses": _addresses(request),
        "tableNotes": table_notes,
    }
    return render(
        request,
        "launch.html",
        setup=setup,
        presets=PRESETS,
        suites=SUITES,
        chosen=None if clone or dataset else preset,
    )
