"""The variables that forms are made of: the inputs, as nearly as possible in the user's own units."""

from collections.abc import Sequence

import numpy as np

from evoscope_engine.algorithms.fit.units import Units
from evoscope_engine.formulas.tree import Tree
from evoscope_engine.kernels.compiler import Floats, Ints
from evoscope_engine.primitives import portable
from evoscope_engine.problems.problem import Problem

# An input beyond this magnitude or its reciprocal is brought near 1, or its powers would leave float64.
EXTREME = 1e50


class Variables:
    """Variable i is `weights[i]` times feature i of `units`, before that is scaled.

    A *positive* variable can take any exponent, and one that is merely *unsigned* any positive one.
    """

    def __init__(self, problem: Problem, units: Units, functions: Sequence[str]) -> None:
        self.units = units
        self.functions = frozenset(functions)
        self.names = [problem.inputs[source] for source in units.sources]
        self.taken = {*problem.inputs, problem.target}
        self.weighted = problem.weights is not None
        self.count = len(self.names)
        self.levels = {
            variable: len(problem.categories[name])
            for variable, name in enumerate(self.names)
            if name in problem.categories
        }
        ends = units.ranges[units.sources] - units.shifts[:, None]
        self.weights = np.array([_weight(scale) for scale in units.scales]) * np.where(ends[:, 1] < 0, -1, 1)
        self.sizes: list[float] = np.abs(units.scales * self.weights).tolist()
        ends = np.sort(ends * self.weights[:, None], axis=1)
        numeric = [v for v in range(self.count) if v not in self.levels and ends[v, 0] < ends[v, 1]]
        self.numeric = numeric
        self.unsigned = frozenset(v for v in numeric if ends[v, 0] >= 0)
        self.positive = frozenset(v for v in numeric if ends[v, 0] > 0)
        # Of an input that is offered with and without its offset, the first form.
        self.primary = [v for v in numeric if v == 0 or self.names[v] != self.names[v - 1]]
        # Forms mean the same under variables with the same fingerprint.
        levels = [self.levels.get(variable, 0) for variable in range(self.count)]
        self.fingerprint = np.concatenate([units.sources, units.shifts, self.weights, levels])

    def values(self, problem: Problem, rows: Ints, variables: Sequence[int]) -> Floats:
        """Return one row for each of these variables."""
        columns, values = problem.coded_columns(), np.empty((len(variables), rows.size))
        for place, v in enumerate(variables):
            values[place] = (columns[self.names[v]][rows] - self.units.shifts[v]) * self.weights[v]
        return values

    def tree(self, variable: int, scale: float = 1.0) -> Tree:
        """Write a multiple of a variable in terms of its input."""
        name, shift = self.names[variable], float(self.units.shifts[variable])
        weight = scale * float(self.weights[variable])
        if not shift:
            return {name: weight}
        subtracts = "sub" in self.functions and shift > 0
        shifted = ["sub", {name: 1.0}, shift] if subtracts else ["add", {name: 1.0}, -shift]
        return shifted if weight == 1 else ["mul", weight, shifted]

    def allows(self, exponent: float) -> bool:
        """Say whether the functions can write this power."""
        if "pow" in self.functions or {"exp", "log"} <= self.functions:
            return True
        if exponent < 0 and self.functions.isdisjoint({"div", "protected_div", "inv"}):
            return False
        return exponent.is_integer() or ("sqrt" in self.functions and (2 * exponent).is_integer())


def _weight(scale: float) -> float:
    if 1 / EXTREME < scale < EXTREME:
        return 1.0
    return float(f"1e{-round(float(portable.log(scale)) / float(portable.log(10.0)))}")
