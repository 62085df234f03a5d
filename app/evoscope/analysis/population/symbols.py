"""How a run's inputs and functions spread or die out."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from evoscope.runs.recent import Recent, stage
from evoscope.storage import series
from evoscope.storage.models import Run
from evoscope.storage.series import Columns

SymbolKind = Literal["input", "function"]

_fates = Recent(32)


class Fate(BaseModel):
    kind: SymbolKind
    name: str
    first_share: float = Field(description="Of all nodes, in generation 0.")
    last_share: float
    absent_since: int | None = Field(description="The generation from which no tree has had it, if any.")


def usage(session: Session, run: Run) -> tuple[np.ndarray, dict[SymbolKind, Columns]]:
    """The generations, and each symbol's share of all nodes; those most used at the end come first."""
    stored = series.read(session, run.id, series.USAGE)
    generations = stored.pop("generation")
    shares: dict[SymbolKind, Columns] = {"input": {}, "function": {}}
    for kind, own in shares.items():
        # Only what occurs is recorded, so a gap is a share of zero.
        found = {k.partition(":")[2]: np.nan_to_num(v) for k, v in stored.items() if k.startswith(f"{kind}:")}
        own.update(sorted(found.items(), key=lambda item: (-item[1][-1], -item[1].sum())))
    return generations, shares


def fates(session: Session, run: Run) -> list[Fate]:
    generations, shares = usage(session, run)
    return [
        Fate(
            kind=kind,
            name=name,
            first_share=share[0],
            last_share=share[-1],
            absent_since=None if share[-1] else int(generations[np.flatnonzero(share).max(initial=-1) + 1]),
        )
        for kind, own in shares.items()
        for name, share in own.items()
    ]


def recent_fates(session: Session, run: Run) -> list[Fate]:
    """Cheap enough for every refresh of a live page."""
    return _fates.get(stage(run), lambda: fates(session, run))
