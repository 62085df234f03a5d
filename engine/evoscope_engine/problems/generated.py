"""A problem sampled from a formula that the user types."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationInfo, field_validator

from evoscope_engine.errors import InputError
from evoscope_engine.formulas.evaluate import evaluate_tree
from evoscope_engine.formulas.parser import MAX_LENGTH, parse_formula
from evoscope_engine.formulas.scores import root_mean_square
from evoscope_engine.formulas.text import formula_text, name_text
from evoscope_engine.formulas.tree import Tree, tree_inputs, tree_size
from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.problem import MAX_MAGNITUDE, MIN_TRAIN_ROWS, Problem
from evoscope_engine.problems.sampling import Uniform, mesh, rows_generator

MAX_ROWS = 1_000_000
MAX_INPUTS = 100
MAX_CELLS = 25_000_000
# Nodes times rows: a few seconds of NumPy.
MAX_WORK = 500_000_000
TITLE_LENGTH = 60

_Name = Annotated[str, StringConstraints(min_length=1, max_length=200)]
_Bound = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]


def defined_values(tree: Tree, columns: dict[str, Values]) -> Values:
    """Evaluate a formula that is to be a target, refusing it with an example row if it is ever undefined."""
    size, rows = tree_size(tree), len(next(iter(columns.values())))
    if size * rows > MAX_WORK:
        raise InputError(
            f"A formula of {size:,} nodes can be evaluated on at most {MAX_WORK // size:,} rows.", "formula"
        )
    values = evaluate_tree(tree, columns, portable=True)
    bad = np.flatnonzero(~np.isfinite(values))
    if bad.size:
        where = ", ".join(f"{name_text(name)} = {columns[name][bad[0]]:.6g}" for name in tree_inputs(tree))
        example = f", for example at {where}" if where else ""
        raise InputError(f"The formula is undefined on {bad.size:,} of {rows:,} rows{example}.", "formula")
    return values


class FormulaProblem(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # Ranges come first because the formula is checked against their names.
    ranges: dict[_Name, tuple[_Bound, _Bound]] = Field(
        min_length=1,
        max_length=MAX_INPUTS,
        title="Ranges",
        description="Lowest and highest value of each input. Inputs that the formula omits are distractors.",
    )
    formula: str = Field(
        max_length=MAX_LENGTH, title="Formula", description="The target, such as x^2 + sin(pi*z)."
    )
    rows: int = Field(
        200,
        ge=MIN_TRAIN_ROWS,
        le=MAX_ROWS,
        title="Training rows",
        description="A grid takes the most points that fit, with equally many values of each input.",
    )
    test_rows: int = Field(
        200, ge=0, le=MAX_ROWS, title="Test rows", description="Always drawn at random from the same ranges."
    )
    sampling: Literal["uniform", "grid"] = Field(
        "uniform", title="Sampling", description="Training rows at random, or evenly spaced with both ends."
    )
    noise: float = Field(
        0.0,
        ge=0,
        le=100,
        title="Noise",
        description="Standard deviation of normal noise on all rows, relative to that of the exact target.",
    )
    seed: int = Field(0, ge=0, lt=2**63, title="Data seed", description="The same seed gives the same rows.")

    @field_validator("ranges")
    @classmethod
    def _ranges_rise(cls, ranges: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
        for name, (low, high) in ranges.items():
            if low >= high:
                raise InputError(f"The range of {name!r} must rise, but goes from {low:g} to {high:g}.")
        return ranges

    @field_validator("formula")
    @classmethod
    def _formula_parses(cls, formula: str, info: ValidationInfo) -> str:
        if "ranges" in info.data:
            parse_formula(formula, info.data["ranges"])
        return formula

    def build(self, run_seed: int | None = None) -> Problem:
        """With `run_seed`, the rows are that seed's own."""
        if (self.rows + self.test_rows) * len(self.ranges) > MAX_CELLS:
            raise InputError(f"Rows times inputs may be at most {MAX_CELLS:,}.", "rows")
        tree = parse_formula(self.formula, self.ranges)
        # Sorted, because JSON objects and databases need not keep the order of keys.
        names = sorted(self.ranges, key=lambda name: (len(name), name))
        ranges = [self.ranges[name] for name in names]
        # Separate streams, so that the number of test rows never changes the training rows.
        random = np.random.default_rng(self.seed) if run_seed is None else rows_generator(run_seed, self.seed)
        train_random, test_random, noise_random = random.spawn(3)
        training = (
            self._grid(ranges) if self.sampling == "grid" else Uniform(self.rows, ranges).points(train_random)
        )
        X = np.vstack([training, Uniform(self.test_rows, ranges).points(test_random)])
        y = defined_values(tree, dict(zip(names, X.T, strict=True)))
        exact = y[: len(training)]
        y = y + self.noise * root_mean_square(exact - exact.mean()) * noise_random.standard_normal(len(y))
        title = formula_text(tree, digits=4)
        try:
            return Problem.from_arrays(
                X,
                y,
                inputs=names,
                target="f" if "y" in names else "y",
                train_rows=len(training),
                name=title if len(title) <= TITLE_LENGTH else title[: TITLE_LENGTH - 1] + "…",
                truth=tree,
            )
        except InputError as error:
            raise InputError(str(error), "formula") from None

    def _grid(self, ranges: list[tuple[float, float]]) -> Values:
        side = math.floor(round(self.rows ** (1 / len(ranges)), 9))
        if side < 2:
            raise InputError(
                f"A grid over {len(ranges)} inputs needs {2 ** len(ranges):,} rows or more.", "rows"
            )
        return mesh([np.linspace(low, high, side) for low, high in ranges])
