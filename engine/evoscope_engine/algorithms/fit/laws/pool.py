"""The search for a law: a pool that keeps the best few shapes of each size, and edits them in turn.

Within a size, forms compete by description length. Sizes do not compete, since an imitation with many parts
always fits better than the first steps towards the law. For the same reason *tidy* forms, whose exponents are
all whole or halves, have places of their own.
"""

import math
import zlib
from collections.abc import Callable, Container, Mapping
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.algorithms.fit.laws import edits, storing
from evoscope_engine.algorithms.fit.laws.finishing import Fitted, finished, tidied
from evoscope_engine.algorithms.fit.laws.fitting import LOOSELY, Fit, Freedom, Rows
from evoscope_engine.algorithms.fit.laws.forms import (
    PERIODIC,
    Call,
    Form,
    Table,
    is_tidy,
    parts,
    variables_of,
)
from evoscope_engine.algorithms.fit.laws.hints import Hints
from evoscope_engine.kernels.compiler import Ints
from evoscope_engine.primitives import portable

SHAPES_PER_NICHE = 3
# Forms may grow only slowly, so that the small ones are tried first.
FIRST_PARTS, EDITS_PER_PART, MOST_PARTS = 4, 90, 14
TRIALS, TOLERANCE = 40, 3e-4
# How often an edit is followed by freeing every exponent, and the most numbers and variables then.
DENSE_CHANCE, MOST_NUMBERS, MOST_VARIABLES = 0.65, 60, 10
EVERYWHERE_CHANCE = 0.3
# How often the child of a tidy parent, and of another, is to be tidy.
TIDY_CHANCE, TIDYING_CHANCE = 0.75, 0.25
# A new part is expected to cost this much, and a child may fall this far short in the hope of finishing well.
PART_NATS, HOPE = 4.0, 8.0
# A child whose error is within this factor of the best is finished with every care.
CONTENDER = 1.03
REMEMBERED = 300
# A member's chance to be a parent starts to fall after about so many edits.
WEARING_TRIES = 60
# The chance grows with the root of the factor by which its error is below all smaller forms'.
LEAST_LEAD, GREATEST_LEAD = 0.05, 100.0


class Niche(NamedTuple):
    parts: int
    tidy: bool
    shape: str


class Member(NamedTuple):
    fitted: Fitted
    niche: Niche
    # How often it has been edited, and its number among all the run's individuals.
    tries: int = 0
    id: int = -1
    # Its stored form, once it has one.
    line: bytes = b""


class Child(NamedTuple):
    parent: int
    edit: int
    error: float
    # Only a promising child is finished.
    fitted: Fitted | None = None


def member(fitted: Fitted, rows: Rows, name: int = -1) -> Member:
    return Member(fitted, _niche(fitted.form, is_tidy(fitted.form), rows), id=name)


def _niche(form: Form, tidy: bool, rows: Rows) -> Niche:
    return Niche(parts(form), tidy, repr(_shape(form, rows.variables.positive)))


def _shape(form: Form, ignored: Container[Any]) -> list[Any]:
    """Describe a form without its numbers and its products of powers, which fitting can change."""

    def described(base: Any, exponent: float) -> tuple[int, str, int, list[Any]]:
        if isinstance(base, Call):
            inside = [_shape(each, () if base.name in PERIODIC else ignored) for each in base.arguments]
            return -1, base.name, round(2 * exponent), inside
        return base.variable if isinstance(base, Table) else base, "", round(exponent), []

    return sorted(
        [described(*each) for each in term.factors if type(each[0]) is not int or each[0] not in ignored]
        for term in form
    )


