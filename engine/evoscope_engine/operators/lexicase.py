"""Semi-dynamic ε-lexicase selection (La Cava et al., 2019), with down-sampling (Hernandez et al., 2019)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from evoscope_engine.components import Component
from evoscope_engine.individuals import Individuals
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.kernels.lexicase import select_lexicase
from evoscope_engine.measures.population import Population
from evoscope_engine.operators.selection import SELECTORS

# Errors computed, and errors that selection may have to read, between two chances to interrupt.
ERRORS_PER_BLOCK = 2**19
READS_PER_BATCH = 2**28
MIN_BLOCK_ROWS = 64


@dataclass(frozen=True, eq=False)
class Cases:
    """The errors of a population's distinct valid trees, as (rows, trees), and each row's ε.

    The copies of tree t are members[starts[t]:starts[t + 1]].
    """

    of: Individuals
    errors: Floats
    epsilon: Floats
    members: Ints
    starts: Ints


def lexicase(
    population: Population,
    count: int,
    random: np.random.Generator,
    *,
    sample: Annotated[float, Field(gt=0, le=1)] = 1.0,
) -> Ints:
    """Semi-dynamic ε-lexicase (La Cava et al., 2019): whoever stays near the best on one row after another.

    A tree is scored on all rows and counts as one evaluation, whatever the sample.

    sample: The share of the training rows that is drawn for each generation's selection.
    """
    memo, total = population.memo, population.problem.train_rows
    if "lexicase rows" not in memo:
        drawn = max(1, round(sample * total))
        memo["lexicase rows"] = (
            np.sort(random.permutation(total)[:drawn]) if drawn < total else np.arange(total)
        )
    if "lexicase cases" not in memo or memo["lexicase cases"].of is not population.individuals:
        memo.pop("lexicase cases", None)
        memo["lexicase cases"] = cases_of(population, memo["lexicase rows"])
    cases: Cases = memo["lexicase cases"]
    if not cases.members.size:
        return random.integers(len(population), size=count)
    key, batch = int(random.integers(2**63)), max(1, READS_PER_BATCH // cases.errors.size)
    chosen = np.empty(count, np.int64)
    for first in range(0, count, batch):
        population.pause()
        chosen[first : first + batch] = select_lexicase(
            cases.errors, cases.epsilon, cases.starts, key, first, min(batch, count - first)
        )
    return cases.members[chosen]


def cases_of(population: Population, rows: Ints) -> Cases:
    valid = np.flatnonzero(~np.isnan(population.individuals.traits["spread"]))
    _, firsts, tree, copies = np.unique(
        population.graph().roots[valid], return_index=True, return_inverse=True, return_counts=True
    )
    errors, epsilon = np.empty((rows.size, firsts.size)), np.zeros(rows.size)
    if valid.size:
        distinct, step = population.take(valid[firsts]), max(MIN_BLOCK_ROWS, ERRORS_PER_BLOCK // valid.size)
        for begin in range(0, rows.size, step):
            population.pause()
            block = slice(begin, begin + step)
            errors[block] = distinct.errors(rows[block]).T
            epsilon[block] = median_deviations(errors[block].take(tree, axis=1))
    members = valid[np.argsort(tree, kind="stable")]
    return Cases(population.individuals, errors, epsilon, members, np.append(0, np.cumsum(copies)))


def median_deviations(values: Floats) -> Floats:
    """Return each row's median absolute deviation from its median. `values` is overwritten."""

    def medians() -> Floats:
        # NumPy sorts with vector instructions, which beats its own median several times over.
        values.sort(axis=1)
        return (values[:, (values.shape[1] - 1) // 2] + values[:, values.shape[1] // 2]) / 2

    with np.errstate(invalid="ignore"):
        values -= medians()[:, None]
        np.abs(values, out=values)
        return np.nan_to_num(medians())


def _memory_bytes(trees: int, rows: int, sample: float = 1) -> float:
    return 8 * trees * rows * sample + 32 * max(ERRORS_PER_BLOCK, MIN_BLOCK_ROWS * trees)


def _seconds(trees: int, rows: int, sample: float = 1) -> float:
    """Each tree's errors, then for each parent a few passes over all trees."""
    return trees * (1.5e-8 * rows * sample + 5e-9 * trees)


SELECTORS.add("lexicase", Component.of(lexicase, memory_bytes=_memory_bytes, seconds=_seconds))
