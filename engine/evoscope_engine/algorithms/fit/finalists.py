"""The finished formulas that models come from: of each size, the one with the shortest description."""

import math
from typing import NamedTuple, Self

from evoscope_engine.algorithms.fit.laws import storing
from evoscope_engine.algorithms.fit.laws.finishing import Fitted
from evoscope_engine.algorithms.fit.laws.fitting import LAWLIKE_ERROR
from evoscope_engine.algorithms.fit.laws.trees import Writing
from evoscope_engine.algorithms.fit.rows import SplitEvaluator
from evoscope_engine.formulas.tree import tree_size
from evoscope_engine.primitives import portable
from evoscope_engine.state import State

# A formula that is no more accurate than shorter ones is validated only if it is this near to the best.
HOPEFUL_NATS = 25.0


class Finalist(NamedTuple):
    """`nats` is its description length with the validation rows counted in, and the price of its risks.

    `wary_error` is its error, raised by as much as those risks are worth.
    """

    id: int
    line: bytes
    fitted: Fitted
    size: int
    nats: float
    validation_error: float
    wary_error: float


class Finalists(list[Finalist]):
    """Smallest first."""

    @classmethod
    def of(cls, state: State) -> Self:
        stored = zip(
            state.archives["front"].ids.tolist(), storing.lines_of(state.arrays["front"]), strict=True
        )
        return cls(Finalist(name, line, *storing.read_line(line)) for name, line in stored)

    @property
    def chosen(self) -> Finalist:
        return min(self, key=lambda each: each.nats)

    def least_error(self, size: int) -> float:
        """A formula that fits by wild means must not keep sound ones of its size and beyond from a place."""
        return min((each.wary_error for each in self if each.size <= size), default=math.inf)

    def admit(self, new: Fitted, writing: Writing, name: int, rows: SplitEvaluator) -> bool:
        size = tree_size(writing.tree)
        accurate = new.error < self.least_error(size)
        if not accurate and new.nats > min(each.fitted.nats for each in self) + HOPEFUL_NATS:
            return False
        nats, validation_error = rows.judged(new)
        if not nats < self._bar(size, new.error):
            return False
        # A law may be steep or near a pole, so the more exact a formula, the less it pays by the row.
        count = rows.finishing.count + rows.validation_count
        risk = rows.screen.price(writing, count * min(new.error / LAWLIKE_ERROR, 1.0)) if rows.screen else 0.0
        wary_error = new.error * float(portable.exp(2 * risk / count))
        if not nats + risk < self._bar(size, wary_error):
            return False
        fields = new, size, nats + risk, validation_error, wary_error
        self[:] = [
            *(each for each in self if each.size != size),
            Finalist(name, storing.line_of(*fields), *fields),
        ]
        self.sort(key=lambda each: each.size)
        return True

    def _bar(self, size: int, error: float) -> float:
        """A formula gets a place if it may be chosen, or at least fits better than all shorter ones."""
        bar = min((each.nats - 1e-6 for each in self if each.size == size), default=math.inf)
        return min(bar, self.chosen.nats) if self and error >= self.least_error(size - 1) else bar
