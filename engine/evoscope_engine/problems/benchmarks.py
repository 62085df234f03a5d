"""Published benchmark functions with their sampling. docs/problems.md gives the sources."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, cast

import numpy as np

from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.parser import parse_formula
from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.problem import Problem
from evoscope_engine.problems.sampling import Evenly, Steps, Uniform, rows_generator

TEST_ROWS = 200
# Each seed's rows are stored, so a seed gets only so many points of a dense test grid.
MOST_TEST_ROWS = 20_000


class Sample(Protocol):
    def points(self, random: np.random.Generator) -> Values: ...


@dataclass(frozen=True)
class Benchmark:
    """`compute` stands in where `formula` needs more than the formula language. `noise` is absolute.

    The test rows are a sample of their own, or else the last `held_out` points of `train`.
    """

    formula: str
    train: Sample
    test: Sample | None = None
    noise: float = 0.0
    compute: Callable[..., Values] | None = None
    held_out: int = 0
    inputs: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        noise = f" + N(0, {self.noise:g})" if self.noise else ""
        test = self.test or f"{self.held_out:,} of these rows, held out at random"
        inputs = f" Inputs: {', '.join(self.inputs)}." if self.inputs else ""
        return f"{self.target} = {self.formula}{noise}.{inputs} Training: {self.train}. Test: {test}."

    @property
    def target(self) -> str:
        return "f" if "y" in self.inputs else "y"

    def exact(self, X: Values) -> Values:
        """Return the target without noise."""
        if self.compute:
            return self.compute(*X.T)
        names = self._names(X)
        columns = dict(zip(names, X.T, strict=True))
        return evaluate_tree(parse_formula(self.formula, names), columns, portable=True)

    def build(self, title: str, seed: int | None = None) -> Problem:
        """Draw the rows of a seed, or without one the rows that every installation has."""
        random = np.random.default_rng(0) if seed is None else rows_generator(seed)
        samples = [sample.points(random) for sample in (self.train, self.test) if sample]
        if seed is not None and len(samples[-1]) > MOST_TEST_ROWS:
            samples[-1] = random.permutation(samples[-1])[:MOST_TEST_ROWS]
        X = np.vstack(samples)
        y = self.exact(X) + random.normal(0, self.noise, len(X))
        train_rows = len(samples[0]) - self.held_out
        names = self._names(X)
        truth = None if self.compute else parse_formula(self.formula, names)
        return Problem.from_arrays(
            X, y, inputs=names, target=self.target, train_rows=train_rows, name=title, truth=truth
        )

    def _names(self, X: Values) -> tuple[str, ...]:
        width = X.shape[1]
        return self.inputs or (("x",) if width == 1 else tuple(f"x{column + 1}" for column in range(width)))


def _with_test_rows(*benchmarks: Benchmark) -> tuple[Benchmark, ...]:
    """Give benchmarks that were published without test rows some, from the ranges that train."""
    return tuple(
        replace(benchmark, test=Uniform(TEST_ROWS, cast("Uniform | Steps | Evenly", benchmark.train).ranges))
        for benchmark in benchmarks
    )


def _harmonic(x: Values) -> Values:
    return np.array([math.fsum(1 / term for term in range(1, int(last) + 1)) for last in x])


_SALUSTOWICZ = "x^3*exp(-x)*cos(x)*sin(x)*(sin(x)^2*cos(x) - 1)"

POLY10 = Benchmark(
    "x1*x2 + x3*x4 + x5*x6 + x1*x7*x9 + x3*x6*x10", Uniform(250, [(-1, 1)] * 10), Uniform(250, [(-1, 1)] * 10)
)

# Tuite, O'Neill and Brabazon (2013), in the paper's order.
BASE_TARGETS = _with_test_rows(
    Benchmark("x^8 + 3*cos(x) + x^5 + x", Evenly(20, -1, 1)),
    Benchmark("x^5 + x^4 + x^3 + x^2/4 + x", Evenly(20, -1, 1)),
    Benchmark("cos(1)*sin(x^3) - ln(1) + exp(x + 1) + x^4", Evenly(20, -1, 1)),
    Benchmark("x/(x + 1) - x^3 + pi", Evenly(20, 0, 2)),
    Benchmark("x^6 + x^5 + x^4 + x^3 + x^2 + x", Evenly(20, -1, 1)),
    Benchmark("ln(x + 1) + ln(x^2 + 1)", Evenly(20, 0, 2)),
    Benchmark("sqrt(x)", Evenly(20, 0, 4)),
    Benchmark("sin(x^2)*cos(x) - 1", Evenly(20, -1, 1)),
    Benchmark("x^8 + x^7 + x^6 + x^5 + x^4", Evenly(20, -1, 1)),
    Benchmark(_SALUSTOWICZ, Evenly(200, 0, 10)),
    Benchmark("ln(2)/x + 7*cos(x)", Evenly(20, 2, 4)),
    Benchmark("(sin(x) + sin(x + x^2))/(x - 2)", Evenly(20, -1, 1)),
    Benchmark("0.3*x*sin(2*pi*x) + x^10", Evenly(20, -1, 1)),
)

_LINE, _SQUARE = Uniform(20, [(-1, 1)]), Uniform(100, [(0, 1)] * 2)
NGUYEN = _with_test_rows(
    Benchmark("x^3 + x^2 + x", _LINE),
    Benchmark("x^4 + x^3 + x^2 + x", _LINE),
    Benchmark("x^5 + x^4 + x^3 + x^2 + x", _LINE),
    Benchmark("x^6 + x^5 + x^4 + x^3 + x^2 + x", _LINE),
    Benchmark("sin(x^2)*cos(x) - 1", _LINE),
    Benchmark("sin(x) + sin(x + x^2)", _LINE),
    Benchmark("ln(x + 1) + ln(x^2 + 1)", Uniform(20, [(0, 2)])),
    Benchmark("sqrt(x)", Uniform(20, [(0, 4)])),
    Benchmark("sin(x1) + sin(x2^2)", _SQUARE),
    Benchmark("2*sin(x1)*cos(x2)", _SQUARE),
    Benchmark("x1^x2", _SQUARE),
    Benchmark("x1^4 - x1^3 + x2^2/2 - x2", _SQUARE),
)

_BOX = [(-1, 1), (1, 2), (-1, 1)]
_FEW, _DENSE = Uniform(20, [(-3, 3)] * 2), Steps([(-3, 3, 0.01)] * 2)
KEIJZER = (
    Benchmark("0.3*x*sin(2*pi*x)", Steps([(-1, 1, 0.1)]), Steps([(-1, 1, 0.001)])),
    Benchmark("0.3*x*sin(2*pi*x)", Steps([(-2, 2, 0.1)]), Steps([(-2, 2, 0.001)])),
    Benchmark("0.3*x*sin(2*pi*x)", Steps([(-3, 3, 0.1)]), Steps([(-3, 3, 0.001)])),
    Benchmark(_SALUSTOWICZ, Steps([(0, 10, 0.05)]), Steps([(0.05, 10.05, 0.05)])),
    Benchmark("30*x1*x3/((x1 - 10)*x2^2)", Uniform(1000, _BOX), Uniform(10_000, _BOX)),
    Benchmark("1 + 1/2 + … + 1/x", Steps([(1, 50, 1)]), Steps([(1, 120, 1)]), compute=_harmonic),
    Benchmark("ln(x)", Steps([(1, 100, 1)]), Steps([(1, 100, 0.1)])),
    Benchmark("sqrt(x)", Steps([(0, 100, 1)]), Steps([(0, 100, 0.1)])),
    Benchmark("ln(x + sqrt(x^2 + 1))", Steps([(0, 100, 1)]), Steps([(0, 100, 0.1)])),
    Benchmark("x1^x2", _SQUARE, Steps([(0, 1, 0.01)] * 2)),
    Benchmark("x1*x2 + sin((x1 - 1)*(x2 - 1))", _FEW, _DENSE),
    Benchmark("x1^4 - x1^3 + x2^2/2 - x2", _FEW, _DENSE),
    Benchmark("6*sin(x1)*cos(x2)", _FEW, _DENSE),
    Benchmark("8/(2 + x1^2 + x2^2)", _FEW, _DENSE),
    Benchmark("x1^3/5 + x2^3/2 - x2 - x1", _FEW, _DENSE),
)

VLADISLAVLEVA = (
    Benchmark(
        "exp(-(x1 - 1)^2)/(1.2 + (x2 - 2.5)^2)", Uniform(100, [(0.3, 4)] * 2), Steps([(-0.2, 4.2, 0.1)] * 2)
    ),
    Benchmark(_SALUSTOWICZ, Steps([(0.05, 10, 0.1)]), Steps([(-0.5, 10.5, 0.05)])),
    Benchmark(
        "x1^3*exp(-x1)*cos(x1)*sin(x1)*(sin(x1)^2*cos(x1) - 1)*(x2 - 5)",
        Steps([(0.05, 10, 0.1), (0.05, 10.05, 2)]),
        Steps([(-0.5, 10.5, 0.05), (-0.5, 10.5, 0.5)]),
    ),
    Benchmark(
        "10/(5 + (x1 - 3)^2 + (x2 - 3)^2 + (x3 - 3)^2 + (x4 - 3)^2 + (x5 - 3)^2)",
        Uniform(1024, [(0.05, 6.05)] * 5),
        Uniform(5000, [(-0.25, 6.35)] * 5),
    ),
    Benchmark(
        "30*(x1 - 1)*(x3 - 1)/(x2^2*(x1 - 10))",
        Uniform(300, [(0.05, 2), (1, 2), (0.05, 2)]),
        Steps([(-0.05, 2.1, 0.15), (0.95, 2.05, 0.1), (-0.05, 2.1, 0.15)]),
    ),
    Benchmark("6*sin(x1)*cos(x2)", Uniform(30, [(0.1, 5.9)] * 2), Steps([(-0.05, 6.05, 0.02)] * 2)),
    Benchmark(
        "(x1 - 3)*(x2 - 3) + 2*sin((x1 - 4)*(x2 - 4))",
        Uniform(300, [(0.05, 6.05)] * 2),
        Uniform(1000, [(-0.25, 6.35)] * 2),
    ),
    Benchmark(
        "((x1 - 3)^4 + (x2 - 3)^3 - (x2 - 3))/((x2 - 2)^4 + 10)",
        Uniform(50, [(0.05, 6.05)] * 2),
        Steps([(-0.25, 6.35, 0.2)] * 2),
    ),
)

PAGIE = _with_test_rows(Benchmark("1/(1 + x1^-4) + 1/(1 + x2^-4)", Steps([(-5, 5, 0.4)] * 2)))

_CUBE = [(0, 1)] * 10
_CIRCUIT = [(0, 100), (40 * math.pi, 560 * math.pi), (0, 1), (1, 11)]
FRIEDMAN = (
    Benchmark(
        "10*sin(pi*x1*x2) + 20*(x3 - 0.5)^2 + 10*x4 + 5*x5",
        Uniform(200, _CUBE),
        Uniform(1000, _CUBE),
        noise=1,
    ),
    Benchmark(
        "sqrt(x1^2 + (x2*x3 - 1/(x2*x4))^2)", Uniform(200, _CIRCUIT), Uniform(1000, _CIRCUIT), noise=125
    ),
    Benchmark(
        "atan((x2*x3 - 1/(x2*x4))/x1)",
        Uniform(200, _CIRCUIT),
        Uniform(1000, _CIRCUIT),
        noise=0.1,
    ),
)
