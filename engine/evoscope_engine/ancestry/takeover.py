"""Each founder's share of the population over time, for a Muller plot."""

import numpy as np
from typing_extensions import TypedDict

from evoscope_engine.kernels.compiler import Ints

# Founders mostly die out early, so these generations are all kept. Of later ones, up to as many again are.
DENSE_GENERATIONS = 200
MAX_FAMILIES = 15
_WHOLE: Ints = np.ones(1, np.int64)


class Family(TypedDict):
    founder: int
    shares: list[float]


class Shares(TypedDict):
    """The largest families, in order of their founders' birth. The rest of the population is in others."""

    generations: list[int]
    families: list[Family]


class Takeover:
    def __init__(self) -> None:
        self._counts: dict[int, tuple[Ints, Ints]] = {}
        self._stride = 1
        self._latest: tuple[int, Ints] | None = None

    def add(self, generation: int, founders: Ints, distinct: int) -> None:
        """Take each member's founder, and the number of different ones."""
        self._latest = generation, founders
        if len(self._counts) >= 2 * DENSE_GENERATIONS:
            self._stride *= 2
            self._counts = {when: counts for when, counts in self._counts.items() if self._wanted(when)}
        if self._wanted(generation):
            self._counts[generation] = _counted(founders) if distinct > 1 else (founders[:1].copy(), _WHOLE)

    def shares(self, winners: int) -> Shares:
        """`winners` is the founder whose family is shown however small it is."""
        counts = self._counts | ({self._latest[0]: _counted(self._latest[1])} if self._latest else {})
        founders, places = np.unique(np.concatenate([ids for ids, _ in counts.values()]), return_inverse=True)
        shares = np.concatenate([sizes / sizes.sum() for _, sizes in counts.values()])
        moments = np.repeat(np.arange(len(counts)), [ids.size for ids, _ in counts.values()])
        peaks = np.where(founders == winners, 2.0, 0.0)
        np.maximum.at(peaks, places, shares)
        families = []
        for place in np.sort(np.argsort(-peaks, kind="stable")[:MAX_FAMILIES]).tolist():
            own = np.bincount(moments[places == place], shares[places == place], len(counts))
            families.append(Family(founder=int(founders[place]), shares=own.round(5).tolist()))
        return Shares(generations=list(counts), families=families)

    def _wanted(self, generation: int) -> bool:
        return generation < DENSE_GENERATIONS or generation % self._stride == 0


def _counted(founders: Ints) -> tuple[Ints, Ints]:
    return np.unique(founders, return_counts=True)
