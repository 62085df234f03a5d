from typing import Any

from fastapi import APIRouter, Response

from evoscope.experiments import results
from evoscope.figures.tree import tree_figure
from evoscope.web.dependencies import DbSession, VisibleRun
from evoscope.web.responses import FIGURE_RESPONSES, FigureRequest

router = APIRouter(prefix="/runs/{run_id}", tags=["models"])


@router.get("/model")
def read_model(run: VisibleRun, session: DbSession) -> dict[str, Any]:
    """The best model so far. Scale and offset are inside both `formula` and `tree`."""
    return results.best_model(session, run).to_json()


@router.get("/model/figures/tree", responses=FIGURE_RESPONSES)
def draw_model_tree(run: VisibleRun, session: DbSession, wanted: FigureRequest) -> Response:
    return wanted.answer(tree_figure(results.best_model(session, run).tree), f"run-{run.id}-tree")
