"""The two places where `evoscope run` can run an experiment. Both answer as the REST API does."""

from pathlib import Path
from typing import Any

from evoscope.analysis.comparison.groups import experiment_groups
from evoscope.analysis.comparison.summary import statistics
from evoscope.analysis.comparison.view import View
from evoscope.cli.local import LocalStore
from evoscope.client import Client
from evoscope.datasets import add_dataset
from evoscope.experiments import launch, listing
from evoscope.experiments.spec import ExperimentSpec
from evoscope.experiments.views import experiment_detail
from evoscope.publishing.bundle import Order, publish
from evoscope.storage.models import Experiment, State
from evoscope.tables import ReadOptions

Json = dict[str, Any]
FAILURES_SHOWN = 5


class Remote:
    goes_on = "Its runs go on, on the server."

    def __init__(self) -> None:
        self.client = Client()

    def upload(self, table: Path) -> int:
        return self.client.upload(table)["id"]

    def submit(self, spec: ExperimentSpec) -> int:
        return self.client.submit(spec.as_written())["id"]

    def address(self, experiment_id: int) -> str:
        return f"{self.client.url}/experiments/{experiment_id}"

    def wait(self, experiment_id: int) -> Json:
        return dict(self.client.wait(experiment_id))

    def statistics(self, experiment_id: int, problem: int) -> list[Json]:
        return self.client.statistics(experiment_id, problem=problem)

    def failures(self, experiment_id: int) -> list[Json]:
        found = self.client.get(f"/experiments/{experiment_id}/runs", state="failed", limit=FAILURES_SHOWN)
        return list(found["items"])

    def save_bundle(self, experiment_id: int, path: Path) -> None:
        self.client.download_bundle(experiment_id, path)


class Local:
    goes_on = "Its runs go on from their checkpoints at the next `evoscope serve` or `evoscope worker`."

    def __init__(self) -> None:
        self.store = LocalStore.open()

    def upload(self, table: Path) -> int:
        with self.store.database.begin() as session:
            owner = self.store.visitor.user
            assert owner is not None
            dataset = add_dataset(
                session,
                self.store.settings,
                session.merge(owner),
                table.read_bytes(),
                table.name,
                ReadOptions(),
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

    def statistics(self, experiment_id: int, problem: int) -> list[Json]:
        with self.store.database() as session:
            groups = experiment_groups(session, session.get_one(Experiment, experiment_id), problem)
            return [each.model_dump(mode="json") for each in statistics(session, groups, View()).problems]

    def failures(self, experiment_id: int) -> list[Json]:
        search = listing.RunSearch(state=State.FAILED, limit=FAILURES_SHOWN)
        with self.store.database() as session:
            found = listing.find_runs(session, session.get_one(Experiment, experiment_id), search)
            return [run.model_dump() for run in found.items]

    def save_bundle(self, experiment_id: int, path: Path) -> None:
        path.write_bytes(
            publish(self.store.settings, Order(experiment_id, None, (), View(), natural_axis=True))
        )
