"""The finished formulas of a search: the pool in which a law is sought, and the front that models come from.

A state holds their forms as lines of JSON, and their trees as the archives "laws" and "front".
"""

import json
import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.algorithms.context import Context
from evoscope_engine.algorithms.fit import fronts
from evoscope_engine.algorithms.fit.islands import OFFSET_NODES, Islands
from evoscope_engine.algorithms.fit.laws import forms
from evoscope_engine.algorithms.fit.laws.edits import EDIT_NAMES
from evoscope_engine.algorithms.fit.laws.finishing import Fitted, finished, fitted
from evoscope_engine.algorithms.fit.laws.fitting import LAWLIKE_ERROR, LOOSELY, Fit
from evoscope_engine.algorithms.fit.laws.pool import Child, Member, Niche, Pool, member
from evoscope_engine.algorithms.fit.laws.prices import Price
from evoscope_engine.algorithms.fit.laws.starts import linear_forms, simplest_forms
from evoscope_engine.algorithms.fit.laws.trees import Writing, read, written
from evoscope_engine.algorithms.fit.rows import SplitEvaluator
from evoscope_engine.forests import forest_from_json, forest_to_json, tree_lengths
from evoscope_engine.formulas.tree import Tree, tree_size
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Ints
from evoscope_engine.kernels.forest import take_trees
from evoscope_engine.kernels.variation import NO_PARENT
from evoscope_engine.operators.brood import Brood
from evoscope_engine.primitives import portable
from evoscope_engine.state import State

FINISH = "finish"
OPERATORS = (*EDIT_NAMES, FINISH)
# A form from the pool's fewer rows is finished again if its error is within this factor of the front's.
WORTH_FINISHING = 1.15
# A tree is finished if it beats the front by this share; a node is guessed to cost so many nats.
WORTH_OFFERING, NODE_NATS = 0.002, 2.5
# A formula that is no more accurate than shorter ones is validated only if it is this near to the best.
HOPEFUL_NATS = 25.0
HUGE_SAMPLE = 1_000_000
MOST_LINEAR_TERMS, LOOSE_TRIALS = 30, 10


class Finalist(NamedTuple):
    """A member of the front. `nats` is its description length on all rows, with the price of its risks."""

    fitted: Fitted
    size: int
    nats: float
    validation_error: float
    id: int = -1


class Offer(NamedTuple):
    """A new formula, as fitted on the pool's rows and on the front's. `parent` is a place."""

    error: float
    for_pool: Fitted | None = None
    for_front: Fitted | None = None
    parent: int = NO_PARENT
    operator: str = FINISH


