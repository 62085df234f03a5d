"""How a search divides its effort between laws and trees, when it starts afresh, and when it is done."""

import math
from dataclasses import astuple, dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.algorithms.fit.findings import Findings
from evoscope_engine.algorithms.fit.laws.fitting import LAWLIKE_ERROR, NEARLY_EXACT
from evoscope_engine.kernels.compiler import Ints
from evoscope_engine.state import State

# Edits of laws for each tree that is bred: at an error as low as a law's, while they pay, and otherwise.
EAGER_EDITS, PAYING_EDITS, IDLE_EDITS = 0.16, 0.08, 0.012
PAYING_GENERATIONS = 10
MOST_EDITS = 100
# Trees need many cheap steps, so a generation has one more brood after each so many generations.
GENERATIONS_PER_BROOD = 10
# The most broods: at an error as low as a law's, and otherwise.
FEW_BROODS, MOST_BROODS = 3, 10
# At first a tree is finished in every generation, and later in every other.
EARLY_GENERATIONS = 20
# A description has to shorten by this much to count as progress.
PROGRESS_NATS = 2.0
POOL_PATIENCE = 900
# An exact formula ends the search after so many generations for each of its nats without a simpler one.
GENERATIONS_PER_NAT, NUMBER_NATS = 0.25, 6.0
# A formula that is only nearly exact has to stand so many times as long.
NEARLY_EXACT_PATIENCE = 8


@dataclass(frozen=True, eq=False)
class Progress:
    generations: float = 0.0
    # The chosen formula's description length at its last progress, and the generations since.
    nats: float = math.inf
    quiet: float = 0.0
    # The same for the pool, in edits.
    pool_nats: float = math.inf
    pool_quiet: float = 0.0
    # The generations since an edit of a law made progress.
    edits_quiet: float = 0.0
    # The ids of the islands' trees that have been finished already.
    offered: Ints = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def of(cls, state: State) -> Self:
        return cls(*state.arrays["progress"].tolist(), state.arrays["offered"])  # type: ignore[call-arg]

    def stored(self) -> dict[str, NDArray[Any]]:
        return {"progress": np.array(astuple(self)[:-1]), "offered": self.offered}

    def after(self, findings: Findings, edits: int, gain: float, offered: Ints) -> Self:
        """`gain` is how many nats the edits of laws have won."""
        changed = replace(
            self,
            generations=self.generations + 1,
            quiet=self.quiet + 1,
            pool_quiet=self.pool_quiet + edits,
            edits_quiet=0.0 if gain > PROGRESS_NATS else self.edits_quiet + 1,
            offered=offered,
        )
        if (nats := findings.front.chosen.nats) < self.nats - PROGRESS_NATS:
            changed = replace(changed, nats=nats, quiet=0.0)
        if (
            findings.pool.members
            and (nats := findings.pool.best.fitted.nats) < self.pool_nats - PROGRESS_NATS
        ):
            changed = replace(changed, pool_nats=nats, pool_quiet=0.0)
        return changed

    def with_new_pool(self) -> Self:
        return replace(self, pool_nats=math.inf, pool_quiet=0.0)

    @property
    def pool_has_stalled(self) -> bool:
        return self.pool_quiet >= POOL_PATIENCE

    @property
    def finishing_due(self) -> bool:
        return self.generations < EARLY_GENERATIONS or self.generations % 2 == 0

    def law_edits(self, findings: Findings, brood_size: int) -> int:
        share = PAYING_EDITS if self.edits_quiet < PAYING_GENERATIONS else IDLE_EDITS
        share = EAGER_EDITS if findings.front.chosen.fitted.error < LAWLIKE_ERROR else share
        return min(math.ceil(brood_size * share), MOST_EDITS)

    def broods(self, findings: Findings) -> int:
        most = FEW_BROODS if findings.front.chosen.fitted.error < LAWLIKE_ERROR else MOST_BROODS
        return min(1 + int(self.generations) // GENERATIONS_PER_BROOD, most)

    def is_over(self, findings: Findings) -> bool:
        chosen = findings.front.chosen
        error, (nats, numbers) = max(chosen.fitted.error, chosen.validation_error), chosen.fitted.price
        patience = GENERATIONS_PER_NAT * (nats + NUMBER_NATS * numbers)
        if error <= 100 * findings.rows.finishing.exact:
            return self.quiet >= patience
        return error < NEARLY_EXACT and self.quiet >= NEARLY_EXACT_PATIENCE * patience
