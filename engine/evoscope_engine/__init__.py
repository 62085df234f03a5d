"""Genetic programming for symbolic regression, with exact population similarity."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evoscope_engine.algorithms import ALGORITHMS as ALGORITHMS
    from evoscope_engine.algorithms.age_fitness import AgeFitnessGP as AgeFitnessGP
    from evoscope_engine.algorithms.alps import AlpsGP as AlpsGP
    from evoscope_engine.algorithms.base import BaseAlgorithm as BaseAlgorithm
    from evoscope_engine.algorithms.breeding import Algorithm as Algorithm
    from evoscope_engine.algorithms.fit.algorithm import FitGP as FitGP
    from evoscope_engine.algorithms.islands import IslandGP as IslandGP
    from evoscope_engine.algorithms.map_elites import MapElitesGP as MapElitesGP
    from evoscope_engine.algorithms.nsga2 import Nsga2GP as Nsga2GP
    from evoscope_engine.algorithms.offspring_selection import OffspringSelectionGP as OffspringSelectionGP
    from evoscope_engine.algorithms.standard import DYNAMIC_BENCHMARK_GP as DYNAMIC_BENCHMARK_GP
    from evoscope_engine.algorithms.standard import StandardGP as StandardGP
    from evoscope_engine.errors import InputError as InputError
    from evoscope_engine.errors import PluginError as PluginError
    from evoscope_engine.measures.population import Population as Population
    from evoscope_engine.measures.record import Record as Record
    from evoscope_engine.model import Model as Model
    from evoscope_engine.problems.problem import Problem as Problem
    from evoscope_engine.problems.problem import TargetChange as TargetChange
    from evoscope_engine.search.estimator import SymbolicRegressor as SymbolicRegressor
    from evoscope_engine.search.search import Search as Search
    from evoscope_engine.search.search import evolve as evolve
    from evoscope_engine.search.search import warm_up as warm_up
    from evoscope_engine.version import ENGINE_VERSION as ENGINE_VERSION

# Numba and scikit-learn are slow to import, so each name loads its module on first use.
_MODULES = {
    "ALGORITHMS": "algorithms",
    "AgeFitnessGP": "algorithms.age_fitness",
    "Algorithm": "algorithms.breeding",
    "BaseAlgorithm": "algorithms.base",
    "AlpsGP": "algorithms.alps",
    "DYNAMIC_BENCHMARK_GP": "algorithms.standard",
    "ENGINE_VERSION": "version",
    "FitGP": "algorithms.fit.algorithm",
    "InputError": "errors",
    "IslandGP": "algorithms.islands",
    "MapElitesGP": "algorithms.map_elites",
    "Model": "model",
    "Nsga2GP": "algorithms.nsga2",
    "OffspringSelectionGP": "algorithms.offspring_selection",
    "PluginError": "errors",
    "Population": "measures.population",
    "Problem": "problems.problem",
    "Record": "measures.record",
    "Search": "search.search",
    "StandardGP": "algorithms.standard",
    "SymbolicRegressor": "search.estimator",
    "TargetChange": "problems.problem",
    "evolve": "search.search",
    "warm_up": "search.search",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
