"""What a plug-in calls. Each entry remembers the module that added it."""

import inspect
import linecache
import sys
import tokenize
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from evoscope_engine.algorithms import ALGORITHMS, BaseAlgorithm, add_algorithm
from evoscope_engine.components import Component
from evoscope_engine.errors import InputError
from evoscope_engine.formulas.definitions import define_function
from evoscope_engine.kernels.pedigree import OUTCOME_NAMES
from evoscope_engine.measures import MEASURES
from evoscope_engine.measures.descriptors import DESCRIPTORS, Descriptor
from evoscope_engine.measures.extra import EXTRA_MEASURES
from evoscope_engine.operators.brood import COPY, CROSSOVER, RANDOM, RESCORED
from evoscope_engine.operators.selection import SELECTORS, SURVIVALS
from evoscope_engine.operators.variation import MUTATIONS
from evoscope_engine.primitives.functions import FUNCTIONS
from evoscope_engine.problems.catalogue import CATALOGUE, add_problem
from evoscope_engine.problems.problem import Problem
from evoscope_engine.registry import Plugin, Registry

Function = TypeVar("Function", bound=Callable[..., Any])
AlgorithmClass = TypeVar("AlgorithmClass", bound=type[BaseAlgorithm])

REGISTRIES: tuple[Registry[Any], ...] = (
    FUNCTIONS,
    SELECTORS,
    MUTATIONS,
    SURVIVALS,
    EXTRA_MEASURES,
    DESCRIPTORS,
    CATALOGUE,
    ALGORITHMS,
)
# The name under which a loaded file's module holds its own `Plugin`.
SELF = "__plugin__"


def function(name: str, formula: str) -> None:
    """Add a node of the argument a, or of a and b. Its derivative, bounds and exports follow."""
    define_function(name, formula, _caller())


def selector(name: str) -> Callable[[Function], Function]:
    """Decorate `f(population, count, random)`, which returns the indices of `count` parents."""
    return _adding(SELECTORS, name, "population", "count", "random")


def survival(name: str) -> Callable[[Function], Function]:
    """Decorate `f(population, count, random)`, which returns the indices of the next generation.

    The last `count` trees of the population are the children, and the others their parents' generation.
    """
    return _adding(SURVIVALS, name, "population", "count", "random")


def mutation(name: str) -> Callable[[Function], Function]:
    """Decorate `f(tree, random)`, from a JSON tree to a JSON tree. Too large a result is dropped."""
    if name in (COPY, CROSSOVER, RANDOM, RESCORED):
        raise InputError(f"Ancestry has its own meaning for {name!r}. Give the mutation another name.")
    return _adding(MUTATIONS, name, "tree", "random")


def measure(name: str) -> Callable[[Function], Function]:
    """Decorate `f(population)`, which returns one number for each generation."""
    if name in MEASURES or str(name).rpartition("_")[2] in OUTCOME_NAMES:
        raise InputError(f"A built-in series is, or may be, called {name}. Give the measure another name.")
    return _adding(EXTRA_MEASURES, name, "population")


def descriptor(name: str, low: float, high: float, whole: bool = False) -> Callable[[Function], Function]:
    """Decorate `f(population)`, which places each tree between `low` and `high` on an axis of MAP-Elites."""

    def add(function: Function) -> Function:
        DESCRIPTORS.add(name, Descriptor.of(name, function, low, high, whole), _caller())
        return function

    return add


def problem(name: str, problem: Problem) -> None:
    add_problem(name, problem, _caller())


def algorithm(algorithm: AlgorithmClass) -> AlgorithmClass:
    """Decorate a subclass of `Algorithm`. Its `kind` is its name."""
    add_algorithm(algorithm, _caller())
    return algorithm


def source_of(path: Path) -> str:
    """Read a module's text, with the same line ends on every system."""
    with tokenize.open(path) as file:
        return file.read()


def _adding(registry: Registry[Component], name: str, *parameters: str) -> Callable[[Function], Function]:
    if not isinstance(name, str):
        raise InputError(f'Give the {registry.noun} a name, as in @plugins.{registry.noun}("mine").')

    def add(function: Function) -> Function:
        component = Component.of(function)
        try:
            inspect.signature(function).bind(*parameters)
        except TypeError:
            raise InputError(f"The {registry.noun} {name} must take ({', '.join(parameters)}).") from None
        registry.add(name, component, _caller())
        return function

    return add


def _caller() -> Plugin:
    """Return the module, or the notebook's cell, whose code called into this file."""
    frame = sys._getframe()
    while frame.f_globals is globals() and frame.f_back is not None:
        frame = frame.f_back
    module, file = frame.f_globals, frame.f_code.co_filename
    if isinstance(known := module.get(SELF), Plugin):
        return known
    name = module.get("__name__", "__main__")
    if name == "__main__":
        name = Path(module["__file__"]).stem if "__file__" in module else "notebook"
    return Plugin(
        name, source_of(Path(file)) if Path(file).is_file() else "".join(linecache.getlines(file, module))
    )
