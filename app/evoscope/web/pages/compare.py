from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from evoscope.analysis.comparison import groups as grouping
from evoscope.analysis.comparison.charts import MAX_DRAWN, MAX_SINGLES, Chart, curve_charts
from evoscope.analysis.comparison.sections import Section, sections_of
from evoscope.analysis.comparison.view import View
from evoscope.analysis.population import findings
from evoscope.storage.models import UNFINISHED
from evoscope.web.dependencies import DbSession, VisibleExperiment
from evoscope.web.rendering import render
from evoscope.web.selection import ChosenGrouping, ChosenPart, ChosenView, PickedRuns
from evoscope.web.tabs import render_experiment
from evoscope.web.urls import API, url
from evoscope_engine.errors import InputError
from evoscope_engine.measures import MEASURES

router = APIRouter()


def _comparison(
    request: Request, session: Session, groups: Sequence[grouping.Group], view: View
) -> dict[str, Any]:
    if "x" not in request.query_params:
        view = replace(view, x=grouping.natural_axis(groups))
    try:
        sections, refusal = sections_of(session, groups, view), None
    except InputError as error:
        # The page stays, so that its controls can narrow the comparison.
        sections, refusal = [], str(error)
    return {
        "groups": groups,
        "view": view,
        "sections": sections,
        "refusal": refusal,
        "started": any(run.latest for group in groups for run in group.runs),
        "curves": curve_charts(groups, view),
        "measures": {
            name: MEASURES[name].title for name in [*grouping.offered_measures(groups), view.metric]
        },
        "max_drawn": MAX_DRAWN,
        "max_singles": MAX_SINGLES,
    }


def _source(request: Request, base: str, chart: Chart, **selection: object) -> str:
    return url(
        request, f"{API}{base}/figures/{chart.name}", **asdict(chart.view), **chart.options, **selection
    )


@router.get("/experiments/{experiment_id}/compare")
def compare_tab(
    request: Request, experiment: VisibleExperiment, part: ChosenPart, view: ChosenView, session: DbSession
) -> Response:
    problems, problem = grouping.problems_of(experiment), part.problem or 0
    groups = grouping.experiment_groups(session, experiment, problem, part.configuration or ())

    def source(chart: Chart, _section: Section | None = None) -> str:
        base = f"/experiments/{experiment.id}"
        return _source(request, base, chart, problem=problem, configuration=part.configuration)

    context = _comparison(request, session, groups, view)
    shown = asdict(context["view"]) | {"problem": problem, "configuration": part.configuration}
    context |= {"problems": problems, "problem": problem, "publish_query": shown}
    context["findings"] = findings.by_group(session, experiment, groups)
    return render_experiment(
        request, "experiment/compare.html", session, experiment, source=source, **context
    )


@router.get("/compare")
def compare_picked_runs(
    request: Request, runs: PickedRuns, view: ChosenView, session: DbSession, group: ChosenGrouping = None
) -> Response:
    group = group or grouping.default_grouping(runs)

    def source(chart: Chart, section: Section | None = None) -> str:
        run_ids = section.run_ids if section else [run.id for run in runs]
        return _source(request, "/comparison", chart, run=run_ids, group=group)

    context = _comparison(request, session, grouping.picked_groups(runs, group), view)
    unfinished = any(run.state in UNFINISHED for run in runs)
    return render(
        request, "compare.html", runs=runs, grouping=group, unfinished=unfinished, source=source, **context
    )
