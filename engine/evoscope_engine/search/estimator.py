"""The search for a formula as a scikit-learn regressor."""

import os
import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from evoscope_engine.algorithms.fit.algorithm import FitGP
from evoscope_engine.assessment import Trust, trust_in, with_intervals
from evoscope_engine.errors import InputError
from evoscope_engine.model import Model
from evoscope_engine.primitives.functions import Values
from evoscope_engine.problems.problem import MIN_TRAIN_ROWS, Problem
from evoscope_engine.problems.screening.arrays import screened, without_codes
from evoscope_engine.scoring.threads import cores
from evoscope_engine.search.search import Search

_DEFAULT = FitGP()


class SymbolicRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Find a compact formula for y in the columns of X.

    A DataFrame's columns of text, booleans or categories become constants that depend on them. A row
    with NaN in X counts for the formulas that do without that input.

    Parameters
    ----------
    max_seconds : float, optional
        CPU time to search for, over all cores: 10 unless `max_evaluations` is given.
    max_evaluations : int, optional
        Formulas to try. With this limit alone, a `random_state` always gives the same model.
    functions : sequence of str
        What formulas are built from.
    max_length : int
        The most nodes in a formula.
    loss : {"auto", "squared", "relative", "absolute"}
        What is minimised. "auto" takes errors as relative if the target spans decades and they grow with it.
    validation_share : float
        The share of the rows that the search never sees, and that helps to choose the formula.
    allow_hazards : bool
        Also accept formulas with a pole between the rows, or that leap just beyond them.
    screen : bool
        Leave out, with a warning, what is no measurement: codes such as -999, closing totals and means, and
        a DataFrame's identifiers and uncertainties. False takes X and y as they are.
    n_jobs : int, optional
        Cores to use; -1 means all. The model does not depend on it.
    random_state : int, RandomState or None

    Attributes
    ----------
    formula_ : str
        The chosen formula, in a DataFrame's column names or else in x1, x2, ...
    model_ : Model
        The same with its tree, scores, loss and constants by category, ready to export.
    front_ : list of Model
        The most accurate model of each size, smallest first.
    notes_ : list of str
        What `screen` left out.
    trust_ : Trust or None
        The constants' standard errors, and `concerns` in words. None for a constant target.
    """

    trust_: Trust | None

    def __init__(
        self,
        *,
        max_seconds: float | None = None,
        max_evaluations: int | None = None,
        functions: Sequence[str] = _DEFAULT.functions,
        max_length: int = _DEFAULT.max_length,
        loss: str = _DEFAULT.loss,
        validation_share: float = _DEFAULT.validation_share,
        allow_hazards: bool = _DEFAULT.allow_hazards,
        screen: bool = True,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.max_seconds = max_seconds
        self.max_evaluations = max_evaluations
        self.functions = functions
        self.max_length = max_length
        self.loss = loss
        self.validation_share = validation_share
        self.allow_hazards = allow_hazards
        self.screen = screen
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A row's weight multiplies its squared error, so an uncertainty s is a weight of 1/s²."""
        target = name if isinstance(name := getattr(y, "name", None), str) else "y"
        self._category_places = _category_places(X)
        table, values = validate_data(
            self,
            self._without_text(X),
            y,
            dtype=np.float64,
            y_numeric=True,
            ensure_all_finite="allow-nan",
            ensure_min_samples=MIN_TRAIN_ROWS,
        )
        algorithm, seed, threads = self._algorithm(), self._seed(), self._threads()
        weights = _check_sample_weight(sample_weight, table, dtype=np.float64, ensure_non_negative=True)
        kept = weights > 0
        if not kept.any():
            raise InputError("Every row's weight is zero.", "sample_weight")
        columns = {name: cells[kept] for name, cells in self._columns(X, table).items()}
        values, weights = values[kept].astype(np.float64), weights[kept]
        categories = [self._names()[place] for place in self._category_places]
        self.notes_: list[str] = []
        self._codes: dict[str, list[float]] = {}
        if self.screen:
            found = screened(columns, categories, values, target)
            self.notes_, self._codes = found.notes, found.codes
            columns = without_codes({name: columns[name][found.rows] for name in found.inputs}, found.codes)
            values, weights = values[found.rows], weights[found.rows]
        if self.notes_:
            warnings.warn(" ".join([*self.notes_, "screen=False keeps everything."]), stacklevel=2)
        if values.min() == values.max():
            self.model_, self.trust_ = Model(float(values[0]), (), target), None
            self.front_ = [self.model_]
        else:
            problem = Problem.from_columns(
                columns,
                values,
                categories=[name for name in categories if name in columns],
                with_gaps=True,
                target=target,
                weights=None if weights.min() == weights.max() else weights,
            )
            with cores(threads):
                self._search(Search(problem, algorithm, seed))
        self.formula_ = self.model_.formula
        return self

    def predict(self, X: ArrayLike) -> Values:
        columns = self._new_columns(X)
        return self.model_.predict(columns)

    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> tuple[Values, Values]:
        """Return the low and the high ends between which this share of new measurements should fall."""
        columns = self._new_columns(X)
        if self.trust_ is None:
            return self.model_.predict(columns), self.model_.predict(columns)
        return self.model_.predict_interval(columns, level)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _search(self, search: Search) -> None:
        while search.step():
            pass
        if (model := search.model()) is None:
            raise InputError(
                "The time was too short for a first formula on a table this large.", "max_seconds"
            )
        validation_rows = search.algorithm.validation_rows(search.problem)
        self.model_ = with_intervals(model, search.problem, validation_rows)
        self.trust_ = trust_in(model, search.problem, validation_rows)
        self.front_ = [self.model_ if each == model else each for each in search.front()]

    def _new_columns(self, X: ArrayLike) -> dict[str, NDArray[Any]]:
        check_is_fitted(self)
        table = validate_data(
            self, self._without_text(X), dtype=np.float64, ensure_all_finite="allow-nan", reset=False
        )
        return without_codes(self._columns(X, table), self._codes)

    def _without_text(self, X: Any) -> Any:
        """Put zeros in the categories' places, so that scikit-learn can check the rest."""
        if not self._category_places:
            return X
        if not hasattr(X, "iloc"):
            raise InputError("The formula was fitted on a DataFrame with categories, so it needs one.", "X")
        numbers = X.copy()
        for place in self._category_places:
            if place < X.shape[1]:
                numbers.isetitem(place, 0.0)
        return numbers

    def _columns(self, X: Any, table: Values) -> dict[str, NDArray[Any]]:
        return {
            name: X.iloc[:, place].to_numpy(object) if place in self._category_places else table[:, place]
            for place, name in enumerate(self._names())
        }

    def _names(self) -> list[str]:
        numbered = (f"x{column + 1}" for column in range(self.n_features_in_))
        return list(getattr(self, "feature_names_in_", numbered))

    def _algorithm(self) -> FitGP:
        settings: dict[str, Any] = {
            name: value
            for name, value in self.get_params().items()
            if value is not None and name in FitGP.model_fields
        }
        return FitGP(**settings, similarity_every=0)

    def _seed(self) -> int:
        """A number is the search's seed itself, so that the service and this class find the same formula."""
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _threads(self) -> int:
        """As elsewhere in scikit-learn, -1 means every core, -2 all but one, and so on."""
        jobs, available = 1 if self.n_jobs is None else self.n_jobs, os.cpu_count() or 1
        if not isinstance(jobs, int | np.integer) or jobs == 0:
            raise InputError(f"n_jobs must be a whole number other than 0, not {jobs!r}.", "n_jobs")
        return int(min(jobs, available) if jobs > 0 else max(available + 1 + jobs, 1))


def _category_places(X: Any) -> list[int]:
    """Return the places of a DataFrame's columns that hold names and not numbers."""
    columns = (
        (X.iloc[:, place] for place in range(X.shape[1]))
        if hasattr(X, "columns") and hasattr(X, "iloc")
        else ()
    )
    return [
        place
        for place, cells in enumerate(columns)
        if cells.dtype.name == "category"
        or (cells.dtype.kind in "ObU" and any(isinstance(cell, str | bool | np.bool_) for cell in cells))
    ]
