"""A formula with its scores and the ranges it was trained on: what a search hands to its user."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evoscope_engine.errors import InputError
from evoscope_engine.formulas.evaluate import Columns, evaluate_tree
from evoscope_engine.formulas.scores import r_squared
from evoscope_engine.formulas.text import formula_text
from evoscope_engine.formulas.tree import Tree, check_tree, tree_inputs, tree_size
from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.problem import Problem

FORMAT_VERSION = 1
_SCORES = ("train_r2", "validation_r2", "test_r2")


@dataclass(frozen=True)
class Model:
    tree: Tree
    inputs: tuple[str, ...]
    target: str = "y"
    train_r2: float | None = None
    validation_r2: float | None = None
    test_r2: float | None = None
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)

    @classmethod
    def scored(cls, tree: Tree, problem: Problem, validation_rows: ArrayLike | None = None) -> "Model":
        """Score a tree as it stands, without rescaling it.

        `validation_rows` holds the indices of training rows that were kept out of fitting. They count
        towards `validation_r2` in place of `train_r2`.
        """
        columns = problem.columns()
        predicted = evaluate_tree(tree, columns)
        used = set(tree_inputs(tree))
        training = {name: values[: problem.train_rows] for name, values in columns.items() if name in used}
        scores = {
            part: r_squared(predicted[rows], problem.y[rows])
            for part, rows in problem.parts(validation_rows).items()
        }
        return cls(
            tree=tree,
            inputs=tuple(training),
            target=problem.target,
            train_r2=scores.get("training"),
            validation_r2=scores.get("validation"),
            test_r2=scores.get("test"),
            ranges={
                name: (float(np.min(values)), float(np.max(values))) for name, values in training.items()
            },
        )

    @property
    def formula(self) -> str:
        return formula_text(self.tree)

    @property
    def size(self) -> int:
        return tree_size(self.tree)

    def predict(self, columns: Columns) -> Values:
        """Predict from columns picked by name; their order, and any others, do not matter."""
        return evaluate_tree(self.tree, columns)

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
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any] | str | bytes) -> "Model":
        """Load what `to_json` gave, or a model file's content. The tree counts; `formula` is for readers."""
        try:
            fields = json.loads(stored) if isinstance(stored, str | bytes) else stored
            if fields["version"] > FORMAT_VERSION:
                raise InputError("This model was saved by a newer Evoscope. Upgrade to open it.")
            inputs = tuple(str(name) for name in fields["inputs"])
            return cls(
                tree=check_tree(fields["tree"], inputs),
                inputs=inputs,
                target=str(fields["target"]),
                ranges={name: (float(low), float(high)) for name, (low, high) in fields["ranges"].items()},
                **{score: None if fields[score] is None else float(fields[score]) for score in _SCORES},
            )
        except InputError:
            raise
        except KeyError as error:
            raise InputError(f"This is not an Evoscope model: it has no {error}.") from None
        except (AttributeError, OverflowError, RecursionError, TypeError, ValueError) as error:
            raise InputError(f"This is not an Evoscope model: {error}.") from None
