"""From scored trees to finished models: scaled, simplified, and scored on every row."""

from functools import cached_property

import numpy as np

from evoscope_engine.algorithms.fit.readable import gathered, signed, times
from evoscope_engine.forests import forest_from_json, forest_to_json
from evoscope_engine.formulas.scores import finite_or_none, root_mean_square
from evoscope_engine.formulas.simplify import simplify
from evoscope_engine.formulas.tree import Tree, tree_inputs
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.model import Model
from evoscope_engine.problems.problem import Problem
from evoscope_engine.scoring.evaluation import Evaluator

# An offset below this share of the target's spread is what rounding left of zero.
NEGLIGIBLE_OFFSET = 1e-9


class ModelMaker:
    """Makes the models of a front, which is asked for several times a second and changes a little each time.

    So it remembers the last front, and scores the new members together in compiled code: `Model.scored`
    would take seconds for a front on a million rows.
    """

    def __init__(self, problem: Problem, validation_rows: Ints, ranges: Floats, fitted_on: Evaluator) -> None:
        self._problem = problem
        self._validation_rows = validation_rows
        self._ranges = {
            name: (low, high) for name, (low, high) in zip(problem.inputs, ranges.tolist(), strict=True)
        }
        self._fitted_on = fitted_on
        self.spread = _spread(fitted_on.y) or 1.0
        self._known: dict[bytes, Model] = {}

    def of(self, scored: Individuals) -> list[Model]:
        forest, inputs = scored.forest, self._problem.inputs
        parts = map(slice, forest.starts[:-1], forest.starts[1:])
        keys = [forest.symbols[part].tobytes() + forest.values[part].tobytes() for part in parts]
        if new := [index for index, key in enumerate(keys) if key not in self._known]:
            raw = forest_to_json(scored.take(new).forest, inputs)
            trees = [
                self._finished(tree, *self._fitted_on.scaling(scored, index))
                for tree, index in zip(raw, new, strict=True)
            ]
            self._known |= zip((keys[index] for index in new), self._scored(trees), strict=True)
        self._known = {key: self._known[key] for key in keys}
        return [self._known[key] for key in keys]

    def _finished(self, tree: Tree, scale: float, offset: float) -> Tree:
        if not scale:
            return offset
        tree = signed(gathered(times(tree, scale)))
        return simplify(["add", tree, offset] if abs(offset) > NEGLIGIBLE_OFFSET * self.spread else tree)

    def _scored(self, trees: list[Tree]) -> list[Model]:
        problem = self._problem
        # In units of the target's spread, squares neither overflow nor vanish.
        forest = forest_from_json((["div", tree, self.spread] for tree in trees), problem.inputs)
        with np.errstate(all="ignore"):
            scores = {
                part: 1 + evaluator.score(forest).quality / variance
                for part, (evaluator, variance) in self._parts.items()
            }
        models = []
        for index, tree in enumerate(trees):
            used = set(tree_inputs(tree))
            ranges = {name: bounds for name, bounds in self._ranges.items() if name in used}
            r2 = {part: finite_or_none(values[index]) for part, values in scores.items()}
            models.append(
                Model(
                    tree=tree,
                    inputs=tuple(ranges),
                    target=problem.target,
                    train_r2=r2.get("training"),
                    validation_r2=r2.get("validation"),
                    test_r2=r2.get("test"),
                    ranges=ranges,
                )
            )
        return models

    @cached_property
    def _parts(self) -> dict[str, tuple[Evaluator, float]]:
        X, y = self._problem.X, self._problem.y / self.spread
        return {
            part: (Evaluator(X[rows], y[rows], errors=True), _spread(y[rows]) ** 2)
            for part, rows in self._problem.parts(self._validation_rows).items()
            if np.ptp(y[rows]) > 0
        }


def _spread(y: Floats) -> float:
    return root_mean_square(y - y.mean())
