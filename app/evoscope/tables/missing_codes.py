"""Blanking the codes for missing values in a table, with notes on where they were."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from evoscope.tables.cells import cell_text
from evoscope.tables.source import LISTED_PLACES, listed, places
from evoscope.tables.table import Column
from evoscope_engine.problems.screening.codes import find_codes

CODE_NOTE = "is taken as a code for a missing value"


def without_codes(
    columns: Sequence[Column], given: list[float] | None, lines: NDArray[np.int32], unit: str
) -> tuple[list[Column], list[float], list[str]]:
    """Blank the `given` codes, or else those found. Return the columns, the codes, and notes."""
    numbers = [column for column in columns if column.kind == "number"]
    found = [] if given == [] else find_codes([column.values for column in numbers])
    changed, notes = {}, []
    for column, suspected in zip(numbers, found, strict=False):
        codes = suspected if given is None else [code for code in given if code in column.values]
        if spared := [code for code in suspected if code not in codes]:
            notes.append(f"In “{column.name}”, {_named(spared)} is read as a number, but looks like a code.")
        if codes:
            coded = np.isin(column.values, codes)
            where = places(unit, lines[coded], int(coded.sum()))
            notes.append(f"In “{column.name}”, {_named(codes)} {CODE_NOTE}, on {where}.")
            changed[column] = _blanked(column, coded, lines)
    used = sorted({code for codes in found for code in codes}) if given is None else given
    return [changed.get(column, column) for column in columns], used, notes


def _named(codes: list[float]) -> str:
    return listed(map(cell_text, codes), len(codes)).replace(" and ", " or ")


def _blanked(column: Column, coded: NDArray[np.bool_], lines: NDArray[np.int32]) -> Column:
    values = np.where(coded, np.nan, column.values)
    gaps = lines[np.isnan(values)]
    kind = "empty" if len(gaps) == len(values) else column.kind
    first = tuple(gaps[:LISTED_PLACES].tolist())
    return replace(column, kind=kind, values=values, missing=len(gaps), missing_lines=first)
