"""An algorithm's own picture of a stored run: at a snapshot or, by default, as the run stands now."""

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from evoscope.analysis.population import snapshots
from evoscope.analysis.population.snapshots import Moment
from evoscope.base import pool
from evoscope.base.errors import NotFound
from evoscope.runs.profile import profile_of
from evoscope.runs.recent import Recent, identity
from evoscope.runs.results import StoredPopulation
from evoscope.storage import blobs
from evoscope.storage.models import Json, Run
from evoscope.storage.snapshots import generations
from evoscope_engine.errors import InputError
from evoscope_engine.formulas.text import formula_text
from evoscope_engine.insight import pictures
from evoscope_engine.insight.arrangement import Measure
from evoscope_engine.insight.pictures import Front, Grid, IslandMatrix, Trees
from evoscope_engine.profile import Axis

EARLIER_FRONTS = 6

_models = Recent(256)


class Chosen(BaseModel):
    generation: int
    index: int = Field(description="Its place in the population of that generation.")
    quality: float
    length: int
    values: dict[str, float] = Field(description="Where it lies along each axis, by the axis's title.")
    formula: str = Field(description="With its scale and offset, to six digits.")
    model: Json = Field(description="As in a model file.")


def front_axis(run: Run) -> Axis:
    if (axis := profile_of(run.configuration).front) is None:
        raise NotFound("This run's algorithm has no Pareto front.")
    return axis


def grid_axes(run: Run) -> list[Axis]:
    if not (axes := profile_of(run.configuration).grid):
        raise NotFound("This run's algorithm has no grid.")
    return axes


def require_islands(run: Run) -> None:
    if profile_of(run.configuration).group != "island":
        raise NotFound("This run's algorithm has no islands.")


def shown_axes(run: Run, across: int, up: int | None) -> list[Axis]:
    """The one or two axes to draw, by their places among the descriptors."""
    axes = grid_axes(run)
    for name, place in (("across", across), ("up", up or 0)):
        if place >= len(axes):
            raise InputError(f"This run's descriptors are numbered 0 to {len(axes) - 1}.", name)
    others = [place for place in range(len(axes)) if place != across]
    return [axes[place] for place in (across, *([up] if up is not None and up != across else others[:1]))]


def front(session: Session, moment: Moment) -> Front:
    return snapshots.analyse(session, moment, pictures.pareto_front, front_axis(moment.run).name)


def earlier_fronts(session: Session, run: Run, generation: int) -> list[Front]:
    """Those on another target are left out, as their quality means something else."""
    changes = [step["generation"] for step in run.configuration.problem["schedule"]]
    start = max([0, *(change for change in changes if change <= generation)])
    stored = [each for each in generations(session, run.id) if start <= each < generation]
    shown = snapshots.affordable(session, run, stored, EARLIER_FRONTS)
    return [front(session, Moment(run, each)) for each in shown]


def grid(session: Session, moment: Moment, axes: list[Axis]) -> Grid:
    edges = tuple((axis.name, tuple(axis.edges)) for axis in axes)
    return snapshots.analyse(session, moment, pictures.elite_grid, edges)


def islands(session: Session, moment: Moment, measure: Measure, numbers: bool) -> IslandMatrix:
    require_islands(moment.run)
    rows = snapshots.training_rows(moment.run)
    return snapshots.analyse(session, moment, pictures.island_matrix, measure, numbers, rows)


def front_member(session: Session, moment: Moment, cost: float | None) -> Chosen | None:
    """The member of the front whose cost is nearest; by default the best."""
    members = front(session, moment).front
    if not members.members.size:
        return None
    place = -1 if cost is None else int(np.abs(members.values[0] - cost).argmin())
    return _chosen(session, moment, members, place, [front_axis(moment.run)])


def elite(session: Session, moment: Moment, axes: list[Axis], column: int | None, row: int) -> Chosen | None:
    """The tree of a cell, unless that is empty; by default the best of all."""
    cells = grid(session, moment, axes)
    wanted = np.array([column or 0, row][: len(axes)])[:, None]
    places = np.flatnonzero((cells.bins == wanted).all(axis=0) | (column is None))
    if not places.size:
        return None
    return _chosen(session, moment, cells.elites, int(places[cells.elites.quality[places].argmax()]), axes)


def _chosen(session: Session, moment: Moment, trees: Trees, place: int, axes: list[Axis]) -> Chosen:
    run, index, quality = moment.run, int(trees.members[place]), float(trees.quality[place])

    def compute() -> tuple[str, Json]:
        # Scale and offset belong to all training rows, not to the sample that other views use.
        return pool.run(_model, moment.stored(session, blobs.load(session, run.problem_digest)), index)

    formula, model = _models.get((identity(run), int(trees.ids[place]), quality), compute)
    return Chosen(
        generation=moment.generation,
        index=index,
        quality=quality,
        length=trees.length[place],
        values={axis.title: value for axis, value in zip(axes, trees.values[:, place], strict=True)},
        formula=formula,
        model=model,
    )


def _model(stored: StoredPopulation, index: int) -> tuple[str, Json]:
    model = pictures.model_of(stored.open(), index)
    return formula_text(model.tree, 6), model.to_json()
