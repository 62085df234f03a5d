"""`evoscope fit`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from evoscope.cli.plugin_option import PluginFiles


def fit(
    table: Annotated[Path, typer.Argument(help="A CSV, TSV or blank-separated file, or a workbook.")],
    target: Annotated[str, typer.Option(help="The column to predict. Without a header: x1, x2, ...")],
    seconds: Annotated[float | None, typer.Option(help="CPU time for the search.  [default: 10]")] = None,
    evaluations: Annotated[
        int | None,
        typer.Option(help="Stop after this many formulas instead, so that a seed repeats exactly."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Of the search.")] = 1,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the model as JSON, and nothing else.")
    ] = False,
    export: Annotated[
        Literal["python", "c", "excel", "latex", "sympy", "json"] | None,
        typer.Option(help="Print the model as a file of this format, and nothing else."),
    ] = None,
    front: Annotated[
        bool, typer.Option("--front", help="Also print the best formula of every size.")
    ] = False,
    functions: Annotated[
        str | None, typer.Option(help="What formulas are built from, as in add,mul,div,sin,pow.")
    ] = None,
    max_length: Annotated[int | None, typer.Option(help="The most nodes in a formula.")] = None,
    loss: Annotated[
        Literal["auto", "squared", "relative", "absolute"] | None,
        typer.Option(help="relative suits a target over decades, and absolute outliers.  [default: auto]"),
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, max=1024, help="Processor cores to use.")] = 1,
    inputs: Annotated[
        list[str] | None, typer.Option("--input", help="A column to use; repeat it. Default: all that suit.")
    ] = None,
    weights: Annotated[str | None, typer.Option(help="A column that says how much each row counts.")] = None,
    uncertainty: Annotated[
        str | None, typer.Option(help="A column with the target's uncertainty s: a weight of 1/s².")
    ] = None,
    split: Annotated[
        Literal["random", "in_order"], typer.Option(help="in_order tests on the last rows.")
    ] = "random",
    test_share: Annotated[float, typer.Option(help="The share of rows kept for the test score.")] = 0.25,
    split_seed: Annotated[int, typer.Option(help="The same seed draws the same test rows.")] = 0,
    header_row: Annotated[int | None, typer.Option(help="The line of column names; 0 for none.")] = None,
    sheet: Annotated[str | None, typer.Option(help="The workbook's sheet, by name.")] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")] = None,
    separator: Annotated[str | None, typer.Option(help=r"Between cells: one character, or \t.")] = None,
    missing: Annotated[
        list[str] | None,
        typer.Option(metavar="CODE", help="A number that means no value; repeat it, or give none."),
    ] = None,
    keep_summaries: Annotated[
        bool, typer.Option("--keep-summaries", help="Read rows that look like totals or means as data.")
    ] = False,
    _plugins: PluginFiles = None,
) -> None:
    """Find a formula for a table. It needs no server, and Ctrl-C keeps the best formula so far."""
    from evoscope.cli import fitting
    from evoscope.tables import ReadOptions, TableSelection
    from evoscope_engine.algorithms.fit.algorithm import FitGP

    if as_json and export not in (None, "json"):
        raise typer.BadParameter("Give either --json or --export.")
    if front and export not in (None, "json"):
        raise typer.BadParameter("An export holds one formula. Give --front alone, or with --json.")
    settings = {
        "max_seconds": seconds,
        "max_evaluations": evaluations,
        "functions": None if functions is None else functions.replace(",", " ").split(),
        "max_length": max_length,
        "loss": loss,
        "similarity_every": 0,
    }
    reading = {"header_row": header_row, "sheet": sheet, "decimal": decimal, "missing": missing}
    reading |= {"separator": "\t" if separator == r"\t" else separator}
    with fitting.naming_options():
        options = ReadOptions.model_validate(reading | {"keep_summaries": keep_summaries})
        selection = TableSelection(
            target=target,
            inputs=inputs,
            weights=weights,
            uncertainty=uncertainty,
            split=split,
            test_share=test_share,
            split_seed=split_seed,
        )
        algorithm = FitGP.model_validate({name: each for name, each in settings.items() if each is not None})
        search = fitting.search_until_stopped(
            fitting.read_problem(table, options, selection), algorithm, seed, jobs
        )
    fitting.print_result(search, "json" if as_json else export, front)
