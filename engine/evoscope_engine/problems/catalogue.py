"""The built-in problems, by name."""

import difflib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evoscope_engine.errors import InputError
from evoscope_engine.problems.problem import Problem
from evoscope_engine.problems.tower import tower


@dataclass(frozen=True)
class Entry:
    title: str
    family: str
    description: str
    build: Callable[[], Problem]


def _poly10() -> Problem:
    X = np.random.default_rng(0).uniform(-1, 1, (500, 10))
    x1, x2, x3, x4, x5, x6, x7, _, x9, x10 = X.T
    y = x1 * x2 + x3 * x4 + x5 * x6 + x1 * x7 * x9 + x3 * x6 * x10
    return Problem.from_arrays(X, y, train_rows=250, name="Poly-10")


CATALOGUE: dict[str, Entry] = {
    "poly10": Entry("Poly-10", "Similarity study", "A polynomial of ten inputs.", _poly10),
    "tower": Entry("Tower", "Similarity study", "25 measurements of a distillation tower.", tower),
}


def catalogue_entry(name: str) -> Entry:
    if name not in CATALOGUE:
        close = difflib.get_close_matches(name[:50].lower(), CATALOGUE, n=1)
        advice = f"Did you mean {close[0]!r}?" if close else "Try 'poly10' or 'tower'."
        raise InputError(f"There is no built-in problem called {name[:50]!r}. {advice}", "builtin")
    return CATALOGUE[name]
