"""The built-in problems, by name."""

import difflib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from evoscope_engine.errors import InputError
from evoscope_engine.problems import benchmarks
from evoscope_engine.problems.benchmarks import Benchmark
from evoscope_engine.problems.problem import Problem
from evoscope_engine.problems.tower import tower


@dataclass(frozen=True)
class Entry:
    title: str
    family: str
    description: str
    build: Callable[[], Problem]


def _entry(title: str, family: str, benchmark: Benchmark) -> Entry:
    return Entry(title, family, benchmark.description, partial(benchmark.build, title))


def _numbered(key: str, title: str, family: str, members: Sequence[Benchmark]) -> dict[str, Entry]:
    return {
        f"{key}{number}": _entry(f"{title}{number}", family, benchmark)
        for number, benchmark in enumerate(members, start=1)
    }


CATALOGUE: dict[str, Entry] = {
    "poly10": _entry("Poly-10", "Similarity study", benchmarks.POLY10),
    "tower": Entry(
        "Tower",
        "Similarity study",
        "Propylene concentration at the top of a distillation tower, from 25 measurements. "
        "Training: the first 3,136 rows. Test: the other 1,863. Downloaded on first use.",
        tower,
    ),
    **_numbered("base", "Base target ", "Dynamic benchmark", benchmarks.BASE_TARGETS),
    **_numbered("nguyen", "Nguyen-", "Nguyen", benchmarks.NGUYEN),
    **_numbered("keijzer", "Keijzer-", "Keijzer", benchmarks.KEIJZER),
    **_numbered("vladislavleva", "Vladislavleva-", "Vladislavleva", benchmarks.VLADISLAVLEVA),
    **_numbered("pagie", "Pagie-", "Pagie", benchmarks.PAGIE),
    **_numbered("friedman", "Friedman-", "Friedman", benchmarks.FRIEDMAN),
}


def catalogue_entry(name: str) -> Entry:
    if name not in CATALOGUE:
        close = difflib.get_close_matches(name[:50].lower(), CATALOGUE, n=1)
        advice = f"Did you mean {close[0]!r}?" if close else "Try 'poly10' or 'tower'."
        raise InputError(f"There is no built-in problem called {name[:50]!r}. {advice}", "builtin")
    return CATALOGUE[name]
