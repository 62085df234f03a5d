"""A stretch of a run on one target, with the quantities that the rules of `explain` read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from evoscope_engine.insight.finding import beside
from evoscope_engine.kernels.compiler import Floats
from evoscope_engine.profile import Profile

WINDOW = 10
SOLVED_R2 = 0.999
# The share of the remaining error that a run must still remove to count as gaining.
MIN_GAIN = 0.02


@dataclass(frozen=True)
class Circumstances:
    """What the rules need to know of a run, beyond its series."""

    # Generations between reseedings of a layered population; 0 without layers.
    cycle: int = 0
    # The population holds the best tree of each niche, instead of a generation's children.
    archive: bool = False
    # The population spreads along a Pareto front.
    front: bool = False
    # None: it is not known, as of another engine.
    fits_constants: bool | None = False
    # Of each target on the training rows. Only a run on mean squared error needs them.
    variances: Sequence[float] = ()
    target_quality: float | None = None
    # The run may still go on.
    unfinished: bool = False
    # The algorithm gave up, as offspring selection does at its pressure limit.
    exhausted: bool = False

    @classmethod
    def of(cls, profile: Profile, **others: Any) -> "Circumstances":
        return cls(
            cycle=profile.cycle or 0,
            archive=profile.archive,
            front=profile.front is not None,
            fits_constants=profile.fits_constants or (False if profile.resumable else None),
            target_quality=profile.limits.target_quality,
            **others,
        )

    @property
    def window(self) -> int:
        """Generations that are averaged: whole cycles, so that no phase of one is taken for a trend."""
        return -(-WINDOW // self.cycle) * self.cycle if self.cycle else WINDOW


@dataclass(frozen=True, eq=False)
class Period:
    number: int
    series: Mapping[str, Floats]
    circumstances: Circumstances
    is_last: bool

    def __len__(self) -> int:
        return self.series["generation"].size

    def generation(self, place: int) -> int:
        return int(self.series["generation"][place])

    def values(self, name: str) -> Floats:
        return self.series.get(name, np.full(len(self), np.nan))

    def too_short(self, needed: int) -> str:
        so_far = " so far" if self.is_last and self.circumstances.unfinished else ""
        span = f"are only {len(self):,}{so_far}, from {self.generation(0):,} to {self.generation(-1):,}"
        return f"It takes {needed:,} generations, and there {span if len(self) > 1 else 'is only one'}."

    @property
    def exhausted(self) -> bool:
        return self.is_last and self.circumstances.exhausted

    @cached_property
    def best(self) -> Floats:
        """The best quality so far, which unlike the population's best never falls."""
        return np.fmax.accumulate(np.nan_to_num(self.values("best_quality"), nan=-np.inf, neginf=-np.inf))

    @cached_property
    def error(self) -> Floats:
        """The share of the target's variance that the best so far leaves unexplained."""
        if "best_error" not in self.series:
            return np.maximum(1 - self.best, 0)
        variances = self.circumstances.variances
        return -self.best / ((variances[self.number] if variances else 0) or 1)

    def quality_text(self, place: int) -> str:
        if "best_error" in self.series:
            return f"MSE {abs(self.best[place]):.3g}"
        best = float(self.best[place])
        return f"R² {beside(best, SOLVED_R2, 4 if best > 0.99 else 3)}"

    @cached_property
    def solved_at(self) -> int | None:
        goal = self.circumstances.target_quality
        solved = self.best >= goal if goal is not None else np.zeros(len(self), dtype=bool)
        solved |= self.error <= 1 - SOLVED_R2
        return int(solved.argmax()) if solved[-1] else None

    @cached_property
    def level_from(self) -> int:
        """The first place after which less than MIN_GAIN of the error went. Rounding noise is no gain."""
        return int((self.error * (1 - MIN_GAIN) <= self.error[-1] + 1e-12).argmax())

    @property
    def patience(self) -> int:
        """Generations without gain that make a stall: two windows, and a quarter of the period."""
        return max(2 * self.circumstances.window, (len(self) - 1) // 4)

    @property
    def level_for(self) -> int:
        return len(self) - 1 - self.level_from

    @property
    def is_level(self) -> bool:
        return self.level_for >= self.patience

    def ahead(self, name: str) -> Floats:
        """Return the mean over the window that starts at each place, as far as a whole window fits.

        It is NaN where nothing was measured in the window.
        """
        values, window = self.values(name), self.circumstances.window
        known = np.isfinite(values)
        sums, counts = (np.cumsum(np.append(0.0, each)) for each in (np.where(known, values, 0), known))
        counts = counts[window:] - counts[:-window]
        return np.asarray((sums[window:] - sums[:-window]) / np.where(counts, counts, np.nan))


def periods_of(series: Mapping[str, Floats], circumstances: Circumstances) -> list[Period]:
    length = series["generation"].size
    changes = np.flatnonzero(series.get("target_changed", np.zeros(length))[1:] == 1) + 1
    return [
        Period(number, {name: values[a:b] for name, values in series.items()}, circumstances, b == length)
        for number, (a, b) in enumerate(pairwise([0, *changes, length]))
        if a < b
    ]
