"""What every component and algorithm must keep to, built in or not. Each rule is tried on short runs."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from evoscope_engine.algorithms import ALGORITHMS, BaseAlgorithm
from evoscope_engine.components import account_of
from evoscope_engine.errors import PluginError
from evoscope_engine.formulas.tree import tree_depth, tree_size
from evoscope_engine.measures.record import Record
from evoscope_engine.problems.problem import Problem
from evoscope_engine.search.search import Search

GENERATIONS = 8

# For each kind of entry, the algorithm that tries it and the settings that choose it.
_TRIALS: dict[str, Callable[[str], tuple[str, dict[str, Any]]]] = {
    "function": lambda name: ("sgp", {"functions": list(dict.fromkeys(["add", "mul", name]))}),
    "selector": lambda name: ("sgp", {"selector": name}),
    "mutation": lambda name: ("sgp", {"mutations": [name], "mutation_rate": 0.7}),
    "survival": lambda name: ("sgp", {"survival": name}),
    "measure": lambda name: ("sgp", {"extra_measures": [name]}),
    "descriptor": lambda name: ("map_elites", {"descriptors": [name]}),
    "problem": lambda name: ("sgp", {}),
    "algorithm": lambda name: (name, {}),
}


class Verdict(NamedTuple):
    rule: str
    # None if the rule was kept.
    fault: str | None


def check(noun: str, name: str) -> Iterator[Verdict]:
    """Try one entry of a registry. If it does not even run, that is the only verdict."""
    for rule, test in _RULES.items():
        try:
            fault = test(*_trial(noun, name))
        except Exception as error:
            fault = str(error) if isinstance(error, PluginError) else account_of(error)
        yield Verdict(rule, fault)
        if fault and test is _runs:
            return


def _trial(noun: str, name: str) -> tuple[Problem, BaseAlgorithm]:
    X = np.random.default_rng(0).uniform(-1, 1, (60, 3))
    problem = Problem.from_arrays(X, X[:, 0] * X[:, 1] + X[:, 2], train_rows=45)
    kind, settings = _TRIALS[noun](name)
    settings |= {"generations": GENERATIONS, "max_seconds": None}
    try:
        algorithm = ALGORITHMS[kind].model_validate({"population_size": 40, "max_length": 20} | settings)
    except ValidationError:
        algorithm = ALGORITHMS[kind].model_validate(settings)
    return Problem.builtin(name) if noun == "problem" else problem, algorithm


def _runs(problem: Problem, algorithm: BaseAlgorithm) -> str | None:
    search = Search(problem, algorithm, 1)
    list(search)
    # What a launch asks of it.
    algorithm.profile(inputs := len(problem.inputs))
    for estimate in (algorithm.memory_bytes, algorithm.estimated_seconds, algorithm.generation_seconds):
        estimate(problem.train_rows, inputs)
    return None if search.front() else "It found no model."


def _limits_kept(problem: Problem, algorithm: BaseAlgorithm) -> str | None:
    search = Search(problem, algorithm, 1)
    for record in search:
        for tree in search.population().to_json():
            if tree_size(tree) > algorithm.length_limit or tree_depth(tree) > algorithm.depth_limit:
                return f"Generation {record.generation} holds a tree beyond the length or depth limit."
    return None


def _parents_untouched(problem: Problem, algorithm: BaseAlgorithm) -> str | None:
    search = Search(problem, algorithm, 1)
    for record in search:
        parents = search.population().individuals
        arrays: list[Any] = [*parents.forest, *parents.traits.values(), problem.X, problem.y]
        before = [array.tobytes() for array in arrays]
        search.step()
        if before != [array.tobytes() for array in arrays]:
            return f"Generation {record.generation + 1} changed the arrays of the one before, or the data."
    return None


def _same_seed_same_run(problem: Problem, algorithm: BaseAlgorithm) -> str | None:
    first, second = (_history(Search(problem, algorithm, 1)) for _ in range(2))
    return _difference(first, second, "Draw only from `random`, and keep nothing between calls.")


def _resume_equal(problem: Problem, algorithm: BaseAlgorithm) -> str | None:
    search, resumed = Search(problem, algorithm, 1), []
    while record := (search := Search.resume(problem, algorithm, search.checkpoint())).step():
        resumed.append(_moment(search, record))
        # Another run takes a turn, as it may on a worker.
        Search(problem, algorithm, 2).step()
    return _difference(
        _history(Search(problem, algorithm, 1)), resumed, "Keep all that matters in the state."
    )


def _history(search: Search) -> list[str]:
    return [_moment(search, record) for record in search]


def _moment(search: Search, record: Record) -> str:
    return repr((search.population().to_json(), record.measures | {"cpu_seconds": None}, record.usage))


def _difference(one: list[str], other: list[str], advice: str) -> str | None:
    if one == other:
        return None
    agreeing = next(
        (place for place, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]), None
    )
    return (
        f"Two runs part at generation {min(len(one), len(other)) if agreeing is None else agreeing}. {advice}"
    )


_RULES: dict[str, Callable[[Problem, BaseAlgorithm], str | None]] = {
    "runs": _runs,
    "limits kept": _limits_kept,
    "parents untouched": _parents_untouched,
    "same seed, same run": _same_seed_same_run,
    "resume equal": _resume_equal,
}
