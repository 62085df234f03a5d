from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field, StrictBool

from evoscope.analysis.models import figures, prediction, table_prediction
from evoscope.analysis.models.checks import Assessment, assessment_of, calibrated
from evoscope.analysis.models.choice import stamp_of, typed_formula
from evoscope.analysis.models.front import front_of
from evoscope.analysis.models.names import short_names
from evoscope.base import pool
from evoscope.base.errors import Conflict
from evoscope.base.schema import Body, Page
from evoscope.charts.tree import tree_figure
from evoscope.tables import MAX_COLUMNS
from evoscope.web.choosing import ChosenModel, ModelChoice
from evoscope.web.dependencies import DbSession, VisibleRun
from evoscope.web.responses import FIGURE_RESPONSES, FILE_RESPONSES, FigureRequest, StrictJSON, download
from evoscope.web.uploads import MAX_UPLOAD_BYTES, TableUpload
from evoscope_engine.exports import EXPORTS, export_model
from evoscope_engine.formulas.spread import LEVELS

router = APIRouter(prefix="/runs/{run_id}", tags=["models"])
MAX_PREDICTION_BYTES = 50 * 10**6
Interval = Annotated[
    float | None,
    Query(
        ge=LEVELS[0],
        le=LEVELS[-1],
        description="Add `low` and `high`, between which this share of measurements should fall, as in 0.9.",
    ),
]
Stamp = Annotated[
    str | None,
    Query(max_length=64, description="From an earlier summary. Gives 409 if the model has changed since."),
]


class NewRows(Body):
    columns: dict[str, list[StrictBool | float | str | None]] = Field(
        max_length=MAX_COLUMNS,
        description="By name, in any order; others are ignored. Null is missing, and a category is text.",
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
    """Concerns, errors beside a linear baseline, standard errors, poles, and each input's influence."""
    return assessment_of(session, run, choice)


@router.get("/model/export", responses=FILE_RESPONSES, response_class=Response)
def download_model(
    run: VisibleRun,
    session: DbSession,
    model: ChosenModel,
    format: Annotated[str, Query(json_schema_extra={"enum": list(EXPORTS)})],
) -> Response:
    """The model as a file, in full precision. The JSON file can give intervals too."""
    export = pool.run(export_model, calibrated(session, run, model) if format == "json" else model, format)
    return download(export.content, export.filename, export.media_type)


@router.get("/model/figures/tree", responses=FIGURE_RESPONSES)
def draw_model_tree(run: VisibleRun, model: ChosenModel, wanted: FigureRequest) -> Response:
    return wanted.answer(tree_figure(model.tree, short_names(run)), f"run-{run.id}-tree")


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
    loss = found.model.get("loss", "squared")
    match name:
        case "predicted":
            figure = figures.predicted_figure(found.predictions, labels[target], loss)
        case "residuals":
            figure = figures.residual_figure(found.predictions, labels[target], loss)
        case "importance":
            figure = figures.importance_figure(found.importances, labels)
        case "effect":
            figure = figures.effect_figure(found.effects, input, target, labels)
    return wanted.answer(figure, f"run-{run.id}-{name}")


@router.post("/predict", max_body_size=MAX_PREDICTION_BYTES, response_model_exclude_unset=True)
def predict(
    rows: NewRows, run: VisibleRun, session: DbSession, model: ChosenModel, interval: Interval = None
) -> prediction.PredictedColumns:
    """Whoever may read the run may predict with it."""
    model = model if interval is None else calibrated(session, run, model)
    return pool.run(prediction.predict_columns, model, rows.columns, interval)  # type: ignore[arg-type]


@router.post(
    "/predict/table",
    max_body_size=MAX_UPLOAD_BYTES,
    response_model=table_prediction.PredictedTable,
    responses={200: {"content": {"text/csv": {}}}},
)
def predict_table(
    upload: TableUpload,
    run: VisibleRun,
    session: DbSession,
    model: ChosenModel,
    format: Literal["json", "csv"] = "json",
    interval: Interval = None,
    stamp: Stamp = None,
) -> Response:
    """Predict for a file, which is not stored. JSON is a summary; CSV is your rows with columns added."""
    if stamp not in (None, stamp_of(model)):
        raise Conflict("The formula has changed since those predictions were made. Predict again.")
    model = model if interval is None else calibrated(session, run, model)
    if format == "csv":
        content = pool.run(table_prediction.table_csv, model, interval, *upload.unpacked())
        return download(content, "predictions.csv", "text/csv")
    summary = pool.run(table_prediction.table_summary, model, interval, *upload.unpacked())
    return StrictJSON(summary.model_copy(update={"stamp": stamp_of(model)}))
