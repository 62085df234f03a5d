"""How far a study has come, by configuration or base target."""

from collections import defaultdict

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from evoscope.experiments.listing import jobs_of
from evoscope.storage.models import Experiment, Job, Run, State, StudyPart


class GroupProgress(BaseModel):
    label: str
    jobs: int
    finished: int
    progress: float
    messages: list[str] = Field(description="Why jobs failed, or why the server paused them.")


def study_progress(session: Session, experiment: Experiment) -> list[GroupProgress]:
    labels = {configuration.id: configuration.label for configuration in experiment.configurations}
    groups: dict[str, list[Job]] = defaultdict(list)
    for run in session.scalars(select(Run).where(jobs_of(experiment)).order_by(Run.id)):
        groups[labels[run.configuration_id]].append(run)
    for part in session.scalars(select(StudyPart).where(jobs_of(experiment)).order_by(StudyPart.id)):
        groups[f"Base target {part.spec['base']}"].append(part)
    return [
        GroupProgress(
            label=label,
            jobs=len(jobs),
            finished=sum(job.state == State.FINISHED for job in jobs),
            progress=sum(job.progress for job in jobs) / len(jobs),
            messages=sorted({message for job in jobs if (message := job.error or job.notice)}),
        )
        for label, jobs in groups.items()
    ]
