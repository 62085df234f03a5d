"""Working without a server: the same store, queue and workers, in the owner's name."""

from dataclasses import dataclass

from evoscope.accounts import users
from evoscope.accounts.access import Visitor
from evoscope.base.logs import configure_logging
from evoscope.base.processes import usable_cores
from evoscope.base.progress import wait_with_progress
from evoscope.base.settings import Settings, load_settings
from evoscope.experiments.views import ExperimentState, experiment_view
from evoscope.operations.installation import open_store
from evoscope.queue import control
from evoscope.storage.database import Database
from evoscope.storage.models import UNFINISHED, Experiment, Job
from evoscope.worker.supervisor import supervised_workers


@dataclass(frozen=True)
class LocalStore:
    settings: Settings
    database: Database
    visitor: Visitor

    @classmethod
    def open(cls) -> "LocalStore":
        settings = load_settings()
        configure_logging(settings)
        database = open_store(settings)
        with database() as session:
            return cls(settings, database, Visitor(users.owner(session)))

    def work_until_ended(self, experiment_id: int) -> ExperimentState:
        """Run workers, with a progress bar. After Ctrl-C the runs stay queued, at their checkpoints."""

        def read() -> dict[str, object]:
            with self.database() as session:
                return experiment_view(session, session.get_one(Experiment, experiment_id)).model_dump()

        with self.database.begin() as session:
            control.resume(session, (Job.experiment_id == experiment_id) & Job.trashed_at.is_(None))
            view = experiment_view(session, session.get_one(Experiment, experiment_id))
        waiting = sum(view.counts.get(state, 0) for state in UNFINISHED)
        with supervised_workers(self.settings, self.database, min(waiting, usable_cores())):
            state: ExperimentState = wait_with_progress(read)["state"]
        return state
