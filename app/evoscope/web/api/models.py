from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from evoscope.analysis.models import figures, prediction
from evoscope.analysis.models.checks import Assessment, assessment_of
from evoscope.analysis.models.choice import typed_formula
from evoscope.analysis.models.front import front_of
from evoscope.analysis.models.names import short_names
from evoscope.base import pool
from evoscope.base.schema import Body, Page
from evoscope.charts.tree import tree_figure
from evoscope.tables import MAX_COLUMNS
from evoscope.web.choosing import ChosenModel, ModelChoice
from evoscope.web.dependencies import DbSession, VisibleRun
from evoscope.web.responses import FIGURE_RESPONSES, FILE_RESPONSES, FigureRequest, StrictJSON, download
from evoscope.web.uploads import MAX_UPLOAD_BYTES, TableUpload
from evoscope_engine.exports import EXPORTS, export_model

router = APIRouter(prefix="/runs/{run_id}", tags=["models"])
MAX_PREDICTION_BYTES = 50 * 10**6


class NewRows(Body):
    columns: dict[str, list[float | str | None]] = Field(
        max_length=MAX_COLUMNS, description="By name, in any order. Null is missing; others are ignored."
    )


@router.get("/model")
def read_model(
    run: VisibleRun, session: DbSession, choice: ModelChoice, model: ChosenModel
) -> dict[str, Any]:
    """The best model so far. Scale and offset are inside both `formula` and `tree`.

    A typed formula also has `constants`, the values found for c1, c2, ...
    """
    fitted = {"constants": typed_formula(session, run, choice).constants} if choice.is_typed else {}
    return model.to_json() | fitted


@router.get("/front")
def read_front(run: VisibleRun, session: DbSession) -> Page[dict[str, Any]]:
    """The models that trade error against size, smallest first."""
    front = front_of(session, run)
    return Page(items=[model.to_json() for model in front], total=len(front))


@router.get("/model/assessment")
def assess_model(run: VisibleRun, session: DbSession, choice: ModelChoice) -> Assessment:
    """Errors beside a linear baseline, poles and undefined regions, and each input's influence."""
    return assessment_of(session, run, choice)


@router.get("/model/export", responses=FILE_RESPONSES, response_class=Response)
def download_model(
    model: ChosenModel, format: Annotated[str, Query(json_schema_extra={"enum": list(EXPORTS)})]
) -> Response:
    """The model as a file, in full precision."""
    export = pool.run(export_model, model, format)
    return download(export.content, export.filename, export.media_type)


@router.get("/model/figures/tree", responses=FIGURE_RESPONSES)
def draw_model_tree(run: VisibleRun, model: ChosenModel, wanted: FigureRequest) -> Response:
    return wanted.answer(tree_figure(model.tree), f"run-{run.id}-tree")


@router.get("/model/figures/front", responses=FIGURE_RESPONSES)
def draw_front(
    run: VisibleRun, session: DbSession, choice: ModelChoice, model: ChosenModel, wanted: FigureRequest
) -> Response:
    typed = typed_formula(session, run, choice).model if choice.formula.strip() else None
    return wanted.answer(figures.front_figure(front_of(session, run), model, typed), f"run-{run.id}-front")


@router.get("/model/figures/{name}", responses=FIGURE_RESPONSES)
def draw_assessment(
    name: Literal["predicted", "residuals", "importance", "effect"],
    run: VisibleRun,
    session: DbSession,
    choice: ModelChoice,
    wanted: FigureRequest,
    input: Annotated[str, Query(max_length=2000, description="The input whose `effect` to draw.")] = "",
) -> Response:
    found = assessment_of(session, run, choice)
    target, labels = found.model["target"], short_names(run)
    match name:
        case "predicted":
            figure = figures.predicted_figure(found.predictions, labels[target])
        case "residuals":
            figure = figures.residual_figure(found.predictions, labels[target])
        case "importance":
            figure = figures.importance_figure(found.importances, labels)
        case "effect":
            figure = figures.effect_figure(found.effects, input, target, labels)
    return wanted.answer(figure, f"run-{run.id}-{name}")


@router.post("/predict", max_body_size=MAX_PREDICTION_BYTES)
def predict(rows: NewRows, model: ChosenModel) -> prediction.PredictedColumns:
    """Whoever may read the run may predict with it."""
    return pool.run(prediction.predict_columns, model, rows.columns)  # type: ignore[arg-type]


@router.post(
    "/predict/table",
    max_body_size=MAX_UPLOAD_BYTES,
    response_model=prediction.PredictedTable,
    responses={200: {"content": {"text/csv": {}}}},
)
def predict_table(
    upload: TableUpload, model: ChosenModel, format: Literal["json", "csv"] = "json"
) -> Response:
    """Predict for a file, which is not stored. JSON is a summary, and CSV has every row."""
    if format == "csv":
        return download(
            pool.run(prediction.table_csv, model, *upload.unpacked()), "predictions.csv", "text/csv"
        )
    return StrictJSON(pool.run(prediction.table_summary, model, *upload.unpacked()))
