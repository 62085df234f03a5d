"""The work of `evoscope fit`. Notes and progress go to stderr, and only the result to stdout."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer
from pydantic import ValidationError
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from evoscope.base.errors import SetupError
from evoscope.base.wording import counted, number, score
from evoscope.tables import MAX_BYTES, ReadOptions, TableSelection, read_table, table_problem
from evoscope.tables.limits import check_bytes
from evoscope_engine.algorithms import Algorithm
from evoscope_engine.assessment import error_figures
from evoscope_engine.errors import InputError
from evoscope_engine.formulas.text import formula_text, name_text, visible
from evoscope_engine.model import Model
from evoscope_engine.problems.problem import Problem
from evoscope_engine.search.search import Search

_RENAMED = {"max_seconds": "seconds", "max_evaluations": "evaluations", "inputs": "input"}
SLOW_TO_READ_BYTES = 10**7


def _note(words: str) -> None:
    typer.echo(visible(words), err=True)


def _option(field: str) -> str:
    return "--" + _RENAMED.get(field, field).replace("_", "-")


@contextmanager
def naming_options() -> Iterator[None]:
    """Add to a refusal the option that would settle it."""
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{_option(str(fault['loc'][0]))}: {fault['msg']}.") from None
    except InputError as error:
        has_option = error.field in (*ReadOptions.model_fields, *TableSelection.model_fields)
        raise InputError(
            visible(f"{error} See {_option(error.field or '')}." if has_option else str(error))
        ) from None


def read_problem(path: Path, options: ReadOptions, selection: TableSelection) -> Problem:
    try:
        check_bytes(path.stat().st_size, MAX_BYTES, "The file has")
        with path.open("rb") as file:
            # A pipe has no size beforehand.
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > SLOW_TO_READ_BYTES:
        _note(f"Reading {path.name}. A million rows take up to a minute.")
    table = read_table(content, path.name, options)
    for note in table.notes:
        _note(note)
    problem, notes = table_problem(table, selection, path.name)
    for note in notes:
        _note(note)
    _note(
        f"Fitting “{problem.target}” from {counted(len(problem.inputs), 'input')} on "
        f"{counted(problem.train_rows, 'row')}; {len(problem.y) - problem.train_rows:,} more are for testing."
    )
    return problem


def search_until_stopped(problem: Problem, algorithm: Algorithm, seed: int) -> Model:
    search, stop = Search(problem, algorithm, seed), threading.Event()
    console = Console(stderr=True)
    columns = BarColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Preparing the engine; its first use compiles it, for about a minute", total=1)
        search.step()
        # From here on there is a formula to keep.
        before = signal.signal(signal.SIGINT, lambda *_: stop.set())
        try:
            _note("Searching. Ctrl-C stops and keeps the best formula so far.")
            while not stop.is_set() and (record := search.step(stop.is_set)):
                best = f"validation R² {score(record.measures['validation_r2'])}"
                bar.update(task, completed=search.progress, description=best)
        finally:
            signal.signal(signal.SIGINT, before)
    _note(search.stop_reason or "Stopped early.")
    model = search.model()
    assert model is not None, "the search for a formula always has at least a constant"
    return model


def report(model: Model, problem: Problem, algorithm: Algorithm) -> None:
    formula = formula_text(model.tree, 6, model.ranges)
    table = [["", "rows", "R²", "RMSE", "linear R²", "linear RMSE"]]
    for part in error_figures(model, problem, algorithm.validation_rows(problem)):
        figures = (text for each in (part.model, part.linear) for text in (score(each.r2), number(each.rmse)))
        table.append([part.part, number(part.rows), *figures])
    typer.echo(visible(f"{name_text(model.target)} = {formula}") + "\n")
    for label, *cells in table:
        typer.echo(label.ljust(10) + "".join(cell.rjust(13) for cell in cells))
    _note(f"{counted(model.size, 'node')}, rounded for display. --json and --export give full precision.")
