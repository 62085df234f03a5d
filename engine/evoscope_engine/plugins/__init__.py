"""Add your own functions, selectors, mutations, survival rules, measures, problems and algorithms.

A component's keyword-only parameters are its settings, with their types, defaults and docstring.
"""

from evoscope_engine.plugins.adding import (
    algorithm,
    descriptor,
    function,
    measure,
    mutation,
    problem,
    selector,
    survival,
)
from evoscope_engine.plugins.loading import Failure, Loaded, failures, load, loaded, unload

__all__ = [
    "Failure",
    "Loaded",
    "algorithm",
    "descriptor",
    "failures",
    "function",
    "load",
    "loaded",
    "measure",
    "mutation",
    "problem",
    "selector",
    "survival",
    "unload",
]
