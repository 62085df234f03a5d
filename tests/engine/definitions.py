"""The slow, obvious definitions that the kernels are tested against, and things to test them on."""

from collections import Counter

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from evoscope_engine import Problem
from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.tree import subtrees

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def small_problem(rows=60, train_rows=45, seed=0):
    X = np.random.default_rng(seed).uniform(-1, 1, (rows, 3))
    return Problem.from_arrays(X, X[:, 0] * X[:, 1] + X[:, 2], train_rows=train_rows)


def trees(binary=("add", "sub", "mul", "div"), unary=("square", "abs", "sqrt")):
    """Few distinct leaves, so that subtrees repeat. These functions round the same way everywhere."""
    numbers = st.sampled_from([0.0, 1.0, -2.0, 0.5])
    leaves = numbers | st.builds(
        lambda name, weight: {name: weight}, st.sampled_from(["x1", "x2", "x3"]), numbers
    )
    return st.recursive(
        leaves,
        lambda child: (
            st.tuples(st.sampled_from(binary), child, child).map(list)
            | st.tuples(st.sampled_from(unary), child).map(list)
        ),
        max_leaves=10,
    )


def output(tree, problem):
    return evaluate_tree(tree, problem.columns())[: problem.train_rows]


def status(values):
    largest = np.abs(values).max()
    if not largest <= 1e150:
        return "invalid"
    return "constant" if largest < 1e-150 or np.std(values / largest) <= 1e-12 else "varying"


def squared_correlation(first, second):
    return np.corrcoef(first / np.abs(first).max(), second / np.abs(second).max())[0, 1] ** 2


def quality(tree, problem):
    values = output(tree, problem)
    return (
        squared_correlation(values, problem.y[: problem.train_rows]) if status(values) == "varying" else 0.0
    )


def phenotypic(first, second):
    statuses = {status(first), status(second)}
    if statuses == {"varying"}:
        return squared_correlation(first, second)
    return float(statuses == {"constant"})


def canonical(tree, numbers):
    if isinstance(tree, list):
        children = [canonical(child, numbers) for child in tree[1:]]
        return f"{tree[0]}({sorted(children) if tree[0] in ('add', 'mul') else children})".replace("'", "")
    if numbers:
        return repr(tree)
    return next(iter(tree)) if isinstance(tree, dict) else "constant"


def genotypic(first, second, numbers=True):
    one, other = (Counter(canonical(node, numbers) for node in subtrees(tree)) for tree in (first, second))
    return 2 * (one & other).total() / (one.total() + other.total())


def mean_of_pairs(matrix):
    return np.asarray(matrix)[np.triu_indices(len(matrix), 1)].mean()


def untimed(records):
    """Return everything that a run recorded but its times, in a form that compares NaN as equal."""

    def plain(measures):
        return {name: repr(value) for name, value in measures.items() if name != "cpu_seconds"}

    return [(plain(r.measures), {k: plain(layer) for k, layer in r.layers.items()}, r.usage) for r in records]
