"""Where births are noted. It gives each tree its id, and each generation its ancestry series."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from evoscope_engine.individuals import NAMELESS, Individuals
from evoscope_engine.kernels.compiler import Ints
from evoscope_engine.kernels.pedigree import (
    NOT_BRED,
    OUTCOME_NAMES,
    OUTCOMES,
    PEDIGREE_COLUMNS,
    count_outcomes,
    extend,
    judge,
    to_shares,
)
from evoscope_engine.operators.brood import Brood, Operators

NO_PEDIGREE: Ints = np.empty((0, PEDIGREE_COLUMNS), np.int64)
_NOBODY: Ints = np.empty(0, np.int64)


class Litter(NamedTuple):
    """Trees that were scored together, without those that only passed through."""

    ids: Ints
    parents: Ints  # pairs of ids; negative where there is none
    verdicts: Ints  # see `judge`; empty unless the trees were bred
    names: tuple[Operators, ...]
    # Only while tracing: all that were scored, the place of the first birth among them, and their making.
    scored: Individuals | None
    first: int
    brood: Brood | None


class Census(NamedTuple):
    pedigree: Ints
    founders: Ints  # the id of each member's founder
    living: Ints
    series: dict[str, float]


class Nursery:
    def __init__(self, tracing: bool = False) -> None:
        self.tracing = tracing
        self.next_id = 0
        self.litters: list[Litter] = []

    def born(self, scored: Individuals, brood: Brood | None = None, survivors: int = 0) -> Individuals:
        """Give ids to trees of a brood, or to founders. The first `survivors` keep their parent's."""
        count = len(scored) - survivors
        ids = np.arange(self.next_id - survivors, self.next_id + count)
        self.next_id += count
        if brood is None:
            ids[:survivors] = NAMELESS
            parents, verdicts = np.full((len(scored), 2), NAMELESS), _NOBODY
        else:
            if not len(brood.parents) == brood.operators.size == scored.quality.size:
                raise ValueError("A brood needs parents and operators for each of its trees.")
            source, spread = brood.source, scored.traits.get("spread", scored.quality)
            parents, verdicts = judge(
                brood.parents, source.ids, source.quality, brood.operators, scored.quality, spread
            )
            ids[:survivors] = parents[:survivors, 0]
            if not brood.bred:
                parents[:, 1], verdicts = NOT_BRED, _NOBODY
        made = (scored, survivors, brood) if self.tracing else (None, 0, None)
        names = brood.names if brood else ()
        self.litters.append(Litter(ids[survivors:], parents[survivors:], verdicts[survivors:], names, *made))
        return scored.with_traits(id=ids)

    def examined(self, scored: Individuals, count: int) -> None:
        """Forget all but the first `count` of the latest births: the algorithm never looked at the others."""
        last = self.litters[-1] if self.litters else None
        if last is not None and np.array_equal(last.ids, scored.ids):
            self.next_id -= last.ids[count:].size
            self.litters[-1] = last._replace(
                ids=last.ids[:count], parents=last.parents[:count], verdicts=last.verdicts[:count]
            )

    def census(
        self, pedigree: Ints, generation: int, groups: Sequence[Individuals], operators: tuple[str, ...]
    ) -> Census:
        """Close a generation. `groups` are the population, then all others who may yet have children."""
        ids = _joined([litter.ids for litter in self.litters] or [_NOBODY])
        parents = _joined([litter.parents for litter in self.litters] or [_NOBODY.reshape(0, 2)])
        living = np.concatenate([group.ids for group in groups])
        pedigree, origins, founders, common, distinct, most = extend(
            pedigree, ids, parents, generation, living, len(groups[0])
        )
        children = sum(litter.verdicts.size for litter in self.litters)
        series = {
            "founders": float(founders),
            "common_ancestor": float(common) if common >= 0 else math.nan,
            "distinct_parents": float(distinct) if children else math.nan,
            "top_parent_share": most / children if children else math.nan,
        }
        return Census(pedigree, origins, living, series | self._success(operators))

    def _success(self, operators: tuple[str, ...]) -> dict[str, float]:
        counts = np.zeros((len(operators), OUTCOMES))
        for litter in self.litters:
            count_outcomes(litter.verdicts, _credited(litter.names, operators), counts)
        to_shares(counts)
        return dict(zip(success_series(*operators), counts.ravel().tolist(), strict=True))


@lru_cache
def success_series(*operators: str) -> tuple[str, ...]:
    return tuple(f"{operator}_{outcome}" for operator in operators for outcome in OUTCOME_NAMES)


@lru_cache
def _credited(names: tuple[Operators, ...], operators: tuple[str, ...]) -> Ints:
    """A child counts for the last of its operators. Return that one's place in `operators`, or -1."""
    return np.array([operators.index(own[-1]) if own[-1] in operators else -1 for own in names], np.int64)


def _joined(parts: list[Ints]) -> Ints:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
