"""`evoscope fit`."""

from pathlib import Path
from typing import Annotated, Literal

import typer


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
    inputs: Annotated[
        list[str] | None, typer.Option("--input", help="A column to use; repeat it. Default: all that suit.")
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
) -> None:
    """Find a formula for a table. It needs no server, and Ctrl-C keeps the best formula so far."""
    from evoscope.cli import fitting
    from evoscope.tables import ReadOptions, TableSelection
    from evoscope_engine.algorithms.fit.algorithm import FitGP
    from evoscope_engine.exports import export_model

    if as_json and export not in (None, "json"):
        raise typer.BadParameter("Give either --json or --export.")
    limits = {"max_seconds": seconds, "max_evaluations": evaluations}
    with fitting.naming_options():
        separator = "\t" if separator == r"\t" else separator
        options = ReadOptions(header_row=header_row, sheet=sheet, decimal=decimal, separator=separator)
        selection = TableSelection(
            target=target, inputs=inputs, split=split, test_share=test_share, split_seed=split_seed
        )
        algorithm = FitGP.model_validate(
            {"similarity_every": 0} | {name: limit for name, limit in limits.items() if limit is not None}
        )
        problem = fitting.read_problem(table, options, selection)
    model = fitting.search_until_stopped(problem, algorithm, seed)
    if as_json or export:
        typer.echo(export_model(model, export or "json").content, nl=False)
    else:
        fitting.report(model, problem, algorithm)
