"""One plug-in of each kind. See docs/extending.md.

evoscope plugins check examples/lab.py
evoscope serve --plugin examples/lab.py
python examples/lab.py
"""

from typing import ClassVar, Literal

import numpy as np

from evoscope_engine import Algorithm, Problem, StandardGP, evolve, plugins
from evoscope_engine.algorithms.settings import setting
from evoscope_engine.individuals import Individuals
from evoscope_engine.state import State

plugins.function("softsign", "a / (1 + abs(a))")


@plugins.selector("best_on_a_few")
def best_on_a_few(population, count, random, *, size: int = 5, rows: int = 20):
    """A tournament that is judged on a few random rows.

    size: Contestants in a tournament.
    rows: Training rows that are drawn for each generation.
    """
    errors = population.errors(random.integers(population.problem.train_rows, size=rows)).mean(axis=1)
    picks = random.integers(len(population), size=(count, size))
    return picks[np.arange(count), errors[picks].argmin(axis=1)]


@plugins.mutation("hoist")
def hoist(tree, random):
    """One of the root's children takes its place."""
    return tree[random.integers(1, len(tree))] if isinstance(tree, list) else tree


@plugins.survival("short_and_good")
def short_and_good(population, count, random, *, penalty: float = 0.001):
    """The best of parents and children, after a penalty for each node."""
    return np.argsort(penalty * population.lengths() - population.quality(), kind="stable")[:count]


@plugins.measure("longest")
def longest(population):
    """Nodes in the longest tree."""
    return population.lengths().max()


X = np.random.default_rng(0).uniform(-3, 3, (300, 2))
plugins.problem("saturation", Problem.from_arrays(X, X[:, 0] / (1 + abs(X[:, 0])) * X[:, 1], train_rows=200))


@plugins.algorithm
class ImmigrantGP(Algorithm):
    title: ClassVar[str] = "GP with immigrants"
    summary: ClassVar[str] = "In every generation random trees take the places of the worst children."

    kind: Literal["immigrants"] = "immigrants"
    immigrants: int = setting(
        "Immigrants", 10, "Immigrants", "Random trees in a generation.", ge=1, le=10_000
    )

    def advance(self, state, context):
        population = state.population
        children = self.offspring(population, context.select(population, self.population_size), context)
        newcomers = self.newcomers(self.immigrants, context)
        ranked = Individuals.join([population.best(self.elites), newcomers, children.best(len(children))])
        return State(ranked.take(np.arange(self.population_size)))


if __name__ == "__main__":
    mine = StandardGP(
        generations=30,
        functions=["add", "mul", "softsign"],
        selector={"name": "best_on_a_few", "size": 3},
        mutations=["hoist", "replace_branch"],
        extra_measures=["longest"],
    )
    for algorithm in (StandardGP(generations=30), mine, ImmigrantGP(generations=30)):
        *_, last = evolve(Problem.builtin("saturation"), algorithm, seed=1)
        print(f"{algorithm.title}, {algorithm.flat_settings()['selector']}: test R² {last.test_r2:.4f}")
