"""SRBench's tables without a known formula. They are PMLB's (Romano et al. 2021), and are fetched."""

import gzip
import hashlib
import os
import tomllib
import zlib
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.downloads import is_remote, obtain
from evoscope_engine.problems.problem import Problem
from evoscope_engine.problems.sampling import rows_generator

# PMLB 1.0.1.post3, the release that SRBench names. Later ones have another `titanic` and `banana`.
COMMIT = "8eec4f9d1578c7ff1cbfa3efd8338a301adebe52"
URL = f"https://github.com/EpistasisLab/pmlb/raw/{COMMIT}/datasets/{{0}}/{{0}}.tsv.gz"
PREFIX = "pmlb_"
SUFFIX = ".tsv.gz"
SRBENCH_TABLES = 122
# SRBench's own protocol. The same cap on test rows keeps a table of a million rows quick to score.
TEST_SHARE = 0.25
MOST_ROWS = 10_000
PUBLISHED_BUDGET = (
    "The published methods (La Cava et al. 2021) had a far larger budget: up to 500,000"
    " evaluations or 48 hours for each fit, with settings tuned by cross-validation. They had other"
    " splits, and are not ranked here."
)

_FACTS = tomllib.loads(files(__package__).joinpath("srbench.toml").read_text(encoding="utf-8"))
METHODS: list[str] = _FACTS["methods"]
TABLES: dict[str, dict[str, Any]] = _FACTS["tables"]


def _source() -> str:
    return os.environ.get("EVOSCOPE_PMLB_SOURCE", "")


def suite_tables() -> list[str]:
    """Return the tables in the operator's folder, if there is one with any; else those with a checksum."""
    local = _source() and not is_remote(_source())
    found = Path(_source()).expanduser().glob(f"*{SUFFIX}") if local else ()
    return sorted(path.name.removesuffix(SUFFIX) for path in found) or list(TABLES)


def suite_note() -> str:
    tables = suite_tables()
    unchecked = len(set(tables) - set(TABLES))
    note = f"The suite has {len(tables)} tables here; the whole of SRBench has {SRBENCH_TABLES}."
    return note + (f" No checksum is recorded for {unchecked} of them." if unchecked else "")


def description(table: str) -> str:
    known = TABLES.get(table)
    shape = f"{known['rows']:,} rows and {known['inputs']} inputs" if known else "no recorded checksum"
    return f"A table of PMLB with {shape}. A random quarter of the rows test; at most {MOST_ROWS:,} train."


def split_table(table: str, seed: int | None = None) -> Problem:
    source = f"{_source().rstrip('/')}/{table}{SUFFIX}" if _source() else URL.format(table)
    advice = (
        f"Save {URL.format(table)} on a machine that is online, copy it into a folder here, "
        "and set EVOSCOPE_PMLB_SOURCE to that folder."
    )
    names, numbers = obtain(table, source, f"pmlb-{table}{SUFFIX}", partial(_read, table), advice)
    order = (np.random.default_rng(0) if seed is None else rows_generator(seed)).permutation(len(numbers))
    test, train = np.split(order, [round(TEST_SHARE * len(order))])
    rows = numbers[np.concatenate([train[:MOST_ROWS], test[:MOST_ROWS]])]
    target = names.index("target")
    return Problem.from_arrays(
        np.delete(rows, target, axis=1),
        rows[:, target],
        inputs=names[:target] + names[target + 1 :],
        target="target",
        train_rows=len(train[:MOST_ROWS]),
        name=table,
    )


def checksum(numbers: Values) -> str:
    """Of the numbers and not the file, which differs each time that it is compressed."""
    return hashlib.sha256(np.ascontiguousarray(numbers, dtype="<f8").data).hexdigest()


def _read(table: str, path: Path) -> tuple[list[str], Values]:
    try:
        with gzip.open(path, "rt", encoding="utf-8") as file:
            names = file.readline().rstrip("\n").split("\t")
            numbers = np.loadtxt(file, delimiter="\t", ndmin=2)
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError):
        raise ValueError("it is not a compressed table of numbers") from None
    if table in TABLES and checksum(numbers) != TABLES[table]["sha256"]:
        raise ValueError("its SHA-256 checksum differs")
    if "target" not in names or len(names) != numbers.shape[1]:
        raise ValueError("its first line must name every column, and one of them `target`")
    return names, numbers
