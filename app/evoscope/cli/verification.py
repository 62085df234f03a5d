"""Repeating a bundle's runs in a scratch store, publishing them again, and comparing.

Times cannot be repeated. So each run goes as far as the bundle says that it came, and is given the CPU times
that the bundle recorded: everything that follows from those is then checked too.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from rich.console import Console
from rich.progress import track
from sqlalchemy import select
from sqlalchemy.orm import Session

from evoscope.accounts import users
from evoscope.accounts.access import Visitor
from evoscope.base.processes import CONTEXT, usable_cores
from evoscope.base.settings import Settings
from evoscope.base.wording import counted, in_series
from evoscope.cli.experiment_file import with_tables
from evoscope.cli.local import LocalStore
from evoscope.cli.places import Local
from evoscope.experiments.files import from_toml
from evoscope.experiments.spec import DatasetSpec, ExperimentSpec
from evoscope.operations.installation import open_store
from evoscope.publishing.bundle import FILES, Publication
from evoscope.publishing.order import SavedView
from evoscope.publishing.reported import (
    Difference,
    Reported,
    Row,
    compare_numbers,
    compare_row,
    compare_rows,
    plain,
    rows_of,
)
from evoscope.runs.configurations import problem_of
from evoscope.storage.database import connect, engine_of
from evoscope.storage.models import Experiment, Run, State
from evoscope.worker.evolution import Evolution
from evoscope_engine import plugins
from evoscope_engine.algorithms.context import never
from evoscope_engine.errors import InputError, PluginError
from evoscope_engine.problems.problem import Problem
from evoscope_engine.search.search import Search

# Starting further processes takes a few seconds.
PARALLEL_FROM_SECONDS = 10


@dataclass(frozen=True)
class Repeat:
    """A run of the scratch store, with what the bundle says of it."""

    run_id: int
    row: Row
    state: State
    generation: int
    clock: Sequence[tuple[float, float]]


def verify_bundle(path: Path, tables: Sequence[str], load_plugins: bool) -> str:
    """Return what was checked, or raise the first `Difference`."""
    reported = Reported(path)
    if "position" not in next(reported.rows("runs.csv"), {}):
        raise InputError(
            "This bundle is of Evoscope 1.0, or damaged. Publish its experiment again to verify it."
        )
    with TemporaryDirectory(prefix="evoscope-verify-") as scratch, ExitStack() as stack:
        _load_plugins(reported, Path(scratch), load_plugins)
        spec, view = (
            from_toml(reported.read("experiment.toml")),
            SavedView.from_toml(reported.read("view.toml")),
        )
        _require_tables(spec, tables)
        # Whatever the environment says, this never touches the user's own store.
        settings = Settings(home=Path(scratch), database_url=None, run_memory_gb=1e6)
        database = open_store(settings)
        stack.callback(engine_of(database).dispose)
        with database() as session:
            place = Local(LocalStore(settings, database, Visitor(users.owner(session))))
        experiment_id = place.submit(with_tables(spec, tables, view, place))
        with database.begin() as session:
            repeats, foreign = _as_reported(session, experiment_id, reported)
        for _ in _shown(_repeated(settings, repeats, stack), len(repeats)):
            pass
        with database() as session:
            ids = [each.id for each in session.get_one(Experiment, experiment_id).configurations]
            checked = _compare(reported, Publication(session, view.applied(experiment_id, ids)), foreign)
    words = f"Repeated {counted(len(repeats), 'run')}. The numbers agree in {in_series(checked)}."
    if foreign:
        words += (
            f" Another engine reported {counted(len(foreign), 'run')}: neither those nor the statistics"
            " were checked."
        )
    return words


def _load_plugins(reported: Reported, folder: Path, allowed: bool) -> None:
    present = {each.plugin.name for each in plugins.loaded()}
    wanted = {name: source for name, source in reported.plugins.items() if name not in present}
    if wanted and not allowed:
        raise InputError(
            f"This bundle needs {in_series([f'plugins/{name}.py' for name in wanted])}, which would"
            " run with your rights. Read the code, and then add --load-plugins."
        )
    files = [folder / f"{name}.py" for name in wanted]
    for file, source in zip(files, wanted.values(), strict=True):
        file.write_bytes(source)
    # Through the environment, so that the other processes load them too.
    os.environ["EVOSCOPE_PLUGINS"] = os.pathsep.join(
        [os.environ.get("EVOSCOPE_PLUGINS", ""), *map(str, files)]
    )
    for failure in plugins.load():
        if failure.name in wanted:
            raise InputError(f"The bundle's plug-in {failure.name} did not load: {failure.error}")


def _require_tables(spec: ExperimentSpec, tables: Sequence[str]) -> None:
    given = {table.partition("=")[0] for table in tables}
    for problem in spec.problems:
        if isinstance(problem, DatasetSpec) and str(problem.dataset) not in given:
            raise InputError(
                f"The bundle holds no uploaded table. Add --table {problem.dataset}=PATH; README.txt"
                " names the file."
            )


def _as_reported(session: Session, experiment_id: int, reported: Reported) -> tuple[list[Repeat], set[str]]:
    """Keep only the bundle's runs, under its names. Return those, and the ids of other engines' runs."""
    configurations = session.get_one(Experiment, experiment_id).configurations
    runs = {(run.configuration_id, run.seed): run for run in session.scalars(select(Run))}
    repeats, foreign = [], set()
    try:
        clocks = reported.clocks()
        for row in reported.rows("runs.csv"):
            if row["setting_kind"] == "tracked":
                foreign.add(row["run_id"])
                continue
            known = configurations[int(row["position"]) :][:1]
            run = runs.pop((known[0].id, int(row["seed"])), None) if known else None
            if run is None:
                raise Difference(f"experiment.toml does not make run {row['run_id']} of runs.csv.")
            run.configuration.problem_label = plain(row["problem"]).removesuffix(" with target changes")
            run.configuration.algorithm_label = plain(row["configuration"])
            generation = int(float(row.get("last_generation") or -1))
            repeats.append(Repeat(run.id, row, State(row["state"]), generation, clocks[row["run_id"]]))
    except (KeyError, ValueError) as error:
        raise InputError(f"The bundle's runs.csv or series.csv is damaged: {error}") from None
    if not repeats:
        raise InputError("Another engine reported all of this bundle's runs, so none can be repeated.")
    for run in runs.values():
        session.delete(run)
    return repeats, foreign


def _repeated(settings: Settings, repeats: Sequence[Repeat], stack: ExitStack) -> Iterator[None]:
    seconds = sum(each.clock[-1][1] for each in repeats if each.clock)
    if seconds < PARALLEL_FROM_SECONDS:
        return map(partial(_repeat, settings), repeats)
    processes = ProcessPoolExecutor(usable_cores(), CONTEXT, initializer=plugins.load)
    stack.callback(processes.shutdown, cancel_futures=True)
    return processes.map(partial(_repeat, settings), repeats)


def _shown(steps: Iterator[None], total: int) -> Iterable[None]:
    console = Console(stderr=True)
    return track(steps, "Repeating", total, console=console, transient=True, disable=not console.is_terminal)


def _repeat(settings: Settings, repeat: Repeat) -> None:
    database = connect(settings)
    try:
        with database() as session:
            run = session.get_one(Run, repeat.run_id)
            problem = problem_of(session, run)
            compare_row("runs.csv", repeat.row, {"data_hash": problem.data_hash}, ["data_hash"])
            evolution = Evolution(session, run)
            _advance(evolution, problem, run, repeat)
            evolution.prepare()
            evolution.snapshots = {}
            evolution.save(session)
            session.refresh(run)
            run.state = repeat.state
            session.commit()
            # A long rerun need not go on once one run has come out otherwise.
            last = {
                f"last_{name}": "" if value is None else str(value)
                for name, value in (run.latest or {}).items()
            }
            compare_row("runs.csv", repeat.row, last, [name for name in last if name in repeat.row])
    finally:
        engine_of(database).dispose()


def _advance(evolution: Evolution, problem: Problem, run: Run, repeat: Repeat) -> None:
    untimed = evolution.search.algorithm.model_copy(update={"max_seconds": None, "snapshot_every": 0})
    search = evolution.search = Search(problem, untimed, run.seed)
    try:
        while not evolution.done and search.generation < repeat.generation:
            evolution.advance(never)
        if repeat.state != State.FINISHED:
            search.stop_reason = None
        elif "time limit" in repeat.row["stop_reason"]:
            search.stop_reason = repeat.row["stop_reason"]
        elif not evolution.done:
            # A run converges in the generation after its last.
            evolution.advance(never)
    except PluginError as error:
        raise Difference(f"Run {repeat.row['run_id']} failed in the rerun: {error}") from None
    for record in evolution.records if repeat.clock else ():
        record.measures["cpu_seconds"] = float(np.interp(record.generation, *np.transpose(repeat.clock)))


def _compare(reported: Reported, rerun: Publication, foreign: set[str]) -> list[str]:
    if foreign:
        # They may have set the budget and the target, and they are part of every test.
        own = (row for row in reported.rows("runs.csv") if row["run_id"] not in foreign)
        for said, found in zip(own, rows_of(rerun.file("runs.csv")), strict=False):
            compare_row("runs.csv", said, found, [n for n in said if n.startswith("last_") or n == "formula"])
        return ["the last measures and formulas of runs.csv"]
    names = [name for name in FILES if name.endswith((".csv", ".tex")) and name in rerun.files]
    names.sort(key=lambda name: (name != "series.csv", name.endswith(".tex")))
    for name in names:
        if name.endswith(".csv"):
            compare_rows(name, reported.rows(name), rows_of(rerun.file(name)))
        else:
            compare_numbers(name, reported.read(name), rerun.file(name))
    return list(names)