class Findings:
    """Changed in place within a generation, and stored at its end."""

    def __init__(self, rows: SplitEvaluator, context: Context, state: State | None = None) -> None:
        self.rows, self.context, self.limit = rows, context, context.grammar.max_length
        self.pool, self.front = Pool(rows.hints), list[Finalist]()
        self._trees: list[Individuals] = []
        if state is not None:
            laws, front = state.archives["laws"], state.archives["front"]
            stored = zip(
                _lines(state.arrays["laws"]), state.arrays["tries"].tolist(), laws.ids.tolist(), strict=True
            )
            self.pool.members = [
                Member(*_decoded_member(line), tries, name, line) for line, tries, name in stored
            ]
            self.pool.age, *self.pool.seen = state.arrays["pool"].tolist()
            self.front, self._trees = front_of(state), [laws, front]

    @property
    def chosen(self) -> Finalist:
        return choice(self.front)

    def stored(self) -> tuple[dict[str, NDArray[Any]], dict[str, Individuals]]:
        """Return the arrays and the archives for a state."""
        members = self.pool.members = [
            each if each.text else each._replace(text=_encoded(each[:2])) for each in self.pool.members
        ]
        arrays = {
            "laws": np.frombuffer(b"\n".join(each.text for each in members), np.uint8),
            "pool": np.array([self.pool.age, *self.pool.seen], np.int64),
            "tries": np.array([each.tries for each in members], np.int64),
            "front": np.frombuffer(b"\n".join(_encoded_finalist(each[:4]) for each in self.front), np.uint8),
        }
        return arrays, {"laws": self.trees(members), "front": self.trees(self.front)}

    def trees(self, members: Sequence[Member | Finalist]) -> Individuals:
        if len(self._trees) > 1:
            self._trees = [Individuals.join(self._trees)]
        places = {name: place for place, name in enumerate(self._trees[0].ids.tolist())}
        return self._trees[0].take([places[each.id] for each in members])

    def begin(self) -> None:
        """Start from the simplest forms, and give the front the linear models.

        Only on a huge sample can this be interrupted, so that the shortest time limit still gives a formula.
        """
        rows = self.rows.finishing
        offers = [self._offer_of(form) for form in simplest_forms(rows)]
        if rows.values.size > HUGE_SAMPLE:
            self.context.pause()
        most = min((self.limit - 1) // 2, MOST_LINEAR_TERMS, rows.count // 2)
        offers += [self._offer_of(form, finish=False) for form in linear_forms(rows, most)]
        best = min((offer.for_front for offer in offers if offer.for_front), key=lambda each: each.nats)
        self._take_in([*offers, self._offer_of(best.form)], None)

    def begin_again(self) -> None:
        self.pool = Pool(self.rows.hints)
        self._take_in([self._offer_of(form) for form in simplest_forms(self.rows.finishing)], None)

    def carry_over(self, state: State, share: float) -> None:
        """Refit a front from another target or other settings, but for its longest `share`."""
        front, offers = front_of(state), []
        for place, each in enumerate(front[: round((1 - share) * len(front))]):
            self.context.pause()
            offers.append(self._offer_of(each.fitted.form, place, loosen=True))
        self._take_in(offers, state.archives["front"])

    def edit_laws(self, count: int) -> None:
        parents, context = self.trees(self.pool.members), self.context
        children = [
            self.pool.child(context.random, context.pause) for _ in range(count if len(parents) else 0)
        ]
        self._take_in([self._offer_of_child(child) for child in children], parents)

    def finish_a_tree(self, islands: Islands, offered: Ints) -> Ints:
        """Finish the most promising tree whose id is not in `offered`, and return those ids with its own."""
        members, count = islands.members, self.rows.finishing.count
        lengths, errors = tree_lengths(members.forest), fronts.errors_of(members)
        sizes = np.searchsorted([each.size for each in self.front], lengths + OFFSET_NODES, side="right")
        least = np.minimum.accumulate([1.0, *(each.fitted.error for each in self.front)])[sizes]
        if self.rows.loss == "absolute":
            least[:] = 1.0
        known = np.isin(members.ids, offered)
        fresh = np.flatnonzero(~known & (errors < least * (1 - WORTH_OFFERING)))
        if not fresh.size:
            return members.ids[known]
        likeliest = count / 2 * portable.log(errors[fresh]) + NODE_NATS * lengths[fresh]
        place = int(
            fresh[
                np.argmin(likeliest if self.context.random.random() < 0.6 else errors[fresh] / least[fresh])
            ]
        )
        features = [str(variable) for variable in range(self.rows.variables.count)]
        try:
            form = read(
                forest_to_json(take_trees(islands.bred, np.array([place])), features)[0], self.rows.variables
            )
            if all(term.factors for term in form):
                form += (forms.Term(1.0),)
            self._take_in([self._offer_of(form, place, loosen=True)], members)
        except ArithmeticError:
            pass
        known[place] = True
        return members.ids[known]

    def _offer_of(
        self, form: forms.Form, parent: int = NO_PARENT, finish: bool = True, loosen: bool = False
    ) -> Offer:
        """Fit a form on the finishing rows; to `loosen` it, its simple scales too."""
        rows = self.rows
        try:
            if loosen:
                fit = Fit(form, rows.finishing, LOOSELY)
                fit.improve(LOOSE_TRIALS)
                form = fit.form()
            own = finished(form, rows.finishing) if finish else fitted(form, rows.finishing)[0]
            pooled = own if self.pool.rows is rows.finishing else fitted(own.form, self.pool.rows)[0]
        except ArithmeticError:
            return Offer(math.inf, parent=parent)
        return Offer(own.error, pooled if finish else None, own, parent)

    def _offer_of_child(self, child: Child) -> Offer:
        offer = Offer(child.error, child.fitted, child.fitted, child.parent, EDIT_NAMES[child.edit])
        if child.fitted is None or self.pool.rows is self.rows.finishing:
            return offer
        self.context.pause()
        try:
            size = tree_size(written(child.fitted.form, self.rows.variables, self.limit).tree)
            if child.error <= WORTH_FINISHING * self.least_error(size):
                return offer._replace(for_front=finished(child.fitted.form, self.rows.finishing))
        except ArithmeticError:
            pass
        return offer._replace(for_front=None)

    def least_error(self, size: int) -> float:
        return min((each.fitted.error for each in self.front if each.size <= size), default=math.inf)

    def _take_in(self, offers: Sequence[Offer], parents: Individuals | None) -> None:
        """Note the births of these formulas, and let each enter the pool and the front if it can."""
        if not offers:
            return
        context = self.context
        first_id, trees, entered = context.nursery.next_id, [], []
        for place, offer in enumerate(offers):
            tree = self._entered(offer, first_id + place)
            trees.append(1.0 if tree is None else tree)
            entered += [place] * (tree is not None)
        quality = np.array(
            [max(1 - offer.error, 0.0) if offer.error < math.inf else -math.inf for offer in offers]
        )
        born = Individuals(forest_from_json(trees, context.problem.inputs), {"quality": quality})
        brood = None
        if parents is not None:
            pairs = np.array([(offer.parent, NO_PARENT) for offer in offers], np.int64)
            operators = np.array([OPERATORS.index(offer.operator) for offer in offers], np.int64)
            brood = Brood(born.forest, parents, pairs, operators, tuple((name,) for name in OPERATORS))
        born = context.born(born, brood)
        context.evaluations += len(offers)
        if entered:
            born = born.take(entered)
            scored = self.rows.score(born.forest).with_traits(id=born.ids)
            plain = not self.rows.sample.weights.size and not context.problem.categories
            self._trees.append(scored if plain else scored.with_traits(quality=born.quality))

    def _entered(self, offer: Offer, name: int) -> Tree | None:
        """Return the formula's tree, if it has entered anywhere."""
        tree, variables = None, self.rows.variables
        for version, enters in ((offer.for_pool, self._enters_pool), (offer.for_front, self._enters_front)):
            try:
                writing = version and version.error < math.inf and enters(version, name)
            except ArithmeticError:
                continue
            if writing:
                tree = writing.over_inputs(variables)
        return tree

    def _enters_pool(self, new: Fitted, name: int) -> Writing | None:
        candidate = member(new, self.pool.rows)._replace(id=name)
        if not self.pool.would_admit(candidate):
            return None
        writing = written(new.form, self.rows.variables, self.limit)
        self.pool.admit(candidate)
        return writing

    def _enters_front(self, new: Fitted, name: int) -> Writing | None:
        rows = self.rows
        writing = written(new.form, rows.variables, self.limit)
        size = tree_size(writing.tree)
        rival = next((each for each in self.front if each.size == size), None)
        accurate = new.error < self.least_error(size)
        if not accurate and new.nats > min(each.fitted.nats for each in self.front) + HOPEFUL_NATS:
            return None
        nats, validation_error = rows.judged(new)
        # A longer formula gets a place if it may be chosen, or at least fits better than all shorter ones.
        bar = math.inf if rival is None else rival.nats - 1e-6
        if self.front and new.error >= self.least_error(size - 1):
            bar = min(bar, self.chosen.nats)
        if nats < bar and rows.screen is not None:
            nats += rows.screen.price(
                writing, (rows.finishing.count + rows.validation_count) * min(new.error / LAWLIKE_ERROR, 1.0)
            )
        if not nats < bar:
            return None
        others = [each for each in self.front if each is not rival]
        self.front = sorted(
            [*others, Finalist(new, size, nats, validation_error, name)], key=lambda each: each.size
        )
        return writing


def choice(front: Iterable[Finalist]) -> Finalist:
    return min(front, key=lambda each: each.nats)


def front_of(state: State) -> list[Finalist]:
    stored = zip(_lines(state.arrays["front"]), state.archives["front"].ids.tolist(), strict=True)
    return [Finalist(*_decoded(line), name) for line, name in stored]


def _lines(stored: NDArray[np.uint8]) -> list[bytes]:
    return stored.tobytes().splitlines()


def _encoded(entry: tuple[Any, ...]) -> bytes:
    (form, *scores), *rest = entry
    return json.dumps([forms.to_json(form), *scores, *rest], separators=(",", ":")).encode()


_encoded_finalist = lru_cache(maxsize=256)(_encoded)


@lru_cache(maxsize=1024)
def _decoded(line: bytes) -> tuple[Any, ...]:
    form, error, price, nats, *rest = json.loads(line)
    return Fitted(forms.from_json(form), error, Price(*price), nats), *rest


@lru_cache(maxsize=1024)
def _decoded_member(line: bytes) -> tuple[Fitted, Niche]:
    fitted, niche = _decoded(line)
    return fitted, Niche(*niche)
