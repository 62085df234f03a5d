"""The study's finished runs, and the numbers that the findings take from one of them."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from evoscope.experiments.listing import runs_of
from evoscope.storage import series
from evoscope.storage.models import Experiment, Run, State
from evoscope.storage.series import Columns

Values = NDArray[np.float64]

SETTLED_FROM = 100
LATE_GENERATIONS = 5
CLOSING_GENERATIONS = 100
MEASURES = ("best_quality", "mean_quality", "genotypic_similarity", "phenotypic_similarity", "evaluations")


@dataclass(frozen=True, eq=False)
class History:
    """A run's series. `whole` has one entry for each generation from 0; a layer's begin when it opens."""

    whole: Columns
    layers: dict[int, Columns] = field(default_factory=dict)
    age_gap: int = 0

    @property
    def last(self) -> int:
        return len(self.whole["generation"]) - 1

    def settled(self, measure: str) -> Values:
        return self.whole[measure][SETTLED_FROM:]

    def late(self, measure: str) -> Values:
        return self.whole[measure][-LATE_GENERATIONS:]

    def closing(self, measure: str) -> Values:
        """The last hundred generations before the final one: five whole cycles of ALPS."""
        return self.whole[measure][-CLOSING_GENERATIONS - 1 : -1]

    def gain(self, measure: str, until: int) -> float:
        """The mean lead over generation 0 in the generations up to `until`: a faster rise gains more."""
        values = self.whole[measure]
        return float(values[1 : until + 1].mean() - values[0])

    def cycles(self, measure: str, layer: int) -> Values:
        """A layer's whole cycles in the second half of the run, one a row, each from a reseeding on."""
        values = np.full(self.last + 1, np.nan)
        values[self.layers[layer]["generation"].astype(int)] = self.layers[layer][measure]
        count = len(values) // self.age_gap
        return values[: count * self.age_gap].reshape(count, self.age_gap)[count // 2 :]


# By problem and algorithm, then by seed.
Histories = dict[tuple[str, str], dict[int, History]]


def finished_runs(session: Session, experiment: Experiment) -> dict[tuple[str, str], list[Run]]:
    groups: dict[tuple[str, str], list[Run]] = {}
    for run in session.scalars(runs_of(experiment).where(Run.state == State.FINISHED)):
        key = run.configuration.problem["builtin"], run.configuration.algorithm["kind"]
        groups.setdefault(key, []).append(run)
    return groups


def finished_histories(session: Session, experiment: Experiment) -> Histories:
    return {
        key: {run.seed: history_of(session, run) for run in runs}
        for key, runs in finished_runs(session, experiment).items()
    }


def history_of(session: Session, run: Run) -> History:
    parts = {
        part: series.read_many(session, [run.id], part, MEASURES)[run.id]
        for part in (series.WHOLE, *series.layers_of(session, run.id))
    }
    return History(parts.pop(series.WHOLE), parts, run.configuration.algorithm.get("age_gap", 0))
