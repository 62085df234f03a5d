"""Other rows for the same problem: a new split, and noise."""

from dataclasses import replace

from evoscope_engine.formulas.scores import root_mean_square
from evoscope_engine.problems.problem import Problem
from evoscope_engine.problems.sampling import rows_generator


def resplit(problem: Problem, seed: int) -> Problem:
    """Return the problem with its rows shuffled, so that as many as before train, but others."""
    return problem.reordered(rows_generator(seed).permutation(len(problem.y)))


def with_noise(problem: Problem, level: float, seed: int) -> Problem:
    """Add normal noise of `level` times their root mean square to the training targets, as SRBench does."""
    y, rows = problem.y.copy(), problem.train_rows
    y[:rows] += level * root_mean_square(y[:rows]) * rows_generator(seed, stream=1).standard_normal(rows)
    return replace(problem, y=y, name=f"{problem.name}, {100 * level:g}% noise")
