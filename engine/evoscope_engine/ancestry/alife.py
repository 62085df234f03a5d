"""Ancestors as CSV, in the ALife community's data standard for phylogenies."""

import csv
import io
import math
from collections.abc import Sequence
from typing import Literal, TypeAlias

from evoscope_engine.ancestry.tracer import Tracer
from evoscope_engine.kernels.descent import FATHER, GENERATION, ID, MOTHER, OPERATOR

# "alife" is all ancestors of the winner. "alife-tree" is the population's along first parents, for tools
# that allow only one parent.
Table: TypeAlias = Literal["alife", "alife-tree"]


def tracer_for(table: Table) -> Tracer:
    return Tracer(everyone=table == "alife", nodes=False)


def alife_table(tracer: Tracer, winner: int) -> str:
    """`tracer` is one from `tracer_for`, and has seen the run."""
    lineage = tracer.lineage_of([winner] if tracer.everyone else tracer.population, bare=True)
    columns: Sequence[int] = (MOTHER, FATHER) if tracer.everyone else (MOTHER,)
    # Another engine's names are users' text, which a spreadsheet must not run.
    names = ["'" * each[0].startswith(("=", "+", "-", "@")) + " ".join(each) for each in tracer.operators]
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["id", "ancestor_list", "origin_time", "quality", "operators"])
    for facts, quality in zip(lineage.facts.tolist(), lineage.quality.tolist(), strict=True):
        parents = ",".join(dict.fromkeys(str(facts[column]) for column in columns if facts[column] >= 0))
        known = quality if math.isfinite(quality) else None
        table.writerow(
            [facts[ID], f"[{parents or 'none'}]", facts[GENERATION], known, names[facts[OPERATOR]]]
        )
    return text.getvalue()
