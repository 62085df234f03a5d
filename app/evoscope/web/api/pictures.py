"""What explains a run's algorithm: its Pareto front, its grid of elites, or its islands."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from evoscope.analysis.population import picture_figures as figures
from evoscope.analysis.population import pictures, snapshots
from evoscope.analysis.population.views import FrontView, GridView, IslandsView
from evoscope.base.errors import NotFound
from evoscope.base.schema import MAX_ID
from evoscope.runs.profile import profile_of
from evoscope.web.api.inside import Numbers
from evoscope.web.dependencies import DbSession, VisibleRun
from evoscope.web.responses import FIGURE_RESPONSES, FigureRequest, StrictJSON
from evoscope_engine.insight.arrangement import Measure

router = APIRouter(prefix="/runs/{run_id}", tags=["inside"])

Generation = Annotated[
    int | None, Query(ge=0, le=MAX_ID, description="A snapshot's; default: the run as it stands now.")
]
Cost = Annotated[
    float | None, Query(ge=-1e100, le=1e100, description="Picks the member nearest on the second objective.")
]


@dataclass
class _Cell:
    across: Annotated[int, Query(ge=0, le=1000, description="The descriptor along x, from 0.")] = 0
    up: Annotated[int | None, Query(ge=0, le=1000, description="That along y; default: the first other.")] = (
        None
    )
    column: Annotated[int | None, Query(ge=0, le=1000, description="Picks a cell, from 0.")] = None
    row: Annotated[int, Query(ge=0, le=1000)] = 0


Cell = Annotated[_Cell, Depends()]


def _moment(run: VisibleRun, session: DbSession, generation: Generation = None) -> snapshots.Moment:
    return snapshots.moment(session, run, generation)


Moment = Annotated[snapshots.Moment, Depends(_moment)]


@router.get("/pareto", response_model=FrontView)
def read_pareto(at: Moment, session: DbSession) -> Response:
    """The population by quality and its second objective."""
    return StrictJSON(pictures.front(session, at))


@router.get("/pareto/member")
def read_pareto_member(at: Moment, session: DbSession, cost: Cost = None) -> pictures.Chosen:
    """A formula of the front; by default the best."""
    if (chosen := pictures.front_member(session, at, cost)) is None:
        raise NotFound(f"No tree of generation {at.generation:,} is valid.")
    return chosen


@router.get("/pareto/figure", responses=FIGURE_RESPONSES)
def draw_pareto(at: Moment, session: DbSession, wanted: FigureRequest, cost: Cost = None) -> Response:
    """The front, with those of earlier snapshots behind it."""
    run, now = at.run, pictures.front(session, at)
    earlier, objective = (
        pictures.earlier_fronts(session, run, at.generation),
        profile_of(run.configuration).objective,
    )
    drawn = figures.front_figure(now, earlier, pictures.front_axis(run), objective, cost)
    return wanted.answer(drawn, f"run-{run.id}-pareto-{at.generation}")


@router.get("/grid", response_model=GridView)
def read_grid(at: Moment, session: DbSession) -> Response:
    """The filled cells of an archive."""
    axes = pictures.grid_axes(at.run)
    return StrictJSON(vars(pictures.grid(session, at, axes)) | {"axes": axes})


@router.get("/grid/cell")
def read_grid_cell(at: Moment, session: DbSession, cell: Cell) -> pictures.Chosen:
    """The formula of a cell; by default the best of all."""
    axes = pictures.shown_axes(at.run, cell.across, cell.up)
    if (chosen := pictures.elite(session, at, axes, cell.column, cell.row)) is None:
        raise NotFound(f"No tree is there in generation {at.generation:,}.")
    return chosen


@router.get("/grid/figure", responses=FIGURE_RESPONSES)
def draw_grid(at: Moment, session: DbSession, wanted: FigureRequest, cell: Cell) -> Response:
    """Quality over two descriptors, and the best along any others."""
    axes, objective = (
        pictures.shown_axes(at.run, cell.across, cell.up),
        profile_of(at.run.configuration).objective,
    )
    framed = None if cell.column is None else (cell.column, cell.row)
    drawn = figures.grid_figure(pictures.grid(session, at, axes), axes, objective, framed)
    return wanted.answer(drawn, f"run-{at.run.id}-grid-{at.generation}")


@router.get("/islands", response_model=IslandsView)
def read_islands(
    at: Moment, session: DbSession, measure: Measure = "genotypic", numbers: Numbers = True
) -> Response:
    """The mean similarity within each island, and between every two."""
    return StrictJSON(pictures.islands(session, at, measure, numbers))


@router.get("/islands/figure", responses=FIGURE_RESPONSES)
def draw_islands(
    at: Moment,
    session: DbSession,
    wanted: FigureRequest,
    measure: Measure = "genotypic",
    numbers: Numbers = True,
) -> Response:
    name = "shape" if measure == "genotypic" and not numbers else measure
    drawn = figures.islands_figure(
        pictures.islands(session, at, measure, numbers), f"{name.capitalize()} similarity"
    )
    return wanted.answer(drawn, f"run-{at.run.id}-islands-{name}-{at.generation}")
