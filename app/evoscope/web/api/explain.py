"""Explaining runs, and forking them to put an explanation to the test."""

from fastapi import APIRouter, Response

from evoscope.analysis.comparison.groups import experiment_groups
from evoscope.analysis.models.names import short_names
from evoscope.analysis.population import explain_figures as figures
from evoscope.analysis.population import findings, snapshots
from evoscope.base.schema import Page
from evoscope.experiments import forks
from evoscope.experiments.views import RunView, run_view
from evoscope.web.dependencies import AppSettings, DbSession, VisibleExperiment, VisibleRun, Visitor
from evoscope.web.responses import FIGURE_RESPONSES, FigureRequest
from evoscope_engine.insight.explain import Explanation

router = APIRouter(tags=["explain"])


@router.get("/runs/{run_id}/findings")
def list_findings(run: VisibleRun, session: DbSession) -> Page[Explanation]:
    """A verdict and its findings for each target that the run has reached."""
    explanations = findings.in_full(session, run)
    return Page(items=explanations, total=len(explanations))


@router.get("/runs/{run_id}/findings/figures/takeover", responses=FIGURE_RESPONSES)
def draw_takeover(run: VisibleRun, session: DbSession, wanted: FigureRequest) -> Response:
    """The spread of the subtrees that took over or, if none did, of the most widespread."""
    drawn = figures.takeover_figure(
        snapshots.subtree_history(session, run), findings.in_full(session, run), short_names(run)
    )
    return wanted.answer(drawn, f"run-{run.id}-takeover")


@router.get("/runs/{run_id}/findings/figures/{curves}", responses=FIGURE_RESPONSES)
def draw_evidence(
    curves: figures.Curves, run: VisibleRun, session: DbSession, wanted: FigureRequest
) -> Response:
    """Curves with the findings that rest on them marked."""
    drawn = figures.evidence_figure(session, run, curves, findings.in_brief(session, run))
    return wanted.answer(drawn, f"run-{run.id}-{curves}-findings")


@router.get("/experiments/{experiment_id}/findings")
def tally_findings(experiment: VisibleExperiment, session: DbSession) -> Page[findings.ConfigurationFindings]:
    """For each configuration: in how many finished runs each thing happened, and the median generation."""
    tallies = findings.by_group(session, experiment, experiment_groups(session, experiment))
    return Page(items=tallies, total=len(tallies))


@router.post("/runs/{run_id}/fork", status_code=201)
def fork_run(
    spec: forks.ForkSpec, run: VisibleRun, session: DbSession, settings: AppSettings, visitor: Visitor
) -> RunView:
    """Go on from a snapshot with changed settings, as a new experiment of your own."""
    return run_view(forks.fork(session, settings, visitor, run, spec))


@router.get("/runs/{run_id}/relatives")
def read_relatives(run: VisibleRun, session: DbSession, visitor: Visitor) -> forks.Relatives:
    """The run's parent and forks."""
    return forks.relatives(session, visitor, run)


@router.get("/runs/{run_id}/relatives/figures/{measure}", responses=FIGURE_RESPONSES)
def draw_relatives(
    measure: figures.Compared, run: VisibleRun, session: DbSession, visitor: Visitor, wanted: FigureRequest
) -> Response:
    """The run, its parent and its latest forks on one plot."""
    drawn = figures.relatives_figure(session, run, forks.relatives(session, visitor, run), measure)
    return wanted.answer(drawn, f"run-{run.id}-forks-{measure}")
