"""Where new formulas come from, and their way into the pool of laws and into the front of finalists.

A state holds their forms as lines of JSON, and their trees as the archives "laws" and "front".
"""

import contextlib
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoscope_engine.algorithms.context import Context
from evoscope_engine.algorithms.fit import fronts
from evoscope_engine.algorithms.fit.finalists import Finalist, Finalists
from evoscope_engine.algorithms.fit.islands import OFFSET_NODES, Islands
from evoscope_engine.algorithms.fit.laws import storing
from evoscope_engine.algorithms.fit.laws.edits import EDIT_NAMES
from evoscope_engine.algorithms.fit.laws.finishing import Fitted, finished, fitted
from evoscope_engine.algorithms.fit.laws.fitting import LOOSELY, Fit
from evoscope_engine.algorithms.fit.laws.forms import Form, Term
from evoscope_engine.algorithms.fit.laws.pool import Child, Member, Pool, member
from evoscope_engine.algorithms.fit.laws.starts import linear_forms, simplest_forms
from evoscope_engine.algorithms.fit.laws.trees import read, written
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
# How often that is the tree likeliest to be chosen, and not the one that adds most to the front.
LIKELIEST_CHANCE = 0.6
HUGE_SAMPLE = 1_000_000
MOST_LINEAR_TERMS, LOOSE_TRIALS = 30, 10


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
        self.pool, self.front = Pool(rows.hints), Finalists()
        self._trees: list[Individuals] = []
        if state is not None:
            self._trees = [state.archives["laws"], state.archives["front"]]
            self.pool.restore(state.arrays, self._trees[0].ids)
            self.front = Finalists.of(state)

    def stored(self) -> tuple[dict[str, NDArray[Any]], dict[str, Individuals]]:
        """Return the arrays and the archives for a state."""
        arrays = self.pool.stored() | {"front": storing.joined(each.line for each in self.front)}
        return arrays, {"laws": self.trees(self.pool.members), "front": self.trees(self.front)}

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
        offers = self._first_offers()
        if rows.values.size > HUGE_SAMPLE:
            self.context.pause()
        most = min((self.limit - 1) // 2, MOST_LINEAR_TERMS, rows.count // 2)
        offers += [self._offer_of(form, finish=False) for form in linear_forms(rows, most)]
        best = min((offer.for_front for offer in offers if offer.for_front), key=lambda each: each.nats)
        self._take_in([*offers, self._offer_of(best.form)], None)

    def begin_again(self) -> None:
        self.pool = Pool(self.rows.hints)
        self._take_in(self._first_offers(), None)

    def carry_over(self, state: State, share: float) -> None:
        """Refit a front from another target or other settings, but for its longest `share`."""
        front, offers = Finalists.of(state), []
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
        least = np.minimum.accumulate([1.0, *(each.wary_error for each in self.front)])[sizes]
        if self.rows.loss == "absolute":
            least[:] = 1.0
        known = np.isin(members.ids, offered)
        fresh = np.flatnonzero(~known & (errors < least * (1 - WORTH_OFFERING)))
        if not fresh.size:
            return members.ids[known]
        likeliest = count / 2 * portable.log(errors[fresh]) + NODE_NATS * lengths[fresh]
        if self.context.random.random() >= LIKELIEST_CHANCE:
            likeliest = errors[fresh] / least[fresh]
        place = int(fresh[likeliest.argmin()])
        features = [str(variable) for variable in range(self.rows.variables.count)]
        (tree,) = forest_to_json(take_trees(islands.bred, np.array([place])), features)
        with contextlib.suppress(ArithmeticError):
            form = read(tree, self.rows.variables)
            offset = (Term(1.0),) * all(term.factors for term in form)
            self._take_in([self._offer_of(form + offset, place, loosen=True)], members)
        known[place] = True
        return members.ids[known]

    def _first_offers(self) -> list[Offer]:
        constant, *others = simplest_forms(self.rows.finishing)
        # Unfinished, as a constant near zero would vanish and leave nothing to edit.
        return [self._offer_of(constant, finish=False), *map(self._offer_of, others)]

    def _offer_of(
        self, form: Form, parent: int = NO_PARENT, finish: bool = True, loosen: bool = False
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
        return Offer(own.error, pooled if finish or len(form) == 1 else None, own, parent)

    def _offer_of_child(self, child: Child) -> Offer:
        offer = Offer(child.error, child.fitted, child.fitted, child.parent, EDIT_NAMES[child.edit])
        if child.fitted is None or self.pool.rows is self.rows.finishing:
            return offer
        self.context.pause()
        try:
            size = tree_size(written(child.fitted.form, self.rows.variables, self.limit).tree)
            if child.error <= WORTH_FINISHING * self.front.least_error(size):
                return offer._replace(for_front=finished(child.fitted.form, self.rows.finishing))
        except ArithmeticError:
            pass
        return offer._replace(for_front=None)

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
        variables, entered = self.rows.variables, None
        with contextlib.suppress(ArithmeticError):
            if offer.for_pool and self.pool.would_admit(new := member(offer.for_pool, self.pool.rows, name)):
                entered = written(new.fitted.form, variables, self.limit)
                self.pool.admit(new)
        with contextlib.suppress(ArithmeticError):
            if offer.for_front and offer.for_front.error < math.inf:
                known = entered if offer.for_front is offer.for_pool else None
                writing = known or written(offer.for_front.form, variables, self.limit)
                entered = writing if self.front.admit(offer.for_front, writing, name, self.rows) else entered
        return None if entered is None else entered.over_inputs(variables)
