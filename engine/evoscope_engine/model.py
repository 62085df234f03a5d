"""A formula with its scores and the ranges it was trained on: what a search hands to its user."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from evoscope_engine.errors import InputError
from evoscope_engine.formulas.categories import CategoryConstant, constant_names, level_codes, without_codes
from evoscope_engine.formulas.evaluate import Columns, evaluate_tree, numeric_columns
from evoscope_engine.formulas.scores import Loss, r_squared
from evoscope_engine.formulas.text import formula_text
from evoscope_engine.formulas.tree import Tree, check_tree, tree_inputs, tree_size
from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.problem import Problem

FORMAT_VERSION = 2
_SCORES = ("train_r2", "validation_r2", "test_r2")


@dataclass(frozen=True)
class Model:
    """The tree's variables are the inputs that hold numbers, which `ranges` lists, and the `constants`.

    `inputs` are the columns that `predict` needs: those, and the categories that the constants depend on.
    """

    tree: Tree
    inputs: tuple[str, ...]
    target: str = "y"
    train_r2: float | None = None
    validation_r2: float | None = None
    test_r2: float | None = None
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    constants: dict[str, CategoryConstant] = field(default_factory=dict)
    loss: Loss = "squared"

    @classmethod
    def unscored(
        cls,
        tree: Tree,
        problem: Problem,
        *,
        constants: Mapping[str, CategoryConstant] | None = None,
        loss: Loss = "squared",
    ) -> "Model":
        """Make a model of a tree. What it computes from a category's codes becomes a constant."""
        given = {name: constants[name] for name in tree_inputs(tree) if constants and name in constants}
        names = constant_names({*problem.inputs, problem.target, *given})
        tree, found = without_codes(tree, problem.categories, names)
        used = {*tree_inputs(tree), *(constant.column for constant in (given | found).values())}
        problem = problem.rows_for(used)
        inputs = tuple(name for name in problem.inputs if name in used)
        ranges = {name: problem.range_of(name) for name in inputs if name not in problem.categories}
        return cls(tree, inputs, problem.target, ranges=ranges, constants=given | found, loss=loss)

    @classmethod
    def scored(
        cls,
        tree: Tree,
        problem: Problem,
        validation_rows: ArrayLike | None = None,
        *,
        constants: Mapping[str, CategoryConstant] | None = None,
        loss: Loss = "squared",
    ) -> "Model":
        """Score a tree as it stands, without rescaling it, on every row that has its inputs.

        `validation_rows` holds the indices of training rows that were kept out of fitting. They count
        towards `validation_r2` in place of `train_r2`. R² is the plain one, whatever weights and loss.
        """
        model = cls.unscored(tree, problem, constants=constants, loss=loss)
        problem = problem.rows_for(model.inputs)
        predicted = model.predict(problem.columns())
        scores = {
            part: r_squared(predicted[rows], problem.y[rows])
            for part, rows in problem.parts(validation_rows).items()
        }
        return replace(
            model,
            train_r2=scores.get("training"),
            validation_r2=scores.get("validation"),
            test_r2=scores.get("test"),
        )

    @property
    def formula(self) -> str:
        return formula_text(self.tree)

    @property
    def size(self) -> int:
        return tree_size(self.tree)

    @property
    def categories(self) -> dict[str, tuple[str, ...]]:
        """The inputs that hold text, each with the levels that the model knows."""
        return {constant.column: tuple(constant.values) for constant in self.constants.values()}

    @property
    def variable_ranges(self) -> dict[str, tuple[float, float]]:
        """The range of each of the tree's variables, constants included: for rounding and for hazards."""
        spans = {name: (min(c.values.values()), max(c.values.values())) for name, c in self.constants.items()}
        return self.ranges | spans

    def variables(self, columns: Columns) -> dict[str, Values]:
        """Return the value of each of the tree's variables in each row. An unknown level is refused."""
        given = {name: columns[name] for name in self.inputs if name in columns}
        given |= {
            name: level_codes(given[name], levels, name)
            for name, levels in self.categories.items()
            if name in given
        }
        numbers = numeric_columns(given, self.inputs)
        for name, constant in self.constants.items():
            values = np.array([*map(constant.values.get, self.categories[constant.column]), np.nan])
            numbers[name] = values[np.nan_to_num(numbers[constant.column], nan=-1).astype(np.intp)]
        return {name: numbers[name] for name in tree_inputs(self.tree)}

    def predict(self, columns: Columns) -> Values:
        """Predict from columns picked by name; their order, and any others, do not matter."""
        return evaluate_tree(self.tree, self.variables(columns) if self.constants else columns)

    def to_json(self) -> dict[str, Any]:
        return {
            "version": FORMAT_VERSION,
            "formula": self.formula,
            "tree": self.tree,
            "inputs": list(self.inputs),
            "target": self.target,
            "size": self.size,
            **{score: getattr(self, score) for score in _SCORES},
            "ranges": {name: list(bounds) for name, bounds in self.ranges.items()},
            "constants": {name: asdict(constant) for name, constant in self.constants.items()},
            "loss": self.loss,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any] | str | bytes) -> "Model":
        """Load what `to_json` gave, or a model file's content. The tree counts; `formula` is for readers."""
        try:
            fields = json.loads(stored) if isinstance(stored, str | bytes) else stored
            if fields["version"] > FORMAT_VERSION:
                raise InputError("This model was saved by a newer Evoscope. Upgrade to open it.")
            inputs = tuple(str(name) for name in fields["inputs"])
            constants = _constants(fields.get("constants", {}), inputs)
            numbers = set(inputs) - {constant.column for constant in constants.values()}
            if (loss := fields.get("loss", "squared")) not in get_args(Loss):
                raise ValueError("its loss is unknown")
            return cls(
                tree=check_tree(fields["tree"], {*numbers, *constants}),
                inputs=inputs,
                target=str(fields["target"]),
                ranges={name: (float(low), float(high)) for name, (low, high) in fields["ranges"].items()},
                constants=constants,
                loss=loss,
                **{score: None if fields[score] is None else float(fields[score]) for score in _SCORES},
            )
        except InputError:
            raise
        except KeyError as error:
            raise InputError(f"This is not an Evoscope model: it has no {error}.") from None
        except (AttributeError, OverflowError, RecursionError, TypeError, ValueError) as error:
            raise InputError(f"This is not an Evoscope model: {error}.") from None


def _constants(stored: Mapping[str, Any], inputs: tuple[str, ...]) -> dict[str, CategoryConstant]:
    constants: dict[str, CategoryConstant] = {}
    levels: dict[str, set[str]] = {}
    for name, entry in stored.items():
        column, values = entry["column"], {str(level): float(v) for level, v in entry["values"].items()}
        if name in inputs or column not in inputs or levels.setdefault(column, set(values)) != set(values):
            raise ValueError(f"its constant {name!r} does not match its inputs")
        if not values or not all(map(math.isfinite, values.values())):
            raise ValueError(f"its constant {name!r} lacks a finite value")
        constants[name] = CategoryConstant(column, values)
    return constants
