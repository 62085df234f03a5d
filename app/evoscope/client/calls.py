"""The client's calls. Experiments and runs are named by id, or by the dictionary that describes them."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from evoscope.client.connection import RETRY_SECONDS, Connection, Unreachable, given
from evoscope.client.shapes import ENDED, Columns, Dataset, Experiment, Model, Run

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

FilePath = str | PathLike[str]
PAGE = 1000


class Client(Connection):
    def upload(self, path: FilePath, **options: Any) -> Dataset:
        """Store a table. The options correct how it is read, as in `POST /datasets`."""
        with Path(path).open("rb") as file:
            return cast(Dataset, self._json("POST", "/datasets", files={"file": file}, data=given(options)))

    def submit(self, spec: Mapping[str, Any] | FilePath) -> Experiment:
        """Queue an experiment, given as the body of `POST /experiments` or as the path of a TOML file."""
        if not isinstance(spec, Mapping):
            spec = self._json("POST", "/specs", files={"file": Path(spec).read_bytes()})
        return cast(Experiment, self._json("POST", "/experiments", json=_plain(spec)))

    def wait(
        self, experiment: int | Experiment, progress: bool = True, timeout: float | None = None
    ) -> Experiment:
        """Return once no run is queued or running; see the `state` for how it ended. Raises TimeoutError."""
        from evoscope.base.progress import wait_with_progress

        path = _experiment(experiment)
        return cast(
            Experiment, wait_with_progress(lambda: self._patiently(lambda: self.get(path)), progress, timeout)
        )

    def stream(self, experiment: int | Experiment) -> Iterator[dict[str, Any]]:
        """Yield each generation of each run once, from the start: `run_id` and the measures."""
        path = _experiment(experiment)
        return self._generations(path, lambda: [run["id"] for run in self.runs(experiment)])

    def stream_run(self, run: int | Run) -> Iterator[dict[str, Any]]:
        return self._generations(_run(run), lambda: [self.run(run)["id"]])

    def add_seeds(self, experiment: int | Experiment, seeds: Iterable[int]) -> Experiment:
        body = {"seeds": _plain(list(seeds))}
        return cast(Experiment, self._json("POST", f"{_experiment(experiment)}/seeds", json=body))

    def pause(self, experiment: int | Experiment) -> Experiment:
        return cast(Experiment, self._json("POST", f"{_experiment(experiment)}/pause"))

    def resume(self, experiment: int | Experiment) -> Experiment:
        return cast(Experiment, self._json("POST", f"{_experiment(experiment)}/resume"))

    def cancel(self, experiment: int | Experiment) -> Experiment:
        return cast(Experiment, self._json("POST", f"{_experiment(experiment)}/cancel"))

    def fork(self, run: int | Run, generation: int | None = None, **settings: Any) -> Run:
        """Go on from a snapshot, by default the last, with changed settings, in a new experiment."""
        body = {"generation": generation, "settings": settings}
        return cast(Run, self._json("POST", f"{_run(run)}/fork", json=_plain(body)))

    def experiments(self, q: str = "", tag: str = "") -> list[Experiment]:
        return self._items("/experiments", q=q, tag=tag)

    def experiment(self, experiment: int | Experiment) -> Experiment:
        return cast(Experiment, self.get(_experiment(experiment)))

    def runs(self, experiment: int | Experiment) -> list[Run]:
        return self._items(f"{_experiment(experiment)}/runs")

    def run(self, run: int | Run) -> Run:
        return cast(Run, self.get(_run(run)))

    def model(self, run: int | Run) -> Model:
        return cast(Model, self.get(f"{_run(run)}/model"))

    def predict(self, run: int | Run, columns: Any) -> list[float | None]:
        """`columns` is anything indexed by input name, such as a dictionary of lists or a data frame."""
        body = {name: _plain(columns[name]) for name in self.model(run)["inputs"] if name in columns}
        # A constant model has no inputs, and still predicts once for each row.
        body = body or {str(name): [0.0] * len(columns[name]) for name in list(columns)[:1]}
        return list(self._json("POST", f"{_run(run)}/predict", json={"columns": body})["predictions"])

    def series(self, run: int | Run, layer: int | None = None) -> Columns:
        """A row for each generation of one run."""
        return cast(Columns, self.get(f"{_run(run)}/series", layer=layer))

    def results(self, experiment: int | Experiment) -> Columns:
        """A row for each run, with its last measures and the settings in which the runs differ."""
        runs = self.runs(experiment)
        first = runs[0]["algorithm"] if runs else {}
        varied = {
            name
            for run in runs
            for name, value in run["algorithm"].items()
            if first.get(name, value) != value
        }
        return _columns(
            _identity(run)
            | {"state": run["state"]}
            | {name: value for name, value in run["algorithm"].items() if name in varied}
            | run["latest"]
            for run in runs
        )

    def history(self, experiment: int | Experiment) -> Columns:
        """A row for each run and generation."""
        return _columns(
            _identity(run) | row for run in self.runs(experiment) for row in _rows(self.series(run))
        )

    def curves(self, experiment: int | Experiment, metric: str = "best_quality", **options: Any) -> Columns:
        """A row for each configuration and x, with mean, median, their intervals and n."""
        groups = self.get(f"{_experiment(experiment)}/curves", metric=metric, **options)["groups"]
        apart = ("label", "configuration_id", "run_ids")
        return _columns(
            {"configuration": group["label"]} | row
            for group in groups
            for row in _rows({name: values for name, values in group.items() if name not in apart})
        )

    def statistics(self, experiment: int | Experiment, **options: Any) -> list[dict[str, Any]]:
        """For each problem: the distributions at an equal budget, and the tests between configurations."""
        return list(self.get(f"{_experiment(experiment)}/statistics", **options)["problems"])

    def figure(self, experiment: int | Experiment, name: str = "curves", **options: Any) -> "Figure":
        """A chart of the Compare tab, unthinned."""
        return self._figure(_experiment(experiment), name, options)

    def run_figure(self, run: int | Run, name: str = "quality", **options: Any) -> "Figure":
        return self._figure(_run(run), name, options)

    def download_bundle(self, experiment: int | Experiment, path: FilePath, **options: Any) -> Path:
        Path(path).write_bytes(
            self.request("GET", f"{_experiment(experiment)}/bundle", params=given(options)).content
        )
        return Path(path)

    def _figure(self, path: str, name: str, options: dict[str, Any]) -> "Figure":
        from plotly.graph_objects import Figure

        return Figure(self.get(f"{path}/figures/{name}", **options))

    def _items(self, path: str, **parameters: Any) -> list[Any]:
        items: list[Any] = []
        while True:
            page = self.get(path, limit=PAGE, offset=len(items), **parameters)["items"]
            items += page
            if len(page) < PAGE:
                return items

    def _generations(self, path: str, run_ids: Callable[[], list[int]]) -> Iterator[dict[str, Any]]:
        last_id, ended, failing_since = "", set[int](), None
        while True:
            try:
                for event in self._events(f"{path}/events", last_id):
                    failing_since = None
                    content = cast(dict[str, Any], event.json()) if event.data else {}
                    if event.event == "series" and content["layer"] is None:
                        yield from ({"run_id": content["run_id"]} | row for row in _rows(content["series"]))
                    elif event.event == "state" and content["state"] in ENDED:
                        ended.add(content["id"])
                    last_id = event.id or last_id
                # A server that shuts down closes its streams in good order too.
                if ended.issuperset(run_ids()):
                    return
            except Unreachable:
                failing_since = failing_since or time.monotonic()
                if time.monotonic() >= failing_since + self.patience:
                    raise
            time.sleep(RETRY_SECONDS)


def _experiment(experiment: int | Experiment) -> str:
    return f"/experiments/{experiment['id'] if isinstance(experiment, dict) else experiment}"


def _run(run: int | Run) -> str:
    return f"/runs/{run['id'] if isinstance(run, dict) else run}"


def _identity(run: Run) -> dict[str, Any]:
    return {
        "run_id": run["id"],
        "problem": run["problem"]["name"],
        "configuration": run["label"],
        "seed": run["seed"],
    }


def _plain(value: Any) -> Any:
    """Ranges, and NumPy's and pandas' values, as what JSON can hold."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if hasattr(value, "tolist"):
        return value.tolist()
    return [_plain(each) for each in value] if isinstance(value, list | tuple | range) else value


def _rows(columns: Columns) -> Iterator[dict[str, Any]]:
    return (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))


def _columns(rows: Iterable[Mapping[str, Any]]) -> Columns:
    columns: Columns = {}
    for count, row in enumerate(rows):
        for name in row:
            if name not in columns:
                columns[name] = [None] * count
        for name, values in columns.items():
            values.append(row.get(name))
    return columns
