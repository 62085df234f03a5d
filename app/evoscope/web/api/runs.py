from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from sqlalchemy.orm import Session

from evoscope.analysis.run_figures import run_figure
from evoscope.base import pool
from evoscope.base.errors import Conflict, NotFound
from evoscope.base.schema import MAX_ID, Page
from evoscope.charts.export import strict_json
from evoscope.experiments import trash
from evoscope.experiments.views import RunView, run_view
from evoscope.queue import control
from evoscope.runs import results
from evoscope.runs.changes import Recovery, recoveries
from evoscope.runs.population_json import PopulationView, population_json
from evoscope.storage import series, snapshots
from evoscope.storage.blocks import Column
from evoscope.storage.models import ACTIVE, Job, Run, State
from evoscope.web.dependencies import DbSession, OwnRun, VisibleRun
from evoscope.web.responses import FIGURE_RESPONSES, FigureRequest

router = APIRouter(prefix="/runs/{run_id}", tags=["runs"])
Series = dict[str, list[float | None]]
Index = Annotated[int | None, Query(ge=0, le=MAX_ID)]
PIECE_BYTES = 2**20


@router.get("")
def read_run(run: VisibleRun) -> RunView:
    return run_view(run)


@router.delete("", status_code=204)
def delete_run(run: OwnRun, session: DbSession) -> None:
    """Move it to the trash."""
    trash.discard(session, run)


def _steer(
    session: Session, run: Run, move: Callable[[Session, control.Which], int], goal: Collection[State]
) -> RunView:
    """Asking twice is harmless; asking a run that has ended is a conflict."""
    moved = move(session, Job.id == run.id)
    session.refresh(run)
    if not moved and run.state not in goal:
        raise Conflict(f"Run {run.id} has already ended ({run.state}).")
    return run_view(run)


@router.post("/pause")
def pause_run(run: OwnRun, session: DbSession) -> RunView:
    control.require_own_engine(run, "paused")
    return _steer(session, run, control.pause, [State.PAUSED])


@router.post("/resume")
def resume_run(run: OwnRun, session: DbSession) -> RunView:
    control.require_own_engine(run, "resumed")
    return _steer(session, run, control.resume, ACTIVE)


@router.post("/cancel")
def cancel_run(run: OwnRun, session: DbSession) -> RunView:
    """Stop for good. The series, the best model and the last population are kept."""
    return _steer(session, run, control.cancel, [State.CANCELLED])


def _streamed(columns: Iterable[tuple[str, Column]]) -> Response:
    """One JSON object, written a few series at a time, since a long or wide run's would fill memory."""

    def pieces() -> Iterator[bytes]:
        piece = bytearray(b"{")
        for place, (name, values) in enumerate(columns):
            piece += (b"," if place else b"") + strict_json(series.as_lists({name: values}))[1:-1]
            if len(piece) > PIECE_BYTES:
                yield bytes(piece)
                piece.clear()
        yield bytes(piece + b"}")

    return StreamingResponse(pieces(), media_type="application/json")


@router.get("/series", response_model=Series)
def read_series(run: VisibleRun, session: DbSession, layer: Index = None) -> Response:
    """One list per series name, unthinned; without `layer`, of the whole population."""
    if layer is not None and layer not in series.layers_of(session, run.id):
        raise NotFound(f"Run {run.id} has no layer {layer}.")
    return _streamed(series.one_by_one(session, run.id, series.WHOLE if layer is None else layer))


@router.get("/usage", response_model=Series)
def read_usage(run: VisibleRun, session: DbSession) -> Response:
    """The share of all nodes that each function and input has, by generation."""
    return _streamed(series.one_by_one(session, run.id, series.USAGE))


@router.get("/target-changes")
def list_target_changes(run: VisibleRun, session: DbSession) -> Page[Recovery]:
    found = recoveries(series.read(session, run.id))
    return Page(items=found, total=len(found))


@router.get("/snapshots")
def list_snapshots(run: VisibleRun, session: DbSession) -> Page[int]:
    """The generations whose population is stored."""
    generations = snapshots.generations(session, run.id)
    return Page(items=generations, total=len(generations))


@router.get("/population", response_model=PopulationView)
def read_population(
    run: VisibleRun,
    session: DbSession,
    generation: Index = None,
    offset: Annotated[int, Query(ge=0, le=MAX_ID, description="Leave out this many trees.")] = 0,
    limit: Annotated[int | None, Query(ge=1, le=MAX_ID, description="Default: all the rest.")] = None,
) -> Response:
    """A stored snapshot; by default the last."""
    stored = results.stored_population(session, run, generation)
    return Response(pool.run(population_json, stored, offset, limit), media_type="application/json")


@router.get("/figures/{name}", responses=FIGURE_RESPONSES)
def draw_run(name: str, run: VisibleRun, session: DbSession, wanted: FigureRequest) -> Response:
    """Curves by generation: `quality`, `similarity`, `length` and the other charts of the run's page."""
    return wanted.answer(run_figure(session, run, name), f"run-{run.id}-{name}")
