from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from evoscope.analysis.comparison import groups as grouping
from evoscope.analysis.comparison import labels, measures
from evoscope.analysis.comparison.across import ranks_of
from evoscope.analysis.comparison.charts import MAX_DRAWN, MAX_SINGLES, Chart, curve_charts
from evoscope.analysis.comparison.rank_figures import shown_figures
from evoscope.analysis.comparison.sections import Section, sections_of
from evoscope.analysis.comparison.view import View
from evoscope.analysis.population import findings
from evoscope.experiments.listing import in_scope
from evoscope.storage.models import UNFINISHED, Experiment
from evoscope.web.dependencies import DbSession, VisibleExperiment, Visitor
from evoscope.web.rendering import render
from evoscope.web.selection import ChosenPart, ChosenView, Picked, Picks
from evoscope.web.shared_answers import Shared
from evoscope.web.tabs import EXPERIMENT_TABS, render_experiment
from evoscope.web.urls import route
from evoscope_engine.errors import InputError

router = APIRouter()
EXPERIMENT_TABS.add("ranks_tab", "Across problems", 30, lambda each: len(grouping.problems_of(each)) > 1)
MAX_OFFERED = 500

Context = dict[str, Any]


def _comparison(request: Request, session: Session, groups: Sequence[grouping.Group], view: View) -> Context:
    if "x" not in request.query_params:
        view = replace(view, x=measures.natural_axis(groups))
    view = _on_a_known_measure(request, groups, view)
    try:
        sections, refusal = sections_of(session, groups, view), None
    except InputError as error:
        # The page stays, so that its controls can narrow the comparison.
        sections, refusal = [], str(error)
    return {
        "groups": groups,
        "shown": [group.configuration.id for group in groups],
        "view": view,
        "sections": sections,
        "refusal": refusal,
        "started": any(run.latest for group in groups for run in group.runs),
        "curves": curve_charts(groups, view),
        "measures": measures.titles(groups, view.metric),
        "max_drawn": MAX_DRAWN,
        "max_singles": MAX_SINGLES,
    }


def _on_a_known_measure(request: Request, groups: Sequence[grouping.Group], view: View) -> View:
    """Another engine's runs may have no quality; the page then opens on what they do have."""
    offered = measures.offered(groups)
    if "metric" in request.query_params or view.metric in offered or not offered:
        return view
    return replace(view, metric="best_fitness" if "best_fitness" in offered else offered[0])


def _across(request: Request, session: Session, groups: Sequence[grouping.Group], view: View) -> Context:
    if "metric" not in request.query_params and all(measures.has_test_rows([group]) for group in groups):
        view = replace(view, metric="test_r2")
    view = _on_a_known_measure(request, groups, view)
    try:
        ranks, refusal = ranks_of(session, groups, view), None
    except InputError as error:
        ranks, refusal = None, str(error)
    return {
        "view": view,
        "ranks": ranks,
        "refusal": refusal,
        "figures": shown_figures(ranks) if ranks else [],
        "measures": measures.titles(groups, view.metric),
        "carried": {"metric": view.metric, "budget": view.budget, "budget_in": view.budget_in},
    }


def _problems(experiments: Sequence[Experiment], problem: int = 0) -> Context:
    """For choosing a problem, and configurations on it."""
    problems = grouping.problems_of(*experiments)
    names = labels.names_of([each for own in experiments for each in own.configurations], experiments)
    offered = problems[problem] if problem < len(problems) else []
    return {
        "problem": problem,
        "problems": {place: names[own[0].id].problem for place, own in enumerate(problems)},
        "places": {each.id: place for place, own in enumerate(problems) for each in own},
        "offered": {each.id: names[each.id].algorithm for each in offered},
    }


@router.get("/experiments/{experiment_id}/compare")
def compare_tab(
    request: Request,
    experiment: VisibleExperiment,
    part: ChosenPart,
    view: ChosenView,
    session: DbSession,
    shared: Shared,
) -> Response:
    problem = part.problem or 0
    selection = {"problem": problem, "configuration": part.configuration}

    def source(chart: Chart, _section: Section | None = None) -> str:
        query = asdict(chart.view) | chart.options | selection
        return route(request, "draw_experiment", experiment.id, chart.name, **query)

    def compared() -> Context:
        groups = grouping.experiment_groups(session, experiment, problem, part.configuration or ())
        context = _comparison(request, session, groups, view) | _problems([experiment], problem)
        context["publish_query"] = asdict(context["view"]) | selection
        return context | {"findings": findings.by_group(session, experiment, groups)}

    context = shared(compared)
    return render_experiment(
        request, "experiment/compare.html", session, experiment, source=source, **context
    )


@router.get("/experiments/{experiment_id}/ranks")
def ranks_tab(
    request: Request, experiment: VisibleExperiment, view: ChosenView, session: DbSession, shared: Shared
) -> Response:
    def ranked() -> Context:
        groups = grouping.experiment_groups(session, experiment)
        return _across(request, session, groups, view) | _problems([experiment])

    return render_experiment(request, "experiment/ranks.html", session, experiment, **shared(ranked))


def _picked(
    request: Request, session: Session, visitor: Visitor, picks: Picks, groups: Sequence[grouping.Group]
) -> Context:
    ids = [each.id for each in picks.experiments]
    others = select(Experiment.id, Experiment.name).where(
        in_scope(visitor, Experiment, "visible"), Experiment.id.not_in(ids), Experiment.configurations.any()
    )
    return {
        "picks": picks,
        "selection": {"experiment": ids} if ids else {"run": [run.id for run in picks.runs]},
        "given": {
            name: request.query_params[name] for name in asdict(View()) if name in request.query_params
        },
        "others": session.execute(others.order_by(Experiment.id.desc()).limit(MAX_OFFERED)).all(),
        "unfinished": any(run.state in UNFINISHED for group in groups for run in group.runs),
    }


@router.get("/compare")
def compare_picked_runs(
    request: Request, picks: Picked, part: ChosenPart, view: ChosenView, session: DbSession, visitor: Visitor
) -> Response:
    # An address may name a problem or configurations of an experiment that has since been deleted.
    count = len(grouping.problems_of(*picks.experiments))
    choices = _problems(picks.experiments, part.problem if part.problem and part.problem < count else 0)
    chosen = [each for each in part.configuration or () if each in choices["offered"]]
    groups = picks.grouped(session, choices["problem"], chosen) if count or picks.runs else []
    context = (
        _picked(request, session, visitor, picks, groups)
        | _comparison(request, session, groups, view)
        | choices
    )

    def source(chart: Chart, section: Section | None = None) -> str:
        selection = context["selection"] | {"problem": choices["problem"], "configuration": chosen}
        if not picks.experiments:
            selection = ({"run": section.run_ids} if section else context["selection"]) | {
                "group": picks.grouping
            }
        return route(request, "draw_picked", chart.name, **asdict(chart.view), **chart.options, **selection)

    return render(request, "compare.html", source=source, **context)


@router.get("/compare/ranks")
def rank_picked(
    request: Request, picks: Picked, view: ChosenView, session: DbSession, visitor: Visitor
) -> Response:
    groups = picks.grouped(session, None, ())
    context = _picked(request, session, visitor, picks, groups) | _across(request, session, groups, view)
    return render(request, "compare_ranks.html", **context, **_problems(picks.experiments))
