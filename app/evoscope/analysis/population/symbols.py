"""How a run's inputs and functions spread or die out."""

from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from evoscope.runs.recent import Recent, stage
from evoscope.storage import series
from evoscope.storage.blocks import Column, Columns
from evoscope.storage.models import Run

SymbolKind = Literal["input", "function"]

_fates = Recent(32)


class Fate(BaseModel):
    kind: SymbolKind
    name: str
    first_share: float = Field(description="Of all nodes, in generation 0.")
    last_share: float
    absent_since: int | None = Field(description="The generation from which no tree has had it, if any.")


def usage(
    session: Session, run: Run, most_inputs: int | None = None
) -> tuple[np.ndarray, dict[SymbolKind, Columns]]:
    """The generations, and each symbol's share of all nodes; those most used at the end come first.

    With `most_inputs`, the others are not read: a wide table's would fill memory.
    """
    names = None
    if most_inputs is not None and len(run.configuration.problem["inputs"]) > most_inputs:
        ranked = [f"{fate.kind}:{fate.name}" for fate in recent_fates(session, run)]
        inputs = [name for name in ranked if name.startswith("input:")]
        names = set(ranked) - set(inputs[most_inputs:])
    stored = series.read(session, run.id, series.USAGE, names=names)
    generations = stored.pop("generation")
    shares: dict[SymbolKind, Columns] = {"input": {}, "function": {}}
    for kind, name, share in sorted(_shares(stored.items()), key=lambda symbol: _rank(symbol[2])):
        shares[kind][name] = share
    return generations, shares


def _shares(columns: Iterable[tuple[str, Column]]) -> Iterator[tuple[SymbolKind, str, Column]]:
    for label, values in columns:
        kind, _, name = label.partition(":")
        # Only what occurs is recorded, so a gap is a share of zero.
        yield "input" if kind == "input" else "function", name, np.nan_to_num(values)


def _rank(share: Column) -> tuple[float, float]:
    return -share[-1], -share.sum()


def fates(session: Session, run: Run) -> list[Fate]:
    columns = series.one_by_one(session, run.id, series.USAGE)
    _, generations = next(columns)
    found = []
    for kind, name, share in _shares(columns):
        gone = None if share[-1] else int(generations[np.flatnonzero(share).max(initial=-1) + 1])
        fate = Fate(kind=kind, name=name, first_share=share[0], last_share=share[-1], absent_since=gone)
        found.append(((kind != "input", *_rank(share)), fate))
    return [fate for _, fate in sorted(found, key=lambda ranked: ranked[0])]


def recent_fates(session: Session, run: Run) -> list[Fate]:
    """Cheap enough for every refresh of a live page."""
    return _fates.get(stage(run), lambda: fates(session, run))
