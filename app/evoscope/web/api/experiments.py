from typing import Annotated

from fastapi import APIRouter, Query

from evoscope.accounts import access
from evoscope.base.schema import Body, Changes, Name, Page, Prose
from evoscope.experiments import launch, listing, trash
from evoscope.experiments.spec import ExperimentSpec, Seeds, Tags
from evoscope.experiments.views import ExperimentDetail, ExperimentView, RunView, experiment_detail
from evoscope.queue import control
from evoscope.web.dependencies import AppSettings, DbSession, OwnExperiment, VisibleExperiment, Visitor

router = APIRouter(tags=["experiments"])


class ExperimentChanges(Changes):
    name: Name | None = None
    notes: Prose | None = None
    tags: Tags | None = None
    shared: bool | None = None


class MoreSeeds(Body):
    seeds: Seeds


@router.post("/experiments", status_code=201)
def launch_experiment(
    spec: ExperimentSpec, session: DbSession, settings: AppSettings, visitor: Visitor
) -> ExperimentDetail:
    """Queue one run for each combination of problem, algorithm, swept value and seed."""
    return experiment_detail(session, launch.launch(session, settings, visitor, spec))


@router.post("/estimates")
def estimate_experiment(
    spec: ExperimentSpec, session: DbSession, settings: AppSettings, visitor: Visitor
) -> launch.Estimate:
    """Check an experiment and estimate its cost, without launching it."""
    return launch.estimate(session, settings, visitor, spec)


@router.get("/experiments")
def list_experiments(
    search: Annotated[listing.ExperimentSearch, Query()], session: DbSession, visitor: Visitor
) -> Page[ExperimentView]:
    return listing.find_experiments(session, visitor, search)


@router.get("/experiments/{experiment_id}")
def read_experiment(experiment: VisibleExperiment, session: DbSession) -> ExperimentDetail:
    return experiment_detail(session, experiment)


@router.patch("/experiments/{experiment_id}")
def change_experiment(
    changes: ExperimentChanges, experiment: VisibleExperiment, session: DbSession, visitor: Visitor
) -> ExperimentDetail:
    """Rename, annotate, tag, or share with everyone who has an account."""
    access.change(visitor, experiment, changes)
    return experiment_detail(session, experiment)


@router.delete("/experiments/{experiment_id}", status_code=204)
def delete_experiment(experiment: OwnExperiment, session: DbSession) -> None:
    """Move it to the trash."""
    trash.discard(session, experiment)


@router.get("/experiments/{experiment_id}/runs")
def list_runs(
    search: Annotated[listing.RunSearch, Query()], experiment: VisibleExperiment, session: DbSession
) -> Page[RunView]:
    return listing.find_runs(session, experiment, search)


@router.post("/experiments/{experiment_id}/seeds")
def add_seeds(
    more: MoreSeeds, experiment: OwnExperiment, session: DbSession, settings: AppSettings
) -> ExperimentDetail:
    """Run every configuration with further seeds."""
    launch.add_seeds(session, settings, experiment, more.seeds)
    return experiment_detail(session, experiment)


@router.post("/experiments/{experiment_id}/pause")
def pause_experiment(experiment: OwnExperiment, session: DbSession) -> ExperimentDetail:
    control.pause(session, listing.jobs_of(experiment))
    return experiment_detail(session, experiment)


@router.post("/experiments/{experiment_id}/resume")
def resume_experiment(experiment: OwnExperiment, session: DbSession) -> ExperimentDetail:
    control.resume(session, listing.jobs_of(experiment))
    return experiment_detail(session, experiment)


@router.post("/experiments/{experiment_id}/cancel")
def cancel_experiment(experiment: OwnExperiment, session: DbSession) -> ExperimentDetail:
    control.cancel(session, listing.jobs_of(experiment))
    return experiment_detail(session, experiment)
