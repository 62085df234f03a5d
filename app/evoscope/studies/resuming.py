"""Finding the study that a command began earlier."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from evoscope.storage.models import UNFINISHED, Experiment, Job, State, User
from evoscope.studies.dynamic.design import DynamicStudy
from evoscope.studies.similarity.design import SimilarityStudy, lacks_tower
from evoscope_engine.version import ENGINE_VERSION


def earlier_study(session: Session, owner: User, study: SimilarityStudy | DynamicStudy) -> Experiment | None:
    """The latest with these settings, if it is unfinished or a new one would only repeat it."""
    own = select(Experiment).where(
        Experiment.owner_id == owner.id, Experiment.study.is_not(None), Experiment.trashed_at.is_(None)
    )
    experiment = next(
        filter(study.asked_for, session.scalars(own.order_by(Experiment.id.desc())).all()), None
    )
    if experiment is None:
        return None
    jobs = session.scalars(select(Job).where(Job.experiment_id == experiment.id)).all()
    if any(job.trashed_at or job.state in (State.CANCELLED, State.FAILED) for job in jobs):
        return None
    if any(job.state in UNFINISHED for job in jobs):
        return experiment
    current = all(job.engine_version == ENGINE_VERSION for job in jobs)
    return experiment if current and not lacks_tower(experiment) else None
