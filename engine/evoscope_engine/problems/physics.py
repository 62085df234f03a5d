"""The Feynman and Strogatz laws, as SRBench (La Cava et al. 2021) poses them. The rows are generated here."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

import numpy as np

from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.parser import parse_formula
from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.benchmarks import Benchmark
from evoscope_engine.problems.sampling import Uniform

FEYNMAN_ROWS = 1000
FEYNMAN_TEST_ROWS = 250
STATE = ("x", "y")
TIMES = np.arange(100) / 10


def _feynman() -> Iterator[tuple[str, Benchmark]]:
    for line in files(__package__).joinpath("feynman.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("#"):
            continue
        number, formula, groups = line.split(" | ")
        ranges: dict[str, tuple[float, float]] = {}
        for group in groups.split(", "):
            names, bounds = group.split(" in ")
            low, high = map(float, bounds.split(".."))
            ranges |= dict.fromkeys(names.split(), (low, high))
        box = list(ranges.values())
        train, test = Uniform(FEYNMAN_ROWS, box), Uniform(FEYNMAN_TEST_ROWS, box)
        yield number, Benchmark(formula, train, test, inputs=tuple(ranges))


@dataclass(frozen=True)
class System:
    """Two differential equations. Its points are the states that it passes through, in random order."""

    title: str
    rates: tuple[str, str]
    starts: tuple[tuple[float, float], ...]

    @cached_property
    def states(self) -> Values:
        from scipy.integrate import solve_ivp  # Slow to import, and no other problem needs it.

        trees = [parse_formula(rate, STATE) for rate in self.rates]

        def rates(time: float, state: Values) -> Values:
            columns = dict(zip(STATE, state.reshape(2, -1), strict=True))
            return np.concatenate([evaluate_tree(tree, columns) for tree in trees])

        start = np.transpose(self.starts).ravel()
        paths = solve_ivp(rates, (0, TIMES[-1]), start, "DOP853", TIMES, rtol=1e-8, atol=1e-10).y
        # Rounding hides the last digits, in which processors may differ.
        return np.asarray(paths.reshape(2, -1).T.round(6))

    def points(self, random: np.random.Generator) -> Values:
        return random.permutation(self.states)

    def __str__(self) -> str:
        starts = ", ".join(f"({x:g}, {y:g})" for x, y in self.starts)
        return (
            f"the states of x' = {self.rates[0]}, y' = {self.rates[1]} at times 0, 0.1, …, 9.9 from {starts}"
        )


# From Strogatz, Nonlinear Dynamics and Chaos, with the starting points of La Cava, Danai and Spector (2016).
SYSTEMS = {
    "bacres": System(
        "Bacterial respiration",
        ("20 - x - x*y/(1 + 0.5*x^2)", "10 - x*y/(1 + 0.5*x^2)"),
        ((9.02, 12.8), (3.49, 13.07), (5.81, 9.94), (5.8, 9.79)),
    ),
    "barmag": System(
        "Bar magnets",
        ("0.5*sin(x - y) - sin(x)", "0.5*sin(y - x) - sin(y)"),
        ((4.26, 4.76), (4.67, 2.46), (4.12, 1.08), (4.44, 0.2)),
    ),
    "glider": System(
        "Glider",
        ("-0.05*x^2 - sin(y)", "x - cos(y)/x"),
        ((5.6, 1.86), (2.47, 0.87), (5.36, -1.32), (4.51, 0.35)),
    ),
    "lv": System(
        "Lotka-Volterra", ("3*x - 2*x*y - x^2", "2*y - x*y - y^2"), ((1, 3), (4, 1), (8, 2), (3, 3))
    ),
    "predprey": System(
        "Predator and prey",
        ("x*(4 - x - y/(1 + x))", "y*(x/(1 + x) - 0.075*y)"),
        ((4.86, 11.51), (6.58, 11.43), (5.75, 8.78), (5.8, 11.65)),
    ),
    "shearflow": System(
        "Shear flow",
        ("cos(y)/sin(y)*cos(x)", "(cos(y)^2 + 0.1*sin(y)^2)*sin(x)"),
        ((-1.4, -1.43), (-2.53, 1.02), (1.22, -0.57), (2.83, -1.46)),
    ),
    "vdp": System(
        "Van der Pol",
        ("10*(y - (x^3 - x)/3)", "-x/10"),
        ((0.36, 0.22), (0.68, 0.74), (0.01, 0.36), (0.24, 0.93)),
    ),
}

FEYNMAN = dict(_feynman())
STROGATZ = {
    f"{key}{number}": Benchmark(rate, system, held_out=100, inputs=STATE)
    for key, system in SYSTEMS.items()
    for number, rate in enumerate(system.rates, start=1)
}
