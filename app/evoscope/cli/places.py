"""The two places where `evoscope run` can run an experiment. Both answer as the REST API does."""

from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

from evoscope.analysis.comparison.across import ranks_of
from evoscope.analysis.comparison.groups import Group, experiment_groups
from evoscope.analysis.comparison.summary import statistics
from evoscope.cli.local import LocalStore
from evoscope.client import Client
from evoscope.datasets import add_dataset
from evoscope.experiments import launch, listing
from evoscope.experiments.spec import ExperimentSpec
from evoscope.experiments.views import experiment_detail
from evoscope.publishing.bundle import publish
from evoscope.publishing.order import Order
from evoscope.storage.models import Experiment, State
from evoscope.tables import ReadOptions

Json = dict[str, Any]
FAILURES_SHOWN = 5


class Remote:
    goes_on = "Its runs go on, on the server."

    def __init__(self) -> None:
        self.client = Client()

    def upload(self, table: Path, reading: ReadOptions) -> int:
        return self.client.upload(table, **reading.model_dump(mode="json", exclude_defaults=True))["id"]

    def submit(self, spec: ExperimentSpec) -> int:
        return self.client.submit(spec.as_written())["id"]

    def address(self, experiment_id: int) -> str:
        return f"{self.client.url}/experiments/{experiment_id}"

    def wait(self, experiment_id: int) -> Json:
        return dict(self.client.wait(experiment_id))

    def statistics(self, order: Order) -> list[Json]:
        return self.client.statistics(order.experiment_id, **order.parameters())

    def ranks(self, order: Order) -> Json:
        return self.client.ranks(order.experiment_id, **order.parameters())

    def failures(self, experiment_id: int) -> list[Json]:
        found = self.client.get(f"/experiments/{experiment_id}/runs", state="failed", limit=FAILURES_SHOWN)
        return list(found["items"])

    def save_bundle(self, order: Order, path: Path) -> None:
        self.client.download_bundle(order.experiment_id, path, **order.parameters())


class Local:
    goes_on = "Its runs go on from their checkpoints at the next `evoscope serve` or `evoscope worker`."

    def __init__(self, store: LocalStore) -> None:
        self.store = store

    def upload(self, table: Path, reading: ReadOptions) -> int:
        with self.store.database.begin() as session:
            owner = self.store.visitor.user
            assert owner is not None
            dataset = add_dataset(
                session,
                self.store.settings,
                session.merge(owner),
                table.read_bytes(),
                table.name,
                reading,
            )
        return dataset.id

    def submit(self, spec: ExperimentSpec) -> int:
        with self.store.database.begin() as session:
            return launch.launch(session, self.store.settings, self.store.visitor, spec).id

    def address(self, experiment_id: int) -> str:
        return f"/experiments/{experiment_id} in the dashboard of `evoscope serve`"

    def wait(self, experiment_id: int) -> Json:
        self.store.work_until_ended(experiment_id)
        with self.store.database() as session:
            return experiment_detail(session, session.get_one(Experiment, experiment_id)).model_dump(
                mode="json"
            )

    def statistics(self, order: Order) -> list[Json]:
        with self.store.database() as session:
            found = statistics(session, _groups(session, order), order.view)
            return [each.model_dump(mode="json") for each in found.problems]

    def ranks(self, order: Order) -> Json:
        with self.store.database() as session:
            return ranks_of(session, _groups(session, order), order.view).model_dump(mode="json")

    def failures(self, experiment_id: int) -> list[Json]:
        search = listing.RunSearch(state=State.FAILED, limit=FAILURES_SHOWN)
        with self.store.database() as session:
            found = listing.find_runs(session, session.get_one(Experiment, experiment_id), search)
            return [run.model_dump() for run in found.items]

    def save_bundle(self, order: Order, path: Path) -> None:
        path.write_bytes(publish(self.store.settings, order))


def _groups(session: Session, order: Order) -> list[Group]:
    experiment = session.get_one(Experiment, order.experiment_id)
    return experiment_groups(session, experiment, order.problem, order.configurations)
