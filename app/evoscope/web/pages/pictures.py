"""The tab that pictures a run's algorithm: Pareto front, Grid or Islands."""

from typing import Any

import numpy as np
from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from evoscope.analysis.population import pictures, snapshots
from evoscope.analysis.population.picture_figures import bin_labels
from evoscope.runs.profile import profile_of
from evoscope.storage.models import UNFINISHED, Run
from evoscope.web.api.pictures import Cell, Cost, Generation
from evoscope.web.dependencies import DbSession, VisibleRun
from evoscope.web.pages.inside import snapshot_choice
from evoscope.web.tabs import RUN_TABS, render_run
from evoscope_engine.measures.descriptors import bins_of
from evoscope_engine.model import Model

router = APIRouter(prefix="/runs/{run_id}")

RUN_TABS.add("pareto_page", "Pareto front", 25, lambda run: profile_of(run.configuration).front)
RUN_TABS.add("grid_page", "Grid", 26, lambda run: profile_of(run.configuration).grid)
RUN_TABS.add("islands_page", "Islands", 27, lambda run: profile_of(run.configuration).group == "island")


def _frames(session: Session, run: Run, generation: int | None) -> dict[str, Any]:
    """What the player steps through. None stands for the run as it is now, which the page then follows."""
    choice = snapshot_choice(session, run, generation)
    stored = choice["generations"]
    if not stored and run.generation is None:
        return choice | {"at": None, "frames": []}
    at = snapshots.moment(session, run, generation)
    frames = [*stored, None] if run.state in UNFINISHED else stored
    return {"at": at, "frames": frames, "generation": generation}


def _shown(chosen: pictures.Chosen | None) -> dict[str, Any]:
    return {"chosen": chosen, "model": chosen and Model.from_json(chosen.model)}


@router.get("/pareto")
def pareto_page(
    request: Request, run: VisibleRun, session: DbSession, generation: Generation = None, cost: Cost = None
) -> Response:
    axis, context = pictures.front_axis(run), _frames(session, run, generation)
    if at := context["at"]:
        context |= _shown(pictures.front_member(session, at, cost))
        context["costs"] = pictures.front(session, at).front.values[0].tolist()
    return render_run(request, "run/pareto.html", run, axis=axis, cost=cost, **context)


@router.get("/grid")
def grid_page(
    request: Request, run: VisibleRun, session: DbSession, cell: Cell, generation: Generation = None
) -> Response:
    axes, context = pictures.shown_axes(run, cell.across, cell.up), _frames(session, run, generation)
    if at := context["at"]:
        context |= _shown(chosen := pictures.elite(session, at, axes, cell.column, cell.row))
        context["bins"] = [cell.column, cell.row]
        if chosen:
            context["bins"] = [bins_of(np.array(chosen.values[axis.title]), axis.edges) for axis in axes]
    shown = [(axis, bin_labels(axis)) for axis in axes]
    return render_run(
        request, "run/grid.html", run, axes=pictures.grid_axes(run), shown=shown, cell=cell, **context
    )


@router.get("/islands")
def islands_page(
    request: Request, run: VisibleRun, session: DbSession, generation: Generation = None
) -> Response:
    pictures.require_islands(run)
    structure = "shape" if profile_of(run.configuration).fits_constants else "genotypic"
    return render_run(
        request, "run/islands.html", run, structure=structure, **_frames(session, run, generation)
    )
