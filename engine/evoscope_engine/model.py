"""A formula with its scores and the ranges it was trained on: what a search hands to its user."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from evoscope_engine.errors import InputError
from evoscope_engine.formulas.categories import CategoryConstant, constant_names, level_codes, without_codes
from evoscope_engine.formulas.definitions import definitions_of, with_definitions
from evoscope_engine.formulas.derivatives import values_and_gradient
from evoscope_engine.formulas.evaluate import Columns, evaluate_tree, numeric_columns
from evoscope_engine.formulas.scores import Loss, r_squared
from evoscope_engine.formulas.spread import Spread
from evoscope_engine.formulas.text import formula_text
from evoscope_engine.formulas.tree import Tree, check_tree, rebuilt, tree_inputs, tree_numbers, tree_size
from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.problem import Problem

FORMAT_VERSION = 2
_SCORES = ("train_r2", "validation_r2", "test_r2")
_BLOCK_ROWS = 20_000


@dataclass(frozen=True)
class Model:
    """The tree's variables are the inputs that hold numbers, which `ranges` lists, and the `constants`.

    `inputs` are the columns that `predict` needs: those, and the categories that the constants depend on.
    `assessment.with_intervals` gives a model its `spread`.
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
    spread: Spread | None = None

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
        numbers = self._coded(columns)
        for name, constant in self.constants.items():
            values = np.array([*map(constant.values.get, self.categories[constant.column]), np.nan])
            numbers[name] = values[np.nan_to_num(numbers[constant.column], nan=-1).astype(np.intp)]
        return {name: numbers[name] for name in tree_inputs(self.tree)}

    def predict(self, columns: Columns) -> Values:
        """Predict from columns picked by name; their order, and any others, do not matter."""
        return evaluate_tree(self.tree, self.variables(columns) if self.constants else columns)

    @np.errstate(all="ignore")
    def predict_interval(self, columns: Columns, level: float = 0.9) -> tuple[Values, Values]:
        """Return the low and high ends between which this share of new measurements should fall."""
        if (spread := self.spread) is None:
            raise InputError(
                "This model has no intervals. They need a few more rows than it has constants, and come from "
                "the service's export, `evoscope fit`, the estimator or `assessment.with_intervals`.",
                "interval",
            )
        below, above = spread.limits(level)
        predicted, variables = self.predict(columns), self.variables(columns)
        errors = np.empty(len(predicted))
        given = {name: np.atleast_1d(np.asarray(columns[name], dtype=object)) for name in self.inputs}
        for start in range(0, len(predicted), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            block = {name: values[rows] for name, values in given.items()} or {"": predicted[rows]}
            slopes = self.slopes(block, spread.leaves) if spread.root else np.empty(0)
            errors[rows] = spread.typical_errors(
                predicted[rows], {n: v[rows] for n, v in variables.items()}, slopes
            )
        return predicted - below * errors, predicted + above * errors

    @np.errstate(all="ignore")
    def slopes(self, columns: Columns, leaves: Sequence[int]) -> Values:
        """Return each row's derivatives by the numbers at these places, then by each level's constants."""
        prefix = "#" * (1 + max(map(len, (*self.inputs, *self.constants)), default=0))
        numbers = {f"{prefix}{n}": np.asarray(number) for n, number in enumerate(tree_numbers(self.tree))}
        names = iter(numbers)
        tree = rebuilt(
            self.tree, lambda _: {next(names): 1.0}, lambda name, _: ["mul", {next(names): 1.0}, {name: 1.0}]
        )
        wanted = [f"{prefix}{leaf}" for leaf in leaves]
        _, gradient = values_and_gradient(tree, self.variables(columns) | numbers, {*wanted, *self.constants})
        codes, parts = self._coded(columns), [gradient[name] for name in wanted]
        for name, constant in self.constants.items():
            places = map(self.categories[constant.column].index, constant.values)
            parts += [np.where(codes[constant.column] == place, gradient[name], 0.0) for place in places]
        slopes = np.zeros((len(self.predict(columns)), len(parts)))
        for place, part in enumerate(parts):
            # An infinite slope, as of a root at 0, says nothing of how far the prediction could move.
            slopes[:, place] = np.where(np.isfinite(part), part, 0.0)
        return slopes

    def _coded(self, columns: Columns) -> dict[str, Values]:
        given = {name: columns[name] for name in self.inputs if name in columns}
        for name, levels in self.categories.items():
            if name in given:
                given[name] = level_codes(given[name], levels, name)
        return numeric_columns(given, self.inputs)

    def to_json(self) -> dict[str, Any]:
        additions = {
            "category_constants": {name: asdict(constant) for name, constant in self.constants.items()},
            "functions": definitions_of(self.tree),
            "loss": None if self.loss == "squared" else self.loss,
            "spread": self.spread and asdict(self.spread),
        }
        return {
            # A file that an earlier release can predict from keeps its version.
            "version": FORMAT_VERSION if self.constants or additions["functions"] else 1,
            "formula": self.formula,
            "tree": self.tree,
            "inputs": list(self.inputs),
            "target": self.target,
            "size": self.size,
            **{score: getattr(self, score) for score in _SCORES},
            "ranges": {name: list(bounds) for name, bounds in self.ranges.items()},
            **{key: value for key, value in additions.items() if value},
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any] | str | bytes) -> "Model":
        """Load what `to_json` gave, or a model file's content. The tree counts; `formula` is for readers."""
        try:
            fields = json.loads(stored) if isinstance(stored, str | bytes) else stored
            if fields["version"] > FORMAT_VERSION:
                raise InputError("This model was saved by a newer Evoscope. Upgrade to open it.")
            inputs = tuple(str(name) for name in fields["inputs"])
            constants = _constants(fields.get("category_constants", {}), inputs)
            numbers = set(inputs) - {constant.column for constant in constants.values()}
            if (loss := fields.get("loss", "squared")) not in get_args(Loss):
                raise ValueError("its loss is unknown")
            tree = with_definitions(fields["tree"], fields.get("functions", {}))
            model = cls(
                tree=check_tree(tree, {*numbers, *constants}),
                inputs=inputs,
                target=str(fields["target"]),
                ranges={name: (float(low), float(high)) for name, (low, high) in fields["ranges"].items()},
                constants=constants,
                loss=loss,
                spread=Spread.from_json(fields["spread"]) if "spread" in fields else None,
                **{score: None if fields[score] is None else float(fields[score]) for score in _SCORES},
            )
            _check_parts(model)
            return model
        except InputError:
            raise
        except KeyError as error:
            raise InputError(f"This is not an Evoscope model: it has no {error}.") from None
        except (AttributeError, OverflowError, RecursionError, TypeError, ValueError) as error:
            raise InputError(f"This is not an Evoscope model: {error}.") from None


def _check_parts(model: Model) -> None:
    variables = tree_inputs(model.tree)
    if not set(model.constants) <= set(variables):
        raise ValueError("its tree lacks one of its constants")
    if spread := model.spread:
        levels = sum(len(constant.values) for constant in model.constants.values())
        if (
            not {trend.variable for trend in spread.scatter.trends} <= {None, *variables}
            or not set(spread.leaves) <= set(range(len(tree_numbers(model.tree))))
            or (spread.root and np.shape(spread.root)[:-1] != (len(spread.leaves) + levels,))
        ):
            raise ValueError("its intervals are of another formula")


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
