"""Rendering a tab of a run or an experiment, under the header that all its tabs share."""

from typing import Any

from fastapi import Request, Response
from sqlalchemy.orm import Session

from evoscope.experiments.views import experiment_view, run_view
from evoscope.storage.models import Experiment, Run
from evoscope.web.rendering import render


def render_run(request: Request, template: str, run: Run, /, **context: Any) -> Response:
    may_change = request.state.visitor.may_change(run)
    return render(
        request, template, run=run_view(run), experiment=run.experiment, may_change=may_change, **context
    )


def render_experiment(
    request: Request, template: str, session: Session, experiment: Experiment, /, **context: Any
) -> Response:
    return render(
        request,
        template,
        experiment=experiment_view(session, experiment),
        spec=experiment.spec,
        configurations=experiment.configurations,
        may_change=request.state.visitor.may_change(experiment),
        **context,
    )
