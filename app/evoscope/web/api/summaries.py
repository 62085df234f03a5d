from fastapi import APIRouter

from evoscope.experiments.views import ExperimentView, experiment_view
from evoscope.web.dependencies import DbSession, VisibleExperiment

router = APIRouter(tags=["experiments"])


@router.get("/experiments/{experiment_id}/summary")
def read_summary(experiment: VisibleExperiment, session: DbSession) -> ExperimentView:
    """Its state and progress without its configurations, which makes it cheap to ask for again and again."""
    return experiment_view(session, experiment)
