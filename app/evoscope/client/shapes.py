"""The API's answers, as type checkers see them. They are plain dictionaries."""

from typing import Any, Literal, TypedDict

State = Literal["queued", "running", "paused", "finished", "cancelled", "failed", "lost", "empty"]
ENDED = ("finished", "cancelled", "failed")

# Lists of equal length, as `pandas.DataFrame` takes them. An undefined number is None.
Columns = dict[str, list[Any]]


class Experiment(TypedDict):
    id: int
    name: str
    state: State
    owner: str
    shared: bool
    tags: list[str]
    notes: str
    runs: int
    counts: dict[State, int]
    progress: float
    seconds_left: float | None


class Run(TypedDict):
    id: int
    experiment_id: int
    configuration_id: int
    label: str
    state: State
    seed: int
    generation: int | None
    progress: float
    algorithm: dict[str, Any]
    problem: dict[str, Any]
    latest: dict[str, float | None]
    stop_reason: str | None
    error: str | None
    fork_generation: int | None


class Dataset(TypedDict):
    id: int
    name: str
    rows: int
    columns: list[dict[str, Any]]
    notes: list[str]


class Model(TypedDict):
    formula: str
    tree: Any
    inputs: list[str]
    train_r2: float | None
    test_r2: float | None
