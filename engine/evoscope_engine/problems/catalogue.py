"""The problems that can be asked for by name, and the suites that they form."""

import difflib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from evoscope_engine.errors import InputError
from evoscope_engine.problems import benchmarks, physics, pmlb
from evoscope_engine.problems.benchmarks import Benchmark
from evoscope_engine.problems.problem import Problem
from evoscope_engine.problems.resampling import resplit, with_noise
from evoscope_engine.problems.tower import tower
from evoscope_engine.registry import Plugin, Registry


@dataclass(frozen=True)
class Entry:
    """`draw` takes a seed, or None for the standard rows. A generated problem has its `benchmark`."""

    title: str
    family: str
    description: str
    draw: Callable[[int | None], Problem]
    benchmark: Benchmark | None = None

    def build(self, seed: int | None = None, noise: float = 0.0) -> Problem:
        """Return the standard rows, or a seed's own. `noise` is relative to the target's root mean square."""
        problem = self.draw(seed)
        return with_noise(problem, noise, seed or 0) if noise else problem


class Suite(NamedTuple):
    """All the problems of the family `title`."""

    title: str
    description: str


def _generated(title: str, family: str, benchmark: Benchmark) -> Entry:
    return Entry(title, family, benchmark.description, partial(benchmark.build, title), benchmark)


def _table(title: str, family: str, description: str, load: Callable[[], Problem]) -> Entry:
    return Entry(title, family, description, lambda seed: load() if seed is None else resplit(load(), seed))


def _pmlb(table: str) -> Entry:
    return Entry(table, "SRBench", pmlb.description(table), partial(pmlb.split_table, table))


def _numbered(key: str, title: str, family: str, members: Sequence[Benchmark]) -> Iterator[tuple[str, Entry]]:
    for number, benchmark in enumerate(members, start=1):
        yield f"{key}{number}", _generated(f"{title}{number}", family, benchmark)


def _built_in() -> Iterator[tuple[str, Entry]]:
    yield "poly10", _generated("Poly-10", "Similarity study", benchmarks.POLY10)
    about_tower = (
        "Propylene concentration at the top of a distillation tower, from 25 measurements. "
        "Training: the first 3,136 rows. Test: the other 1,863. Downloaded on first use."
    )
    yield "tower", _table("Tower", "Similarity study", about_tower, tower)
    yield from _numbered("base", "Base target ", "Dynamic benchmark", benchmarks.BASE_TARGETS)
    yield from _numbered("nguyen", "Nguyen-", "Nguyen", benchmarks.NGUYEN)
    yield from _numbered("keijzer", "Keijzer-", "Keijzer", benchmarks.KEIJZER)
    yield from _numbered("vladislavleva", "Vladislavleva-", "Vladislavleva", benchmarks.VLADISLAVLEVA)
    yield from _numbered("pagie", "Pagie-", "Pagie", benchmarks.PAGIE)
    yield from _numbered("friedman", "Friedman-", "Friedman", benchmarks.FRIEDMAN)
    for number, law in physics.FEYNMAN.items():
        title = f"Feynman {number.replace('test.', 'test ')}"
        yield f"feynman_{number.replace('.', '_')}", _generated(title, "Feynman", law)
    for key, law in physics.STROGATZ.items():
        title = f"{physics.SYSTEMS[key[:-1]].title} {key[-1]}"
        yield f"strogatz_{key}", _generated(title, "Strogatz", law)
    for table in pmlb.TABLES:
        yield pmlb.PREFIX + table, _pmlb(table)


CATALOGUE = Registry("problem", dict(_built_in()))
SUITES = {
    "nguyen": Suite("Nguyen", "12 small formulas of one or two inputs."),
    "keijzer": Suite("Keijzer", "15 formulas that test interpolation and scaling."),
    "vladislavleva": Suite("Vladislavleva", "8 formulas whose test rows lie beyond the training ranges."),
    "feynman": Suite("Feynman", "116 laws of physics, of up to nine inputs."),
    "strogatz": Suite("Strogatz", "14 rates of change of seven dynamical systems."),
    "srbench": Suite("SRBench", "Tables without a known formula, from PMLB. Downloaded on first use."),
}


def add_problem(name: str, problem: Problem, origin: Plugin | None = None) -> None:
    if not isinstance(problem, Problem):
        raise InputError(f"The problem {name} must be a Problem, not {type(problem).__name__}.")
    test_rows = len(problem.y) - problem.train_rows
    description = (
        f"{problem.target} from {len(problem.inputs):,} inputs. "
        f"Training: {problem.train_rows:,} rows. Test: {test_rows:,} rows."
    )
    # A problem built from arrays is called "Table" unless it was named.
    named = replace(problem, name=name) if problem.name == "Table" else problem
    CATALOGUE.add(name, _table(named.name, "Plug-ins", description, lambda: named), origin)


def catalogue_entry(name: str) -> Entry:
    if name not in CATALOGUE:
        if name in (pmlb.PREFIX + table for table in pmlb.suite_tables()):
            return _pmlb(name.removeprefix(pmlb.PREFIX))
        close = difflib.get_close_matches(name[:50].lower(), CATALOGUE, n=1)
        advice = f"Did you mean {close[0]!r}?" if close else "Try 'poly10' or 'tower'."
        raise InputError(f"There is no built-in problem called {name[:50]!r}. {advice}", "builtin")
    return CATALOGUE[name]


def suite_problems(suite: str) -> list[str]:
    """Return the names of a suite's problems."""
    if suite not in SUITES:
        raise InputError(f"There is no suite {suite[:50]!r}. Choose from {', '.join(SUITES)}.", "suite")
    if suite == "srbench":
        return [pmlb.PREFIX + table for table in pmlb.suite_tables()]
    return [name for name, entry in CATALOGUE.items() if entry.family == SUITES[suite].title]