class Pool:
    def __init__(self, hints: Hints) -> None:
        self.hints, self.rows = hints, hints.rows
        # By size, tidy ones last, and then best first.
        self.members: list[Member] = []
        # The edits that have been made since the pool was empty.
        self.age = 0
        # Many edits lead to the same optimum. These are the marks of the latest that were finished.
        self.seen: list[int] = []

    def stored(self) -> dict[str, NDArray[Any]]:
        lines = (each.line or storing.line_of(each.fitted, *each.niche) for each in self.members)
        return {
            "laws": storing.joined(lines),
            "tries": np.array([each.tries for each in self.members], np.int64),
            "pool": np.array([self.age, *self.seen], np.int64),
        }

    def restore(self, arrays: Mapping[str, NDArray[Any]], ids: Ints) -> None:
        self.age, *self.seen = arrays["pool"].tolist()
        stored = zip(storing.lines_of(arrays["laws"]), arrays["tries"].tolist(), ids.tolist(), strict=True)
        for line, tries, name in stored:
            fitted, *niche = storing.read_line(line)
            self.members.append(Member(fitted, Niche(*niche), tries, name, line))

    @property
    def best(self) -> Member:
        return min(self.members, key=lambda each: each.fitted.nats)

    def would_admit(self, new: Member) -> bool:
        return 0 < new.niche.parts <= MOST_PARTS and new.fitted.nats < self._bar(new.niche)

    def admit(self, new: Member) -> None:
        if not self.would_admit(new):
            return
        others = [old for old in self.members if old.niche != new.niche]
        self.members = []
        for each in sorted([new, *others], key=lambda each: (*each.niche[:2], each.fitted.nats)):
            if each.niche.parts < new.niche.parts or each.fitted.nats < self._bar(each.niche):
                self.members.append(each)

    def child(self, random: np.random.Generator, pause: Callable[[], None]) -> Child:
        """Edit a member, fit the result, and finish it if it may enter."""
        pause()
        self.age += 1
        place = self._parent(random)
        parent = self.members[place]
        self.members[place] = parent._replace(tries=parent.tries + 1)
        mate = self.members[int(random.random() * len(self.members))]
        freedom = self._freedom(parent.fitted.form, random)
        most = max(parent.niche.parts, min(FIRST_PARTS + self.age // EDITS_PER_PART, MOST_PARTS))
        form, edit = edits.edited(parent.fitted.form, mate.fitted.form, self.hints, freedom, most, random)
        tidy = random.random() < (TIDY_CHANCE if parent.niche.tidy else TIDYING_CHANCE)
        try:
            return Child(place, edit, *self._judged(form, parent, freedom, tidy))
        except ArithmeticError:
            return Child(place, edit, math.inf)

    def _judged(
        self, form: Form, parent: Member, freedom: Freedom, tidy: bool
    ) -> tuple[float, Fitted | None]:
        rows, before, niche = self.rows, parent.fitted, _niche(form, tidy, self.rows)
        if freedom.exponents:
            own = variables_of(form) & rows.variables.positive
            freedom = freedom._replace(exponents=tuple(sorted({*freedom.exponents, *own})))
        fit = Fit(form, rows, freedom)
        if len(fit.roles) > min(MOST_NUMBERS, rows.count / 2):
            fit = Fit(form, rows, LOOSELY)
        if len(fit.roles) >= rows.count:
            return math.inf, None
        # The error at which a child as dear as its parent, but for its new parts, would just enter.
        growth = niche.parts - parent.niche.parts
        nats = min(self._bar(niche) - before.nats + HOPE - PART_NATS * growth, 2.0 * rows.count)
        if growth > 0:
            nats = min(nats, -PART_NATS)
        spare = (rows.count - len(fit.roles)) / (rows.count - before.price.numbers)
        needed = before.error * spare * portable.exp(float(2 * nats / rows.count))
        error = fit.improve(TRIALS, TOLERANCE, needed)
        if not error < needed and error > rows.exact:
            return error, None
        mark = zlib.crc32(f"{niche} {len(fit.roles)} {error:.3e}".encode())
        if mark in self.seen and error > rows.exact:
            return error, None
        self.seen = [*self.seen[-REMEMBERED:], mark]
        if error <= CONTENDER * self.best.fitted.error:
            done = finished(fit.form(), rows)
            if tidy and not is_tidy(done.form):
                other = tidied(fit.form(), rows)
                if other.nats < done.nats or not self.would_admit(member(done, rows)):
                    done = other
        else:
            done = tidied(fit.form(), rows, rounds=1) if tidy else finished(fit.form(), rows, rounds=1)
        return done.error, done

    def _bar(self, niche: Niche) -> float:
        """Return the nats that a form must beat: its like's, its niche's last's, any much smaller one's."""
        bar, rivals = math.inf, []
        for fitted, (size, tidy, shape), *_ in self.members:
            if tidy != niche.tidy:
                continue
            if shape == niche.shape or (size < niche.parts - 2 and niche.parts > 6):
                bar = min(bar, fitted.nats - 0.01)
            elif size == niche.parts:
                rivals.append(fitted.nats)
        return min([bar, *rivals[SHAPES_PER_NICHE - 1 :]])

    def _parent(self, random: np.random.Generator) -> int:
        """Favour small forms, those that fit far better than any smaller, and those that are still fresh."""
        weights, best = [], self.best
        smaller = {True: math.inf, False: math.inf}
        for (size, tidy), group in groupby(self.members, lambda each: each.niche[:2]):
            rivals = list(group)
            for rank, each in enumerate(rivals, 1):
                lead = min(
                    max(smaller[tidy] / each.fitted.error, LEAST_LEAD), GREATEST_LEAD if size > 1 else 4.0
                )
                merit = math.sqrt(lead / (rank * (3 + size) * (WEARING_TRIES + each.tries)))
                weights.append((2.0 if each is best else 1.0) * merit / ((3 + size) * (3 + size)))
            smaller[tidy] = min(smaller[tidy], rivals[0].fitted.error)
        shares = np.cumsum(weights)
        return int(np.searchsorted(shares, random.random() * shares[-1]))

    def _freedom(self, form: Form, random: np.random.Generator) -> Freedom:
        variables = self.rows.variables
        everywhere = random.random() < EVERYWHERE_CHANCE
        if random.random() >= DENSE_CHANCE:
            return Freedom(True, (), everywhere)
        positive = [variable for variable in variables.primary if variable in variables.positive]
        if len(positive) > MOST_VARIABLES:
            positive = sorted(variables_of(form) & variables.positive)
        return Freedom(True, tuple(positive), everywhere)
