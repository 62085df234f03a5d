"""The work of `evoscope fit`. Notes and progress go to stderr, and only the result to stdout."""

import io
import json
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer
from pydantic import ValidationError
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from evoscope.base.errors import SetupError
from evoscope.base.validation import plain_message
from evoscope.base.wording import counted, score
from evoscope.cli.fit_report import report
from evoscope.tables import MAX_BYTES, ReadOptions, TableSelection, read_table, table_problem
from evoscope.tables.body import SUMMARY
from evoscope.tables.inputs import NO_INPUT_NOTE
from evoscope.tables.limits import check_bytes
from evoscope.tables.missing_codes import CODE_NOTE
from evoscope.tables.selection import OFFER_NOTE
from evoscope_engine.algorithms import BaseAlgorithm
from evoscope_engine.assessment import trust_in, with_intervals
from evoscope_engine.errors import InputError
from evoscope_engine.exports import export_model
from evoscope_engine.formulas.text import visible
from evoscope_engine.problems.problem import Problem
from evoscope_engine.scoring.threads import cores
from evoscope_engine.search.search import Search

_RENAMED = {"max_seconds": "seconds", "max_evaluations": "evaluations", "inputs": "input"}
_WITH_OPTIONS = {
    *ReadOptions.model_fields,
    *TableSelection.model_fields,
    *_RENAMED,
    "loss",
    "functions",
    "max_length",
}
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
        option = f"{_option(str(fault['loc'][0]))}: " if fault["loc"] else ""
        raise InputError(visible(option + plain_message(fault))) from None
    except InputError as error:
        hint = f" See {_option(error.field)}." if error.field and error.field in _WITH_OPTIONS else ""
        raise InputError(visible(f"{error}{hint}")) from None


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
    for note in [*notes, *_overruling(table.notes + notes, options)]:
        _note(note)
    _note(
        f"Fitting “{problem.target}” from {counted(len(problem.inputs), 'input')} on "
        f"{counted(problem.train_rows, 'row')}; {len(problem.y) - problem.train_rows:,} more are for testing."
    )
    return problem


def _overruling(notes: list[str], options: ReadOptions) -> list[str]:
    """Name the option that overrules each kind of decision in the notes."""
    ways = {
        CODE_NOTE: "--missing none keeps such numbers" * (options.missing is None),
        SUMMARY: "--keep-summaries keeps such rows",
        NO_INPUT_NOTE: "--input names the inputs",
        OFFER_NOTE: "--uncertainty names the uncertainty",
    }
    found = [way for words, way in ways.items() if way and any(words in note for note in notes)]
    return [f"To choose otherwise: {'; '.join(found)}."] if found else []


def search_until_stopped(problem: Problem, algorithm: BaseAlgorithm, seed: int, jobs: int) -> Search:
    search, stop = Search(problem, algorithm, seed), threading.Event()
    console = Console(stderr=True)
    columns = BarColumn(), TextColumn("{task.description}")
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with cores(jobs), bar:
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
    return search


def print_result(search: Search, export: str | None, whole_front: bool) -> None:
    if (model := search.model()) is None:
        raise InputError("The time ran out before the first formula. Give more --seconds.")
    problem, validation_rows = search.problem, search.algorithm.validation_rows(search.problem)
    trust, front = trust_in(model, problem, validation_rows), search.front() if whole_front else []
    if export is None:
        # A redirected stream may have an encoding that lacks some letter of a column's name.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        typer.echo(report(model, trust, front))
        _note(f"{counted(model.size, 'node')}, rounded for display. --json and --export give full precision.")
        return
    for words in [trust.loss_words, *(f"Warning: {concern.message}" for concern in trust.concerns)]:
        if words:
            _note(words)
    if whole_front:
        typer.echo(json.dumps([with_intervals(each, problem, validation_rows).to_json() for each in front]))
    else:
        model = with_intervals(model, problem, validation_rows) if export == "json" else model
        typer.echo(export_model(model, export).content, nl=False)
