"""A measure over seeds, against generations, evaluations or CPU time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from evoscope.analysis.run_figures import measured
from evoscope.storage import series
from evoscope.storage.models import UNFINISHED, Run
from evoscope_engine.statistics.location import (
    Estimate,
    Numbers,
    finite_stand_ins,
    mean_interval,
    median_interval,
    without_stand_ins,
)

Axis = Literal["generation", "evaluations", "cpu_seconds"]

MIN_GRID = 500


@dataclass(frozen=True)
class Track:
    """One run's measurements. `reach` is how far it has come, which may be past the last of them."""

    run_id: int
    seed: int
    x: Numbers
    y: Numbers
    reach: float
    ended: bool
    # Where on x the run's target changed or it was forked, by label and generation.
    events: dict[tuple[str, int], float] = field(default_factory=dict)

    def at(self, x: Numbers) -> Numbers:
        """The latest value at each x. Only a run that has ended has one beyond its reach."""
        values = np.append(self.y, np.nan)[np.searchsorted(self.x, x, side="right") - 1]
        return values if self.ended else np.where(x <= self.reach, values, np.nan)


@dataclass(frozen=True)
class Curve:
    """`n` counts the runs that really reached each x; ended ones count in the estimates beyond."""

    label: str
    tracks: Sequence[Track]
    x: Numbers
    mean: Estimate
    median: Estimate
    n: NDArray[np.int64]


def read_tracks(
    session: Session, runs: Sequence[Run], metric: str, axis: Axis = "generation", layer: int | None = None
) -> list[Track]:
    """One track for each run, empty where it has not measured `metric`."""
    part = series.WHOLE if layer is None else layer
    stored = series.read_many(session, [run.id for run in runs], part, {metric, axis, "target_changed"})
    return [track_of(run, stored.get(run.id, {}), metric, axis) for run in runs]


def track_of(run: Run, columns: series.Columns, metric: str, axis: Axis) -> Track:
    ended = run.state not in UNFINISHED
    if metric not in columns or axis not in columns:
        return Track(run.id, run.seed, np.empty(0), np.empty(0), -np.inf, ended)
    generations, values = measured(run, columns, metric)
    x = columns[axis][np.searchsorted(columns["generation"], generations)]
    happened = {
        "new target": columns.get("target_changed", np.empty(0)) == 1,
        "fork": columns["generation"] == (-1 if run.fork_generation is None else run.fork_generation),
    }
    events = {
        (label, int(columns["generation"][row])): float(columns[axis][row])
        for label, rows in happened.items()
        for row in np.flatnonzero(rows)
    }
    return Track(run.id, run.seed, x, values, float(columns[axis][-1]), ended, events)


def aggregate(label: str, tracks: Sequence[Track], undefined_lowest: bool = False) -> Curve:
    """A mean leaves undefined values out, and so does a median unless they rank lowest."""
    x = _grid([track.x for track in tracks if len(track.x)])
    values = np.array([track.at(x) for track in tracks]).reshape(len(tracks), len(x))
    reaches = np.sort([track.reach for track in tracks])
    n = len(tracks) - np.searchsorted(reaches, x, side="left")
    ranked = values
    if undefined_lowest:
        lowered = [replace(track, y=np.where(np.isfinite(track.y), track.y, -np.inf)) for track in tracks]
        ranked = finite_stand_ins(np.array([track.at(x) for track in lowered]).reshape(values.shape))
    median = Estimate(*map(without_stand_ins, median_interval(ranked)))
    return Curve(label, tracks, x, mean_interval(values), median, n)


def read_curve(
    session: Session,
    label: str,
    runs: Sequence[Run],
    metric: str,
    axis: Axis = "generation",
    layer: int | None = None,
) -> Curve:
    return aggregate(label, read_tracks(session, runs, metric, axis, layer), metric == "test_r2")


def _grid(positions: Sequence[Numbers]) -> Numbers:
    """Every position where the runs mostly share them; else an even grid, as fine as the longest run."""
    if not positions:
        return np.empty(0)
    shared = np.unique(np.concatenate(positions))
    points = max(MIN_GRID, *map(len, positions))
    if len(shared) > 2 * points:
        shared = np.linspace(shared[0], shared[-1], points)
    # The first generation costs each run a different time: start where all have a value.
    start = max(each[0] for each in positions)
    return np.append(start, shared[shared > start])
