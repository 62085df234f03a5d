"""The slow definitions of both similarities, for trees of any names and arities."""

from collections import Counter
from itertools import combinations

import numpy as np

from evoscope_engine.formulas.tree import subtrees
from tests.engine.definitions import phenotypic, squared_correlation, status


def canonical(tree, commutative, numbers):
    if isinstance(tree, list):
        children = [canonical(child, commutative, numbers) for child in tree[1:]]
        return ("function", tree[0], *(sorted(children, key=repr) if tree[0] in commutative else children))
    name, number = next(iter(tree.items())) if isinstance(tree, dict) else (None, tree)
    return "leaf", name, float(number) if numbers else None


def genotypic(first, second, commutative=(), numbers=True):
    one, other = (
        Counter(canonical(node, commutative, numbers) for node in subtrees(tree)) for tree in (first, second)
    )
    return 2 * (one & other).total() / (one.total() + other.total())


def measures(trees, outputs, y, commutative=()):
    outputs = np.array(outputs, dtype=float)[:, : len(y)]
    quality = [squared_correlation(row, y) if status(row) == "varying" else 0 for row in outputs]
    return {
        "genotypic_similarity": np.mean([genotypic(*pair, commutative) for pair in combinations(trees, 2)]),
        "shape_similarity": np.mean(
            [genotypic(*pair, commutative, False) for pair in combinations(trees, 2)]
        ),
        "phenotypic_similarity": np.mean([phenotypic(*pair) for pair in combinations(outputs, 2)]),
        "best_quality": max(quality),
        "mean_quality": np.mean(quality),
        "mean_length": np.mean([len(list(subtrees(tree))) for tree in trees]),
    }


def random_population(random, size, rows):
    """Odd arities, few distinct leaves, and outputs of which one is constant and one undefined."""

    def tree(depth):
        if depth == 0 or random.random() < 0.2:
            return [1.0, 2, {"x1": 1}, {"x2": 1}, {"x2": -0.5}, ["rand"]][random.integers(6)]
        name, arity = [("sum", 3), ("neg", 1), ("if", 3), ("sum", 2), ("<b>×", 2)][random.integers(5)]
        return [name, *(tree(depth - 1) for _ in range(arity))]

    outputs = random.normal(size=(size, 3)) @ random.normal(size=(3, rows)) + random.normal(size=(size, rows))
    outputs[:2], outputs[2, 0], outputs[3] = 7.0, np.inf, outputs[4] * 1e-140
    return [tree(3) for _ in range(size)], outputs
