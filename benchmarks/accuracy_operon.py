"""The pyoperon side of the accuracy benchmark: NSGA-II on R² and length, with constants optimised."""

import threading
import time
import warnings

import numpy as np
from pyoperon.sklearn import SymbolicRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import r2_score

RULES = ("mean_squared_error", "minimum_description_length", "bayesian_information_criterion")


class CpuLimitedRegressor(SymbolicRegressor):
    """pyoperon's own limit is wall time, which is unfair to it on a busy machine."""

    cpu_seconds = 10.0

    def _init_generator(self, name, evaluator, *operators):
        deadline = time.process_time() + self.cpu_seconds

        def withdraw_budget():
            while (left := deadline - time.process_time()) > 0:
                time.sleep(max(left / 2, 0.005))
            evaluator.Budget = 0

        threading.Thread(target=withdraw_budget, daemon=True).start()
        return super()._init_generator(name, evaluator, *operators)


def run_operon(X, y, train_rows, functions, seconds, seed):
    """Return the test R² and size of the model that each of pyoperon's rules picks from its front."""
    X_train, y_train = X[:train_rows], y[:train_rows]
    # Description length needs the noise level; a forest's out-of-bag error is the usual estimate.
    forest = RandomForestRegressor(50, oob_score=True, random_state=seed).fit(X_train, y_train)
    regressor = CpuLimitedRegressor(
        allowed_symbols=",".join([*functions, "constant", "variable"]),
        objectives=["r2", "length"],
        optimizer_iterations=3,
        max_length=50,
        # Within seconds this does better than the default of 1,000.
        population_size=500,
        generations=10**6,
        max_evaluations=10**12,
        uncertainty=[float(np.sqrt(np.mean((forest.oob_prediction_ - y_train) ** 2)))],
        random_state=seed,
    )
    regressor.cpu_seconds = seconds
    started = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        regressor.fit(X_train, y_train)
    spent = time.process_time() - started

    def scored(member):
        predicted = regressor.evaluate_model(member["tree"], X[train_rows:])
        r2 = r2_score(y[train_rows:], predicted) if np.isfinite(predicted).all() else -np.inf
        return {"test_r2": float(r2), "size": member["length"], "cpu_seconds": spent}

    return {rule: scored(min(regressor.pareto_front_, key=lambda member: member[rule])) for rule in RULES}
