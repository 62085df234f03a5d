"""The client's calls. Experiments and runs are named by id, or by the dictionary that describes them."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from evoscope.client.connection import RETRY_SECONDS, EvoscopeError, Unreachable, given
from evoscope.client.shapes import ENDED, Columns, Dataset, Experiment, Model, Run
from evoscope.client.tracking import Tracking

if TYPE_CHECKING:
    from evoscope.client.figures import Figure

FilePath = str | PathLike[str]
# One experiment, or several to compare, each also by its name.
Compared = int | str | Experiment | Sequence[int | str | Experiment]
PAGE = 1000
# How pandas writes a table, so that none of it is guessed.
FRAME_READING = {"separator": ",", "decimal": ".", "header_row": 1}


class Client(Tracking):
    def upload(self, path: Any, name: str | None = None, **options: Any) -> Dataset:
        """Store a file or a data frame. The options correct how it is read, as in `POST /datasets`."""
        if isinstance(path, str | PathLike):
            file = name or Path(path).name, Path(path).read_bytes()
        elif hasattr(path, "to_csv"):
            # An index without a name only numbers the rows.
            file = name or "data frame.csv", path.to_csv(index=any(path.index.names)).encode()
            options = FRAME_READING | options
        else:
            raise EvoscopeError(
                f"Upload the path of a file or a pandas DataFrame, not {type(path).__name__}."
            )
        form = _plain(given(options))
        # A form cannot send an empty list.
        form |= {"missing": "none"} if form.get("missing") == [] else {}
        return cast(Dataset, self._json("POST", "/datasets", files={"file": file}, data=form))

    def submit(self, spec: Mapping[str, Any] | FilePath) -> Experiment:
        """Queue the body of `POST /experiments`, whose algorithms may be objects, or a TOML file's path."""
        if isinstance(spec, str | PathLike):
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

    def results(self, experiment: Compared, **options: Any) -> Columns:
        """A row for each run: its measures at an equal budget and at its end, its formula and settings."""
        return _columns(self._compared(experiment, "results", options)["runs"])

    def history(self, experiment: int | Experiment) -> Columns:
        """A row for each run and generation."""
        return _columns(
            _identity(run) | row for run in self.runs(experiment) for row in _rows(self.series(run))
        )

    def curves(self, experiment: Compared, metric: str = "best_quality", **options: Any) -> Columns:
        """A row for each configuration and x, with mean, median, their intervals and n."""
        groups = self._compared(experiment, "curves", options | {"metric": metric})["groups"]
        apart = ("label", "configuration_id", "run_ids")
        return _columns(
            {"configuration": group["label"]} | row
            for group in groups
            for row in _rows({name: values for name, values in group.items() if name not in apart})
        )

    def statistics(self, experiment: Compared, **options: Any) -> list[dict[str, Any]]:
        """For each problem: the distributions at an equal budget, and the tests between configurations."""
        return list(self._compared(experiment, "statistics", options)["problems"])

    def ranks(self, experiment: Compared, metric: str = "best_quality", **options: Any) -> dict[str, Any]:
        """Across problems: mean ranks, Friedman's test, critical difference, and wins, ties and losses."""
        return dict(self._compared(experiment, "ranks", options | {"metric": metric}))

    def figure(self, experiment: Compared, name: str = "curves", **options: Any) -> "Figure":
        """A chart of a comparison, unthinned."""
        return _figure(self._compared(experiment, f"figures/{name}", options))

    def run_figure(self, run: int | Run, name: str = "quality", **options: Any) -> "Figure":
        return self.figure_at(f"{_run(run)}/figures/{name}", **options)

    def figure_at(self, path: str, **parameters: Any) -> "Figure":
        """The figure of any route under /api/v1."""
        return _figure(self.get(path, **parameters))

    def download_bundle(self, experiment: int | Experiment, path: FilePath, **options: Any) -> Path:
        Path(path).write_bytes(
            self.request("GET", f"{_experiment(experiment)}/bundle", params=given(options)).content
        )
        return Path(path)

    def _compared(self, compared: Compared, route: str, options: dict[str, Any]) -> Any:
        if not isinstance(compared, Sequence):
            return self.get(f"{_experiment(compared)}/{route}", **options)
        several = [compared] if isinstance(compared, str) else compared
        picked = [each["id"] if isinstance(each, dict) else each for each in several]
        return self.get(f"/comparison/{route}", experiment=picked, **options)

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


def _figure(content: dict[str, Any]) -> "Figure":
    from evoscope.client.figures import Figure

    return Figure(content)


def _identity(run: Run) -> dict[str, Any]:
    return {
        "run_id": run["id"],
        "problem": run["problem"]["name"],
        "configuration": run["label"],
        "seed": run["seed"],
    }


def _plain(value: Any) -> Any:
    """Ranges, algorithms, and NumPy's and pandas' values, as what JSON can hold."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, type):
        raise EvoscopeError(f"Give an object, not its class: {value.__name__}().")
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if hasattr(value, "model_dump"):
        kind = {"kind": value.kind} if hasattr(value, "kind") else {}
        return value.model_dump(mode="json", exclude_unset=True) | kind
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable):
        return [_plain(each) for each in value]
    raise EvoscopeError(f"A {type(value).__name__} cannot be sent. For a table, upload it and give its id.")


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
