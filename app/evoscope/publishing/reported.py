"""A bundle read back, and held against the files of a rerun."""

import csv
import io
import itertools
import math
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from evoscope.analysis.comparison.measures import MEASURED_WITH_SIMILARITY
from evoscope_engine.errors import InputError

MAX_FILE_BYTES = 10**9
TOLERANCE = 1e-9
_PLUGIN = re.compile(r"plugins/([\w.-]+)\.py")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_NAMING = ("problem", "configuration", "first", "second", "seed", "generation")

Row = Mapping[str, str]


class Difference(Exception):
    """What the bundle says, and what the rerun gave."""


class Reported:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with zipfile.ZipFile(path) as archive:
                self.sizes = {each.filename: each.file_size for each in archive.infolist()}
        except zipfile.BadZipFile:
            raise InputError(f"{path} is not a zip archive.") from None
        if "runs.csv" in self.sizes and "experiment.toml" not in self.sizes:
            raise InputError(
                "This bundle has no experiment to run, as for a fork; its README.txt says what to do."
            )

    def read(self, name: str) -> bytes:
        if name not in self.sizes:
            raise InputError(f"{self.path} is not a whole bundle: it has no {name}.")
        if self.sizes[name] > MAX_FILE_BYTES:
            raise InputError(f"{name} in this bundle is larger than 1 GB.")
        try:
            with zipfile.ZipFile(self.path) as archive:
                return archive.read(name)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, NotImplementedError) as error:
            raise InputError(f"{name} in this bundle cannot be read: {error}") from None

    def rows(self, name: str) -> Iterator[Row]:
        return rows_of(self.read(name))

    @cached_property
    def plugins(self) -> dict[str, bytes]:
        return {found[1]: self.read(name) for name in self.sizes if (found := _PLUGIN.fullmatch(name))}

    def clocks(self) -> dict[str, list[tuple[float, float]]]:
        """Each run's CPU time by generation, by the id that it had."""
        found = defaultdict(list)
        for row in self.rows("series.csv"):
            if row.get("cpu_seconds"):
                found[row["run_id"]].append((float(row["generation"]), float(row["cpu_seconds"])))
        return found


def rows_of(content: bytes) -> Iterator[Row]:
    csv.field_size_limit(MAX_FILE_BYTES)
    return csv.DictReader(io.StringIO(content.decode("utf-8-sig", "replace"), newline=""), restval="")


def plain(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return re.sub(r"^'(?=\s*[-=+@])", "", cell)


def compare_row(file: str, reported: Row, rerun: Row, columns: Sequence[str]) -> None:
    for column in columns:
        said, found = reported.get(column, ""), rerun.get(column, "")
        # A run that is out of time keeps its last generation unmeasured.
        unmeasured = not said and column.removeprefix("last_") in MEASURED_WITH_SIMILARITY
        if column != "run_id" and not unmeasured and not _alike(said, found):
            place = ", ".join(f"{name} {reported[name]}" for name in _NAMING if reported.get(name))
            raise Difference(
                f"{file}, {place}: {column} is {said[:200] or 'empty'} in the bundle, and"
                f" {found[:200] or 'empty'} in the rerun."
            )


def compare_rows(file: str, reported: Iterator[Row], rerun: Iterator[Row]) -> None:
    for line, (said, found) in enumerate(itertools.zip_longest(reported, rerun), 2):
        if said is None or found is None:
            raise Difference(
                f"{file} ends at line {line - 1:,} in the {'bundle' if said is None else 'rerun'}."
            )
        if said != found:
            compare_row(file, said, found, [name for name in said if name is not None])


def compare_numbers(file: str, reported: bytes, rerun: bytes) -> None:
    """Of a text, whose words may change with the release."""
    lines = (text.decode("utf-8", "replace").splitlines() for text in (reported, rerun))
    for line, (said, found) in enumerate(itertools.zip_longest(*lines, fillvalue=""), 1):
        if _NUMBER.findall(said) != _NUMBER.findall(found):
            raise Difference(
                f"{file}, line {line:,}, is\n  {said}\nin the bundle, and in the rerun\n  {found}"
            )


def _alike(said: str, found: str) -> bool:
    try:
        return said == found or math.isclose(float(said), float(found), rel_tol=TOLERANCE)
    except ValueError:
        return False
