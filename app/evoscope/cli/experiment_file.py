"""Running an experiment file from the command line, and printing what came of it."""

import json
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table

from evoscope.analysis.comparison.measures import in_sentence
from evoscope.analysis.comparison.view import UNITS
from evoscope.base.errors import Refusal
from evoscope.base.settings import load_settings
from evoscope.base.wording import UNDEFINED, counted, number, score
from evoscope.cli.local import LocalStore
from evoscope.cli.places import Json, Local, Remote
from evoscope.client import EvoscopeError
from evoscope.experiments.files import from_toml
from evoscope.experiments.spec import DatasetSpec, ExperimentSpec
from evoscope.publishing.order import SavedView
from evoscope.tables import ReadOptions
from evoscope_engine.errors import InputError

INTERRUPTED = 130
MAX_FILE_BYTES = 2 * 10**6


def run_file(file: Path, tables: Sequence[str], bundle: Path | None, view: Path | None, as_json: bool) -> int:
    for each in filter(None, (file, view)):
        if each.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{each} is too large; the limit is 2 MB.")
    if bundle and not bundle.parent.is_dir():
        raise InputError(f"There is no folder {bundle.parent} for the bundle.")
    spec = from_toml(file.read_bytes())
    saved = SavedView.from_toml(view.read_bytes()) if view else SavedView()
    try:
        place = Remote() if load_settings().url else Local(LocalStore.open())
        return _run(place, with_tables(spec, tables, saved, place), bundle, saved, as_json)
    except (EvoscopeError, OSError) as error:
        raise Refusal(str(error)) from None


def _table_paths(spec: ExperimentSpec, tables: Sequence[str]) -> dict[int, Path]:
    used = {str(problem.dataset) for problem in spec.problems if isinstance(problem, DatasetSpec)}
    paths = {}
    for key, _, path in (table.partition("=") for table in tables):
        if key not in used:
            known = ", ".join(sorted(used)) or "none"
            raise InputError(
                f"--table takes ID=PATH, with the ID of a data set in the file (it has {known})."
            )
        paths[int(key)] = Path(path).expanduser()
        if not paths[int(key)].is_file():
            raise InputError(f"--table {key}: there is no file {path!r}.")
    return paths


def with_tables(
    spec: ExperimentSpec, tables: Sequence[str], saved: SavedView, place: Local | Remote
) -> ExperimentSpec:
    """Upload the tables given as ID=PATH, and use them where the experiment has those ids."""
    paths = _table_paths(spec, tables)
    uploaded = {
        key: place.upload(path, saved.readings.get(key, ReadOptions())) for key, path in paths.items()
    }
    problems = [
        problem.model_copy(update={"dataset": uploaded.get(problem.dataset, problem.dataset)})
        if isinstance(problem, DatasetSpec)
        else problem
        for problem in spec.problems
    ]
    return spec.model_copy(update={"problems": problems})


def _run(
    place: Local | Remote, spec: ExperimentSpec, bundle: Path | None, saved: SavedView, as_json: bool
) -> int:
    # Labels are users' text, not Rich markup.
    output, remarks = (
        Console(stderr=stderr, markup=False, emoji=False, highlight=False) for stderr in (False, True)
    )
    experiment_id = place.submit(spec)
    remarks.print(f"Experiment {experiment_id} is at {place.address(experiment_id)}", soft_wrap=True)
    try:
        experiment = place.wait(experiment_id)
    except KeyboardInterrupt:
        remarks.print(f"Stopped waiting for experiment {experiment_id}. {place.goes_on}", soft_wrap=True)
        return INTERRUPTED

    order = saved.applied(experiment_id, [each["id"] for each in experiment["configurations"]])
    problems, ranks = [], None
    try:
        problems = place.statistics(order)
        ranks = place.ranks(order) if len(problems) > 1 else None
    except (InputError, EvoscopeError) as error:
        remarks.print(f"No summary: {error}", soft_wrap=True)
    if as_json:
        print(json.dumps({"experiment": experiment, "problems": problems, "ranks": ranks}, indent=2))
    else:
        for problem in problems:
            _print_problem(output, problem)
        if ranks:
            _print_ranks(output, ranks)
        counts = ", ".join(f"{count:,} {state}" for state, count in experiment["counts"].items())
        output.print(f"{counted(experiment['runs'], 'run')}: {counts}.")
    for failed in place.failures(experiment_id):
        remarks.print(f"Run {failed['id']} failed: {failed['error']}", soft_wrap=True)
    if bundle:
        place.save_bundle(order, bundle)
        remarks.print(f"Saved {bundle}", soft_wrap=True)
    return 0 if experiment["state"] == "finished" else 1


def _print_problem(output: Console, problem: Json) -> None:
    output.print(
        f"\n{problem['problem']}: {in_sentence(problem['measure'])} at {number(problem['budget'])}"
        f" {UNITS[problem['budget_in']]}",
        style="bold",
    )
    table = Table("Configuration", box=None)
    for heading in ("Runs", "Median", "Quartiles", "Mean", f"≥ {number(problem['target'], 12)}"):
        table.add_column(heading, justify="right", no_wrap=True)
    for group in problem["groups"]:
        spread, success = group["at_budget"], group["success"]
        quartiles = f"{score(spread['q1'])} to {score(spread['q3'])}"
        cells = number(spread["n"]), score(spread["median"]), quartiles, score(spread["mean"])
        table.add_row(group["label"], *cells, f"{success['reached']} of {success['of']}")
    output.print(table)
    if len(problem["groups"]) > 1:
        output.print(problem["tests"]["sentence"], *problem["tests"]["cautions"], soft_wrap=True)
        if problem["test_rows"] and problem["test_rows"]["sentence"] != problem["tests"]["sentence"]:
            output.print(problem["test_rows"]["sentence"], soft_wrap=True)
    output.print()


def _print_ranks(output: Console, ranks: Json) -> None:
    output.print(f"\nAcross problems: {in_sentence(ranks['measure'])}", style="bold")
    table = Table("Configuration", box=None)
    for heading in ("Mean rank", "Median", "Nodes", "Law found"):
        table.add_column(heading, justify="right", no_wrap=True)
    for each in sorted(ranks["configurations"], key=lambda each: each["mean_rank"] or 0):
        found = f"{each['recovered']} of {each['judged']}" if each["judged"] else UNDEFINED
        table.add_row(
            each["label"],
            number(each["mean_rank"]),
            score(each["median"]),
            number(each["median_length"]),
            found,
        )
    output.print(table)
    output.print(ranks["sentence"], *ranks["cautions"], soft_wrap=True)
    output.print()
