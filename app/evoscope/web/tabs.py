"""The tabs of runs and experiments, and rendering one under the header that they share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from fastapi import Request, Response
from sqlalchemy import select
from sqlalchemy.orm import Session, object_session

from evoscope.analysis.models.names import in_short, renamed, short_names
from evoscope.experiments.views import experiment_view, run_view
from evoscope.runs import results
from evoscope.runs.profile import profile_of
from evoscope.storage.models import Experiment, Job, Run, TrackedRun
from evoscope.web.rendering import render

Subject = TypeVar("Subject")


@dataclass
class TabBar(Generic[Subject]):
    tabs: dict[str, tuple[int, str, Callable[[Subject], object]]] = field(default_factory=dict)

    def add(self, route: str, title: str, place: int, when: Callable[[Subject], object] = bool) -> None:
        """`route` names a page whose path takes the subject's id. Lower places come first."""
        self.tabs[route] = place, title, when

    def of(self, subject: Subject) -> list[tuple[str, str]]:
        """The route and title of each tab that suits the subject."""
        ordered = sorted(self.tabs.items(), key=lambda entry: entry[1][0])
        return [(route, title) for route, (_, title, when) in ordered if when(subject)]


def _session_of(run: Run) -> Session:
    session = object_session(run)
    assert session is not None
    return session


def _can_have_model(run: Run) -> bool:
    return not isinstance(run, TrackedRun) or results.find_model(_session_of(run), run) is not None


RUN_TABS = TabBar[Run]()
RUN_TABS.add("run_page", "Overview", 10)
RUN_TABS.add("model_page", "Model", 20, _can_have_model)
RUN_TABS.add("population_page", "Population", 30)
RUN_TABS.add("similarity_page", "Similarity space", 40)
RUN_TABS.add("explain_page", "Explain", 60)

EXPERIMENT_TABS = TabBar[Experiment]()
EXPERIMENT_TABS.add("report_page", "Report", 10, lambda experiment: experiment.study)
EXPERIMENT_TABS.add("compare_tab", "Compare", 20, lambda experiment: experiment.configurations)
EXPERIMENT_TABS.add("runs_page", "Runs", 40, lambda experiment: experiment.configurations)
EXPERIMENT_TABS.add("publish_tab", "Publish", 50, lambda experiment: experiment.configurations)


def render_run(request: Request, template: str, run: Run, /, **context: Any) -> Response:
    others = select(Job.id).where(Job.experiment_id == run.experiment_id, Job.id != run.id).limit(1)
    profile, labels = profile_of(run.configuration), short_names(run)
    return render(
        request,
        template,
        run=run_view(run),
        profile=profile,
        labels=labels,
        in_short=partial(in_short, names=labels),
        renamed=renamed,
        resumable=profile.resumable,
        changed_code=len({str((each["engine_version"], each.get("plugins", {}))) for each in run.attempts})
        > 1,
        alone=not _session_of(run).scalar(others),
        may_share=request.state.visitor.owns(run),
        experiment=run.experiment,
        tabs=RUN_TABS.of(run),
        may_change=request.state.visitor.may_change(run),
        **context,
    )


def render_experiment(
    request: Request, template: str, session: Session, experiment: Experiment, /, **context: Any
) -> Response:
    return render(
        request,
        template,
        experiment=experiment_view(session, experiment),
        spec=experiment.spec,
        resumable=bool(experiment.spec),
        may_share=request.state.visitor.owns(experiment),
        configurations=experiment.configurations,
        tabs=EXPERIMENT_TABS.of(experiment),
        may_change=request.state.visitor.may_change(experiment),
        **context,
    )
