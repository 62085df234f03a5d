"""The search for a formula as a scikit-learn regressor."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from evoscope_engine.algorithms.fit.algorithm import FitGP
from evoscope_engine.model import Model
from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.problem import MIN_TRAIN_ROWS, Problem
from evoscope_engine.search.search import Search

_DEFAULT = FitGP()


class SymbolicRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Find a compact formula for y in the columns of X.

    Parameters
    ----------
    max_seconds : float, optional
        CPU time to search for: 10 unless `max_evaluations` is given.
    max_evaluations : int, optional
        Formulas to try. With this limit alone, a `random_state` always gives the same model.
    functions : sequence of str
        What formulas are built from; sin, cos, tanh and abs can be added.
    max_length : int
        The most nodes in a formula, not counting its scale and offset.
    validation_share : float
        The share of the rows that is kept out of fitting, to choose the model.
    allow_hazards : bool
        Also accept formulas that may have a pole or be undefined within the columns' ranges.
    random_state : int, RandomState or None

    Attributes
    ----------
    formula_ : str
        The chosen formula, in a DataFrame's column names or else in x1, x2, ...
    model_ : Model
        The same with its tree and scores, ready to export.
    front_ : list of Model
        The most accurate model of each size, smallest first.
    """

    def __init__(
        self,
        *,
        max_seconds: float | None = None,
        max_evaluations: int | None = None,
        functions: Sequence[str] = _DEFAULT.functions,
        max_length: int = _DEFAULT.max_length,
        validation_share: float = _DEFAULT.validation_share,
        allow_hazards: bool = _DEFAULT.allow_hazards,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.max_seconds = max_seconds
        self.max_evaluations = max_evaluations
        self.functions = functions
        self.max_length = max_length
        self.validation_share = validation_share
        self.allow_hazards = allow_hazards
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        target = name if isinstance(name := getattr(y, "name", None), str) else "y"
        table, values = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=MIN_TRAIN_ROWS
        )
        algorithm, seed = self._algorithm(), self._seed()
        if values.min() == values.max():
            self.model_ = Model(float(values[0]), (), target)
            self.front_ = [self.model_]
        else:
            search = Search(
                Problem.from_arrays(table, values, inputs=self._names(), target=target), algorithm, seed
            )
            while search.step():
                pass
            model = search.model()
            assert model is not None
            self.model_, self.front_ = model, search.front()
        self.formula_ = self.model_.formula
        return self

    def predict(self, X: ArrayLike) -> Values:
        check_is_fitted(self)
        table = validate_data(self, X, dtype=np.float64, reset=False)
        return self.model_.predict(dict(zip(self._names(), table.T, strict=True)))

    def _names(self) -> list[str]:
        numbered = (f"x{column + 1}" for column in range(self.n_features_in_))
        return list(getattr(self, "feature_names_in_", numbered))

    def _algorithm(self) -> FitGP:
        settings: dict[str, Any] = {
            name: value for name, value in self.get_params().items() if value is not None
        }
        settings.pop("random_state", None)
        return FitGP(**settings, similarity_every=0)

    def _seed(self) -> int:
        """A number is the search's seed itself, so that the service and this class find the same formula."""
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))
